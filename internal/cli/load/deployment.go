package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	prepareInput = "prepare"
	// This many turns are well within what one write may carry.
	turnsPerCheckpoint = 2000
)

// A Deployment is sessiond as a [Target]. Its callers and its worker run in this process, under an agent name
// that nothing else has.
type Deployment struct {
	Gateway *client.Client
	// WorkerGateway, if set, is the one that the worker uses. Callers and readers stay on Gateway.
	WorkerGateway *client.Client
	// Agent, if set, is served by a worker in another process. The one in this process then only writes the histories.
	Agent string
	// Fresh has each turn claim its session, load the history and release the session, through
	// [client.Worker.Open]. Otherwise turns are submitted to a [client.Worker.Run] that holds the sessions.
	Fresh bool
	// Keep leaves the sessions stored.
	Keep bool
	// DurableHandler, if set, serves the instant turns in place of [Handle], on a durable worker.
	DurableHandler client.Handler

	agent  string
	worker *client.Worker
}

// Prepare starts a worker, and has it write each history in a first turn.
func (d *Deployment) Prepare(ctx context.Context, sessionIDs []string, turns int) error {
	return d.prepare(ctx, sessionIDs, turns, d.handler())
}

func (d *Deployment) handler() client.Handler {
	if d.DurableHandler != nil {
		return d.DurableHandler
	}
	return Handle
}

func (d *Deployment) prepare(ctx context.Context, sessionIDs []string, turns int, handler client.Handler) error {
	if !d.Keep {
		// A token that could not clean up is refused before anything is stored.
		if err := d.Gateway.DeleteRecord(ctx, sessionIDs[0]+"-none"); err != nil {
			return err
		}
	}
	d.agent = cmp.Or(d.Agent, d.agent, "bench-"+rand.Text()[:8])
	worker, err := cmp.Or(d.WorkerGateway, d.Gateway).NewWorker(client.WorkerConfig{
		Agent: d.agent, Concurrency: max(2*len(sessionIDs), 64), Durable: d.DurableHandler != nil,
	})
	if err != nil {
		return err
	}
	d.worker = worker
	preparing, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	handle := func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == prepareInput {
			return "", writeHistory(ctx, turn, turns)
		}
		return handler(ctx, turn)
	}
	holds := !d.Fresh && d.Agent == ""
	if holds {
		go func() { fail(worker.Run(context.WithoutCancel(ctx), handle)) }()
	}
	err = Each(preparing, len(sessionIDs), setupConcurrency, func(ctx context.Context, i int) (err error) {
		if holds {
			_, err = d.submitAndWait(ctx, sessionIDs[i], prepareInput, prepareInput)
		} else {
			_, err = d.claimAndRun(ctx, sessionIDs[i], prepareInput, prepareInput, handle)
		}
		return err
	})
	return cmp.Or(context.Cause(preparing), err)
}

func (d *Deployment) Turn(ctx context.Context, sessionID string, turn int) (string, error) {
	key, input := Key(sessionID, turn), Input(sessionID, turn)
	if d.Fresh {
		return d.claimAndRun(ctx, sessionID, key, input, d.handler())
	}
	return d.submitAndWait(ctx, sessionID, key, input)
}

func (d *Deployment) submitAndWait(ctx context.Context, sessionID, key, input string) (string, error) {
	return answerOf(d.Gateway.SubmitAndWait(ctx, client.Submission{SessionID: sessionID, Agent: d.agent, Input: input, IdempotencyKey: key}))
}

func (d *Deployment) claimAndRun(ctx context.Context, sessionID, key, input string, handler client.Handler) (string, error) {
	live, err := d.worker.Open(ctx, sessionID, client.OpenOptions{})
	if err != nil {
		return "", err
	}
	turn, err := live.RunTurn(ctx, client.TurnInput{Input: input, IdempotencyKey: key}, handler)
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

// Handle is the worker's side of the instant turn.
func Handle(_ context.Context, turn *client.RunningTurn) (string, error) {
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
