package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
)

const (
	agentName = "release"
	// A short lease makes the demo quick. The default is 30 seconds.
	lease = 5 * time.Second

	doomedWorker = "worker-a"
	doomedStep   = "package"
)

var steps = []string{"build", "test", doomedStep, "publish"}

func work(ctx context.Context, url, name string) error {
	c, err := client.New(url)
	if err != nil {
		return err
	}
	defer c.Close()
	worker, err := c.NewWorker(client.WorkerConfig{Agent: agentName, Holder: name, Lease: lease})
	if err != nil {
		return err
	}
	return worker.Run(ctx, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		return release(ctx, turn, name)
	})
}

func release(ctx context.Context, turn *client.RunningTurn, worker string) (string, error) {
	// The state outlives a turn, so it names the turn whose progress it holds.
	var checkpointed string
	var done int
	if _, err := fmt.Sscan(turn.State(), &checkpointed, &done); err != nil || checkpointed != turn.ID {
		done = 0
		turn.History.Append(codec.UserMessage(turn.Input))
	}

	for _, step := range steps[done:] {
		if err := turn.Emit(ctx, progress(worker, step)); err != nil {
			return "", err
		}
		// A worker can die after a step and before its checkpoint, so a step must be safe to repeat.
		if err := perform(ctx, worker, step); err != nil {
			return "", err
		}
		done++
		turn.History.Append(codec.AssistantMessage(step + " done by " + worker))
		turn.SetState(turn.ID + " " + strconv.Itoa(done))
		if err := turn.Checkpoint(ctx); err != nil {
			return "", err
		}
	}
	return "shipped", nil
}

func progress(worker, step string) string { return worker + ": " + step }

// perform stands for real work. One step lasts long enough for the kill to be sure to land in it.
func perform(ctx context.Context, worker, step string) error {
	duration := 200 * time.Millisecond
	if worker == doomedWorker && step == doomedStep {
		duration = time.Hour
	}
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
