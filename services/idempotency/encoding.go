package idempotency

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// Heads and entries are stored as protobuf, so that during a rolling upgrade an
// older replica keeps the fields that a newer one wrote. An entry's texts are
// stored apart, so that a change of state does not rewrite them.

func decodeHead(state []byte) (*idempotencyv1.Head, error) {
	head := new(idempotencyv1.Head)
	if err := proto.Unmarshal(state, head); err != nil {
		return nil, fmt.Errorf("decode the ledger's head: %w", err)
	}
	return head, nil
}

func encodeEntry(l *loaded, retention time.Duration) (*store.Entry, error) {
	// Taking out what is stored elsewhere, and putting it back, costs less than a copy of the entry.
	turn := l.entry.GetTurn()
	sessionID, input, expired := turn.GetSessionId(), turn.GetInput(), turn.GetExpired()
	result := &sessionv1.Turn{Answer: turn.GetAnswer(), Error: turn.GetError(), Partial: turn.GetPartial(), Waits: turn.GetWaits()}
	turn.SessionId, turn.Input, turn.Expired, turn.Answer, turn.Error, turn.Partial, turn.Waits = "", "", false, "", nil, nil, nil
	defer func() {
		turn.SessionId, turn.Input, turn.Expired = sessionID, input, expired
		turn.Answer, turn.Error, turn.Partial, turn.Waits = result.GetAnswer(), result.GetError(), result.GetPartial(), result.GetWaits()
	}()

	stored := &store.Entry{Seq: l.entry.GetSeq(), State: int32(turn.GetState()), IdempotencyKey: l.idempotencyKey}
	// Only a queued entry is ever brief, and so lacks its waits.
	stored.CreatedAt, stored.Waiting = turn.GetCreatedAt().AsTime(), slices.ContainsFunc(result.GetWaits(), isOpen)
	if l.inserted {
		stored.New, stored.Input, stored.InputHash = true, []byte(input), codec.InputHash(input)
	}
	if hasEnded(l.entry) && !l.hadEnded {
		stored.ExpiresAt = turn.GetEndedAt().AsTime().Add(retention)
	}
	var err error
	if !l.brief {
		// An empty result is not nil, so it replaces the one before.
		if stored.Result, err = (proto.MarshalOptions{}).MarshalAppend([]byte{}, result); err != nil {
			return nil, err
		}
		stored.Size = len(input) + len(stored.Result) + proto.Size(&sessionv1.Turn{Labels: turn.GetLabels()})
	}
	stored.Detail, err = proto.Marshal(l.entry)
	return stored, err
}

func decodeEntry(sessionKey string, stored *store.Entry) (*idempotencyv1.Entry, error) {
	entry := new(idempotencyv1.Entry)
	err := proto.Unmarshal(stored.Detail, entry)
	if err == nil {
		err = proto.UnmarshalOptions{Merge: true}.Unmarshal(stored.Result, entry.GetTurn())
	}
	if err != nil {
		return nil, fmt.Errorf("decode ledger entry %d: %w", stored.Seq, err)
	}
	entry.Turn.Input = string(stored.Input)
	entry.Turn.Expired = hasEnded(entry) && stored.IdempotencyKey == store.ExpiredKey(stored.Seq)
	_, entry.Turn.SessionId = keys.Split(sessionKey)
	return entry, nil
}
