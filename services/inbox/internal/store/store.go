// Package store keeps mailboxes in each kind of database.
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

// A Mailbox is all that is known of a session. Unset times are zero.
type Mailbox struct {
	// Revision changes with every write. It is 0 if there is no mailbox.
	Revision int64
	// Generation is the oldest that is still accepted.
	Generation int64
	// AgentKey is scoped by tenant. It is empty until the generation's first delivery.
	AgentKey string
	// QueuedAt is when the session joined the queue. It is set only while the session is queued.
	QueuedAt time.Time
	// ReadyAt is when TakeReady may pick the session: QueuedAt, or the end of its hiding.
	ReadyAt time.Time
	// ExpiresAt is set only while the session is not queued.
	ExpiresAt time.Time
}

// A Snapshot is a mailbox at Now, the database's time.
type Snapshot struct {
	Mailbox
	Now time.Time
}

// A Store does each operation atomically for one session, by the database's clock.
type Store interface {
	Load(ctx context.Context, sessionKey string) (Snapshot, error)
	// Save changes nothing, and returns cas.ErrConflict, unless the revision is still the one loaded.
	Save(ctx context.Context, sessionKey string, loaded, next Mailbox) error
	// CountReady counts, up to limit, the agent's mailboxes whose ReadyAt has passed.
	CountReady(ctx context.Context, agentKey string, limit int) (int, error)
	// TakeReady picks the agent's mailbox whose ReadyAt passed first, moves that to hideFor
	// from now, and sets its revision. If there is none it writes nothing, and the key is empty.
	TakeReady(ctx context.Context, agentKey string, hideFor time.Duration, revision int64) (sessionKey string, generation int64, err error)
	// Dequeue takes a mailbox that has the expected revision out of the queue, sets its revision, and lets it expire after keep.
	Dequeue(ctx context.Context, sessionKey string, expected, revision int64, keep time.Duration) error
	// EraseForeign erases the session's messages that another implementation left under the frozen names.
	EraseForeign(ctx context.Context, sessionKey string) error
	// RemoveExpired removes up to limit mailboxes whose ExpiresAt has passed.
	RemoveExpired(ctx context.Context, limit int) (int, error)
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
