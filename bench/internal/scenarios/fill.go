package scenarios

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/load"
)

const templateID = "the-template"

// sessionTables writes two statements for each table that has a session's id. The first reads the template's rows.
// The second copies them under $1 ids that are $2 apart, and leaves serial and generated columns to their defaults.
// The ids ascend, which fills indexes fastest. A trigger fills session_activity.
const sessionTables = `
WITH tables AS (
  SELECT table_name,
    format('%I WHERE %I = %L', table_name, max(column_name) FILTER (WHERE column_name IN ('session_id', 'conversation_id')), $1::text) AS template,
    string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position) AS columns,
    string_agg(format(CASE data_type WHEN 'text' THEN 'replace(%I, %L, copy_id)' ELSE '%I' END, column_name, $1::text), ', ' ORDER BY ordinal_position) AS copied
  FROM information_schema.columns JOIN pg_class ON relname = table_name AND relnamespace = 'public'::regnamespace
  WHERE table_schema = 'public' AND relkind IN ('r', 'p') AND NOT relispartition AND table_name <> 'session_activity'
    AND coalesce(column_default, '') NOT LIKE 'nextval%' AND is_identity = 'NO' AND is_generated = 'NEVER'
  GROUP BY table_name HAVING bool_or(column_name IN ('session_id', 'conversation_id'))
)
SELECT format('SELECT ARRAY(SELECT %I::text FROM %s ORDER BY 1)::text', table_name, template),
  format('INSERT INTO %I (%s) SELECT %s FROM
    (SELECT lpad(to_hex(i * $2::bigint), 8, ''0'') || ''-stored'' AS copy_id FROM generate_series(0, $1::bigint - 1) i) copies,
    (SELECT * FROM %s) template', table_name, columns, copied, template)
FROM tables`

type sessionTable struct{ Read, Copy string }

// fillWithStored has sessiond write one session with one short turn, and copies the rows that are left of it
// once its events and its mailbox have expired.
func (r *Run) fillWithStored(ctx context.Context, store *rig.Store) error {
	var tables []sessionTable
	err := r.withGateway(ctx, store, func(gateway *rig.Gateway) (err error) {
		if _, _, err := apiOf(gateway).turn(ctx, templateID, "Hello.", "Good morning."); err != nil {
			return err
		}
		rows, _ := store.SQL.Query(ctx, sessionTables, templateID)
		if tables, err = pgx.CollectRows(rows, pgx.RowToStructByPos[sessionTable]); err != nil {
			return err
		}
		return awaitExpiry(ctx, apiOf(gateway), store, tables)
	}, "--event-retention=1s", "--event-expiry-interval=200ms", "--inbox-keep-empty=1s", "--inbox-expiry-interval=200ms", "--sweep-interval=200ms")
	if err != nil {
		return err
	}

	step := math.MaxUint32 / int64(r.Stored)
	err = load.Each(ctx, len(tables), runtime.NumCPU(), func(ctx context.Context, i int) error {
		_, err := store.SQL.Exec(ctx, tables[i].Copy, r.Stored, step)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := store.SQL.Exec(ctx, "VACUUM ANALYZE"); err != nil {
		return err
	}
	// Or the disk would still be writing the copies while the probes are timed.
	if _, err := store.SQL.Exec(ctx, "CHECKPOINT"); err != nil {
		return err
	}
	return r.withGateway(ctx, store, func(gateway *rig.Gateway) error {
		return checkCopy(ctx, apiOf(gateway), fmt.Sprintf("%08x-stored", int64(r.Stored-1)*step))
	})
}

// awaitExpiry returns once the template's rows have stayed the same for longer than any is kept.
func awaitExpiry(ctx context.Context, a api, store *rig.Store, tables []sessionTable) error {
	for before := ""; ; {
		// The inbox may still list a session that has no work left, until a worker looks at it.
		if _, err := a.holders.ClaimNext(ctx, &sessionv1.ClaimNextRequest{Agent: agent, Holder: agent, Wait: durationpb.New(0)}); err != nil {
			return err
		}
		var all string
		for _, table := range tables {
			var rows string
			if err := store.SQL.QueryRow(ctx, table.Read).Scan(&rows); err != nil {
				return err
			}
			all += rows
		}
		if all == before {
			return nil
		}
		before = all
		if err := load.Sleep(ctx, 3*time.Second); err != nil {
			return err
		}
	}
}

// checkCopy shows that sessiond takes a copy for a session of its own.
func checkCopy(ctx context.Context, a api, id string) error {
	if _, _, err := a.turn(ctx, id, "Still there?", "Yes."); err != nil {
		return fmt.Errorf("a turn of the copy %s: %w", id, err)
	}
	entries, err := a.ReadTranscript(ctx, id, client.TranscriptFilter{})
	if err == nil && len(entries) != 4 {
		err = fmt.Errorf("the copy %s has %d messages after its second turn", id, len(entries))
	}
	return err
}
