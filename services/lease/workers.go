package lease

import (
	"cmp"
	"context"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
)

func (h *handler) OpenWorker(ctx context.Context, req *leasev1.OpenWorkerRequest) (*leasev1.OpenWorkerResponse, error) {
	if err := cmp.Or(checkKey("workerKey", req.GetWorkerKey()), checkDuration("ttl", req.GetTtl())); err != nil {
		return nil, err
	}
	return &leasev1.OpenWorkerResponse{}, h.store.OpenWorker(ctx, req.GetWorkerKey(), req.GetTtl().AsDuration())
}

func (h *handler) ExtendWorker(ctx context.Context, req *leasev1.ExtendWorkerRequest) (*leasev1.ExtendWorkerResponse, error) {
	if err := cmp.Or(checkKey("workerKey", req.GetWorkerKey()), checkDuration("ttl", req.GetTtl())); err != nil {
		return nil, err
	}
	extended, err := h.store.ExtendWorker(ctx, req.GetWorkerKey(), req.GetTtl().AsDuration())
	return &leasev1.ExtendWorkerResponse{Extended: extended}, err
}

func (h *handler) ListHeld(ctx context.Context, req *leasev1.ListHeldRequest) (*leasev1.ListHeldResponse, error) {
	if err := cmp.Or(checkKey("workerKey", req.GetWorkerKey()), checkNoNUL("after", req.GetAfter()), checkLimit(req.GetLimit())); err != nil {
		return nil, err
	}
	limit, next := int(req.GetLimit()), ""
	leases, err := h.store.ListHeld(ctx, req.GetWorkerKey(), req.GetAfter(), limit+1)
	if len(leases) > limit {
		leases, next = leases[:limit], leases[limit-1].SessionKey
	}
	return &leasev1.ListHeldResponse{Leases: listToProto(leases), Next: next}, err
}
