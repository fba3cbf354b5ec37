package peers

import (
	"context"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"go.temporal.io/sdk/workflow"

	"aimon.example/sessiond.git/internal/cli/load"
)

// Steps is how many a turn has. Each returns one [Piece] of the reply. A peer's first step also reads the
// history and its last adds to it, so that neither costs a checkpoint of its own.
const Steps = 10

// Piece returns what a step, counted from 0, adds to the reply.
func Piece(reply string, step int) string {
	return reply[step*len(reply)/Steps : (step+1)*len(reply)/Steps]
}

// A stepInput is all that a step after the first needs.
type stepInput struct {
	SessionID string
	Seq, Step int
}

func (in stepInput) piece() string { return Piece(load.Reply(in.SessionID, in.Seq/2), in.Step) }

func (m messageRows) firstStep(ctx context.Context, in turnInput) (turnOutput, error) {
	out, err := m.answer(ctx, in)
	return turnOutput{out.Seq, Piece(out.Reply, 0)}, err
}

// lastStep returns the last piece, and the arguments of addMessages.
func (in turnInput) lastStep(soFar turnOutput) (string, []any) {
	piece := stepInput{in.SessionID, soFar.Seq, Steps - 1}.piece()
	return piece, in.messages(turnOutput{soFar.Seq, soFar.Reply + piece})
}

// DBOSSteps runs a turn as a workflow of [Steps] steps, of which the last is a transaction that holds its own checkpoint.
func DBOSSteps(ctx context.Context, databaseURL string) (*Peer[load.Target], error) {
	d := new(dbosPeer)
	if err := d.launch(ctx, databaseURL, 0, d.stepsWorkflow); err != nil {
		return nil, err
	}
	return &Peer[load.Target]{Target: d, Close: d.close}, nil
}

func (d *dbosPeer) stepsWorkflow(ctx dbos.Context, in turnInput) (string, error) {
	out, err := dbos.RunAsStep(ctx, func(ctx context.Context) (turnOutput, error) { return d.firstStep(ctx, in) })
	for step := 1; step < Steps-1 && err == nil; step++ {
		var piece string
		piece, err = dbos.RunAsStep(ctx, func(context.Context) (string, error) { return stepInput{in.SessionID, out.Seq, step}.piece(), nil })
		out.Reply += piece
	}
	if err != nil {
		return "", err
	}
	last, err := dbos.RunAsTransaction(ctx, d.source, func(ctx context.Context, tx dbos.Tx) (string, error) {
		piece, rows := in.lastStep(out)
		_, err := tx.Exec(ctx, addMessages, rows...)
		return piece, err
	})
	return out.Reply + last, err
}

// TemporalSteps runs a turn as a workflow of [Steps] activities. The workflow and the activities start eagerly.
type TemporalSteps struct {
	// Local makes them local activities, whose results are stored together when the workflow task ends.
	Local bool
}

type temporalStepper struct {
	temporalPeer
	TemporalSteps
}

// Start is a [Starter]. It needs [BuildTemporal] first.
func (settings TemporalSteps) Start(ctx context.Context, databaseURL string) (*Peer[load.Target], error) {
	t := &temporalStepper{TemporalSteps: settings}
	return startTemporal[load.Target](ctx, databaseURL, &t.temporalPeer, t, t.workflow, t.first, t.middle, t.last)
}

func (t *temporalStepper) workflow(ctx workflow.Context, in turnInput) (string, error) {
	execute := workflow.ExecuteActivity
	if t.Local {
		execute = workflow.ExecuteLocalActivity
	}
	ctx = withActivityOptions(ctx)
	var out turnOutput
	var piece string
	err := execute(ctx, t.first, in).Get(ctx, &out)
	for step := 1; step < Steps-1 && err == nil; step++ {
		err = execute(ctx, t.middle, stepInput{in.SessionID, out.Seq, step}).Get(ctx, &piece)
		out.Reply += piece
	}
	if err == nil {
		err = execute(ctx, t.last, in, out).Get(ctx, &piece)
	}
	return out.Reply + piece, err
}

func (t *temporalStepper) first(ctx context.Context, in turnInput) (turnOutput, error) {
	return t.firstStep(ctx, in)
}

func (*temporalStepper) middle(_ context.Context, in stepInput) (string, error) {
	return in.piece(), nil
}

func (t *temporalStepper) last(ctx context.Context, in turnInput, soFar turnOutput) (string, error) {
	piece, rows := in.lastStep(soFar)
	_, err := t.pool.Exec(ctx, addMessages, rows...)
	return piece, err
}

func (t *temporalStepper) Turn(ctx context.Context, id string, turn int) (reply string, _ error) {
	run, err := t.startTurn(ctx, t.workflow, id, turn)
	if err == nil {
		err = run.Get(ctx, &reply)
	}
	return reply, err
}
