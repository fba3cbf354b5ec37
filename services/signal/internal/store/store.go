// Package store keeps event streams in each kind of database. It knows none of their rules.
package store

import (
	"context"
	"embed"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// SchemaFiles holds the migrations.
//
//go:embed schema
var SchemaFiles embed.FS

// A Head is the one record that every change to a session's stream goes through. It is never removed.
type Head struct {
	// Revision is 0 while the session has no stream.
	Revision int64
	// ReleasedAt is when the retention of the oldest events began, or zero if it has begun for none.
	ReleasedAt time.Time
	// State is a JSON document.
	State string
}

// Kind is the stored name of an event's kind.
type Kind string

// The kinds of event.
const (
	KindTurnStarted Kind = "TURN_STARTED"
	KindData        Kind = "EVENT"
	KindTurnResult  Kind = "TURN_RESULT"
	KindEvict       Kind = "EVICT"
)

// An Event never changes once it is saved.
type Event struct {
	Seq        int64
	Generation int64
	Kind       Kind
	TurnID     string
	Attempt    int32
	// Offset is the sum of Size over all the events that the stream has had before this one.
	Offset, Size int64
	// Releases marks an event that starts the retention of those before it.
	Releases  bool
	CreatedAt time.Time
	Body      []byte
}

// A Change is what one Save does.
type Change struct {
	// Head has the revision that was loaded. It is stored with the next.
	Head Head
	// LoadedState is the state that Head replaces.
	LoadedState string
	Append      []Event
	// The events with DropFrom <= seq < DropBefore are removed. None of them is in Append.
	DropFrom, DropBefore int64
}

// A Range selects the events with From <= seq <= Through.
type Range struct {
	From, Through int64
	// MaxBytes leaves out the events whose Offset is this far past that of the first, or farther.
	MaxBytes int64
	// WithBodies asks for bodies: those of the turn TurnID if it is set, and otherwise all.
	WithBodies bool
	TurnID     string
}

// A Store is atomic within one session. Its reads see every Save that an earlier Load has seen.
type Store interface {
	// Load also returns the database's time.
	Load(ctx context.Context, sessionKey string) (Head, time.Time, error)
	// Save makes the whole change, or none of it and returns cas.ErrConflict.
	Save(ctx context.Context, sessionKey string, change Change) error
	// Read returns events in order. If a Save has dropped some of the range, it may return any of the rest.
	Read(ctx context.Context, sessionKey string, span Range) ([]Event, error)
	// FirstOfTurn returns the lowest seq of the turn's events that is at least from, or 0.
	FirstOfTurn(ctx context.Context, sessionKey, turnID string, from int64) (int64, error)
	// ListDue returns up to limit sessions whose ReleasedAt is at least retention ago.
	ListDue(ctx context.Context, retention time.Duration, limit int) ([]string, error)
}

// New returns the store for db's backend.
func New(db *backend.DB) Store {
	if db.Mongo != nil {
		return newMongoStore(db.Mongo)
	}
	if db.Postgres != nil {
		return postgresStore{db.Postgres}
	}
	if db.Redis != nil {
		return redisStore{db.Redis.Client}
	}
	return sqliteStore{db.SQLite}
}
