package idempotency

import (
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// A steering turn stays in the queue while it is reserved. It cannot start before the running turn
// has ended, and the save that ends that one also ends those that it used. So none is used and run too.

func (h *handler) Reserve(ctx context.Context, req *idempotencyv1.ReserveRequest) (*idempotencyv1.ReserveResponse, error) {
	res := new(idempotencyv1.ReserveResponse)
	_, err := h.update(ctx, req.GetSessionKey(), selection{}, func(l *ledger) error {
		run := l.head.GetRunning()
		if run.GetTurnId() != req.GetTurnId() || run.GetFence() != req.GetFence() || run.GetHolderId() != req.GetHolderId() {
			return fault.TurnNotRunning.Errorf("turn %q is not running under this claim", req.GetTurnId())
		}
		res.Turns = l.reserve(run)
		return nil
	})
	return res, err
}

func (l *ledger) reserve(run *idempotencyv1.Run) (turns []*sessionv1.Turn) {
	size := 0
	for seq := range seqSet(l.head.GetSteering()).all {
		reserved := slices.Contains(run.GetReservedSeqs(), seq)
		if !reserved && (run.GetInterrupted() || len(run.GetReservedSeqs()) == limits.TakenTurns) {
			break
		}
		turn := l.findSeq(seq).GetTurn()
		if size += len(turn.GetInput()); turn == nil || size > limits.TakenBytes {
			break
		}
		if !reserved {
			run.ReservedSeqs = append(run.ReservedSeqs, seq)
		}
		if !slices.Contains(run.GetWithdrawnSeqs(), seq) {
			turns = append(turns, turn)
		}
	}
	return turns
}

// join ends the steering turns that a commit names. One that an earlier attempt reserved counts too, since a replay uses it again.
// All attempts reserve from the front of one list, so a commit that names more than one of them could have is wrong.
func (l *ledger) join(taker *idempotencyv1.Entry, usedTurnIDs []string) {
	count, size := 0, 0
	for _, id := range usedTurnIDs {
		if !seqSet(l.head.GetSteering()).has(l.seqOf(id)) {
			continue
		}
		used := l.find(id)
		if count, size = count+1, size+len(used.GetTurn().GetInput()); count > limits.TakenTurns || size > limits.TakenBytes {
			return
		}
		if used != nil {
			used.Turn.Joined = taker.GetTurn().GetTurnId()
			l.end(used, taker.GetTurn().GetState(), taker.GetTurn().GetError())
			if taker.GetTurn().GetState() != sessionv1.TurnState_TURN_STATE_SUCCEEDED {
				l.noteUnfinished(id, chainOf(taker))
			}
		}
	}
}

// withdraw puts off the interrupt of a turn that is reserved, and reports whether it is. Only its taker's commit tells whether it was used.
func (l *ledger) withdraw(seq int64) bool {
	var withdrawn *[]int64
	switch run, chain := l.head.GetRunning(), l.head.GetChain(); {
	case slices.Contains(run.GetReservedSeqs(), seq):
		withdrawn = &run.WithdrawnSeqs
	case slices.Contains(chain.GetReservedSeqs(), seq):
		withdrawn = &chain.WithdrawnSeqs
	default:
		return false
	}
	if !slices.Contains(*withdrawn, seq) {
		*withdrawn = append(*withdrawn, seq)
	}
	return true
}

// endWithdrawn follows the end of the last attempt that could use them.
func (l *ledger) endWithdrawn(seqs []int64) {
	for _, seq := range seqs {
		if entry := l.findSeq(seq); isQueued(entry) {
			l.end(entry, sessionv1.TurnState_TURN_STATE_INTERRUPTED, nil)
		}
	}
}

// addTakersAnswer completes an entry that is about to be shown. The answer is stored once, however many turns have joined.
func (h *handler) addTakersAnswer(ctx context.Context, sessionKey string, entry *idempotencyv1.Entry) error {
	joined := entry.GetTurn().GetJoined()
	if joined == "" {
		return nil
	}
	l, err := h.read(ctx, sessionKey, selection{turnID: joined})
	if err == nil {
		entry.Turn.Answer = l.entry.GetTurn().GetAnswer()
	}
	return err
}
