package gateway

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/api"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

const (
	sweepsAtOnce = 4
	// Expired leases are taken a few at a time, so that all gateways share the work when a fleet has died.
	expiredPerPass     = 16
	expiryPassesAtOnce = 8
	// Published endings are cleared from the ledger this often, for this many sessions at once.
	settleInterval = time.Second
	settlesAtOnce  = 64
	// Timers that fall due together are fired side by side, so that they share statements.
	timersAtOnce = 64
)

// background is what a gateway does without being called.
type background struct {
	config Config
	*api.Server
}

// register adds the loops, which stop in the reverse order: the bells go on until nothing more can ring one.
func (b background) register(loops *lifecycle.Loops) {
	loops.Run("bell sender", b.Hub.Send)
	loops.Run("bell receiver", b.Hub.Receive)
	loops.Run("ledger poll", b.Hub.Poll)
	loops.Run("event reader", b.SharedEvents.Run)
	loops.Run("last steps", func(ctx context.Context) {
		<-ctx.Done()
		b.Background.Wait()
		if err := b.markSettled(context.WithoutCancel(ctx)); err != nil {
			b.Log.WarnContext(ctx, "cannot mark results as settled before stopping", "error", err)
		}
	})
	loops.Every("event poll", b.config.PollInterval, func(ctx context.Context) error {
		b.SharedEvents.Missed(ctx)
		return nil
	})
	loops.Every("inbox poll", workers.PollInterval, func(ctx context.Context) error { return b.Workers.Poll(ctx, b.Protocol.CountWaiting) })
	loops.Every("expired leases", protocol.ExpiryInterval, b.dispatchExpired)
	timerSlots := make(chan struct{}, timersAtOnce)
	loops.Every("timers", protocol.TimerInterval, func(ctx context.Context) error { return b.fireTimers(ctx, timerSlots) })
	loops.Every("settled results", settleInterval, b.markSettled)
	loops.Every("idle tenants", admit.ForgetInterval, b.Gate.Quotas.ForgetIdle)
	loops.Every("sweeper", b.config.SweepInterval, service.InBatches(b.sweep))
	loops.Every("task reaper", min(b.config.SweepInterval, b.config.TaskTimeout), func(ctx context.Context) error {
		return errors.Join(service.InBatches(b.reapTasks)(ctx), service.InBatches(b.Protocol.TellOfLostTasks)(ctx))
	})
	if retention := b.config.SessionRetention; retention > 0 {
		loops.Every("session retention", min(max(retention/10, 100*time.Millisecond), time.Hour), func(ctx context.Context) error {
			return b.Protocol.DeleteIdle(ctx, retention)
		})
	}
}

func (b background) dispatchExpired(ctx context.Context) error {
	pass := func() (more bool, err error) {
		count, err := b.Protocol.DispatchExpired(ctx, expiredPerPass)
		return count == expiredPerPass && err == nil, err
	}
	more, err := pass()
	var passes errgroup.Group
	for i := 0; more && i < expiryPassesAtOnce; i++ {
		passes.Go(func() error {
			for {
				if more, err := pass(); !more || ctx.Err() != nil {
					return err
				}
			}
		})
	}
	return cmp.Or(err, passes.Wait())
}

// markSettled gives up after a failure, and leaves the rest to the sweeper.
func (b background) markSettled(ctx context.Context) error {
	writes, failed := errgroup.WithContext(ctx)
	writes.SetLimit(settlesAtOnce)
	for key, through := range b.Protocol.TakePublished() {
		writes.Go(func() error {
			if err := failed.Err(); err != nil {
				return err
			}
			return b.Protocol.MarkSettled(ctx, key, through)
		})
	}
	return writes.Wait()
}

func (b background) sweep(ctx context.Context, limit int) (int, error) {
	sessionKeys, err := b.Protocol.TakeUnswept(ctx, b.config.SweepInterval/2, limit)
	var sweeps errgroup.Group
	sweeps.SetLimit(sweepsAtOnce)
	for _, key := range sessionKeys {
		sweeps.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			b.logSkipped(ctx, "sweep", b.Protocol.Sweep(ctx, key))
			return nil
		})
	}
	return len(sessionKeys), cmp.Or(err, sweeps.Wait())
}

// fireTimers does not wait for the sessions that it has taken, so one with many sub-agents to cancel makes no other's timer late.
func (b background) fireTimers(ctx context.Context, slots chan struct{}) error {
	return service.InBatches(func(batchCtx context.Context, limit int) (int, error) {
		sessionKeys, err := b.Protocol.TakeDue(batchCtx, limit)
		for _, key := range sessionKeys {
			slots <- struct{}{}
			b.Background.Go(func() {
				defer func() { <-slots }()
				if ctx.Err() == nil {
					b.logSkipped(ctx, "fire timers", b.Protocol.Fire(ctx, key))
				}
			})
		}
		return len(sessionKeys), err
	})(ctx)
}

func (b background) logSkipped(ctx context.Context, step string, err error) {
	if err != nil && ctx.Err() == nil {
		b.Log.WarnContext(ctx, "step left for later", "step", step, "error", err)
	}
}

func (b background) reapTasks(ctx context.Context, limit int) (int, error) {
	res, err := b.Tasks.Reap(ctx, &tasksv1.ReapRequest{SilentFor: durationpb.New(b.config.TaskTimeout), Limit: int32(limit)})
	return int(res.GetReaped()), err
}
