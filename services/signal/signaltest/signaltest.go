// Package signaltest runs the signal service in memory.
package signaltest

import (
	"cmp"
	"context"
	"slices"
	"time"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/signal"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

// New returns the service with its table in db. Its events never expire.
func New(db *memdb.DB) signalv1.SignalServiceHandler {
	return signal.NewHandler(signal.Config{MaxBytes: 64 << 20}, memory{db: db, streams: memdb.NewTable[stream](db)})
}

type memory struct {
	// Store is nil. It stands for the method of the background loop.
	store.Store
	db      *memdb.DB
	streams memdb.Table[stream]
}

type stream struct {
	head   store.Head
	chunks []store.Chunk
}

func (m memory) Load(_ context.Context, sessionKey string) (store.Head, time.Time, error) {
	return m.streams.Get(sessionKey).head, m.db.Now(), nil
}

func (m memory) Save(_ context.Context, sessionKey string, change store.Change) error {
	s := m.streams.Get(sessionKey)
	if s.head.Revision != change.Loaded {
		return cas.ErrConflict
	}
	s.head, s.head.Tail.Kind = change.Head, store.KindPacked
	s.chunks = slices.DeleteFunc(slices.Concat(s.chunks, change.Add), func(c store.Chunk) bool { return change.DropFrom <= c.Last && c.Last < change.DropBefore })
	m.streams.Put(sessionKey, s)
	return nil
}

// Append declines an addition that would fill the tail.
func (m memory) Append(_ context.Context, additions []store.Addition, limits store.AppendLimits) ([]bool, error) {
	made := make([]bool, len(additions))
	for i, a := range additions {
		s := m.streams.Get(a.SessionKey)
		head, tail := &s.head, &s.head.Tail
		isNext := a.Number == store.Unnumbered || a.Number == head.RunNext || a.Number == 1 && head.RunNext == 0
		if head.RunKey != a.RunKey || !isNext || head.KeptSize+a.Size > limits.KeptSize || tail.Size+a.Size >= limits.TailSize {
			continue
		}
		head.Revision, head.KeptSize = cas.NewRevision(), head.KeptSize+a.Size
		if a.Number != store.Unnumbered {
			head.RunBase, head.RunNext = min(head.RunBase, a.Number), a.Number+a.Count
		}
		tail.Last, tail.Size, tail.CreatedAt, tail.Body = tail.Last+a.Count, tail.Size+a.Size, m.db.Now(), slices.Concat(a.Body, tail.Body)
		m.streams.Put(a.SessionKey, s)
		made[i] = true
	}
	return made, nil
}

// Read ignores the limits, which only save a database work.
func (m memory) Read(_ context.Context, queries []store.Query, _ store.ReadLimits) ([]store.Page, error) {
	pages := make([]store.Page, len(queries))
	for i, q := range queries {
		s := m.streams.Get(q.SessionKey)
		pages[i].Head = s.head
		if first := slices.IndexFunc(s.chunks, func(c store.Chunk) bool { return c.Last >= q.From && cmp.Or(q.TurnID, c.TurnID) == c.TurnID }); first >= 0 {
			pages[i].Start, pages[i].Chunks = s.chunks[first].First, s.chunks[first:]
		}
	}
	return pages, nil
}
