package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	preparePrefix = "prepare "
	// This many turns are well within what one write may carry.
	turnsPerCheckpoint = 2000
)

// A Deployment is sessiond as a [Target]. Its callers and its worker run in this process, under an agent name
// that nothing else has.
type Deployment struct {
	Gateway *client.Client
	// Fresh has each turn claim its session, load the history and release the session, through
	// [client.Worker.Open]. Otherwise turns are submitted to a [client.Worker.Run] that holds the sessions.
	Fresh bool
	// Keep leaves the sessions stored.
	Keep bool
	// Think is how long the worker takes over each timed turn, as a model would.
	Think time.Duration

	agent  string
	worker *client.Worker
}

// Prepare starts a worker, and has it write each history in a first turn.
func (d *Deployment) Prepare(ctx context.Context, sessionIDs []string, turns int) (err error) {
	if !d.Keep {
		// A token that could not clean up is refused before anything is stored.
		if err := d.Gateway.DeleteRecord(ctx, sessionIDs[0]+"-none"); err != nil {
			return err
		}
	}
	d.agent = cmp.Or(d.agent, "bench-"+rand.Text()[:8])
	worker, err := d.Gateway.NewWorker(client.WorkerConfig{Agent: d.agent, Concurrency: max(2*len(sessionIDs), 64)})
	if err != nil {
		return err
	}
	d.worker = worker
	preparing, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if !d.Fresh {
		go func() { fail(worker.Run(context.WithoutCancel(ctx), d.handle)) }()
	}
	err = Each(preparing, len(sessionIDs), setupConcurrency, func(ctx context.Context, i int) error {
		_, err := d.run(ctx, sessionIDs[i], "prepare", preparePrefix+strconv.Itoa(turns))
		return err
	})
	return cmp.Or(context.Cause(preparing), err)
}

func (d *Deployment) Turn(ctx context.Context, sessionID string, turn int) (string, error) {
	return d.run(ctx, sessionID, Key(sessionID, turn), Input(sessionID, turn))
}

func (d *Deployment) run(ctx context.Context, sessionID, key, input string) (string, error) {
	if !d.Fresh {
		return answerOf(d.Gateway.SubmitAndWait(ctx, client.Submission{SessionID: sessionID, Agent: d.agent, Input: input, IdempotencyKey: key}))
	}
	live, err := d.worker.Open(ctx, sessionID, client.OpenOptions{})
	if err != nil {
		return "", err
	}
	turn, err := live.RunTurn(ctx, client.TurnInput{Input: input, IdempotencyKey: key}, d.handle)
	return answerOf(turn, errors.Join(err, live.Close()))
}

func answerOf(turn *client.Turn, err error) (string, error) {
	if err == nil && turn.GetState() != client.TurnSucceeded {
		err = fmt.Errorf("the turn is %s: %s", turn.GetState(), turn.GetError().GetMessage())
	}
	return turn.GetAnswer(), err
}

func (d *Deployment) Stored(ctx context.Context, sessionID string) (int, error) {
	record, err := d.Gateway.GetRecord(ctx, sessionID)
	return int(record.GetMessageCount()), err
}

// Finish stops the worker and deletes the sessions.
func (d *Deployment) Finish(ctx context.Context, sessionIDs []string) error {
	if d.worker == nil {
		return nil
	}
	closeErr := d.worker.Close()
	d.worker = nil
	if d.Keep {
		return closeErr
	}
	err := Each(ctx, len(sessionIDs), setupConcurrency, func(ctx context.Context, i int) error { return d.Gateway.DeleteRecord(ctx, sessionIDs[i]) })
	if err != nil {
		return fmt.Errorf("sessions of the agent %s are left behind: %w", d.agent, err)
	}
	return closeErr
}

func (d *Deployment) handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	if !strings.HasPrefix(turn.Input, preparePrefix) {
		time.Sleep(d.Think)
	}
	return Handle(ctx, turn)
}

// Handle is the worker's side of the durable turn.
func Handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	if count, ok := strings.CutPrefix(turn.Input, preparePrefix); ok {
		if turns, err := strconv.Atoi(count); err == nil {
			return "", writeHistory(ctx, turn, turns)
		}
	}
	history := turn.History.Snapshot()
	var last sessionmodel.Message
	if history.Len() > 0 {
		last = history.Last(1)[0]
	}
	reply, err := Answer(turn.SessionID, turn.Input, history.Len(), last)
	turn.History.Append(codec.UserMessage(turn.Input), codec.AssistantMessage(reply))
	return reply, err
}

func writeHistory(ctx context.Context, turn *client.RunningTurn, turns int) error {
	for i := range turns {
		turn.History.Append(Messages(turn.SessionID, i)...)
		if (i+1)%turnsPerCheckpoint == 0 {
			if err := turn.Checkpoint(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
