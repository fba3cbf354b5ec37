package gateway

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// Emit implements HolderService.
func (g *Gateway) Emit(ctx context.Context, req *sessionv1.EmitRequest) (*sessionv1.EmitResponse, error) {
	c, err := g.openClaim(ctx, req.GetClaim(),
		check.ID("turnId", req.GetTurnId()), check.Texts("events", req.GetEvents()), check.Count("seq", req.GetSeq()))
	if err == nil {
		err = g.prove(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	head, err := g.ledgerHead(ctx, c.key)
	if err != nil {
		return nil, err
	}
	if !runsUnder(head, req.GetTurnId(), c) {
		return nil, errNotRunning(req.GetTurnId())
	}
	return &sessionv1.EmitResponse{}, g.publish(ctx, c.key, head, req.GetEvents(), req.Seq)
}

// publish adds events to the running turn's attempt, after its TURN_STARTED. The run's number
// fences the stream, so a call that stalls here cannot land after the result or in a later attempt.
func (g *Gateway) publish(ctx context.Context, key string, head *idempotencyv1.Head, events []string, seq *int64) error {
	run := head.GetRunning()
	_, err := g.signals.Publish(ctx, &signalv1.PublishRequest{
		SessionKey: key, Generation: head.GetGeneration(),
		TurnId: run.GetTurnId(), Attempt: run.GetAttempt(), RunNumber: run.GetNumber(), Events: events, Seq: seq,
	})
	g.bells.Ring(bells.Event, key)
	return err
}
