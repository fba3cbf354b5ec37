package store

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type postgresStore struct{ db *backend.Postgres }

//go:embed sql/postgres.sql
var postgresFile string

var (
	postgresSQL = backend.ParseSQL(postgresFile)

	postgresNow          = postgresSQL.Statement("now")
	postgresPut          = postgresSQL.Statement("put")
	postgresLoad         = postgresSQL.Statement("load")
	postgresSaveProgress = postgresSQL.Statement("save_progress")
	postgresList         = postgresSQL.Statement("list")
	postgresRemove       = postgresSQL.Statement("remove")
	postgresErase        = postgresSQL.Statement("erase")
	postgresSilent       = postgresSQL.Statement("silent")
	postgresDueNotices   = postgresSQL.Statement("due_notices")
)

func postgresLock(key string) backend.RowLock {
	return backend.RowLock{Table: "background_task", Key: key}
}

// scanPostgres reads a task, and one more column into extra.
func scanPostgres(row pgx.Row, extra any) (*Task, error) {
	var t Task
	var subagentName, description, ownerName, lostInput []byte
	err := row.Scan(&t.Key, &t.Tenant, &t.SessionID, &t.Generation, &t.ExecutionID, &t.ContextID,
		&t.Owner.Type, &t.Owner.ID, &t.OutputOffset, &t.StartedAt, &t.Revision, &t.State, &t.EndedAt, &t.HeartbeatAt,
		&subagentName, &description, &ownerName, &lostInput, &t.NoticeDueAt, extra)
	t.SubagentName, t.Description, t.OwnerName, t.LostInput = string(subagentName), string(description), string(ownerName), string(lostInput)
	return &t, err
}

// splitText returns what a text column can hold, and the exact bytes if that is not all.
func splitText(text string) (readable string, exact []byte) {
	if !strings.ContainsRune(text, 0) {
		return text, nil
	}
	return strings.ReplaceAll(text, "\x00", "\uFFFD"), []byte(text)
}

func (s postgresStore) Now(ctx context.Context) (now time.Time, err error) {
	err = s.db.ReadRow(ctx, postgresNow).Scan(&now)
	return now, err
}

func (s postgresStore) Put(ctx context.Context, t *Task, ifAbsent bool) error {
	subagentName, subagentNameExact := splitText(t.SubagentName)
	description, descriptionExact := splitText(t.Description)
	readableOwnerName, ownerNameExact := splitText(t.OwnerName)
	var ownerID, ownerName *string
	if t.HasOwner() {
		ownerID, ownerName = &t.Owner.ID, &readableOwnerName
	}
	return cas.Outcome(s.db.WriteIf(ctx, postgresLock(t.Key), postgresPut,
		t.Key, t.Tenant, t.SessionID, t.Generation, t.ExecutionID, t.ContextID, t.Owner.Type, ownerID,
		t.OutputOffset, t.StartedAt, t.Revision, t.State, t.EndedAt, t.HeartbeatAt,
		subagentName, subagentNameExact, description, descriptionExact, ownerName, ownerNameExact, ifAbsent, []byte(t.LostInput), t.NoticeDueAt))
}

func (s postgresStore) Load(ctx context.Context, key string) (*Task, time.Time, error) {
	var now time.Time
	task, err := scanPostgres(s.db.ReadRow(ctx, postgresLoad, key), &now)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, now, nil
	}
	return task, now, err
}

func (s postgresStore) SaveProgress(ctx context.Context, key string, expected int64, p Progress) error {
	return cas.Outcome(s.db.WriteIf(ctx, postgresLock(key), postgresSaveProgress, key, expected, p.Revision, p.State, p.EndedAt, p.HeartbeatAt, p.NoticeDueAt))
}

func (s postgresStore) List(ctx context.Context, filter Filter, limit, maxBytes int) (page []*Task, more bool, err error) {
	rows, err := s.db.Search(ctx, postgresList, append(filter.sqlArgs(), limit, maxBytes)...)
	if err != nil {
		return nil, false, err
	}
	page, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Task, error) { return scanPostgres(row, &more) })
	return page, more, err
}

func (s postgresStore) Remove(ctx context.Context, key string) error {
	_, err := s.db.Exec(ctx, postgresRemove, key)
	return err
}

func (s postgresStore) Erase(ctx context.Context, tenant, sessionID string, generation int64) error {
	_, err := s.db.Exec(ctx, postgresErase, tenant, sessionID, generation)
	return err
}

func (s postgresStore) Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error) {
	return s.keys(ctx, postgresSilent, silentFor, limit)
}

func (s postgresStore) DueNotices(ctx context.Context, limit int) ([]string, error) {
	return s.keys(ctx, postgresDueNotices, limit)
}

func (s postgresStore) keys(ctx context.Context, query string, args ...any) (keys []string, err error) {
	err = s.db.ReadRows(ctx, func(rows pgx.Rows) (err error) {
		keys, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	}, query, args...)
	return keys, err
}
