package scenarios

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
)

const templateID = "the-template"

// copyStatements writes one INSERT for each table that has a session's id. It copies the template's rows under
// $1 ids that are $2 apart, and leaves serial columns to their defaults. The ids ascend, which fills indexes fastest.
const copyStatements = `
SELECT format('INSERT INTO %1$I (%2$s) SELECT %3$s FROM
    (SELECT lpad(to_hex(i * $2::bigint), 8, ''0'') || ''-stored'' AS copy_id FROM generate_series(0, $1::bigint - 1) i) copies,
    (SELECT * FROM %1$I WHERE %4$I = %5$L) template',
  table_name, string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position),
  string_agg(format(CASE data_type WHEN 'text' THEN 'replace(%I, %L, copy_id)' ELSE '%I' END, column_name, $1::text), ', ' ORDER BY ordinal_position),
  max(column_name) FILTER (WHERE column_name IN ('session_id', 'conversation_id')), $1::text)
FROM information_schema.columns
WHERE table_schema = 'public' AND coalesce(column_default, '') NOT LIKE 'nextval%'
GROUP BY table_name HAVING bool_or(column_name IN ('session_id', 'conversation_id'))`

// fillWithStored has sessiond write one session with one short turn, and copies the rows that are left of it
// once its events and its mailbox have expired.
func (r *Run) fillWithStored(ctx context.Context, store *rig.Store) error {
	err := r.withGateway(ctx, store, func(gateway *rig.Gateway) error {
		if _, _, err := apiOf(gateway).turn(ctx, templateID, "Hello.", "Good morning."); err != nil {
			return err
		}
		return awaitExpiry(ctx, store)
	}, "--event-retention=1s", "--event-expiry-interval=200ms", "--inbox-keep-empty=1s", "--inbox-expiry-interval=200ms", "--sweep-interval=200ms")
	if err != nil {
		return err
	}

	rows, _ := store.SQL.Query(ctx, copyStatements, templateID)
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	step := math.MaxUint32 / int64(r.Stored)
	err = load.Each(ctx, len(statements), runtime.NumCPU(), func(ctx context.Context, i int) error {
		_, err := store.SQL.Exec(ctx, statements[i], r.Stored, step)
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

func awaitExpiry(ctx context.Context, store *rig.Store) error {
	for {
		var left bool
		err := store.SQL.QueryRow(ctx, `SELECT EXISTS (SELECT FROM conversation_signal) OR EXISTS (SELECT FROM conversation_mailbox)`).Scan(&left)
		if err != nil || !left {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// checkCopy shows that sessiond takes a copy for a session of its own.
func checkCopy(ctx context.Context, a api, id string) error {
	if _, _, err := a.turn(ctx, id, "Still there?", "Yes."); err != nil {
		return err
	}
	entries, err := a.ReadTranscript(ctx, id, client.TranscriptFilter{})
	if err == nil && len(entries) != 4 {
		err = fmt.Errorf("the copy %s has %d messages after its second turn", id, len(entries))
	}
	return err
}
