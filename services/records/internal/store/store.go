// Package store keeps session records and their messages in each kind of
// database. It holds no rules: it loads, and saves by compare-and-set.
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

// A Row is the small part of a record, which every save replaces. An empty string is an absent value.
type Row struct {
	Key string
	// Stored is false where the database has no row for the key.
	Stored bool
	// Revision changes with every save, at random, so that none comes back after a restore.
	// It is 0 in a row that another implementation wrote.
	Revision int64
	// Erased marks a tombstone.
	Erased bool

	Agent              string
	CompactionFailures int32
	// Totals and BudgetOverride are documents of libs/codec.
	Totals, BudgetOverride string
	UpdatedAt              time.Time

	// Owner is what a Filter matches. It changes only when a record is created, imported or erased. A tombstone has none.
	Owner string
	// ActiveAt is in microseconds. A row that was stored without one has its UpdatedAt.
	ActiveAt time.Time
	// FileBytes is what OwnerFileBytes adds up.
	FileBytes int64
	// Labels is a JSON object of strings.
	Labels string
	// Protocol is a JSON document that means nothing to a store.
	Protocol string
}

// Foreign reports whether another implementation wrote the row, and nobody has saved it since.
func (r Row) Foreign() bool { return r.Stored && r.Revision == 0 }

// Texts are the parts of a record that may be large, and may hold any bytes.
type Texts struct{ SystemPrompt, State, LastResult []byte }

// Detail says how much of a record to load.
type Detail bool

// Full is with the Texts, and Brief without.
const (
	Brief Detail = false
	Full  Detail = true
)

// A Snapshot is a record as it was at Now, the database's time.
type Snapshot struct {
	Row
	Texts Texts
	// Transcript is the whole transcript of a foreign row, at either Detail.
	Transcript string
	Now        time.Time
}

// A Message is one entry of a transcript.
type Message struct {
	// Seq is its position, from 1.
	Seq int32
	// Offset is the size of all the bodies before it.
	Offset    int64
	TurnID    string
	CreatedAt time.Time
	Body      []byte
}

// A Value is a named piece of a session's data, such as a step, that is stored beside the record.
type Value struct {
	// Group and Name are its key within the session. They are UTF-8 without NUL, and only Name may be empty.
	Group, Name string
	// Position orders a group. It is above 0, and no two values of a session have the same.
	Position int64
	Body     []byte
	// ExpiresAt, if set, is when the value's whole group is removed. What is saved in the group after that time may go with it.
	ExpiresAt time.Time
}

// A ValueQuery selects values of one group, in the order of their positions.
type ValueQuery struct {
	Group         string
	AfterPosition int64
	Limit         int
	// MaxBytes leaves out those whose body does not start within so many bytes. It and Limit are above 0.
	MaxBytes int64
}

// A ValueKey names a value within its session.
type ValueKey struct{ Group, Name string }

// A NameQuery selects values of one group, in the byte order of their names.
type NameQuery struct {
	Group, Prefix string
	// After, unless empty, leaves out that name and those that come before it in the query's order.
	After   string
	Reverse bool
	// These three are as in ValueQuery.
	AfterPosition int64
	Limit         int
	MaxBytes      int64
}

// A ValueStat describes a value without its body.
type ValueStat struct{ Position, Size int64 }

// An Update is what one save changes.
type Update struct {
	// Row has the new values, but Stored and Revision as they were loaded.
	Row Row
	// OnlyProgress says that no more of the row has changed than its Protocol, Totals and UpdatedAt. A store may skip the rest.
	OnlyProgress bool
	// Texts replaces those that are not nil. The others must not be written again.
	Texts Texts
	// Transcript, unless nil, replaces the transcript that a row had while it was foreign.
	Transcript *string
	// The Drop messages after the first Keep go. They are the last, and Append takes their place.
	Keep, Drop int32
	Append     []Message
	// Values are added, or replace those with their keys. No two have the same key.
	Values []Value
	// Removed are values that go, if they are there. None of them is in Values.
	Removed []ValueKey
}

// A Filter selects the records of a tenant that are not erased.
type Filter struct {
	Tenant string
	// Owner, unless empty, is the one that a record must have.
	Owner string
	// Recent orders by ActiveAt and then by key, both downwards. Otherwise the order is by key. Keys compare as bytes.
	Recent bool
	// Agent and Labels, which is a JSON object, are what a record must have, unless they are empty.
	// No index joins them with Owner or Recent, so they must then be empty.
	Agent, Labels string
	// The list starts after AfterKey. With Recent, that goes with AfterActiveAt, and EndOfTime starts at the top.
	AfterKey      string
	AfterActiveAt time.Time
	Limit         int
}

// A Store does each operation atomically. It needs no transaction across operations or across sessions.
type Store interface {
	Load(ctx context.Context, key string, detail Detail) (Snapshot, error)
	// Save applies the whole update and stores a new revision. If the row is
	// no longer as it was loaded, it changes nothing and returns cas.ErrConflict.
	Save(ctx context.Context, update Update) error
	// Messages returns, in order, those from fromSeq to toSeq that start within maxBytes of the first.
	Messages(ctx context.Context, key string, fromSeq, toSeq int32, maxBytes int64) ([]Message, error)
	// Offset returns a message's Offset without reading its body.
	Offset(ctx context.Context, key string, seq int32) (offset int64, found bool, err error)
	// LoadWithValue is a Brief Load, and then one value, which is nil if there is none. The value is at least as new as the row.
	LoadWithValue(ctx context.Context, key, group, name string) (Snapshot, *Value, error)
	// Values also reports whether the query has more.
	Values(ctx context.Context, key string, query ValueQuery) (values []Value, more bool, err error)
	// ValuesByName also reports whether the query has more.
	ValuesByName(ctx context.Context, key string, query NameQuery) (values []Value, more bool, err error)
	// StatValues describes those of the named values that are there. It reads no body.
	StatValues(ctx context.Context, key, group string, names []string) (map[string]ValueStat, error)
	// OwnerFileBytes adds up the FileBytes of the tenant's records that have the Owner, and reads no record that has none.
	// It sees every save that has returned. The owner is not empty.
	OwnerFileBytes(ctx context.Context, tenant, owner string) (int64, error)
	// NextGroup returns the session's first group after the given one, in an order of the store's choosing, or "" if there is none.
	NextGroup(ctx context.Context, key, after string) (string, error)
	// EraseValues removes a batch of the session's values whose position is at most throughPosition, and reports whether any may be left.
	EraseValues(ctx context.Context, key string, throughPosition int64) (more bool, err error)
	// RemoveExpired removes up to limit groups, of any session, that have a value whose ExpiresAt has passed, and counts them.
	RemoveExpired(ctx context.Context, limit int) (int, error)
	// List returns fewer rows than the limit only if there are no more. It sees every save that has returned.
	List(ctx context.Context, filter Filter) ([]Row, error)
	// NextTenant returns the first tenant after the given one that may have records, or "" if there is none.
	// The order is of the store's choosing, and starts with the default tenant.
	NextTenant(ctx context.Context, after string) (string, error)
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
		return newRedisStore(db.Redis.Client, db.Redis.Durable())
	}
	return sqliteStore{db.SQLite}
}
