package idempotency

import (
	"context"
	"math"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// storeSource serves one attempt at a rule. An entry changes only with its head, so the save conflicts if one that it read is stale.
type storeSource struct {
	ctx        context.Context //nolint:containedctx // It lives for one call.
	handler    *handler
	sessionKey string
	revision   int64
}

// load fails if the head has changed, which a rule that saves nothing would not find out.
func (s *storeSource) load(ref store.Ref) (store.Snapshot, error) {
	found, err := s.handler.store.Load(s.ctx, s.sessionKey, ref)
	if err == nil && found.Head.Revision != s.revision {
		err = cas.ErrConflict
	}
	return found, err
}

func (s *storeSource) bySeq(seq int64) (*loaded, error) {
	found, err := s.load(store.Ref{Seq: seq})
	if err != nil || found.Entry == nil {
		return nil, err
	}
	entry, err := decodeEntry(s.sessionKey, found.Entry)
	if err != nil {
		return nil, err
	}
	return &loaded{entry: entry, idempotencyKey: found.Entry.IdempotencyKey, hadEnded: hasEnded(entry)}, nil
}

func (s *storeSource) queued() (entries []*loaded, _ error) {
	query := store.Query{State: int32(sessionv1.TurnState_TURN_STATE_QUEUED), Limit: 1000}
	for {
		page, more, err := s.handler.page(s.ctx, s.sessionKey, query, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		for _, stored := range page {
			entry, err := decodeEntry(s.sessionKey, stored)
			if err != nil {
				return nil, err
			}
			entries, query.AfterSeq = append(entries, &loaded{entry: entry, brief: true}), stored.Seq
		}
		if !more {
			_, err = s.load(store.Ref{})
			return entries, err
		}
	}
}
