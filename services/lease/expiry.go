package lease

import (
	"cmp"
	"context"
	"slices"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

// removeBatch is the most leases that one statement removes.
const removeBatch = 1000

func (h *handler) TakeExpired(ctx context.Context, req *leasev1.TakeExpiredRequest) (*leasev1.TakeExpiredResponse, error) {
	if err := cmp.Or(checkLimit(req.GetLimit()), checkDuration("hideFor", req.GetHideFor())); err != nil {
		return nil, err
	}
	expired, err := h.store.TakeExpired(ctx, int(req.GetLimit()), req.GetHideFor().AsDuration())
	return &leasev1.TakeExpiredResponse{WorkerKeys: expired.WorkerKeys, Leases: listToProto(expired.Leases)}, err
}

func (h *handler) Forget(ctx context.Context, req *leasev1.ForgetRequest) (*leasev1.ForgetResponse, error) {
	for _, workerKey := range req.GetWorkerKeys() {
		if err := checkKey("workerKeys", workerKey); err != nil {
			return nil, err
		}
	}
	leases := make([]store.Lease, len(req.GetLeases()))
	for i, lease := range req.GetLeases() {
		if err := cmp.Or(checkKey("sessionKey", lease.GetSessionKey()), checkHolder(lease.GetHolderId())); err != nil {
			return nil, err
		}
		// Without a worker key it matches no lease that names a worker, which might be live.
		leases[i] = store.Lease{SessionKey: lease.GetSessionKey(), HolderID: lease.GetHolderId(), Token: lease.GetToken()}
	}
	for batch := range slices.Chunk(leases, removeBatch) {
		if err := h.store.Remove(ctx, batch); err != nil {
			return nil, err
		}
	}
	for _, workerKey := range req.GetWorkerKeys() {
		if err := h.forgetWorker(ctx, workerKey); err != nil {
			return nil, err
		}
	}
	return &leasev1.ForgetResponse{}, nil
}

// forgetWorker removes the worker last. If it is cut short, TakeExpired returns the worker again.
func (h *handler) forgetWorker(ctx context.Context, workerKey string) error {
	if expired, err := h.store.ExpireWorker(ctx, workerKey); err != nil || !expired {
		return err
	}
	for after := ""; ; {
		leases, err := h.store.ListHeld(ctx, workerKey, after, removeBatch)
		if err != nil {
			return err
		}
		if len(leases) == 0 {
			return h.store.RemoveWorker(ctx, workerKey)
		}
		if err := h.store.Remove(ctx, leases); err != nil {
			return err
		}
		after = leases[len(leases)-1].SessionKey
	}
}

// expireMissingWorkers hands to TakeExpired the leases that were acquired while their worker was being forgotten, or later.
func (h *handler) expireMissingWorkers(ctx context.Context, limit int) (int, error) {
	workerKeys, err := h.store.MissingWorkers(ctx, limit)
	if err != nil {
		return 0, err
	}
	for _, workerKey := range workerKeys {
		if _, err := h.store.ExpireWorker(ctx, workerKey); err != nil {
			return 0, err
		}
	}
	return len(workerKeys), nil
}
