// Package store keeps the ledger in each kind of database. It knows none of its rules.
package store

import (
	"context"
	"embed"
	"errors"
	"strconv"
	"strings"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
)

// ErrPartial comes with a result that lacks what could not be read.
var ErrPartial = errors.New("a part of the database is down")

// SchemaFiles holds the migrations.
//
//go:embed schema
var SchemaFiles embed.FS

// A Head is a session's encoded state. It is never removed, and one never saved has revision 0.
type Head struct {
	Revision int64
	State    []byte
}

// An Entry is one turn.
type Entry struct {
	Seq    int64
	State  int32
	Detail []byte
	// Input is written only with New.
	Input  []byte
	Result []byte
	// Size is that of Input, Result and the labels in Detail, even where the first two are left out.
	Size int
	// IdempotencyKey changes only when the entry expires.
	IdempotencyKey string

	// The fields below are written, and never read back.

	// New is set when the entry is saved for the first time. An imported one may have ended by then.
	New bool
	// InputHash is written only with New.
	InputHash string
	// ExpiresAt is set in the save that ends the turn, and in no other.
	ExpiresAt time.Time
	// CreatedAt is that of the entry's Place, and is the same in every save.
	CreatedAt time.Time
	// Waiting puts the entry in that list, in place of its State's.
	Waiting bool
}

// ExpiredKey is the key of an entry that has expired. No caller's key has a control character.
func ExpiredKey(seq int64) string { return expiredPrefix + strconv.FormatInt(seq, 10) }

const expiredPrefix = "\x01"

// Succeeded is the State of the entries that lose their texts when they expire.
const Succeeded = int32(sessionv1.TurnState_TURN_STATE_SUCCEEDED)

// A Ref selects a session's entry by one of its fields. The zero Ref selects none.
type Ref struct {
	Seq            int64
	IdempotencyKey string
	// First selects the entry that the last Change named in FirstSeq.
	First bool
}

// given replaces First with the seq that a head has for it.
func (r Ref) given(firstSeq int64) Ref {
	if r.First {
		return Ref{Seq: firstSeq}
	}
	return r
}

// A Snapshot is a head and an entry at one moment, Now, of the database's clock.
type Snapshot struct {
	Head  Head
	Entry *Entry
	Now   time.Time
}

// A Change replaces the head, and saves entries with it.
type Change struct {
	// Expected is the revision that was loaded.
	Expected int64
	Head     Head
	// Unfinished makes the session one for TakeUnchecked, as if checked when it became so.
	Unfinished bool
	// YieldAsked makes the session one for ActiveHeads, even if it is not unfinished.
	YieldAsked bool
	// FirstSeq lets one Load find the turn that is to start next. 0 means none.
	FirstSeq int64
	// DueAt, if set, makes the session one for TakeDue from that time.
	DueAt time.Time
	// Entry is new, or had not ended when it was loaded.
	Entry *Entry
	// Others are stored already, and are found by their seqs, since they may have expired. A nil Result leaves
	// Result and Size as they are, and a zero ExpiresAt leaves the expiry. One that has been erased does not come back.
	Others []*Entry
	// Webhooks join the queue. The head must have been saved before.
	Webhooks []Webhook
}

// dueAt rounds up to the unit of a database's clock, so that no session is taken before its time.
func (c Change) dueAt(unit time.Duration) time.Time { return c.DueAt.Add(unit - 1).Truncate(unit) }

// entries returns the new entry, if there is one, and the stored ones in the form of Others.
func (c Change) entries() (added, stored []*Entry) {
	switch {
	case c.Entry == nil:
		return nil, c.Others
	case c.Entry.New:
		return []*Entry{c.Entry}, c.Others
	}
	entry := *c.Entry
	if entry.Result == nil {
		entry.Result = []byte{}
	}
	return nil, append([]*Entry{&entry}, c.Others...)
}

// A Query selects entries in the order of their seqs.
type Query struct {
	// State 0 is any.
	State    int32
	AfterSeq int64
	Limit    int
	// Reverse goes from the highest seq that is below AfterSeq to the lowest.
	Reverse bool
	// Texts asks for Input and Result.
	Texts bool
}

// A Store keeps the heads and entries of all sessions.
type Store interface {
	WebhookQueue
	Load(ctx context.Context, sessionKey string, ref Ref) (Snapshot, error)
	// Revisions may leave out the heads that were never saved.
	Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error)
	// Heads returns the states of those heads that have been saved.
	Heads(ctx context.Context, sessionKeys []string) (map[string][]byte, error)
	// ActiveHeads returns the states of those heads that were last saved with Unfinished or YieldAsked.
	// If a part of the database is down, it returns the others' with ErrPartial.
	ActiveHeads(ctx context.Context, sessionKeys []string) (map[string][]byte, error)
	// Save does all of the change, or returns cas.ErrConflict and does nothing if the revision is not the expected one.
	// A new entry's key must have been free at that revision.
	Save(ctx context.Context, sessionKey string, change Change) error
	List(ctx context.Context, sessionKey string, query Query) ([]*Entry, error)
	// Places returns up to Limit places, the greatest first. If it says that there may be more, it returns at least one.
	Places(ctx context.Context, query PlaceQuery) (places []string, more bool, err error)
	// EntriesAt returns the entry at each of one or more places, or nil where it has been erased. texts asks for Input and Result.
	EntriesAt(ctx context.Context, places []Place, texts bool) ([]*Entry, error)
	// Erase removes up to limit entries whose seq is at most throughSeq. It returns less than limit only if none is left.
	Erase(ctx context.Context, sessionKey string, throughSeq int64, limit int) (int, error)
	// Expire takes up to limit entries, of any session, whose ExpiresAt has passed. Each gets its ExpiredKey and no further expiry.
	// If its State is Succeeded it loses its Input, InputHash and Result, and its Size falls by theirs. No head changes.
	Expire(ctx context.Context, limit int) (int, error)
	// TakeDue returns up to limit sessions whose DueAt has passed, and moves that to hideFor from now. No revision changes.
	TakeDue(ctx context.Context, hideFor time.Duration, limit int) ([]string, error)
	// Overdue returns how long ago the earliest DueAt passed, or 0.
	Overdue(ctx context.Context) (time.Duration, error)
	// TakeUnchecked returns up to limit unfinished sessions last checked at least that long ago, and marks them checked now.
	TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) ([]string, error)
	// EachUnfinished visits the head of every unfinished session, and no other, and returns the database's time.
	// It need not read one snapshot, and may visit a session twice. visit must not keep state, or call the store.
	EachUnfinished(ctx context.Context, visit func(sessionKey string, state []byte) error) (now time.Time, err error)
}

// scopedKey is for the stores whose frozen primary key is an entry's idempotency key alone.
func scopedKey(sessionKey, idempotencyKey string) string {
	return sessionKey + keys.Separator + idempotencyKey
}

func unscopedKey(sessionKey, stored string) string {
	return strings.TrimPrefix(stored, sessionKey+keys.Separator)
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
		return redisStore{db: db.Redis.Durable(), unwaited: db.Redis.Client}
	}
	return sqliteStore{db.SQLite}
}
