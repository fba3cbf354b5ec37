// Package store keeps leases in each kind of database.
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

// A Lease is live at Now, the database's time when it was read.
type Lease struct {
	SessionKey string
	HolderID   string
	Token      int64
	ExpiresAt  time.Time
	Now        time.Time
}

// A Store does each operation atomically, by the database's clock. A nil Lease means there is none.
type Store interface {
	// TryAcquire gives a token higher than any that the session has had.
	TryAcquire(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (*Lease, error)
	FindHolder(ctx context.Context, sessionKey string) (*Lease, error)
	FindHeld(ctx context.Context, holderID string) (*Lease, error)
	Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error)
	Release(ctx context.Context, sessionKey, holderID string) error
	// RemoveExpired forgets up to limit expired leases, but not their sessions' token counters.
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
