// Package store keeps event streams in each kind of database. A stream is a head and a row of chunks.
// The newest chunk, the tail, is kept in the head, so that adding or reading a few events touches one record.
package store

import (
	"context"
	"embed"
	"slices"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// SchemaFiles holds the migrations.
//
//go:embed schema
var SchemaFiles embed.FS

// A Head is the one record that every change to a session's stream goes through. It is never removed.
//
// A head that was last saved in format 1 has only the first three fields.
type Head struct {
	// Revision is 0 while the session has no stream. Each Save and Append stores a new one.
	Revision int64
	// ReleasedAt is when the retention of the oldest events began, or zero if it has begun for none.
	ReleasedAt time.Time
	// State is a JSON document, which Append leaves alone.
	State string

	// RunKey is what an Append must show, or 0 if none may pass.
	RunKey int64
	// The run's events that its worker numbered RunBase <= n < RunNext are stored. Before the first, they are 1 and 0.
	RunBase, RunNext int64
	// KeptSize is the Size of all the chunks, with the tail.
	KeptSize int64
	// Tail is of KindPacked, and ends the stream even when it is empty. Its CreatedAt is that of the stream's last event.
	Tail Chunk
}

// A Change is what one Save does.
type Change struct {
	// Loaded is the revision that Head replaces.
	Loaded int64
	// Head has an empty tail.
	Head Head
	Add  []Chunk
	// The chunks with DropFrom <= Last < DropBefore are removed. None of them is in Add.
	DropFrom, DropBefore int64
	// HasNewEvents is false for a change that a full database should still accept.
	HasNewEvents bool
}

// Unnumbered is the Number of events that their worker has not numbered.
const Unnumbered = -1

// An Addition is some events for the tail of one stream.
type Addition struct {
	SessionKey string
	// RunKey is not 0.
	RunKey int64
	// Number is the worker's, for the first event.
	Number int64
	// Count, Size and Body are as in a chunk of KindPacked.
	Count, Size int64
	Body        []byte
}

// AppendLimits bound what an Append may do to each stream.
type AppendLimits struct {
	// KeptSize is the most that a head's may become.
	KeptSize int64
	// A tail that reaches TailSize must not stay in the head.
	TailSize int64
}

// tailBytes also makes a chunk of a tail. Every Append writes the whole head again, so it has to stay short.
const tailBytes = 512

// A Query asks for a stream's head, and for some of the chunks before its tail.
// They start with the first chunk that ends at or after From, and is of the turn TurnID if that is set.
type Query struct {
	SessionKey string
	From       int64
	TurnID     string
}

// ReadLimits bound the chunks of each Query.
type ReadLimits struct {
	// Events leaves out the chunks whose Last is this far past that of the first, or farther.
	Events int64
	// Size does the same for Offset.
	Size int64
	// Strict measures Size to the end of each chunk, so that even the first may be left out.
	Strict bool
	// WithBodies asks for bodies: those of the query's turn if it has one, and otherwise all.
	WithBodies bool
}

// A Page answers a Query, and misses no chunk that its head counts as kept.
// It may start early, on a chunk of another turn, and may have chunks that are newer than its head.
type Page struct {
	// Of Head, only Revision, State and the events of Tail count.
	Head Head
	// Start is the First of the chunk that the page starts with, even if it is left out, or 0 if there is none.
	Start  int64
	Chunks []Chunk
	// Err, unless nil, is why this query alone has no answer. Read fails instead if none has one.
	Err error
}

func unlessAllFailed(pages []Page) ([]Page, error) {
	if len(pages) > 0 && !slices.ContainsFunc(pages, func(p Page) bool { return p.Err == nil }) {
		return nil, pages[0].Err
	}
	return pages, nil
}

// A Store is atomic within one session.
type Store interface {
	// Load also returns the database's time.
	Load(ctx context.Context, sessionKey string) (Head, time.Time, error)
	// Save makes the whole change, or none of it and returns cas.ErrConflict.
	Save(ctx context.Context, sessionKey string, change Change) error
	// Append makes each addition that has its head's RunKey, has no Number or the next one (0 or 1 at first),
	// and keeps to the limits. It may decline any. It reports, by position, which it has made.
	//
	// No session comes twice. An Unnumbered addition comes alone, because
	// one of several may have been made although it is reported as declined.
	Append(ctx context.Context, additions []Addition, limits AppendLimits) ([]bool, error)
	// Read returns a page for each query.
	Read(ctx context.Context, queries []Query, limits ReadLimits) ([]Page, error)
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

// needsChunks is false for a reader that has reached the tail.
func (q Query) needsChunks(head Head) bool {
	return head.Revision != 0 && (q.From < head.Tail.First || head.Tail.First == 0)
}

func column[Row, T any](rows []Row, field func(Row) T) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}
