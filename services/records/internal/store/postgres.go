package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type postgresStore struct{ db *backend.Postgres }

// Where there is no row, these give the zero values.
const postgresRow = `session_id IS NOT NULL, coalesce(revision, 0), coalesce(erased, false), coalesce(agent_ref, ''),
  coalesce(compaction_failure_count, 0), coalesce(session_totals::text, ''), coalesce(budget_override::text, ''),
  coalesce(updated_at, now()), coalesce(labels::text, ''), coalesce(protocol, '')`

func postgresRowFields(r *Row) []any {
	return []any{
		&r.Stored, &r.Revision, &r.Erased, &r.Agent, &r.CompactionFailures, &r.Totals, &r.BudgetOverride,
		&r.UpdatedAt, &r.Labels, &r.Protocol,
	}
}

const postgresLoad = `SELECT ` + postgresRow + `,
  CASE WHEN $2 THEN system_prompt END, CASE WHEN $2 THEN worker_state END, CASE WHEN $2 THEN last_result END,
  coalesce(CASE WHEN revision = 0 THEN transcript END, ''), clock_timestamp()
FROM (SELECT) AS always LEFT JOIN session_record ON session_id = $1`

func (s postgresStore) Load(ctx context.Context, key string, detail Detail) (Snapshot, error) {
	found := Snapshot{Row: Row{Key: key}}
	err := s.db.ReadRow(ctx, postgresLoad, key, bool(detail)).Scan(append(postgresRowFields(&found.Row),
		&found.Texts.SystemPrompt, &found.Texts.State, &found.Texts.LastResult, &found.Transcript, &found.Now)...)
	return found, err
}

// Of two that create a record at once, the second waits for the first and then does nothing.
const postgresCreate = `
WITH saved AS (
  INSERT INTO session_record (session_id, revision, tenant, erased, agent_ref, compaction_failure_count, session_totals,
    budget_override, updated_at, labels, protocol, system_prompt, worker_state, last_result, transcript)
  VALUES ($1::text, $2::bigint + 1, $3, $4, nullif($5, ''), $6, nullif($7, '')::jsonb,
    nullif($8, '')::jsonb, $9, nullif($10, '')::jsonb, $11, $12, $13, $14, nullif($15, ''))
  ON CONFLICT (session_id) DO NOTHING
  RETURNING 1
)`

// An UPDATE that has waited for the row's lock tests the revision again, so of two saves
// from one load only the first applies. A column set to itself keeps its TOAST data.
const postgresUpdate = `
WITH saved AS (
  UPDATE session_record SET revision = revision + 1, tenant = $3, erased = $4, agent_ref = nullif($5, ''),
    compaction_failure_count = $6, session_totals = nullif($7, '')::jsonb, budget_override = nullif($8, '')::jsonb,
    updated_at = $9, protocol = $11,
    labels = CASE WHEN labels = nullif($10, '')::jsonb THEN labels ELSE nullif($10, '')::jsonb END,
    system_prompt = coalesce($12, system_prompt), worker_state = coalesce($13, worker_state),
    last_result = coalesce($14, last_result),
    transcript = CASE WHEN $15::text IS NULL THEN transcript ELSE nullif($15, '') END
  WHERE session_id = $1 AND revision = $2
  RETURNING 1
)`

// Messages change only if the row was saved. PostgreSQL sets up every part of a statement, used or not,
// so a save has only those that it needs.
const (
	postgresInsertMessages = `, appended AS (
  INSERT INTO session_message (session_id, seq, byte_offset, turn_id, created_at, body)
  SELECT $1, added.* FROM saved, unnest($16::integer[], $17::bigint[], $18::text[], $19::timestamptz[], $20::bytea[]) AS added`

	postgresAppend = postgresInsertMessages + `)`

	// One statement cannot both delete and insert a key, so it overwrites the positions that are used again and deletes those beyond.
	postgresReplace = postgresInsertMessages + `
  ON CONFLICT (session_id, seq) DO UPDATE
    SET byte_offset = excluded.byte_offset, turn_id = excluded.turn_id, created_at = excluded.created_at, body = excluded.body
), dropped AS (
  DELETE FROM session_message WHERE session_id = $1 AND seq > $21 AND seq <= $22 AND EXISTS (SELECT FROM saved)
)`
)

