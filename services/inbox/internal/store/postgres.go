package store

import (
	"context"
	_ "embed"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

//go:embed sql/postgres.sql
var postgresFile string

var (
	postgresSQL           = backend.ParseSQL(postgresFile)
	postgresLoad          = postgresSQL.Statement("load")
	postgresSave          = postgresSQL.Statement("save")
	postgresCountReady    = postgresSQL.Statement("count_ready")
	postgresTakeReady     = postgresSQL.Statement("take_ready")
	postgresDequeue       = postgresSQL.Statement("dequeue")
	postgresEraseForeign  = postgresSQL.Statement("erase_foreign")
	postgresRemoveExpired = postgresSQL.Statement("remove_expired")
)

type postgresStore struct{ db *backend.Postgres }

func mailboxRow(key string) backend.RowLock {
	return backend.RowLock{Table: "conversation_mailbox", Key: key}
}

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func (s postgresStore) Load(ctx context.Context, sessionKey string) (l Snapshot, err error) {
	err = s.db.ReadSetRow(ctx, postgresLoad, sessionKey).Scan(&l.Now, &l.Revision, &l.Generation, &l.AgentKey,
		(*zeronull.Timestamptz)(&l.QueuedAt), (*zeronull.Timestamptz)(&l.ReadyAt), (*zeronull.Timestamptz)(&l.ExpiresAt))
	return l, err
}

func (s postgresStore) Save(ctx context.Context, sessionKey string, loaded, next Mailbox) error {
	return cas.Outcome(s.db.WriteSetIf(ctx, mailboxRow(sessionKey), postgresSave, sessionKey, loaded.Revision,
		next.Revision, next.Generation, next.AgentKey, orNull(next.QueuedAt), orNull(next.ReadyAt), orNull(next.ExpiresAt)))
}

func (s postgresStore) CountReady(ctx context.Context, agentKey string, limit int) (count int, err error) {
	err = s.db.ReadSetRow(ctx, postgresCountReady, agentKey, int64(limit)).Scan(&count)
	return count, err
}

func (s postgresStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration, revision int64) (sessionKey string, generation int64, err error) {
	// This key is unlike any other taker's, and sorts after every session's. So the takers of a
	// batch share an execution, and the batch waits for no mailbox while it holds those that they picked.
	last := mailboxRow("\xff" + strconv.FormatInt(revision, 10))
	err = s.db.WriteSetRow(ctx, last, postgresTakeReady, agentKey, hideFor.Microseconds(), revision).Scan(&sessionKey, &generation)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", 0, nil
	}
	return sessionKey, generation, err
}

func (s postgresStore) Dequeue(ctx context.Context, sessionKey string, expected, revision int64, keep time.Duration) error {
	_, err := s.db.WriteSetIf(ctx, mailboxRow(sessionKey), postgresDequeue, sessionKey, expected, revision, keep.Microseconds())
	return err
}

func (s postgresStore) EraseForeign(ctx context.Context, sessionKey string) error {
	_, err := s.db.Exec(ctx, postgresEraseForeign, sessionKey)
	return err
}

func (s postgresStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	tag, err := s.db.Exec(ctx, postgresRemoveExpired, limit)
	return int(tag.RowsAffected()), err
}
