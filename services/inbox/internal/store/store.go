// Package store keeps mailboxes and their items in each kind of database.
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

// A Mailbox is all that is known of a session, apart from its items. Unset times are zero.
type Mailbox struct {
	// Revision changes with every write to the mailbox or its items. It is 0 if there is no mailbox.
	Revision int64
	// Generation is that of the items, and the oldest that is still accepted.
	Generation int64
	// AgentKey is scoped by tenant. It is empty until the generation's first delivery.
	AgentKey  string
	ItemCount int
	// Fence is the newest that has held or let go, and Released tells which.
	Fence    int64
	Released bool
	// HiddenUntil is the end of the hold or of TakeReady's hiding, whichever was written last.
	HiddenUntil time.Time
	// ReadyAt is when TakeReady may pick the session. It is set only while there are items.
	ReadyAt time.Time
	// ExpiresAt is set only while there are no items.
	ExpiresAt time.Time
}

// An Item is a waiting turn.
type Item struct {
	TurnID string
	// Priority 0 comes first.
	Priority int
	Seq      int64
}

// A Snapshot is a mailbox at Now, the database's time.
type Snapshot struct {
	Mailbox Mailbox
	// Present holds those of the turn ids asked for that have an item.
	Present []string
	Now     time.Time
}

// A Change replaces a mailbox, and then clears, removes and adds items, in that order.
type Change struct {
	SessionKey string
	// Expected is the revision that was loaded.
	Expected int64
	Mailbox
	Clear  bool
	Remove []string
	Add    []Item
}

// A Store does each operation atomically for one session, by the database's clock.
// Only clearing may cost more with a longer queue.
type Store interface {
	Load(ctx context.Context, sessionKey string, turnIDs []string) (Snapshot, error)
	// Save changes nothing, and returns cas.ErrConflict, unless the revision is the one expected.
	Save(ctx context.Context, change Change) error
	// Peek returns the first items, by priority and then seq.
	Peek(ctx context.Context, sessionKey string, limit int) ([]Item, error)
	// TakeReady picks the agent's mailbox whose ReadyAt passed first, moves its ReadyAt and HiddenUntil
	// to hideFor from now, and adds 1 to its revision. If there is none it writes nothing, and the key is empty.
	TakeReady(ctx context.Context, agentKey string, hideFor time.Duration) (sessionKey string, generation int64, err error)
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