func (s postgresStore) Save(ctx context.Context, u Update) error {
	r, statement := u.Row, postgresCreate
	if r.Stored {
		statement = postgresUpdate
	}
	tenant, _ := keys.Split(r.Key)
	args := []any{
		r.Key, r.Revision, tenant, r.Erased, r.Agent, r.CompactionFailures, r.Totals, r.BudgetOverride, r.UpdatedAt, r.Labels, r.Protocol,
		u.Texts.SystemPrompt, u.Texts.State, u.Texts.LastResult, u.Transcript,
	}
	switch {
	case u.Drop > 0:
		statement += postgresReplace
		args = append(append(args, postgresColumns(u.Append)...), u.Keep+int32(len(u.Append)), u.Keep+u.Drop)
	case len(u.Append) > 0:
		statement += postgresAppend
		args = append(args, postgresColumns(u.Append)...)
	}
	lock := backend.RowLock{Table: "session_record", Key: r.Key, Drops: int64(u.Drop)}
	return cas.Outcome(s.db.WriteIf(ctx, lock, statement+` SELECT FROM saved`, args...))
}

func postgresColumns(messages []Message) []any {
	n := len(messages)
	seqs, offsets, turnIDs, times, bodies := make([]int32, n), make([]int64, n), make([]string, n), make([]time.Time, n), make([][]byte, n)
	for i, m := range messages {
		seqs[i], offsets[i], turnIDs[i], times[i], bodies[i] = m.Seq, m.Offset, m.TurnID, m.CreatedAt, m.Body
	}
	return []any{seqs, offsets, turnIDs, times, bodies}
}

const postgresOffset = `SELECT byte_offset FROM session_message WHERE session_id = $1 AND seq = $2`

func (s postgresStore) Messages(ctx context.Context, key string, fromSeq, toSeq int32, maxBytes int64) ([]Message, error) {
	rows, err := s.db.Query(ctx, `SELECT seq, byte_offset, turn_id, created_at, body FROM session_message
		WHERE session_id = $1 AND seq BETWEEN $2 AND $3 AND byte_offset < (`+postgresOffset+`) + $4 ORDER BY seq`,
		key, fromSeq, toSeq, maxBytes)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (m Message, err error) {
		err = row.Scan(&m.Seq, &m.Offset, &m.TurnID, &m.CreatedAt, &m.Body)
		return m, err
	})
}

func (s postgresStore) Offset(ctx context.Context, key string, seq int32) (offset int64, found bool, err error) {
	err = s.db.QueryRow(ctx, postgresOffset, key, seq).Scan(&offset)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, false, nil
	}
	return offset, err == nil, err
}

func postgresList(f Filter) (query string, args []any) {
	if f.AllTenants {
		return `SELECT ` + postgresRow + `, session_id FROM session_record WHERE NOT erased AND session_id > $1 ORDER BY session_id LIMIT $2`,
			[]any{f.AfterKey, f.Limit}
	}
	query = `SELECT ` + postgresRow + `, session_id FROM session_record WHERE NOT erased AND tenant = $1 AND session_id COLLATE "C" > $2`
	args = []any{f.Tenant, f.AfterKey, f.Limit}
	if f.Agent != "" {
		args = append(args, f.Agent)
		query += fmt.Sprintf(` AND agent_ref = $%d`, len(args))
	}
	if f.Labels != "" {
		args = append(args, f.Labels)
		query += fmt.Sprintf(` AND labels @> $%d::jsonb`, len(args))
	}
	return query + ` ORDER BY session_id COLLATE "C" LIMIT $3`, args
}

func (s postgresStore) List(ctx context.Context, filter Filter) ([]Row, error) {
	query, args := postgresList(filter)
	// The best index depends on how rare the agent or label is.
	rows, err := s.db.Search(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Row, err error) {
		err = row.Scan(append(postgresRowFields(&r), &r.Key)...)
		return r, err
	})
}
