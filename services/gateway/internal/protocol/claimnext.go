package protocol

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

const (
	// A session that is taken from the inbox comes back after this, in case its taker dies before the election.
	takenHiddenFor = time.Second
	// One call passes over at most this many sessions that turn out to need no worker.
	maxPassedOver = 20
)

// ClaimNext claims one of the tenant's sessions that needs a worker, if any. With start it also starts that session's turn.
func (p *Protocol) ClaimNext(ctx context.Context, tenant string, t Terms, start bool) (Grant, *Started, error) {
	for tries := 0; tries <= maxPassedOver && ctx.Err() == nil; tries++ {
		var got Grant
		var err error
		more := true
		// A worker's heartbeat finds the claims that it has not heard of. Any other retry finds its own.
		if tries == 0 && t.Retryable && t.WorkerKey == "" {
			got, err = p.claimAgain(ctx, t)
		} else {
			got, more, err = p.claimFromInbox(ctx, tenant, t)
		}
		if err != nil || !more || got.Record != nil && !start {
			return got, nil, err
		}
		if got.Record != nil {
			if started, err := p.startOrRelease(ctx, got, t); started != nil || err != nil {
				return got, started, err
			}
		}
	}
	return Grant{}, nil, ctx.Err()
}

func (p *Protocol) claimAgain(ctx context.Context, t Terms) (Grant, error) {
	held, err := p.leases.FindHeld(ctx, &leasev1.FindHeldRequest{HolderId: t.HolderID})
	if err != nil || held.GetLease() == nil {
		return Grant{}, err
	}
	return p.TryClaim(ctx, held.GetLease().GetSessionKey(), t)
}

// claimFromInbox tries the session that has waited longest. found is false if none waits.
func (p *Protocol) claimFromInbox(ctx context.Context, tenant string, t Terms) (got Grant, found bool, err error) {
	taken, err := p.inbox.TakeReady(ctx, &inboxv1.TakeReadyRequest{Tenant: tenant, Agent: t.Agent, HideFor: durationpb.New(takenHiddenFor)})
	key := taken.GetSessionKey()
	if key == "" {
		return got, false, err
	}
	head, err := p.ledgerHead(ctx, key)
	if err != nil || p.uptime.awaitsReclaim(head.GetRunning()) {
		return got, true, err
	}
	if hasWork(head) {
		t.maxGeneration = new(taken.GetGeneration())
		switch got, err = p.TryClaim(ctx, key, t); {
		case errors.Is(err, errDeleted):
			return got, true, p.dropDeleted(ctx, key, taken.GetGeneration())
		case fault.AgentMismatch.Is(err) || fault.UnknownFormat.Is(err) || fault.Importing.Is(err):
			// One session that cannot be claimed must not keep the worker from the others.
			p.logSkipped(ctx, "claim", err)
			return got, true, nil
		case got.Rival != nil:
			p.ringHolder(got.Rival, bellkind.Input)
		case got.Record == nil:
			return got, true, err
		}
	}
	// The session has no work, or has a holder. The end of that holder's lease delivers it again.
	_, err = p.inbox.Ack(ctx, &inboxv1.AckRequest{SessionKey: key, Receipt: taken.GetReceipt()})
	p.logSkipped(ctx, "acknowledge", err)
	return got, true, nil
}

// startOrRelease starts the turn of a session that was just claimed. It gives the session up if that leaves the worker nothing to do.
func (p *Protocol) startOrRelease(ctx context.Context, got Grant, t Terms) (*Started, error) {
	started, err := p.tryStart(ctx, got.Claim, t.Handler, got.Record)
	if errors.Is(err, errStartOver) {
		started, err = p.StartNext(ctx, got.Claim, t.Handler)
	}
	// Under a shared holder id, another call may have given the turn to the worker, so it cannot be handed back.
	if started == nil && (err == nil || !t.Retryable || !isTransient(ctx, err)) {
		p.logSkipped(ctx, "release", p.Release(ctx, got.Claim, HandBack{Requeue: err != nil && !t.Retryable}))
	}
	if fault.LeaseLost.Is(err) || fault.Importing.Is(err) {
		err = nil
	}
	return started, err
}

// CountWaiting counts the agent's sessions that need a worker, up to a limit.
func (p *Protocol) CountWaiting(ctx context.Context, agentKey string, limit int32) (int32, error) {
	tenant, agent := keys.Split(agentKey)
	res, err := p.inbox.Peek(ctx, &inboxv1.PeekRequest{Tenant: tenant, Agent: agent, Limit: limit})
	return res.GetReady(), err
}
