package lease

import (
	"cmp"
	"context"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

type handler struct{ store store.Store }

// find returns a session's lease if it is live, or else if its worker's has expired for good.
//
// A read alone cannot tell that: an extension that began in time may not have committed yet. Marking
// the worker expired is a write to the same row, so it either sees that extension or makes it fail.
func (h *handler) find(ctx context.Context, sessionKey string) (live *store.TimedLease, dead store.Lease, err error) {
	for {
		lease, err := h.store.Find(ctx, sessionKey)
		switch {
		case err != nil || lease == nil:
			return nil, dead, err
		case lease.WorkerExpired:
			return nil, lease.Lease, nil
		case lease.ExpiresAt.After(lease.Now):
			return lease, dead, nil
		case lease.WorkerKey == "":
			return nil, dead, nil
		}
		if expired, err := h.store.ExpireWorker(ctx, lease.WorkerKey); err != nil || expired {
			return nil, lease.Lease, err
		}
	}
}

func (h *handler) TryAcquire(ctx context.Context, req *leasev1.TryAcquireRequest) (*leasev1.TryAcquireResponse, error) {
	grant := store.Grant{SessionKey: req.GetSessionKey(), HolderID: req.GetHolderId(), WorkerKey: req.GetWorkerKey()}
	err := checkHolder(grant.HolderID)
	if grant.WorkerKey != "" {
		err = cmp.Or(err, checkKey("workerKey", grant.WorkerKey))
	} else {
		grant.TTL, err = req.GetTtl().AsDuration(), cmp.Or(err, checkDuration("ttl", req.GetTtl()))
	}
	for err == nil {
		var won, rival *store.TimedLease
		if won, err = h.store.Acquire(ctx, grant); err != nil || won != nil {
			return &leasev1.TryAcquireResponse{Lease: timedToProto(won)}, err
		}
		if rival, grant.Replaces, err = h.find(ctx, grant.SessionKey); rival != nil {
			return &leasev1.TryAcquireResponse{}, nil
		}
	}
	return nil, err
}

func (h *handler) FindHolder(ctx context.Context, req *leasev1.FindHolderRequest) (*leasev1.FindHolderResponse, error) {
	live, _, err := h.find(ctx, req.GetSessionKey())
	return &leasev1.FindHolderResponse{Lease: timedToProto(live)}, err
}

func (h *handler) FindHeld(ctx context.Context, req *leasev1.FindHeldRequest) (*leasev1.FindHeldResponse, error) {
	if err := checkHolder(req.GetHolderId()); err != nil {
		return nil, err
	}
	sessionKeys, err := h.store.SessionsOf(ctx, req.GetHolderId())
	if err != nil {
		return nil, err
	}
	for _, sessionKey := range sessionKeys {
		live, _, err := h.find(ctx, sessionKey)
		if err != nil || (live != nil && live.HolderID == req.GetHolderId()) {
			return &leasev1.FindHeldResponse{Lease: timedToProto(live)}, err
		}
	}
	return &leasev1.FindHeldResponse{}, nil
}

func (h *handler) Extend(ctx context.Context, req *leasev1.ExtendRequest) (*leasev1.ExtendResponse, error) {
	if err := cmp.Or(checkHolder(req.GetHolderId()), checkDuration("ttl", req.GetTtl())); err != nil {
		return nil, err
	}
	extended, err := h.store.Extend(ctx, req.GetSessionKey(), req.GetHolderId(), req.GetTtl().AsDuration())
	if err != nil || extended {
		return &leasev1.ExtendResponse{Extended: extended}, err
	}
	live, _, err := h.find(ctx, req.GetSessionKey())
	return &leasev1.ExtendResponse{Extended: live != nil && live.WorkerKey != "" && live.HolderID == req.GetHolderId()}, err
}

func (h *handler) Release(ctx context.Context, req *leasev1.ReleaseRequest) (*leasev1.ReleaseResponse, error) {
	if err := checkNoNUL("holderId", req.GetHolderId()); err != nil {
		return nil, err
	}
	return &leasev1.ReleaseResponse{}, h.store.Release(ctx, req.GetSessionKey(), req.GetHolderId())
}
