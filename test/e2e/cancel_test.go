package e2e

import (
	"context"
	"sync/atomic"
	"testing"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// Inner calls outlive their caller, so a loop that a service keeps going has to notice by itself that the caller is gone.
func TestACancelledCallLeavesItsLoop(t *testing.T) {
	t.Parallel()
	doNothing := func(exchange) error { return nil }
	remove := func(p peer) func(peer) error {
		p.submit("x")
		return trying(peer.DeleteRecord, &v1.DeleteRecordRequest{SessionId: p.id}, nil)
	}
	for step, c := range map[string]struct {
		prepare func(peer) func(peer) error
		// answer has the gateway try again.
		answer tamper
	}{
		"records.RaiseFence": {
			func(p peer) func(peer) error { return trying(peer.Claim, p.claimRequest(), nil) },
			func(exchange) error { return fault.VersionMismatch.Errorf("the fence has changed") },
		},
		"idempotency.Start": {
			func(p peer) func(peer) error {
				return trying(peer.NextTurn, &v1.NextTurnRequest{Claim: p.claim()}, nil)
			},
			func(e exchange) error {
				e.reply.(*idempotencyv1.StartResponse).View = &idempotencyv1.View{Head: &idempotencyv1.Head{Running: &idempotencyv1.Run{TurnId: "another"}}}
				return nil
			},
		},
		"idempotency.Put":    {func(p peer) func(peer) error { return trying(peer.Submit, p.submission(new(v1.SubmitRequest)), nil) }, doNothing},
		"idempotency.Close":  {remove, doNothing},
		"idempotency.Reopen": {remove, doNothing},
	} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			p := alone(t, t.Output(), inMemory, "--drain-timeout", "1h")
			try := c.prepare(p)
			var rounds atomic.Int32
			leaving := p.tampered(func(e exchange) error {
				if e.name != step {
					return e.forward()
				}
				rounds.Add(1)
				return c.answer(e)
			})
			var hangUp context.CancelFunc
			leaving.ctx, hangUp = context.WithCancel(leaving.ctx)
			defer hangUp()
			go func() { _ = try(leaving) }()
			p.eventually("the call is in its loop", func() bool { return rounds.Load() > 2 })
			hangUp()

			// A gateway stops only once its handlers have returned.
			var stopped atomic.Bool
			go func() {
				p.node.Stop()
				stopped.Store(true)
			}()
			p.eventually("the call has left its loop", stopped.Load)
		})
	}
}
