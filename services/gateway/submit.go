package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// Submit implements TurnService.
func (g *Gateway) Submit(ctx context.Context, req *sessionv1.SubmitRequest) (*sessionv1.SubmitResponse, error) {
	if err := checkSubmit(req); err != nil {
		return nil, err
	}
	key, until := keyOf(ctx, req.GetSessionId()), deadlineOf(req.GetWait())
	endings := g.listenForEndings(key)
	defer endings.Close()
	view, err := g.putTurn(ctx, key, req)
	if err != nil {
		return nil, err
	}
	turn := view.GetEntry().GetTurn()
	if hasEnded(turn) {
		return &sessionv1.SubmitResponse{Turn: turn}, nil
	}
	if req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
		g.bells.Ring(bells.Interrupt, key)
	}
	if turn.GetState() == sessionv1.TurnState_TURN_STATE_QUEUED {
		// The reply acknowledges the turn, so it waits for the inbox, which decides the order.
		if err := g.deliver(ctx, key, view.GetHead(), view.GetEntry()); err != nil {
			return nil, err
		}
	}
	if req.GetWait().AsDuration() > 0 {
		req.Input = "" // A parked call keeps nothing large.
		// The turn is accepted, so a failed wait only ends early. An error would have it submitted again.
		if latest, err := g.awaitEnd(ctx, key, endings, view, until); err == nil {
			turn = latest
		}
	}
	return &sessionv1.SubmitResponse{Turn: turn}, nil
}

func checkSubmit(req *sessionv1.SubmitRequest) error {
	return cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.ID("agent", req.GetAgent()),
		check.Text("input", req.GetInput()),
		check.OptionalID("idempotencyKey", req.GetIdempotencyKey()),
		check.Enum("priority", req.GetPriority()),
		check.Enum("onBusy", req.GetOnBusy()),
		check.That(req.GetMaxAttempts() >= 0 && req.GetMaxAttempts() <= limits.Attempts, "maxAttempts must be from 1 to %d", limits.Attempts),
		check.Labels(req.GetLabels()),
		check.OptionalID("resumes", req.GetResumes()),
		check.Duration("wait", req.GetWait()),
	)
}

// putTurn provisions the record, then puts the turn in the ledger under the record's generation.
// If a delete comes between the two, it starts again, so no turn is left without its record.
func (g *Gateway) putTurn(ctx context.Context, key string, req *sessionv1.SubmitRequest) (*idempotencyv1.View, error) {
	var generation int64
	for ctx.Err() == nil {
		record, err := g.provision(ctx, key, req, generation)
		if err != nil {
			return nil, err
		}
		labels := map[string]string{}
		maps.Copy(labels, record.GetRecord().GetLabels())
		maps.Copy(labels, req.GetLabels())
		put, err := g.putOrHandOver(ctx, record, &idempotencyv1.PutRequest{
			SessionKey: key, Generation: record.GetGeneration(), Agent: req.GetAgent(),
			IdempotencyKey: req.GetIdempotencyKey(), Input: req.GetInput(),
			Labels: labels, KnowsLabels: true, ChangesLabels: !maps.Equal(labels, record.GetRecord().GetLabels()),
			Priority: req.GetPriority(), OnBusy: req.GetOnBusy(), MaxAttempts: req.GetMaxAttempts(),
			Resumes: req.GetResumes(), SuspendedTurnId: suspendedTurnOf(record), Traceparent: telemetry.Parent(ctx),
		})
		if fault.Deleting.Is(err) {
			err = g.finishAnyDelete(ctx, key)
		}
		if err != nil {
			return nil, err
		}
		if put.GetView().GetEntry() != nil {
			return put.GetView(), g.setLabels(ctx, key, req, put.GetView())
		}
		generation = put.GetView().GetHead().GetGeneration()
	}
	return nil, ctx.Err()
}

func (g *Gateway) provision(ctx context.Context, key string, req *sessionv1.SubmitRequest, generation int64) (*recordsv1.Head, error) {
	provisioned, err := g.records.Provision(ctx, &recordsv1.ProvisionRequest{
		SessionKey: key, Agent: req.GetAgent(), Labels: req.GetLabels(), LabelsIfNew: true,
		MustExist: req.GetMustExist() || req.GetResumes() != "", MinGeneration: generation,
	})
	if err == nil && (req.GetResumes() != "" || req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_REJECT) {
		// A turn that has committed must not count as running.
		_, err = g.endLastTurn(ctx, key, provisioned.GetHead())
	}
	return provisioned.GetHead(), err
}

// setLabels follows the ledger's write, so that a Submit that is refused sets none.
// A repeat sets them only if its first try did not, or it would undo those of a later Submit.
func (g *Gateway) setLabels(ctx context.Context, key string, req *sessionv1.SubmitRequest, view *idempotencyv1.View) error {
	seq := view.GetEntry().GetSeq()
	if !slices.Contains(view.GetHead().GetLabellingSeqs(), seq) {
		return nil
	}
	_, err := g.records.Provision(ctx, &recordsv1.ProvisionRequest{
		SessionKey: key, Agent: req.GetAgent(), Labels: req.GetLabels(), IfGeneration: new(view.GetHead().GetGeneration()),
	})
	// The turn is accepted, so a delete or a racing Submit's labels must not make this look like a refusal.
	if err == nil || fault.SessionNotFound.Is(err) || fault.TooLarge.Is(err) {
		_, err = g.ledger.MarkLabelled(ctx, &idempotencyv1.MarkLabelledRequest{SessionKey: key, Seq: seq})
	}
	return err
}

func suspendedTurnOf(record *recordsv1.Head) string {
	if shown := record.GetRecord(); shown.GetLastTurnState() == sessionv1.TurnState_TURN_STATE_SUSPENDED {
		return shown.GetLastTurnId()
	}
	return ""
}

// deliver puts turns in the inbox, unless they are there, and wakes the holder or a worker.
func (g *Gateway) deliver(ctx context.Context, key string, head *idempotencyv1.Head, entries ...*idempotencyv1.Entry) error {
	req := &inboxv1.DeliverRequest{SessionKey: key, Generation: head.GetGeneration(), Agent: head.GetAgent()}
	for _, entry := range entries {
		req.Items = append(req.Items, &inboxv1.Item{TurnId: entry.GetTurn().GetTurnId(), Priority: entry.GetTurn().GetPriority(), Seq: entry.GetSeq()})
	}
	res, err := g.inbox.Deliver(ctx, req)
	if err != nil {
		return err
	}
	g.bells.Ring(bells.Enqueued, key)
	if res.GetReady() {
		g.ringWorkers(key, head.GetAgent())
	}
	return nil
}
