package protocol

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// AllHints returns the hints that are due for all of a worker's sessions.
func (p *Protocol) AllHints(ctx context.Context, w Worker) ([]*sessionv1.Hint, error) {
	leases, _, err := p.listHeld(ctx, w.Key, "", math.MaxInt)
	if err != nil {
		return nil, err
	}
	holders := make(map[string]string, len(leases))
	for _, lease := range leases {
		holders[lease.GetSessionKey()] = lease.GetHolderId()
	}
	return p.hintsFor(ctx, w, holders, mayRun)
}

// RunningHints returns the hints that are due for sessions in which the worker is running a turn.
func (p *Protocol) RunningHints(ctx context.Context, w Worker, sessionKeys []string) ([]*sessionv1.Hint, error) {
	holders := make(map[string]string, len(sessionKeys))
	for _, key := range sessionKeys {
		holders[key] = ""
	}
	return p.hintsFor(ctx, w, holders, mayRun)
}

// interruptReason is empty where a caller has asked for the interrupt.
func interruptReason(run *idempotencyv1.Run) string {
	if !run.GetTimedOut() {
		return ""
	}
	return run.GetDeadlineReason()
}

func mayRun(string) bool { return true }

// hintsFor takes the worker's holder id for each session key. Where that is empty, the worker is taken to hold the running turn.
func (p *Protocol) hintsFor(ctx context.Context, w Worker, holders map[string]string, runs func(key string) bool) (hints []*sessionv1.Hint, err error) {
	sessionKeys := slices.Sorted(maps.Keys(holders))
	heads, err := p.ledgerHeads(ctx, sessionKeys)
	for _, key := range sessionKeys {
		head := heads[key]
		run := head.GetRunning()
		holderID := cmp.Or(holders[key], run.GetHolderId())
		// A worker can name any session as running, and must learn nothing of another agent's.
		if head == nil || holders[key] == "" && (run == nil || head.GetAgent() != w.Agent) {
			continue
		}
		// A turn that is running also needs a NextTurn, if it is an earlier claim's or its start never reached the worker.
		if hasWork(head) && (run == nil || cmp.Or(run.GetHolderId(), holderID) != holderID || !runs(key)) {
			hints = append(hints, &sessionv1.Hint{Kind: sessionv1.HintKind_HINT_KIND_INPUT_WAITING, SessionId: sessionID(key)})
		}
		if run.GetInterrupted() {
			hints = append(hints, &sessionv1.Hint{
				Kind: sessionv1.HintKind_HINT_KIND_INTERRUPT, SessionId: sessionID(key), TurnId: run.GetTurnId(), Reason: interruptReason(run),
			})
		}
		if holderID != "" && (head.GetYieldHolderId() == holderID || head.GetClosedAt() != nil) {
			hints = append(hints, &sessionv1.Hint{Kind: sessionv1.HintKind_HINT_KIND_YIELD, SessionId: sessionID(key), ClaimId: ClaimID(key, holderID)})
		}
	}
	return hints, err
}
