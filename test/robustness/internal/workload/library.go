package workload

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// LibraryConfig is for a worker of the Go client. Zero values are the client's defaults.
type LibraryConfig struct {
	Lease, CallTimeout, ShutdownGrace time.Duration
	Durable                           bool
}

// NewClient returns a Go client whose calls are recorded.
func NewClient(access Access, tenant string, recorder *history.Recorder, options ...client.Option) (*client.Client, error) {
	return client.New(strings.Join(access.Gateways, ","), append(options,
		client.WithToken(access.Tokens[tenant]), client.WithHTTPClient(&http.Client{Transport: recorder.Transport(tenant, newTransport())}))...)
}

// EndlessInput is the input of a turn that runs until it is interrupted.
const EndlessInput = endlessMark

func runLibraryWorker(ctx context.Context, config WorkerConfig, seeds dice, recorder *history.Recorder) error {
	var seeding sync.Mutex
	handler := func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		seeding.Lock()
		d := seeds.fork()
		seeding.Unlock()
		return handle(ctx, turn, d, config.Library.Durable)
	}
	options := []client.Option{client.WithRetryTimeout(time.Hour)}
	if timeout := config.Library.CallTimeout; timeout > 0 {
		options = append(options, client.WithCallTimeout(timeout))
	}
	var workers errgroup.Group
	for _, tenant := range Tenants {
		workers.Go(func() error {
			c, err := NewClient(config.Access, tenant, recorder, options...)
			if err != nil {
				return err
			}
			worker, err := c.NewWorker(client.WorkerConfig{
				Agent: Agent, Holder: config.Name, Lease: config.Library.Lease, Durable: config.Library.Durable,
				Concurrency: 3, MaxLiveSessions: 4, IdleRelease: 300 * time.Millisecond, ShutdownGrace: config.Library.ShutdownGrace,
			})
			if err != nil {
				return err
			}
			return worker.Run(ctx, handler)
		})
	}
	return workers.Wait()
}

func handle(ctx context.Context, turn *client.RunningTurn, d dice, durable bool) (string, error) {
	if isEndless(turn.Input) {
		<-ctx.Done()
		return "", context.Cause(ctx)
	}
	turn.History.Append(codec.UserMessage(d.id()))
	if d.percent(15) {
		if err := turn.Checkpoint(ctx); err != nil {
			return "", err
		}
	}
	if isAgent(turn.Input) {
		if err := runAgent(ctx, turn, d, durable); err != nil {
			return "", err
		}
	}
	for _, gap := range d.gaps() {
		time.Sleep(2 * gap) // It does not watch ctx, so that its result can outlive the worker's lease.
		for _, event := range several(1+d.IntN(3), d.text) {
			if err := turn.Emit(ctx, event); err != nil {
				return "", err
			}
		}
	}
	turn.History.Append(codec.AssistantMessage(d.id()))
	turn.SetState(d.text())
	return d.text(), nil
}
