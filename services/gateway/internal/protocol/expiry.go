package protocol

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// ExpiryInterval is how often to call DispatchExpired. It bounds the wait for a dead worker's successor.
const ExpiryInterval = 500 * time.Millisecond

// An expired lease goes to another gateway after this, in case the first has died.
const expiredHiddenFor = time.Second

// DispatchExpired finds new workers for the busy sessions of up to limit expired leases, and returns how many leases
// it had. It recovers no turn: until the next holder or the sweeper does, the old worker can reclaim its session.
func (p *Protocol) DispatchExpired(ctx context.Context, limit int) (int, error) {
	expired, err := p.leases.TakeExpired(ctx, &leasev1.TakeExpiredRequest{Limit: int32(limit), HideFor: durationpb.New(expiredHiddenFor)})
	p.uptime.note(err == nil)
	count := max(len(expired.GetWorkerKeys()), len(expired.GetLeases()))
	if count == 0 {
		return 0, err
	}
	leases := slices.Clone(expired.GetLeases())
	for _, workerKey := range expired.GetWorkerKeys() {
		p.bells.Ring(&signalv1.Bell{Kind: bellReleased, Key: workerKey, WorkerKey: workerKey})
		held, _, err := p.listHeld(ctx, workerKey, "", limits.PageSize, true)
		if err != nil {
			return 0, err
		}
		leases = append(leases, held...)
	}
	if err := p.deliverBusy(ctx, leases); err != nil {
		return 0, err
	}
	// A worker that comes back from an outage needs its old leases, to find the claims that it has not heard of.
	if p.uptime.inGrace() {
		return 0, nil
	}
	_, err = p.leases.Forget(ctx, &leasev1.ForgetRequest{WorkerKeys: expired.GetWorkerKeys(), Leases: expired.GetLeases()})
	return count, err
}

func (p *Protocol) deliverBusy(ctx context.Context, leases []*leasev1.Lease) error {
	sessionKeys := make([]string, len(leases))
	for i, lease := range leases {
		sessionKeys[i] = lease.GetSessionKey()
	}
	heads, err := p.ledgerHeads(ctx, sessionKeys)
	for _, key := range sessionKeys {
		if err == nil && hasWork(heads[key]) {
			err = cmp.Or(p.deliver(ctx, key, heads[key]), ctx.Err())
		}
	}
	return err
}
