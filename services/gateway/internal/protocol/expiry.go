package protocol

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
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
	defer p.uptime.pause()()
	// A worker that comes back from an outage needs its old leases, to find the claims that it has not heard of.
	keep := p.uptime.inGrace()
	var failure error
	done := new(leasev1.ForgetRequest)
	for _, workerKey := range expired.GetWorkerKeys() {
		p.bells.Ring(&signalv1.Bell{Kind: bellkind.Released, Key: workerKey, WorkerKey: workerKey})
		held, _, err := p.listHeld(ctx, workerKey, "", math.MaxInt)
		left, deliverErr := p.deliverBusy(ctx, held)
		if failure = cmp.Or(failure, err, deliverErr); err == nil && len(left) == 0 {
			done.WorkerKeys = append(done.WorkerKeys, workerKey)
		}
	}
	left, err := p.deliverBusy(ctx, expired.GetLeases())
	done.Leases = slices.DeleteFunc(expired.GetLeases(), func(lease *leasev1.Lease) bool { return left[lease.GetSessionKey()] })
	if failure = cmp.Or(failure, err); keep {
		return 0, failure
	}
	_, err = p.leases.Forget(ctx, done)
	return count, cmp.Or(failure, err)
}

// deliverBusy returns the keys of the sessions that are left for a later pass. One that fails holds up no other.
func (p *Protocol) deliverBusy(ctx context.Context, leases []*leasev1.Lease) (left map[string]bool, failure error) {
	sessionKeys := make([]string, len(leases))
	for i, lease := range leases {
		sessionKeys[i] = lease.GetSessionKey()
	}
	heads, unread := p.ledgerHeads(ctx, sessionKeys)
	left = map[string]bool{}
	for _, key := range sessionKeys {
		err := ctx.Err()
		if heads[key] == nil {
			err = cmp.Or(unread, err)
		}
		spared := p.uptime.awaitsReclaim(heads[key].GetRunning())
		if err == nil && !spared && hasWork(heads[key]) {
			err = p.deliver(ctx, key, heads[key])
		}
		if failure = cmp.Or(failure, err); err != nil || spared {
			left[key] = true
		}
	}
	return left, failure
}
