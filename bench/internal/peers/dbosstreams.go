package peers

import (
	"context"
	"errors"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"aimon.example/sessiond.git/internal/cli/load"
)

const dbosStreamKey = "tokens"

// DBOSStreams runs a streamed turn as a workflow whose id is the key. One step reads the history and writes the
// stream, which spares each token a checkpoint of its own, and a transaction then adds to the history. Readers use
// a client with its own connections, as they would in another process.
type DBOSStreams struct {
	// NotifyInterval is how long DBOS gathers its notifications to readers. Zero is its default.
	NotifyInterval time.Duration
	// BatchInterval, if set, has the application gather tokens before it writes them, which DBOS has no setting for.
	BatchInterval time.Duration
}

type dbosStreamer struct {
	dbosPeer
	DBOSStreams
	readers dbos.Client
}

// Start is a [Starter].
func (s DBOSStreams) Start(ctx context.Context, databaseURL string) (*Peer[load.StreamTarget], error) {
	d := &dbosStreamer{DBOSStreams: s}
	err := d.launch(ctx, databaseURL, s.NotifyInterval, d.streamingWorkflow)
	if err != nil {
		return nil, err
	}
	if d.readers, err = dbos.NewClient(ctx, dbos.ClientConfig{DatabaseURL: databaseURL, Logger: noLog}); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return &Peer[load.StreamTarget]{Target: d, Close: func() error {
		return errors.Join(dbos.Shutdown(d.readers, 10*time.Second), d.close())
	}}, nil
}

func (d *dbosStreamer) streamingWorkflow(ctx dbos.Context, in turnInput) (string, error) {
	out, err := dbos.RunAsStep(ctx, func(step context.Context) (turnOutput, error) {
		out, err := d.answer(step, in)
		if err != nil {
			return out, err
		}
		write := func(tokens []string) error { return dbos.WriteStream(step.(dbos.Context), dbosStreamKey, tokens) }
		if d.BatchInterval > 0 {
			return out, generateInBatches(step, out.Reply, d.BatchInterval, write)
		}
		return out, load.Generate(step, out.Reply, func(token string) error { return write([]string{token}) })
	})
	if err != nil {
		return "", err
	}
	_, err = dbos.RunAsTransaction(ctx, d.source, func(ctx context.Context, tx dbos.Tx) (bool, error) {
		_, err := tx.Exec(ctx, addMessages, in.messages(out)...)
		return true, err
	})
	if err != nil {
		return "", err
	}
	return out.Reply, dbos.CloseStream(ctx, dbosStreamKey)
}

func (d *dbosStreamer) StreamTurn(ctx context.Context, id string, turn int, receive func(string)) (string, error) {
	key := load.Key(id, turn)
	handle, err := dbos.RunWorkflow(d.runtime, d.streamingWorkflow, turnInput{id, load.Input(id, turn)}, dbos.WithWorkflowID(key))
	if err != nil {
		return "", err
	}
	values, err := dbos.ReadStreamAsync[[]string](d.readers, key, dbosStreamKey)
	if err != nil {
		return "", err
	}
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case value, open := <-values:
			if value.Err != nil {
				return "", value.Err
			}
			if value.Closed || !open {
				return handle.GetResult()
			}
			for _, token := range value.Value {
				receive(token)
			}
		}
	}
}
