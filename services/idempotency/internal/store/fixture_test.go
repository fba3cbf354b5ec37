package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const (
	queued = int32(1)
	failed = Succeeded + 1
	// labelBytes is the part of an entry's size that is neither its input nor its result.
	labelBytes = 7
)

var longAgo = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// A session is one session in a store.
type session struct {
	Store
	t   *testing.T
	db  *backend.DB
	key string
}

func open(t *testing.T, url string) session {
	t.Helper()
	s := session{t: t, db: servicetest.Open(t, url), key: "$s"}
	s.migrate()
	s.Store = New(s.db)
	return s
}

func (s session) migrate() {
	_, err := backend.Schema{Service: "idempotency", Files: SchemaFiles, RedisSteps: RedisSteps}.Migrate(s.t.Context(), s.db)
	require.NoError(s.t, err)
}

func onEachBackend(t *testing.T, test func(*testing.T, session)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, open(t, url)) })
}

func (s session) of(key string) session {
	s.key = key
	return s
}

func (s session) load(ref Ref) Snapshot {
	s.t.Helper()
	found, err := s.Load(s.t.Context(), s.key, ref)
	require.NoError(s.t, err)
	return found
}

func (s session) save(change Change) {
	s.t.Helper()
	change.Expected, change.Head = s.load(Ref{}).Head.Revision, Head{Revision: cas.NewRevision(), State: []byte("head")}
	require.NoError(s.t, s.Save(s.t.Context(), s.key, change))
}

// entry is as a store returns it.
func entry(seq int64, state int32) *Entry {
	return &Entry{
		Seq: seq, State: state, Detail: []byte("detail"), Input: []byte("in\x00"), Result: []byte("세션"), Size: 3 + 6 + labelBytes,
		IdempotencyKey: fmt.Sprint("key ", seq),
	}
}

func inserted(e *Entry, expiresAt time.Time) *Entry {
	e.New, e.InputHash, e.ExpiresAt = true, "hash", expiresAt
	return e
}

func (s session) list(state int32) []*Entry {
	s.t.Helper()
	entries, err := s.List(s.t.Context(), s.key, Query{State: state, Limit: 2000, Texts: true})
	require.NoError(s.t, err)
	return entries
}

func (s session) expire(limit int) int {
	s.t.Helper()
	expired, err := s.Expire(s.t.Context(), limit)
	require.NoError(s.t, err)
	return expired
}

func (s session) takeDue(hideFor time.Duration, limit int) []string {
	s.t.Helper()
	taken, err := s.TakeDue(s.t.Context(), hideFor, limit)
	require.NoError(s.t, err)
	return taken
}

func (s session) overdue() time.Duration {
	s.t.Helper()
	late, err := s.Overdue(s.t.Context())
	require.NoError(s.t, err)
	return late
}
