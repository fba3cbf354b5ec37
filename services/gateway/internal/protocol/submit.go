package protocol

import (
	"context"
	"maps"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

type submission struct {
	*sessionv1.SubmitRequest
	traceparent string
	// ifGeneration, if set, refuses any other session with the id.
	ifGeneration *int64
}

// Submit queues a turn, unless its key names one already, and returns the turn as it then is. ifGeneration may be nil.
func (p *Protocol) Submit(ctx context.Context, key string, req *sessionv1.SubmitRequest, traceparent string, ifGeneration *int64) (*idempotencyv1.View, error) {
	return p.submit(ctx, key, submission{SubmitRequest: req, traceparent: traceparent, ifGeneration: ifGeneration})
}

func (p *Protocol) submit(ctx context.Context, key string, req submission) (*idempotencyv1.View, error) {
	provisioned, view, err := p.putTurn(ctx, key, req)
	if err != nil || view.GetEntry().GetTurn().GetState() != sessionv1.TurnState_TURN_STATE_QUEUED {
		return view, err
	}
	p.ringChanged(key)
	if !provisioned.GetCreated() {
		defer p.touch(ctx, key, provisioned.GetHead(), view) // It comes last, so that the worker does not wait for it.
	}
	if req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
		return view, p.announce(ctx, key, view)
	}
	return view, p.dispatch(ctx, key, view.GetHead())
}

// touch moves a session up its lists for a turn that has been accepted. It goes by the turn's time, so a repeat moves nothing.
// If it fails, the turn's commit does as much.
func (p *Protocol) touch(ctx context.Context, key string, record *recordsv1.Head, view *idempotencyv1.View) {
	if at := view.GetEntry().GetTurn().GetCreatedAt(); at.AsTime().After(record.GetRecord().GetActiveAt().AsTime()) {
		_, err := p.records.Touch(ctx, &recordsv1.TouchRequest{SessionKey: key, Generation: record.GetGeneration(), At: at})
		p.logSkipped(ctx, "note the input's time", err)
	}
}

// putTurn provisions the record, then puts the turn in the ledger under the record's generation.
// If a delete comes between the two, it starts again, so no turn is left without its record.
func (p *Protocol) putTurn(ctx context.Context, key string, req submission) (*recordsv1.ProvisionResponse, *idempotencyv1.View, error) {
	var generation int64
	for ctx.Err() == nil {
		provisioned, err := p.provision(ctx, key, req, generation)
		if err != nil {
			return nil, nil, err
		}
		record, labels := provisioned.GetHead(), map[string]string{}
		maps.Copy(labels, record.GetRecord().GetLabels())
		maps.Copy(labels, req.GetLabels())
		put, err := p.ledger.Put(ctx, &idempotencyv1.PutRequest{
			SessionKey: key, Generation: record.GetGeneration(), Agent: record.GetRecord().GetAgent(), Owner: record.GetRecord().GetOwner(),
			IdempotencyKey: req.GetIdempotencyKey(), Input: req.GetInput(),
			Labels: labels, KnowsLabels: true, ChangesLabels: !maps.Equal(labels, record.GetRecord().GetLabels()),
			Priority: req.GetPriority(), OnBusy: req.GetOnBusy(), MaxAttempts: req.GetMaxAttempts(),
			Resumes: req.GetResumes(), SuspendedTurnId: suspendedTurnOf(record), Traceparent: req.traceparent,
			Retries: req.GetRetries(), LastTurnId: record.GetRecord().GetLastTurnId(), OverwrittenTurnId: record.GetOverwrittenTurnId(),
			NotBefore: req.GetNotBefore(), Timeout: req.GetTimeout(),
		})
		if fault.Deleting.Is(err) {
			err = p.finishAnyDelete(ctx, key)
		}
		if err != nil {
			return nil, nil, err
		}
		if put.GetView().GetEntry() != nil {
			return provisioned, put.GetView(), p.setLabels(ctx, key, req, put.GetView())
		}
		generation = put.GetView().GetHead().GetGeneration()
	}
	return nil, nil, ctx.Err()
}

func (p *Protocol) provision(ctx context.Context, key string, req submission, generation int64) (*recordsv1.ProvisionResponse, error) {
	continues := req.GetResumes() != "" || req.GetRetries() != ""
	provisioned, err := p.records.Provision(ctx, &recordsv1.ProvisionRequest{
		SessionKey: key, Agent: req.GetAgent(), Owner: req.GetOwner(), Title: req.GetTitle(), Labels: req.GetLabels(), LabelsIfNew: true,
		MustExist: req.GetMustExist() || continues, MinGeneration: generation, IfGeneration: req.ifGeneration,
	})
	if err == nil && provisioned.GetHead().GetRecord().GetAgent() == "" {
		err = fault.InvalidField.Errorf("agent is required, since the session has none")
	}
	if err == nil && (continues || req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_REJECT) {
		// A turn that has committed must not count as running.
		_, err = p.endLastTurn(ctx, key, provisioned.GetHead())
	}
	return provisioned, err
}

// setLabels follows the ledger's write, so that a Submit that is refused sets none.
// A repeat sets them only if its first try did not, or it would undo those of a later Submit.
func (p *Protocol) setLabels(ctx context.Context, key string, req submission, view *idempotencyv1.View) error {
	seq := view.GetEntry().GetSeq()
	if !slices.Contains(view.GetHead().GetLabellingSeqs(), seq) {
		return nil
	}
	_, err := p.records.Provision(ctx, &recordsv1.ProvisionRequest{
		SessionKey: key, Agent: req.GetAgent(), Labels: req.GetLabels(), IfGeneration: new(view.GetHead().GetGeneration()),
	})
	// The turn is accepted, so a delete or a racing Submit's labels must not make this look like a refusal.
	if err == nil || fault.SessionNotFound.Is(err) || fault.TooLarge.Is(err) {
		_, err = p.ledger.MarkLabelled(ctx, &idempotencyv1.MarkLabelledRequest{SessionKey: key, Seq: seq})
	}
	return err
}

func suspendedTurnOf(record *recordsv1.Head) string {
	if shown := record.GetRecord(); shown.GetLastTurnState() == sessionv1.TurnState_TURN_STATE_SUSPENDED {
		return shown.GetLastTurnId()
	}
	return ""
}
