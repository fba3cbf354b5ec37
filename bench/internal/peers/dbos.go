package peers

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/cli/load"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	messageTable  = `CREATE TABLE message (session_id text COLLATE "C", seq integer, body text NOT NULL, PRIMARY KEY (session_id, seq))`
	countMessages = `SELECT count(*) FROM message WHERE session_id = $1`
)

type dbosPeer struct {
	keepsSessions
	pool    *pgxpool.Pool
	runtime dbos.Context
	source  *dbos.DataSource
}

type dbosInput struct{ SessionID, Text string }

// DBOS runs a turn as a workflow whose id is the key. Its one step reads the history and adds to it in the same
// transaction as DBOS's own checkpoint, which is the fewest commits that a workflow with a step can make.
// It has no Conductor key, and so talks to nothing but the database.
func DBOS(ctx context.Context, databaseURL string) (*Peer, error) {
	pool, err := openPool(ctx, databaseURL, messageTable)
	if err != nil {
		return nil, err
	}
	d := &dbosPeer{pool: pool}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	if d.runtime, err = dbos.NewContext(ctx, dbos.Config{AppName: "bench", ApplicationVersion: "1", SystemDBPool: pool, Logger: log}); err != nil {
		pool.Close()
		return nil, err
	}
	stop := func() error {
		defer pool.Close()
		return dbos.Shutdown(d.runtime, 10*time.Second)
	}
	dbos.RegisterWorkflow(d.runtime, d.workflow)
	if d.source, err = dbos.NewDataSource(d.runtime, pool); err == nil {
		err = dbos.Launch(d.runtime)
	}
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	return &Peer{Target: d, Close: stop}, nil
}

func (d *dbosPeer) workflow(ctx dbos.Context, input dbosInput) (string, error) {
	return dbos.RunAsTransaction(ctx, d.source, func(ctx context.Context, tx dbos.Tx) (string, error) {
		rows, err := tx.Query(ctx, `SELECT body FROM message WHERE session_id = $1 ORDER BY seq`, input.SessionID)
		if err != nil {
			return "", err
		}
		defer rows.Close()
		var history []sessionmodel.Message
		var last string
		for rows.Next() {
			if err := rows.Scan(&last); err != nil {
				return "", err
			}
			history = append(history, sessionmodel.Message(last))
		}
		if err := rows.Err(); err != nil {
			return "", err
		}
		reply, err := load.Answer(input.SessionID, input.Text, len(history), sessionmodel.Message(last))
		if err != nil {
			return "", err
		}
		_, err = tx.Exec(ctx, `INSERT INTO message VALUES ($1, $2, $3), ($1, $2 + 1, $4)`,
			input.SessionID, len(history), string(codec.UserMessage(input.Text)), string(codec.AssistantMessage(reply)))
		return reply, err
	})
}

func (d *dbosPeer) Prepare(ctx context.Context, ids []string, turns int) error {
	var rows [][]any
	for _, id := range ids {
		for turn := range turns {
			for i, message := range load.Messages(id, turn) {
				rows = append(rows, []any{id, 2*turn + i, string(message)})
			}
		}
	}
	_, err := d.pool.CopyFrom(ctx, pgx.Identifier{"message"}, []string{"session_id", "seq", "body"}, pgx.CopyFromRows(rows))
	return err
}

func (d *dbosPeer) Turn(_ context.Context, id string, turn int) (string, error) {
	handle, err := dbos.RunWorkflow(d.runtime, d.workflow, dbosInput{id, load.Input(id, turn)}, dbos.WithWorkflowID(load.Key(id, turn)))
	if err != nil {
		return "", err
	}
	return handle.GetResult()
}

func (d *dbosPeer) Stored(ctx context.Context, id string) (count int, err error) {
	err = d.pool.QueryRow(ctx, countMessages, id).Scan(&count)
	return count, err
}
