package store

import (
	"cmp"
	"context"
	"embed"
	"math"
	"math/rand/v2"
	"time"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad     = redisdb.Repeatable(redisdb.Source(luaFiles, "load"))
	redisPut      = redisdb.Once(redisdb.Source(luaFiles, "put"))
	redisProgress = redisdb.Once(redisdb.Source(luaFiles, "progress"))
	redisRemove   = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "remove"))
)

const (
	redisTasks = "subagent:task:"
	// redisOldIndex is the id whose key another implementation uses for its set of all ids.
	redisOldIndex = "index"
)

type redisStore struct {
	db    *redisdb.Client
	index listing.Index
}

func newRedisStore(db *redisdb.Client) redisStore {
	return redisStore{db, listing.New(db, "subagent:task-index")}
}

// keys returns those of the task's document and of its meta hash.
func (s redisStore) keys(key string) []string {
	document := s.db.Key(redisTasks + key)
	if key == redisOldIndex {
		document = s.db.Beside(document, "subagent:task-escaped", key)
	}
	return []string{document, s.db.Beside(document, "subagent:task-meta", key)}
}

func (s redisStore) Now(ctx context.Context) (time.Time, error) {
	return s.db.Now(ctx, s.heartbeats(rand.N(redisdb.Bucket(redisdb.Buckets))))
}

func (s redisStore) Put(ctx context.Context, task *Task, ifAbsent bool) error {
	document, err := newRedisDocument(task).encode()
	if err != nil {
		return err
	}
	ticket, err := s.index.Add(ctx, task.Key, termsOfTask(task))
	if err != nil {
		return err
	}
	if err := s.watch(ctx, task, ticket); err != nil {
		return err
	}
	reply := s.db.Run(ctx, redisPut, s.keys(task.Key), document, task.Revision, string(ticket), ticket.Deadline(), ifAbsent)
	return cmp.Or(s.unlist(ctx, task.Key, reply), reply.Saved())
}

// unlist drops the ticket that a script has replaced or removed.
func (s redisStore) unlist(ctx context.Context, key string, reply *redisdb.Reply) error {
	var ticket listing.Ticket
	if err := reply.Scan((*string)(&ticket)); err != nil || ticket == "" {
		return err
	}
	s.index.Drop(ctx, key, ticket)
	// If this fails, Silent and DueNotices do it later.
	bucket := redisdb.BucketOf(key)
	_ = s.db.Run(ctx, redisUnwatch, []string{s.heartbeats(bucket), s.notices(bucket)}, member(ticket, key)).Err()
	return nil
}

// A redisTask is what is stored under a task's key, at now.
type redisTask struct {
	key string
	now time.Time
	// size is 0 if there is no task.
	size     int
	revision int64
	ticket   listing.Ticket
	text     []byte
}

func scanRedis(key string, reply *redisdb.Reply) (found redisTask, err error) {
	found.key = key
	err = reply.Scan(&found.now, &found.size, &found.revision, (*string)(&found.ticket), &found.text)
	return found, err
}

func (s redisStore) load(ctx context.Context, key string) (redisTask, error) {
	return scanRedis(key, s.db.Run(ctx, redisLoad, s.keys(key), math.MaxInt32))
}

// decode returns nil if there is no task.
func (r redisTask) decode() (*Task, error) {
	if r.size == 0 {
		return nil, nil
	}
	document, err := decodeRedisDocument(r.key, r.text)
	if err != nil {
		return nil, err
	}
	return document.task(r.key, r.revision), nil
}

// readable returns nil for a task that cannot be decoded, so that it holds up no other.
func (r redisTask) readable() *Task {
	task, _ := r.decode()
	return task
}

func (s redisStore) Load(ctx context.Context, key string) (*Task, time.Time, error) {
	found, err := s.load(ctx, key)
	if err != nil {
		return nil, time.Time{}, err
	}
	task, err := found.decode()
	return task, found.now, err
}

// SaveProgress has to write the whole document, because the frozen format is one string.
func (s redisStore) SaveProgress(ctx context.Context, key string, expected int64, progress Progress) error {
	found, err := s.load(ctx, key)
	if err != nil || found.size == 0 || found.revision != expected {
		return cmp.Or(err, cas.ErrConflict)
	}
	document, err := decodeRedisDocument(key, found.text)
	if err != nil {
		return err
	}
	document.setProgress(progress)
	text, err := document.encode()
	if err != nil {
		return err
	}
	if progress.NoticeDueAt != nil {
		if err := s.add(ctx, s.notices, key, found.ticket, *progress.NoticeDueAt); err != nil {
			return err
		}
	}
	return s.db.Run(ctx, redisProgress, s.keys(key), expected, progress.Revision, text).Saved()
}

func (s redisStore) Remove(ctx context.Context, key string) error {
	return s.unlist(ctx, key, s.db.Run(ctx, redisRemove, s.keys(key)))
}
