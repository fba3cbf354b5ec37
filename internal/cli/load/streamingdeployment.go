package load

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/client"
)

// A StreamingDeployment is sessiond as a [StreamTarget].
type StreamingDeployment struct{ Deployment }

// Prepare is [Deployment.Prepare] with a worker that streams.
func (d *StreamingDeployment) Prepare(ctx context.Context, sessionIDs []string, turns int) error {
	return d.prepare(ctx, sessionIDs, turns, handleStreamed)
}

func (d *StreamingDeployment) StreamTurn(ctx context.Context, sessionID string, turn int, receive func(string)) (reply string, err error) {
	key, input := Key(sessionID, turn), Input(sessionID, turn)
	if !d.Fresh {
		submitted, err := d.Gateway.Submit(ctx, client.Submission{SessionID: sessionID, Agent: d.agent, Input: input, IdempotencyKey: key})
		if err != nil {
			return "", err
		}
		return d.follow(ctx, sessionID, submitted.GetTurnId(), receive)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := d.claimAndRun(ctx, sessionID, key, input, func(turnCtx context.Context, turn *client.RunningTurn) (string, error) {
			group.Go(func() (err error) {
				reply, err = d.follow(ctx, sessionID, turn.ID, receive)
				return err
			})
			return handleStreamed(turnCtx, turn)
		})
		return err
	})
	err = group.Wait()
	return reply, err
}

func (d *StreamingDeployment) follow(ctx context.Context, sessionID, turnID string, receive func(string)) (string, error) {
	for event, err := range d.Gateway.Events(ctx, sessionID, client.EventFilter{TurnID: turnID}) {
		switch {
		case err != nil:
			return "", err
		case event.GetKind() == client.EventData:
			receive(event.GetData())
		case event.GetKind() == client.EventTurnResult:
			return answerOf(event.GetTurn(), nil)
		}
	}
	return "", errors.New("the events ended before the turn's result")
}

func handleStreamed(ctx context.Context, turn *client.RunningTurn) (string, error) {
	reply, err := Handle(ctx, turn)
	if err != nil {
		return "", err
	}
	return reply, Generate(ctx, reply, func(token string) error { return turn.Emit(ctx, token) })
}
