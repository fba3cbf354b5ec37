package peers

import (
	"context"
	"errors"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"aimon.example/sessiond.git/internal/cli/load"
)

type dbosPeer struct {
	messageRows
	runtime dbos.Context
	source  *dbos.DataSource
	turn    dbos.Workflow[turnInput, string]
}

// DBOS runs a turn as a workflow whose id is the key. Its one step reads the history and adds to it in the same
// transaction as DBOS's own checkpoint, which is the fewest commits that a workflow with a step can make.
func DBOS(ctx context.Context, databaseURL string) (*Peer[load.Target], error) {
	d := new(dbosPeer)
	if err := d.launch(ctx, databaseURL, 0, d.workflow); err != nil {
		return nil, err
	}
	return &Peer[load.Target]{Target: d, Close: d.close}, nil
}

// launch gives DBOS no Conductor key, so it talks to nothing but the database.
func (d *dbosPeer) launch(ctx context.Context, databaseURL string, notifyInterval time.Duration, workflow dbos.Workflow[turnInput, string]) (err error) {
	if d.pool, err = openPool(ctx, databaseURL, messageTable); err != nil {
		return err
	}
	d.runtime, err = dbos.NewContext(ctx, dbos.Config{
		AppName: "bench", ApplicationVersion: "1", SystemDBPool: d.pool, Logger: noLog, NotificationCoalesceInterval: notifyInterval,
	})
	if err != nil {
		d.pool.Close()
		return err
	}
	d.turn = workflow
	dbos.RegisterWorkflow(d.runtime, workflow)
	if d.source, err = dbos.NewDataSource(d.runtime, d.pool); err == nil {
		err = dbos.Launch(d.runtime)
	}
	if err != nil {
		return errors.Join(err, d.close())
	}
	return nil
}

func (d *dbosPeer) close() error {
	defer d.pool.Close()
	return dbos.Shutdown(d.runtime, 10*time.Second)
}

func (d *dbosPeer) workflow(ctx dbos.Context, in turnInput) (string, error) {
	return dbos.RunAsTransaction(ctx, d.source, func(ctx context.Context, tx dbos.Tx) (string, error) {
		rows, err := tx.Query(ctx, readMessages, in.SessionID)
		if err != nil {
			return "", err
		}
		defer rows.Close()
		out, err := in.answer(rows)
		if err == nil {
			_, err = tx.Exec(ctx, addMessages, in.messages(out)...)
		}
		return out.Reply, err
	})
}

func (d *dbosPeer) Turn(_ context.Context, id string, turn int) (string, error) {
	handle, err := dbos.RunWorkflow(d.runtime, d.turn, turnInput{id, load.Input(id, turn)}, dbos.WithWorkflowID(load.Key(id, turn)))
	if err != nil {
		return "", err
	}
	return handle.GetResult()
}
