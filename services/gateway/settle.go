package gateway

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// endLastTurn ends the record's last turn in the ledger, if it still shows as running
// there, and returns the ledger as it then is. It needs no claim: the record has decided.
func (g *Gateway) endLastTurn(ctx context.Context, key string, record *recordsv1.Head) (*idempotencyv1.View, error) {
	for {
		view, err := g.ledgerView(ctx, key, "")
		run := view.GetHead().GetRunning()
		if err != nil || run == nil || run.GetTurnId() != record.GetLastTurn().GetTurnId() {
			return view, err
		}
		// The outcome's texts are read only now that they are needed.
		if record, err = g.wholeRecord(ctx, key); err != nil {
			return nil, err
		}
		if record.GetLastTurn().GetTurnId() == run.GetTurnId() {
			return g.end(ctx, key, record.GetLastTurn(), 0)
		}
	}
}

func (g *Gateway) end(ctx context.Context, key string, turn *recordsv1.CommittedTurn, settledThrough int64) (*idempotencyv1.View, error) {
	res, err := g.ledger.End(ctx, &idempotencyv1.EndRequest{
		SessionKey: key, TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(), Error: turn.GetError(),
		SettledThrough: settledThrough,
	})
	return res.GetView(), err
}

// settle finishes the endings that the ledger lists: it tells the record of lost turns, publishes the results
// in order, acknowledges them in the inbox, and last tells the ledger. Anyone may repeat it.
func (g *Gateway) settle(ctx context.Context, key string, view *idempotencyv1.View) error {
	through, err := g.spreadEndings(ctx, key, view, "")
	if err != nil {
		return err
	}
	return g.markSettled(ctx, key, through)
}

// spreadEndings is settle but for its last step, and returns the number of the last ending, or 0.
// undelivered may name a turn that the inbox has never had.
func (g *Gateway) spreadEndings(ctx context.Context, key string, view *idempotencyv1.View, undelivered string) (through int64, err error) {
	endings := view.GetHead().GetUnsettled()
	if len(endings) == 0 {
		return 0, nil
	}
	if err := g.noteIfLost(ctx, key, view); err != nil {
		return 0, err
	}
	// Callers who wait for the turn need not wait for the rest.
	if turn := view.GetEntry().GetTurn(); hasEnded(turn) {
		g.bells.RingResult(key, turn)
	} else {
		g.bells.Ring(bells.Result, key)
	}

	ack := &inboxv1.AckRequest{SessionKey: key}
	for _, ending := range endings {
		if err := g.publishResult(ctx, key, view, ending); err != nil {
			return 0, err
		}
		if through = ending.GetNumber(); ending.GetTurnId() != undelivered {
			ack.TurnIds = append(ack.TurnIds, ending.GetTurnId())
		}
	}
	g.bells.Ring(bells.Event, key)
	if len(ack.GetTurnIds()) > 0 {
		if _, err := g.inbox.Ack(ctx, ack); err != nil {
			return 0, err
		}
	}
	return through, nil
}

func (g *Gateway) markSettled(ctx context.Context, key string, through int64) (err error) {
	if through > 0 {
		_, err = g.ledger.MarkSettled(ctx, &idempotencyv1.MarkSettledRequest{SessionKey: key, ThroughNumber: through})
	}
	return err
}

func (g *Gateway) publishResult(ctx context.Context, key string, view *idempotencyv1.View, ending *idempotencyv1.Ending) error {
	entry := view.GetEntry()
	if entry.GetTurn().GetTurnId() != ending.GetTurnId() {
		found, err := g.ledgerView(ctx, key, ending.GetTurnId())
		if entry = found.GetEntry(); entry == nil {
			return err // An entry that has expired or been erased counts as settled.
		}
		if err := g.noteIfLost(ctx, key, found); err != nil {
			return err
		}
	}
	_, err := g.signals.PublishResult(ctx, &signalv1.PublishResultRequest{
		SessionKey: key, Generation: view.GetHead().GetGeneration(),
		EndingNumber: ending.GetNumber(), RunNumber: entry.GetRunNumber(), Turn: withoutInput(entry.GetTurn()),
	})
	return err
}

// noteIfLost tells the record of a turn that started and ended without a commit, unless that ending is settled.
func (g *Gateway) noteIfLost(ctx context.Context, key string, view *idempotencyv1.View) error {
	entry, turn := view.GetEntry(), view.GetEntry().GetTurn()
	unsettled := slices.ContainsFunc(view.GetHead().GetUnsettled(), func(e *idempotencyv1.Ending) bool { return e.GetTurnId() == turn.GetTurnId() })
	if !unsettled || entry.GetCommitted() || entry.GetFence() == 0 {
		return nil
	}
	_, err := g.records.NoteLostTurn(ctx, &recordsv1.NoteLostTurnRequest{
		SessionKey: key, Generation: view.GetHead().GetGeneration(),
		Turn: &recordsv1.CommittedTurn{
			TurnId: turn.GetTurnId(), State: turn.GetState(), Fence: entry.GetFence(), CommittedAt: turn.GetEndedAt(), Error: turn.GetError(),
		},
	})
	return err
}

// withoutInput leaves out what the turn's Submit brought, which events do not carry.
func withoutInput(turn *sessionv1.Turn) *sessionv1.Turn {
	turn = proto.CloneOf(turn)
	turn.Input, turn.Labels = "", nil
	return turn
}
