// Package store keeps background tasks in each kind of database.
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

// The stored names of the states.
const (
	Pending   = "PENDING"
	Running   = "RUNNING"
	Completed = "COMPLETED"
	Failed    = "FAILED"
	Killed    = "KILLED"
)

// A Task is a stored task. One that another implementation wrote
// has the zero Tenant, SessionID, Generation, ExecutionID and Revision.
type Task struct {
	// Key is the task's id, scoped by Tenant.
	Key         string
	Tenant      string
	SessionID   string
	Generation  int64
	ExecutionID string
	ContextID   string
	Owner       Owner
	// These four are users' text, and may hold NUL.
	SubagentName, Description, OwnerName, LostInput string

	OutputOffset int64
	StartedAt    *time.Time
	Progress
}

// HasOwner reports whether any part of the owner is set.
func (t *Task) HasOwner() bool { return t.Owner != Owner{} || t.OwnerName != "" }

// size is what the task counts for in a page.
func (t *Task) size() int {
	return len(t.Key) + len(t.SessionID) + len(t.ExecutionID) + len(t.ContextID) + len(t.Owner.ID) +
		len(t.SubagentName) + len(t.Description) + len(t.OwnerName) + len(t.LostInput)
}

// An Owner identifies a principal.
type Owner struct{ Type, ID string }

// Progress is the part of a task that changes as it runs. It is saved
// alone, so that a heartbeat does not rewrite a long description.
type Progress struct {
	// Revision changes with every write to the task.
	Revision    int64
	State       string
	EndedAt     *time.Time
	HeartbeatAt *time.Time
	// NoticeDueAt is set while the session has yet to get LostInput: it is when to try next.
	NoticeDueAt *time.Time
}

// A Filter selects the tenant's tasks after a key. Its other fields apply if they are set.
type Filter struct {
	Tenant    string
	AfterKey  string
	SessionID string
	ContextID string
	State     string
	Owner     Owner
}

// sqlArgs are the first parameters of a listing, in both dialects.
func (f Filter) sqlArgs() []any {
	return []any{f.Tenant, f.AfterKey, f.SessionID, f.ContextID, f.State, f.Owner.Type, f.Owner.ID}
}

// A Store does each operation atomically for one task, by the database's clock.
type Store interface {
	Now(ctx context.Context) (time.Time, error)
	// Put inserts the task, or replaces the one with its key. With ifAbsent it returns cas.ErrConflict instead.
	Put(ctx context.Context, task *Task, ifAbsent bool) error
	// Load returns the task and the database's time, or a nil task.
	Load(ctx context.Context, key string) (*Task, time.Time, error)
	// SaveProgress returns cas.ErrConflict unless the task exists with the expected revision. That keeps the reaper
	// from ending a task whose heartbeat has just arrived, and a late heartbeat from reviving a task that has just ended.
	SaveProgress(ctx context.Context, key string, expected int64, progress Progress) error
	// List returns up to limit tasks in the byte order of their keys, and none after the one
	// whose size brings the page to maxBytes. more tells whether any follow.
	List(ctx context.Context, filter Filter, limit, maxBytes int) (page []*Task, more bool, err error)
	Remove(ctx context.Context, key string) error
	// Erase removes the session's tasks of that generation and of those before it.
	Erase(ctx context.Context, tenant, sessionID string, generation int64) error
	// Silent returns the keys of up to limit unfinished tasks whose last heartbeat is at least that old, oldest first.
	Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error)
	// DueNotices returns the keys of up to limit tasks whose NoticeDueAt has passed, oldest first.
	DueNotices(ctx context.Context, limit int) ([]string, error)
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
		return newRedisStore(db.Redis.Durable())
	}
	return sqliteStore{db.SQLite}
}
