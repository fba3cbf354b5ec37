package idempotency

import (
	"fmt"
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

func encodeEntry(l *ledger, idempotencyKey string, retention time.Duration) (*store.Entry, error) {
	detail := proto.CloneOf(l.entry)
	turn := detail.GetTurn()
	input, result := turn.GetInput(), &sessionv1.Turn{Answer: turn.GetAnswer(), Error: turn.GetError()}
	turn.Input, turn.Answer, turn.Error = "", "", nil

	stored := &store.Entry{Seq: detail.GetSeq(), State: int32(turn.GetState()), Size: len(input) + proto.Size(result) + proto.Size(&sessionv1.Turn{Labels: turn.GetLabels()})}
	if l.inserted {
		stored.New = &store.NewEntry{IdempotencyKey: idempotencyKey, InputHash: codec.InputHash(input)}
		stored.Input = []byte(input)
	}
	if turn.GetEndedAt() != nil {
		stored.ExpiresAt = turn.GetEndedAt().AsTime().Add(retention)
	}
	var err error
	if stored.Result, err = proto.Marshal(result); err != nil {
		return nil, err
	}
	stored.Detail, err = proto.Marshal(detail)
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
	_, entry.Turn.SessionId = keys.Split(sessionKey)
	return entry, nil
}
