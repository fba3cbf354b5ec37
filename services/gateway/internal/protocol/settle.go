package protocol

import (
	"cmp"
	"context"
	"slices"
	"sync"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// Settle does what the ledger lists as still to be done. Anyone may repeat it.
// It does not fail for the outbox: trouble in another session must not hold up this one's turns.
func (p *Protocol) Settle(ctx context.Context, key string, view *idempotencyv1.View) error {
	err := p.publishEndings(ctx, key, view)
	p.logSkipped(ctx, "send the outbox", p.sendOutbox(ctx, key, view.GetHead()))
	return err
}

// publishEndings publishes the results of the endings that the ledger lists, in order.
func (p *Protocol) publishEndings(ctx context.Context, key string, view *idempotencyv1.View) error {
	endings := view.GetHead().GetUnsettled()
	if len(endings) == 0 {
		return nil
	}
	if err := p.noteIfLost(ctx, key, view); err != nil {
		return err
	}
	// Callers who wait for the turn read the ledger, so they are rung even if the stream fails.
	defer p.bells.Ring(&signalv1.Bell{Kind: bellkind.Result, Key: key}, &signalv1.Bell{Kind: bellkind.Event, Key: key})

	// The earlier endings have usually been published, and the stream says so if they have not.
	last := len(endings) - 1
	behind, err := p.publishResult(ctx, key, view, endings[last], lastNumber(endings[:last]))
	if behind != nil {
		err = p.publishEach(ctx, key, view, behind.GetLastEnding())
	}
	if err != nil {
		return err
	}
	p.published.add(key, lastNumber(endings))
	return nil
}

func lastNumber(endings []*idempotencyv1.Ending) int64 {
	if len(endings) == 0 {
		return 0
	}
	return endings[len(endings)-1].GetNumber()
}

// publishEach publishes the listed endings that come after a number.
func (p *Protocol) publishEach(ctx context.Context, key string, view *idempotencyv1.View, after int64) error {
	for _, ending := range view.GetHead().GetUnsettled() {
		if ending.GetNumber() > after {
			_, err := p.publishResult(ctx, key, view, ending, 0)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Protocol) publishResult(ctx context.Context, key string, view *idempotencyv1.View, ending *idempotencyv1.Ending, after int64) (*signalv1.Behind, error) {
	entry := view.GetEntry()
	if entry.GetTurn().GetTurnId() != ending.GetTurnId() {
		found, err := p.ledgerView(ctx, key, ending.GetTurnId())
		if err := cmp.Or(err, p.noteIfLost(ctx, key, found)); err != nil {
			return nil, err
		}
		// An entry that has expired or been erased counts as settled, but says nothing of those before it.
		if entry = found.GetEntry(); entry == nil {
			return new(signalv1.Behind), nil
		}
	}
	res, err := p.signals.PublishResult(ctx, &signalv1.PublishResultRequest{
		SessionKey: key, Generation: view.GetHead().GetGeneration(), AfterEnding: after,
		EndingNumber: ending.GetNumber(), RunNumber: entry.GetRunNumber(), Turn: ForEvents(entry.GetTurn()),
	})
	return res.GetBehind(), err
}

// noteIfLost tells the record of a turn that started and ended without a commit, unless that ending is settled.
func (p *Protocol) noteIfLost(ctx context.Context, key string, view *idempotencyv1.View) error {
	entry, turn := view.GetEntry(), view.GetEntry().GetTurn()
	unsettled := slices.ContainsFunc(view.GetHead().GetUnsettled(), func(e *idempotencyv1.Ending) bool { return e.GetTurnId() == turn.GetTurnId() })
	if !unsettled || entry.GetCommitted() || entry.GetFence() == 0 {
		return nil
	}
	_, err := p.records.NoteLostTurn(ctx, &recordsv1.NoteLostTurnRequest{
		SessionKey: key, Generation: view.GetHead().GetGeneration(),
		Turn: &recordsv1.CommittedTurn{
			TurnId: turn.GetTurnId(), State: turn.GetState(), Fence: entry.GetFence(), CommittedAt: turn.GetEndedAt(), Error: turn.GetError(),
		},
	})
	return err
}

// published has each session's last ending that is in its stream, and still listed in the ledger.
// Nothing waits for the ledger to hear of it, so many sessions can share that write.
type published struct {
	mu      sync.Mutex
	through map[string]int64
}

func (s *published) add(key string, number int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.through == nil {
		s.through = map[string]int64{}
	}
	s.through[key] = max(s.through[key], number)
}

// TakePublished returns what to pass to MarkSettled, by session key.
func (p *Protocol) TakePublished() (through map[string]int64) {
	p.published.mu.Lock()
	defer p.published.mu.Unlock()
	through, p.published.through = p.published.through, nil
	return through
}

// MarkSettled clears published endings from the ledger's list.
func (p *Protocol) MarkSettled(ctx context.Context, key string, through int64) error {
	_, err := p.ledger.MarkSettled(ctx, &idempotencyv1.MarkSettledRequest{SessionKey: key, ThroughNumber: through})
	return err
}
