package protocol

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// HasEnded reports whether a turn is in a final state.
func HasEnded(turn *sessionv1.Turn) bool { return turn.GetEndedAt() != nil }

// ReadTurn reads the ledger. A caller who learns of a lost turn from it finds that turn in the record too.
func (p *Protocol) ReadTurn(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	view, err := p.ledgerView(ctx, key, turnID)
	p.logSkipped(ctx, "settle", p.noteIfLost(ctx, key, view))
	return view, err
}

// readWithAnswer is ReadTurn, with the record's copy of an answer that has expired in the ledger.
func (p *Protocol) readWithAnswer(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	view, err := p.ReadTurn(ctx, key, turnID)
	turn := view.GetEntry().GetTurn()
	if !turn.GetExpired() || turn.GetState() != sessionv1.TurnState_TURN_STATE_SUCCEEDED {
		return view, err
	}
	record, err := p.WholeRecord(ctx, key)
	if record.GetLastTurn().GetTurnId() == turnID {
		turn.Answer = record.GetLastTurn().GetAnswer()
	}
	return view, err
}

// FindTurn falls back on the record's last turn. Stored format 1 removed expired turns from the ledger, and an import may have brought none.
func (p *Protocol) FindTurn(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	view, err := p.readWithAnswer(ctx, key, turnID)
	if err != nil || view.GetEntry() != nil {
		return view, err
	}
	record, err := p.WholeRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	for _, kept := range []*recordsv1.CommittedTurn{record.GetLastTurn(), record.GetLostTurn()} {
		if kept.GetTurnId() == turnID {
			view.Entry = entryOf(record, kept)
			return view, nil
		}
	}
	return nil, fault.TurnNotFound.Errorf("the session has no turn %q", turnID)
}

// LastTurnOf returns the turn that the record shows as its last.
func LastTurnOf(record *recordsv1.Head) *sessionv1.Turn {
	return entryOf(record, cmp.Or(record.GetLostTurn(), record.GetLastTurn())).GetTurn()
}

func entryOf(record *recordsv1.Head, last *recordsv1.CommittedTurn) *idempotencyv1.Entry {
	return &idempotencyv1.Entry{Fence: last.GetFence(), Committed: last == record.GetLastTurn(), Turn: &sessionv1.Turn{
		SessionId: record.GetRecord().GetSessionId(), TurnId: last.GetTurnId(),
		State: last.GetState(), Answer: last.GetAnswer(), Error: last.GetError(), EndedAt: last.GetCommittedAt(),
	}}
}

// ForEvents leaves out what the turn's Submit brought, and what earlier events have carried.
func ForEvents(turn *sessionv1.Turn) *sessionv1.Turn {
	turn = proto.CloneOf(turn)
	turn.Input, turn.Labels, turn.Partial, turn.EarlierAttempts = "", nil, nil, nil
	return turn
}
