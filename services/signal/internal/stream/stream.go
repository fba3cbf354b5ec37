// Package stream holds the rules of a session's event stream, for every backend.
package stream

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

// eventOverhead is charged for each event beside its body, so that the size
// limit bounds their number too. It is about what a row and its index entries take.
const eventOverhead = 256

// Limits say how long and how much of a stream is kept.
type Limits struct {
	Retention time.Duration
	MaxBytes  int64
}

// Streams are the event streams of all the sessions in one store.
type Streams struct {
	store  store.Store
	limits Limits
	heads  *cas.Memory[store.Head]
}

// New returns the streams in a store.
func New(events store.Store, limits Limits) *Streams {
	return &Streams{store: events, limits: limits, heads: cas.NewMemory[store.Head]()}
}

// state is the head's stored document. It outlives a delete, so it holds no content.
type state struct {
	Epoch uint64 `json:"epoch,string"`
	// The events kept are those from First up to, but not including, End.
	First place `json:"first"`
	End   place `json:"end"`
	// Generation is the highest that has an event.
	Generation  int64     `json:"generation,omitzero"`
	ErasedBelow int64     `json:"erasedBelow,omitzero"`
	EvictSeq    int64     `json:"evictSeq,omitzero"`
	LastEnding  int64     `json:"lastEnding,omitzero"`
	LastEventAt time.Time `json:"lastEventAt"`
	Run         run       `json:"run,omitzero"`
	// Unknown keeps what a newer replica has added.
	Unknown codec.UnknownKeys `json:",embed"`
}

// A place is where an event begins.
type place struct {
	Seq    int64 `json:"seq"`
	Offset int64 `json:"offset"`
}

func startOf(e store.Event) place { return place{e.Seq, e.Offset} }
func endOf(e store.Event) place   { return place{e.Seq + 1, e.Offset + e.Size} }

// run is the newest attempt that the stream has heard of.
type run struct {
	Number int64  `json:"number"`
	Open   bool   `json:"open,omitzero"`
	TurnID string `json:"turnId,omitzero"`
	// StartSeq is the seq of its TURN_STARTED.
	StartSeq int64 `json:"startSeq,omitzero"`
	// The events that the worker numbered Base <= n < Next are stored. Next is 0 before the first.
	Base int64 `json:"base,omitzero"`
	Next int64 `json:"next,omitzero"`
}

// A head is a stream as it was loaded, with the changes made to it since.
type head struct {
	state
	key        string
	revision   int64
	releasedAt time.Time
	now        time.Time
	added      []store.Event
}

func (h *head) exists() bool { return h.revision > 0 }

func (h *head) erased(generation int64) bool { return generation < h.ErasedBelow }

func (h *head) add(event store.Event) {
	event.Seq, event.Offset, event.CreatedAt = h.End.Seq, h.End.Offset, h.now
	event.Size = int64(len(event.Body)) + eventOverhead
	h.added = append(h.added, event)
	h.End, h.LastEventAt = endOf(event), h.now
	h.Generation = max(h.Generation, event.Generation)
	if event.Releases && h.releasedAt.IsZero() {
		h.releasedAt = h.now
	}
}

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
	return h, nil
}

// update saves what decide does to a stream, if anything. On a conflict it calls decide again.
func (s *Streams) update(ctx context.Context, key string, decide func(*head) error) error {
	return s.heads.Do(ctx, key, cas.Update[store.Head]{
		Load:     func() (store.Head, time.Time, error) { return s.store.Load(ctx, key) },
		Suffices: func(store.Head) bool { return true },
		Decide: func(stored store.Head, now time.Time) (cas.Save[store.Head], error) {
			h, err := decodeHead(key, stored, now)
			if err != nil {
				return nil, err
			}
			before := *h
			if err := decide(h); err != nil {
				return nil, err
			}
			if len(h.added) == 0 && h.First == before.First && h.releasedAt.Equal(before.releasedAt) {
				return nil, nil
			}
			return func() (*store.Head, error) { return s.save(ctx, stored.State, &before, h) }, s.fit(ctx, h)
		},
	})
}

func (s *Streams) save(ctx context.Context, loadedState string, before, h *head) (*store.Head, error) {
	document, err := json.Marshal(h.state)
	if err != nil {
		return nil, err
	}
	saved := store.Head{Revision: h.revision, ReleasedAt: h.releasedAt, State: string(document)}
	err = s.store.Save(ctx, h.key, store.Change{
		Head:        saved,
		LoadedState: loadedState,
		Append:      h.added[max(0, h.First.Seq-before.End.Seq):],
		DropFrom:    before.First.Seq,
		DropBefore:  min(h.First.Seq, before.End.Seq),
	})
	saved.Revision++
	return &saved, err
}

// LastEventAt returns the zero time if the session has no stream.
func (s *Streams) LastEventAt(ctx context.Context, key string) (time.Time, error) {
	h, err := s.load(ctx, key)
	if err != nil {
		return time.Time{}, err
	}
	return h.LastEventAt, nil
}
