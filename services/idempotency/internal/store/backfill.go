package store

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
)

const backfillBatch = 1000

// Backfill gives the entries of stored format 1 their places. None of them waits. On Redis, one of RedisSteps does it.
type Backfill struct{}

// An oldEntry has only its Seq, State, Detail and IdempotencyKey, until setCreatedAt.
type oldEntry struct {
	*Entry
	sessionKey string
}

// A backfiller has an index of the entries that have no place.
type backfiller interface {
	// unplaced may skip those that it returned before last.
	unplaced(ctx context.Context, last oldEntry, limit int) ([]oldEntry, error)
	// setPlaces leaves alone an entry that has one by now.
	setPlaces(ctx context.Context, entries []oldEntry) error
}

// Pending reports whether an entry has no place.
func (Backfill) Pending(ctx context.Context, db *backend.DB) (bool, error) {
	s, ok := New(db).(backfiller)
	if !ok {
		return false, nil
	}
	entries, err := s.unplaced(ctx, oldEntry{Entry: new(Entry)}, 1)
	return len(entries) > 0, err
}

// Run commits each batch by itself, so a run that is cut short keeps its progress.
func (Backfill) Run(ctx context.Context, db *backend.DB) error {
	s, ok := New(db).(backfiller)
	if !ok {
		return nil
	}
	for last := (oldEntry{Entry: new(Entry)}); ; {
		entries, err := s.unplaced(ctx, last, backfillBatch)
		switch {
		case err != nil || len(entries) == 0 && last.Seq == 0:
			return err
		case len(entries) == 0:
			// A look from the start has PostgreSQL mark the index's dead entries, which would slow the first Pending.
			last = oldEntry{Entry: new(Entry)}
			continue
		}
		if err := setCreatedAt(entries); err != nil {
			return err
		}
		if err := s.setPlaces(ctx, entries); err != nil {
			return err
		}
		last = entries[len(entries)-1]
	}
}

func setCreatedAt(entries []oldEntry) error {
	for _, e := range entries {
		var detail idempotencyv1.Entry
		if err := proto.Unmarshal(e.Detail, &detail); err != nil {
			return fmt.Errorf("decode ledger entry %d of session %q: %w", e.Seq, e.sessionKey, err)
		}
		e.CreatedAt = detail.GetTurn().GetCreatedAt().AsTime()
	}
	return nil
}

func scanOldEntry(row backend.Row) (oldEntry, error) {
	e := oldEntry{Entry: new(Entry)}
	err := row.Scan(&e.sessionKey, &e.Seq, &e.Detail, &e.IdempotencyKey)
	return e, err
}
