// Package stream holds the rules of a session's event stream, for every backend.
package stream

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

// eventOverhead is charged for each event beside its body, so that the size limit bounds their number too.
const eventOverhead = 256

const maxChunkSize = 64 << 10

// Limits say how long and how much of a stream is kept.
type Limits struct {
	Retention time.Duration
	MaxBytes  int64
}

// chunkSize is the most that several events are packed into at once. With the tail that they join, a chunk is under twice that.
// Chunks are dropped whole, so it is a small part of the size limit.
func (l Limits) chunkSize() int64 { return min(maxChunkSize, l.MaxBytes/32) }

// Streams are the event streams of all the sessions in one store.
type Streams struct {
	store  store.Store
	limits Limits
	loop   cas.Loop
}

// New returns the streams in a store.
func New(events store.Store, limits Limits) *Streams {
	return &Streams{store: events, limits: limits, loop: cas.NewLoop()}
}

// state is the head's stored document. It outlives a delete, so it holds no content.
// What an Append changes is kept beside it, and is in the document only in format 1.
type state struct {
	Epoch uint64 `json:"epoch,string"`
	// The events kept are those from First up to, but not including, End.
	First place `json:"first"`
	End   place `json:"end,omitzero"`
	// Generation is the highest that has an event.
	Generation  int64 `json:"generation,omitzero"`
	ErasedBelow int64 `json:"erasedBelow,omitzero"`
	EvictSeq    int64 `json:"evictSeq,omitzero"`
	// RestoredFrom is the first run number that an erased generation can reach only if a restore has undone its delete.
	RestoredFrom int64     `json:"restoredFrom,omitzero"`
	LastEnding   int64     `json:"lastEnding,omitzero"`
	LastEventAt  time.Time `json:"lastEventAt,omitzero"`
	Run          run       `json:"run,omitzero"`
	// Unknown keeps what a newer replica has added.
	Unknown codec.UnknownKeys `json:",embed"`
}

// A place is where an event begins.
type place struct {
	Seq    int64 `json:"seq"`
	Offset int64 `json:"offset"`
}

func startOf(c store.Chunk) place { return place{c.First, c.Offset} }
func endOf(c store.Chunk) place   { return place{c.Last + 1, c.Offset + c.Size} }

// run is the newest attempt that the stream has heard of.
type run struct {
	Number int64 `json:"number"`
	// Open means that it has no result. Requeued means that it will have none, unless its turn ends in the queue.
	Open     bool `json:"open,omitzero"`
	Requeued bool `json:"requeued,omitzero"`
	// Key is 0 until OpenRun has been called.
	Key uint64 `json:"key,omitzero,string"`
	// The events that the worker numbered Base <= n < Next are stored. Next is 0 before the first.
	Base int64 `json:"base,omitzero"`
	Next int64 `json:"next,omitzero"`
}

func (r run) takesEvents() bool { return r.Open && !r.Requeued }

// A head is a stream as it was loaded, with the changes made to it since.
type head struct {
	state
	key        string
	revision   int64
	releasedAt time.Time
	now        time.Time
	// data has the generation, turn and attempt of the run's DATA events.
	data store.Chunk
	// unsaved are the chunks that the next save adds: the tail as it was loaded, and the new ones.
	unsaved []store.Chunk
	// savedEnd is the seq after the chunks that are saved.
	savedEnd int64
}

func (h *head) exists() bool { return h.revision > 0 }

func (h *head) erased(generation int64) bool { return generation < h.ErasedBelow }

// add appends a chunk of count events, whose texts take so many bytes.
func (h *head) add(chunk store.Chunk, count, bytes int) {
	chunk.First, chunk.Last, chunk.Offset, chunk.CreatedAt = h.End.Seq, h.End.Seq+int64(count)-1, h.End.Offset, h.now
	chunk.Size = sizeOf(count, bytes)
	h.unsaved = append(h.unsaved, chunk)
	h.End, h.LastEventAt = endOf(chunk), h.now
	h.Generation = max(h.Generation, chunk.Generation)
	if chunk.Releases && h.releasedAt.IsZero() {
		h.releasedAt = h.now
	}
}

