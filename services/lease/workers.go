package lease

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
)

func (h *handler) OpenWorker(ctx context.Context, req *leasev1.OpenWorkerRequest) (*leasev1.OpenWorkerResponse, error) {
	report, err := proto.Marshal(req.GetReport())
	if err := cmp.Or(checkKey("workerKey", req.GetWorkerKey()), checkDuration("ttl", req.GetTtl()), err); err != nil {
		return nil, err
	}
	return &leasev1.OpenWorkerResponse{}, h.store.OpenWorker(ctx, req.GetWorkerKey(), req.GetTtl().AsDuration(), report)
}

func (h *handler) ExtendWorker(ctx context.Context, req *leasev1.ExtendWorkerRequest) (*leasev1.ExtendWorkerResponse, error) {
	report, err := proto.Marshal(req.GetReport())
	if err := cmp.Or(checkKey("workerKey", req.GetWorkerKey()), checkDuration("ttl", req.GetTtl()), err); err != nil {
		return nil, err
	}
	extended, err := h.store.ExtendWorker(ctx, req.GetWorkerKey(), req.GetTtl().AsDuration(), report)
	return &leasev1.ExtendWorkerResponse{Extended: extended}, err
}

func (h *handler) ListWorkers(ctx context.Context, req *leasev1.ListWorkersRequest) (*leasev1.ListWorkersResponse, error) {
	if err := checkNoNUL("tenant", req.GetTenant()); err != nil {
		return nil, err
	}
	workers, err := h.store.ListWorkers(ctx, req.GetTenant())
	if err != nil {
		return nil, err
	}
	res := new(leasev1.ListWorkersResponse)
	for _, stored := range workers {
		worker := &leasev1.LiveWorker{
			Report: new(leasev1.WorkerReport), OpenedAt: timestamppb.New(stored.OpenedAt), ReportedAt: timestamppb.New(stored.ReportedAt),
		}
		if err := proto.Unmarshal(stored.Report, worker.GetReport()); err != nil {
			return nil, err
		}
		res.Workers = append(res.Workers, worker)
	}
	return res, nil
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
