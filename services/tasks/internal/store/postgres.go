package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
)

type postgresStore struct{ db *backend.Postgres }

const postgresTask = `task_id, tenant, coalesce(session_id, ''), generation, coalesce(execution_id, ''), coalesce(context_id, ''),
  coalesce(owner_type, ''), coalesce(owner_id, ''), output_offset, start_time, revision, state, end_time, last_heartbeat,
  coalesce(subagent_name_exact, convert_to(subagent_name, 'UTF8')),
  coalesce(description_exact, convert_to(description, 'UTF8')),
  coalesce(owner_display_name_exact, convert_to(owner_display_name, 'UTF8'))`

// scanPostgres reads postgresTask, and one more column into extra.
func scanPostgres(row pgx.Row, extra any) (*Task, error) {
	var t Task
	var subagentName, description, ownerName []byte
	err := row.Scan(&t.Key, &t.Tenant, &t.SessionID, &t.Generation, &t.ExecutionID, &t.ContextID,
		&t.Owner.Type, &t.Owner.ID, &t.OutputOffset, &t.StartedAt, &t.Revision, &t.State, &t.EndedAt, &t.HeartbeatAt,
		&subagentName, &description, &ownerName, extra)
	t.SubagentName, t.Description, t.OwnerName = string(subagentName), string(description), string(ownerName)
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
	err = s.db.QueryRow(ctx, `SELECT now()`).Scan(&now)
	return now, err
}

const postgresPut = `
INSERT INTO background_task (task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat,
  subagent_name, subagent_name_exact, description, description_exact, owner_display_name, owner_display_name_exact)
VALUES ($1, $2, nullif($3, ''), $4, nullif($5, ''), nullif($6, ''), nullif($7, ''), $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)
ON CONFLICT (task_id) DO UPDATE SET tenant = $2, session_id = excluded.session_id, generation = $4,
  execution_id = excluded.execution_id, context_id = excluded.context_id, owner_type = excluded.owner_type, owner_id = $8,
  output_offset = $9, start_time = $10, revision = $11, state = $12, end_time = $13, last_heartbeat = $14,
  subagent_name = $15, subagent_name_exact = $16, description = $17, description_exact = $18,
  owner_display_name = $19, owner_display_name_exact = $20
WHERE NOT $21`

func (s postgresStore) Put(ctx context.Context, t *Task, ifAbsent bool) error {
	subagentName, subagentNameExact := splitText(t.SubagentName)
	description, descriptionExact := splitText(t.Description)
	readableOwnerName, ownerNameExact := splitText(t.OwnerName)
	var ownerID, ownerName *string
	if t.HasOwner() {
		ownerID, ownerName = &t.Owner.ID, &readableOwnerName
	}
	tag, err := s.db.Exec(ctx, postgresPut, t.Key, t.Tenant, t.SessionID, t.Generation, t.ExecutionID, t.ContextID, t.Owner.Type, ownerID,
		t.OutputOffset, t.StartedAt, t.Revision, t.State, t.EndedAt, t.HeartbeatAt,
		subagentName, subagentNameExact, description, descriptionExact, ownerName, ownerNameExact, ifAbsent)
	return conflictUnlessChanged(tag.RowsAffected(), err)
}

func (s postgresStore) Load(ctx context.Context, key string) (*Task, time.Time, error) {
	var now time.Time
	task, err := scanPostgres(s.db.QueryRow(ctx, `SELECT `+postgresTask+`, clock_timestamp() FROM background_task WHERE task_id = $1`, key), &now)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, now, nil
	}
	return task, now, err
}

func (s postgresStore) SaveProgress(ctx context.Context, key string, expected int64, p Progress) error {
	tag, err := s.db.Exec(ctx, sqlSaveProgress, key, expected, p.Revision, p.State, p.EndedAt, p.HeartbeatAt)
	return conflictUnlessChanged(tag.RowsAffected(), err)
}

// postgresSize is Task.size. octet_length reads only a long value's header, so text past the page's end is never fetched.
const postgresSize = `octet_length(concat(task_id, session_id, execution_id, context_id, owner_id))
  + coalesce(octet_length(subagent_name_exact), octet_length(subagent_name))
  + coalesce(octet_length(description_exact), octet_length(description))
  + coalesce(octet_length(owner_display_name_exact), octet_length(owner_display_name), 0)`

func postgresList(filter Filter, limit, maxBytes int) (query string, args []any) {
	conditions, args := sqlConditions(filter, filter.AfterKey, limit, maxBytes)
	return `SELECT ` + postgresTask + `, followed FROM (
		SELECT *, lead(true, 1, false) OVER earlier AS followed, coalesce(sum(` + postgresSize + `) OVER earlier, 0) AS bytes_before
		FROM background_task WHERE task_id COLLATE "C" > $1` + conditions + `
		WINDOW earlier AS (ORDER BY task_id COLLATE "C" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
		ORDER BY task_id COLLATE "C" LIMIT $2
	) AS page WHERE bytes_before < $3 ORDER BY task_id COLLATE "C"`, args
}

func (s postgresStore) List(ctx context.Context, filter Filter, limit, maxBytes int) (page []*Task, more bool, err error) {
	query, args := postgresList(filter, limit, maxBytes)
	rows, err := s.db.Query(ctx, query, args...)
	if err != nil {
		return nil, false, err
	}
	page, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Task, error) { return scanPostgres(row, &more) })
	return page, more, err
}

func (s postgresStore) Remove(ctx context.Context, key string) error {
	_, err := s.db.Exec(ctx, sqlRemove, key)
	return err
}

func (s postgresStore) Erase(ctx context.Context, tenant, sessionID string, generation int64) error {
	_, err := s.db.Exec(ctx, sqlErase, tenant, sessionID, generation)
	return err
}

const postgresSilent = `SELECT task_id FROM background_task
WHERE ` + sqlUnfinished + ` AND last_heartbeat <= now() - $1::interval ORDER BY last_heartbeat LIMIT $2`

func (s postgresStore) Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error) {
	rows, err := s.db.Query(ctx, postgresSilent, silentFor, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
