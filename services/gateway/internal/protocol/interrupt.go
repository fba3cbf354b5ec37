package protocol

import (
	"cmp"
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// The turns that an Interrupt returns have at most this much input.
const endedInputBytes = 2 * limits.TextBytes

// Interrupt is one write to the ledger, so it cannot stop the running turn and leave a queued one to start. ifOwner is empty but for a user.
func (p *Protocol) Interrupt(ctx context.Context, key, ifOwner string, req *sessionv1.InterruptRequest) (*sessionv1.InterruptResponse, error) {
	turnID := req.GetTurnId()
	// A call that is meant for one chain names it, so that it cannot stall and then hit the next.
	if turnID == "" && !req.GetQueued() {
		head, err := p.ledgerHead(ctx, key)
		if turnID = cmp.Or(head.GetRunning().GetTurnId(), head.GetChain().GetTurnId()); turnID == "" {
			return new(sessionv1.InterruptResponse), err
		}
	}
	res, err := p.ledger.Interrupt(ctx, &idempotencyv1.InterruptRequest{
		SessionKey: key, TurnId: turnID, Queued: req.GetQueued(), RequestId: req.GetRequestId(), IfOwner: ifOwner, Reopen: req.GetReopen(),
	})
	view := res.GetView()
	if err == nil && view.GetEntry() == nil && turnID != "" {
		view, err = p.FindTurn(ctx, key, turnID)
	}
	if err != nil {
		return nil, err
	}
	p.logSkipped(ctx, "dispatch", p.announce(ctx, key, view))
	if req.GetReopen() {
		// The call succeeds only once no grant of the answers is in force.
		return &sessionv1.InterruptResponse{Turn: view.GetEntry().GetTurn()}, p.sendOutbox(ctx, key, view.GetHead(), idempotencyv1.OutboxKind_OUTBOX_KIND_REMEMBER)
	}
	ended, err := p.readInterrupted(ctx, key, res.GetEndedSeqs())
	return &sessionv1.InterruptResponse{Turn: view.GetEntry().GetTurn(), Turns: ended}, err
}

// readInterrupted takes seqs in order.
func (p *Protocol) readInterrupted(ctx context.Context, key string, seqs []int64) (turns []*sessionv1.Turn, _ error) {
	for room := endedInputBytes; len(seqs) > 0; {
		page, err := p.ledger.List(ctx, &idempotencyv1.ListRequest{
			SessionKey: key, State: sessionv1.TurnState_TURN_STATE_INTERRUPTED, AfterSeq: seqs[0] - 1, Limit: int32(min(len(seqs), limits.PageSize)), Brief: room < 0,
		})
		if len(page.GetEntries()) == 0 {
			return turns, err
		}
		for _, entry := range page.GetEntries() {
			i, ended := slices.BinarySearch(seqs, entry.GetSeq())
			if seqs = seqs[i:]; !ended {
				continue
			}
			turn := entry.GetTurn()
			if room -= len(turn.GetInput()); room < 0 {
				turn.Input = ""
			}
			turn.Partial, turns, seqs = nil, append(turns, turn), seqs[1:]
		}
	}
	return turns, nil
}