func sizeOf(count, bytes int) int64 { return int64(bytes + count*eventOverhead) }

func (s *Streams) load(ctx context.Context, key string) (*head, error) {
	stored, now, err := s.store.Load(ctx, key)
	if err != nil {
		return nil, err
	}
	return decodeHead(key, stored, now)
}

func decodeHead(key string, stored store.Head, now time.Time) (*head, error) {
	h := &head{key: key, revision: stored.Revision, releasedAt: stored.ReleasedAt, now: now.UTC()}
	if !h.exists() {
		h.state = state{Epoch: rand.Uint64(), First: place{Seq: 1}, End: place{Seq: 1}}
	} else if err := json.Unmarshal([]byte(stored.State), &h.state); err != nil {
		return nil, fmt.Errorf("decode the stream head of %q: %w", key, err)
	}
	h.savedEnd = h.End.Seq
	if tail := stored.Tail; tail.First > 0 {
		h.End, h.LastEventAt, h.Run.Base, h.Run.Next = endOf(tail), tail.CreatedAt, stored.RunBase, stored.RunNext
		h.data, h.savedEnd = tail.EmptyAfter(), tail.First
		if tail.First <= tail.Last {
			h.unsaved = []store.Chunk{tail}
		}
	}
	return h, nil
}

func (h *head) encode() (store.Head, error) {
	stored := store.Head{
		Revision: cas.NewRevision(), ReleasedAt: h.releasedAt,
		RunBase: h.Run.Base, RunNext: h.Run.Next, KeptSize: h.End.Offset - h.First.Offset, Tail: h.data,
	}
	stored.Tail.First, stored.Tail.Last, stored.Tail.Offset, stored.Tail.CreatedAt = h.End.Seq, h.End.Seq-1, h.End.Offset, h.LastEventAt
	if h.Run.takesEvents() {
		stored.RunKey = int64(h.Run.Key)
	}
	if h.Run.Next == 0 {
		stored.RunBase = 1
	}
	rest := h.state
	rest.End, rest.LastEventAt, rest.Run.Base, rest.Run.Next = place{}, time.Time{}, 0, 0
	document, err := json.Marshal(rest)
	stored.State = string(document)
	return stored, err
}

// update saves what decide does to a stream, if anything. On a conflict it calls decide again.
func (s *Streams) update(ctx context.Context, key string, decide func(*head) error) error {
	return s.loop.Do(ctx, key, func() error {
		h, err := s.load(ctx, key)
		if err != nil {
			return err
		}
		before := *h
		if err := decide(h); err != nil {
			return err
		}
		if h.End == before.End && h.First == before.First && h.Run == before.Run && h.RestoredFrom == before.RestoredFrom && h.releasedAt.Equal(before.releasedAt) {
			return nil
		}
		if err := s.fit(ctx, h); err != nil {
			return err
		}
		stored, err := h.encode()
		if err != nil {
			return err
		}
		return s.store.Save(ctx, key, store.Change{
			Loaded: h.revision, Head: stored,
			Add:      slices.DeleteFunc(h.unsaved, func(c store.Chunk) bool { return c.First < h.First.Seq }),
			DropFrom: before.First.Seq, DropBefore: min(h.First.Seq, h.savedEnd),
			HasNewEvents: h.End != before.End && h.EvictSeq == before.EvictSeq,
		})
	})
}

// LastEventAt returns the zero time if the session has no stream.
func (s *Streams) LastEventAt(ctx context.Context, key string) (time.Time, error) {
	h, err := s.load(ctx, key)
	if err != nil {
		return time.Time{}, err
	}
	return h.LastEventAt, nil
}
