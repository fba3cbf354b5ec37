package peers

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	taskQueue     = "bench"
	publishSignal = "publish"
	pollUpdate    = "poll"
)

func temporalBinary() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sessiond", "bench", "temporal-server"), err
}

// BuildTemporal compiles Temporal's server into the user's cache folder, unless it is up to date.
func BuildTemporal(ctx context.Context) error {
	binary, err := temporalBinary()
	if err != nil {
		return err
	}
	if _, err := os.Stat(binary); err != nil {
		log.Printf("compiling %s, which takes several minutes", binary)
	}
	return rig.Command{Dir: "temporal-server", Args: []string{"go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "."}}.Build(ctx, "GOWORK=off")
}

type temporalPeer struct {
	messageRows
	client client.Client
}

type temporalStreamer struct {
	temporalPeer
	Temporal
}

// Temporal runs a streamed turn as a workflow whose id is the key, in the pattern of Temporal's Workflow Streams:
// the model's activity signals batches of tokens to the workflow, and the reader long-polls it with updates.
// Caller and worker share a client, so that the workflow and the activity start eagerly.
type Temporal struct {
	// BatchInterval is the time between two signals.
	BatchInterval time.Duration
}

// Start is a [Starter]. It needs [BuildTemporal] first.
func (settings Temporal) Start(ctx context.Context, databaseURL string) (*Peer[load.StreamTarget], error) {
	t := &temporalStreamer{Temporal: settings}
	return startTemporal[load.StreamTarget](ctx, databaseURL, &t.temporalPeer, t, t.workflow, t.generate)
}

// startTemporal starts a server and a worker, and connects t, which is part of the target.
func startTemporal[Target any](
	ctx context.Context, databaseURL string, t *temporalPeer, target Target, turnWorkflow any, activities ...any,
) (_ *Peer[Target], err error) {
	var started closers
	defer started.closeIf(&err)
	binary, err := temporalBinary()
	if err != nil {
		return nil, err
	}
	server, err := rig.Command{Args: []string{binary, databaseURL}}.Start(ctx)
	if err != nil {
		return nil, err
	}
	started.add(server.Stop)
	if t.pool, err = openPool(ctx, databaseURL, messageTable); err != nil {
		return nil, err
	}
	started.add(t.pool.Close)
	if t.client, err = client.DialContext(ctx, client.Options{HostPort: server.FirstLine, Logger: temporallog.NewStructuredLogger(noLog)}); err != nil {
		return nil, err
	}
	started.add(t.client.Close)
	if err := t.createNamespace(ctx); err != nil {
		return nil, fmt.Errorf("create the namespace: %w", err)
	}

	w := worker.New(t.client, taskQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: 16, MaxConcurrentActivityTaskPollers: 4})
	w.RegisterWorkflow(turnWorkflow)
	for _, a := range activities {
		w.RegisterActivity(a)
	}
	if err := w.Start(); err != nil {
		return nil, err
	}
	started.add(w.Stop)
	return &Peer[Target]{Target: target, Servers: []int{server.PID}, Close: started.close}, nil
}

func (t *temporalPeer) createNamespace(ctx context.Context) error {
	_, err := t.client.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: client.DefaultNamespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	return err
}

func withActivityOptions(ctx workflow.Context) workflow.Context {
	once := &temporal.RetryPolicy{MaximumAttempts: 1}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: 5 * time.Minute, RetryPolicy: once})
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute, RetryPolicy: once})
}

func (t *temporalPeer) startTurn(ctx context.Context, turnWorkflow any, id string, turn int) (client.WorkflowRun, error) {
	options := client.StartWorkflowOptions{ID: load.Key(id, turn), TaskQueue: taskQueue, EnableEagerStart: true}
	return t.client.ExecuteWorkflow(ctx, options, turnWorkflow, turnInput{id, load.Input(id, turn)})
}

// A page is the reply to a poll.
type page struct {
	Tokens []string
	Last   bool
}

func (t *temporalStreamer) workflow(ctx workflow.Context, in turnInput) (string, error) {
	var tokens []string
	var ended, endRead bool
	workflow.Go(ctx, func(ctx workflow.Context) {
		for batches := workflow.GetSignalChannel(ctx, publishSignal); ; {
			var batch []string
			batches.Receive(ctx, &batch)
			tokens = append(tokens, batch...)
		}
	})
	err := workflow.SetUpdateHandler(ctx, pollUpdate, func(ctx workflow.Context, offset int) (page, error) {
		err := workflow.Await(ctx, func() bool { return len(tokens) > offset || ended })
		endRead = ended
		return page{tokens[offset:], ended}, err
	})
	if err != nil {
		return "", err
	}

	ctx = withActivityOptions(ctx)
	var out turnOutput
	if err := workflow.ExecuteActivity(ctx, t.generate, in).Get(ctx, &out); err != nil {
		return "", err
	}
	if err := workflow.ExecuteLocalActivity(ctx, t.commit, in, out).Get(ctx, nil); err != nil {
		return "", err
	}
	// A workflow that has ended takes no updates, so it waits for its reader.
	ended = true
	return out.Reply, workflow.Await(ctx, func() bool { return endRead && workflow.AllHandlersFinished(ctx) })
}

func (t *temporalStreamer) generate(ctx context.Context, in turnInput) (turnOutput, error) {
	out, err := t.answer(ctx, in)
	if err != nil {
		return out, err
	}
	run := activity.GetInfo(ctx).WorkflowExecution
	return out, generateInBatches(ctx, out.Reply, t.BatchInterval, func(tokens []string) error {
		return t.client.SignalWorkflow(ctx, run.ID, run.RunID, publishSignal, tokens)
	})
}

func (t *temporalPeer) commit(ctx context.Context, in turnInput, out turnOutput) error {
	_, err := t.pool.Exec(ctx, addMessages, in.messages(out)...)
	return err
}

func (t *temporalStreamer) StreamTurn(ctx context.Context, id string, turn int, receive func(string)) (reply string, _ error) {
	run, err := t.startTurn(ctx, t.workflow, id, turn)
	if err != nil {
		return "", err
	}
	for offset, last := 0, false; !last; {
		poll, err := t.client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: run.GetID(), RunID: run.GetRunID(), UpdateName: pollUpdate, Args: []any{offset}, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return "", err
		}
		var p page
		if err := poll.Get(ctx, &p); err != nil {
			return "", err
		}
		for _, token := range p.Tokens {
			receive(token)
		}
		offset, last = offset+len(p.Tokens), p.Last
	}
	err = run.Get(ctx, &reply)
	return reply, err
}
