// Package store keeps leases in each kind of database.
package store

import (
	"context"
	"embed"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
)

// SchemaFiles holds the migrations.
//
//go:embed schema
var SchemaFiles embed.FS

// A Lease is one acquisition of a session.
type Lease struct {
	SessionKey string
	HolderID   string
	Token      int64
	// WorkerKey is empty if the lease has its own expiry.
	WorkerKey string
}

// A TimedLease is a lease as it was at Now, the database's time.
type TimedLease struct {
	Lease
	// ExpiresAt is the worker's if the lease names one, and Now if that is missing.
	ExpiresAt time.Time
	Now       time.Time
	// WorkerExpired means that the worker has been marked expired, or that its index in Redis has lost the lease.
	WorkerExpired bool
}

// A Grant asks for a lease that either names a worker or has a TTL.
type Grant struct {
	SessionKey string
	HolderID   string
	WorkerKey  string
	TTL        time.Duration
	// Replaces is a lease whose worker has been marked expired, or the zero value.
	Replaces Lease
}

// A LiveWorker is a worker's last report, with the database's times.
type LiveWorker struct {
	Report     []byte    `bson:"report"`
	OpenedAt   time.Time `bson:"openedAt"`
	ReportedAt time.Time `bson:"reportedAt"`
}

// Expired is what TakeExpired took. Its leases had their own expiry.
type Expired struct {
	WorkerKeys []string
	Leases     []Lease
}

// A Store changes each lease atomically, by the database's clock. A nil lease means there is none.
type Store interface {
	// Acquire succeeds if the session has no lease, one past its own expiry, or exactly the one to replace.
	// It gives a token higher than any that the session has had.
	Acquire(ctx context.Context, grant Grant) (*TimedLease, error)
	// Find returns the session's lease, which may have expired.
	Find(ctx context.Context, sessionKey string) (*TimedLease, error)
	// SessionsOf returns all the sessions that the holder has, and perhaps others.
	SessionsOf(ctx context.Context, holderID string) ([]string, error)
	// Extend fails for a lease that names a worker.
	Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error)
	Release(ctx context.Context, sessionKey, holderID string) error
	// Remove removes exactly those leases, but none whose own expiry is still to come. Token counters stay.
	Remove(ctx context.Context, leases []Lease) error

	// OpenWorker leaves a worker that exists as it is.
	OpenWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) error
	// ExtendWorker fails if the worker is missing, past its expiry or marked expired. It marks one that is past
	// its expiry, so that an earlier extension cannot commit after the refusal. It stores nothing for one that is missing.
	ExtendWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) (bool, error)
	// ListWorkers returns the tenant's workers that are neither past their expiry nor marked expired, in no order.
	ListWorkers(ctx context.Context, tenant string) ([]LiveWorker, error)
	// ExpireWorker marks the worker expired if it is past its expiry, stores it so marked
	// if it is missing, and reports whether it has the mark. Nothing takes the mark away.
	ExpireWorker(ctx context.Context, workerKey string) (bool, error)
	// RemoveWorker is for a worker that is marked expired.
	RemoveWorker(ctx context.Context, workerKey string) error
	// ListHeld returns the leases that name the worker, in the byte order of their session keys.
	// If a part of the database is down, it adds those there that may name the worker, without their tokens.
	ListHeld(ctx context.Context, workerKey, after string, limit int) ([]Lease, error)
	// MissingWorkers returns workers that a lease names and the store lacks. Its cost does not grow with a worker's leases.
	MissingWorkers(ctx context.Context, limit int) ([]string, error)

	// TakeExpired hides up to limit expired workers, which it marks, and as many leases. If there are none it only reads.
	TakeExpired(ctx context.Context, limit int, hideFor time.Duration) (Expired, error)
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

func scanLease(row backend.Row) (l Lease, err error) {
	err = row.Scan(&l.SessionKey, &l.HolderID, &l.Token, &l.WorkerKey)
	return l, err
}

func tenantOf(workerKey string) string {
	tenant, _ := keys.Split(workerKey)
	return tenant
}

func scanKey(row backend.Row) (key string, err error) {
	err = row.Scan(&key)
	return key, err
}
