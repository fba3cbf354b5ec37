package protocol

import (
	"cmp"
	"context"
	"maps"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// BriefRecord reads a record without its large texts.
func (p *Protocol) BriefRecord(ctx context.Context, key string) (*recordsv1.Head, error) {
	res, err := p.records.Load(ctx, &recordsv1.LoadRequest{SessionKey: key, Brief: true})
	return res.GetHead(), err
}

// WholeRecord reads a record with them.
func (p *Protocol) WholeRecord(ctx context.Context, key string) (*recordsv1.Head, error) {
	res, err := p.records.Load(ctx, &recordsv1.LoadRequest{SessionKey: key})
	return res.GetHead(), err
}

// Existing fails a read that finds no record, or half of one.
func Existing(ctx context.Context, key string, read func(context.Context, string) (*recordsv1.Head, error)) (*recordsv1.Head, error) {
	record, err := read(ctx, key)
	if err == nil && record.GetRecord() == nil {
		err = errNoSession(key)
	}
	if record.GetImporting() {
		err = fault.Importing.Errorf("the session's import is not complete: wait for it, run it again, or delete the session")
	}
	return record, err
}

func errNoSession(key string) error {
	return fault.SessionNotFound.Errorf("there is no session %q", sessionID(key))
}

func (p *Protocol) ledgerView(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	res, err := p.ledger.Find(ctx, &idempotencyv1.FindRequest{SessionKey: key, TurnId: turnID})
	return res.GetView(), err
}

func (p *Protocol) ledgerHead(ctx context.Context, key string) (*idempotencyv1.Head, error) {
	view, err := p.ledgerView(ctx, key, "")
	return view.GetHead(), err
}

// ledgerHeads leaves out the sessions that are idle. With an error, it returns those that could be read.
func (p *Protocol) ledgerHeads(ctx context.Context, sessionKeys []string) (heads map[string]*idempotencyv1.Head, partial error) {
	heads = map[string]*idempotencyv1.Head{}
	for page := range slices.Chunk(sessionKeys, limits.PageSize) {
		res, err := p.ledger.FindHeads(ctx, &idempotencyv1.FindHeadsRequest{SessionKeys: page})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if maps.Copy(heads, res.GetHeads()); res.GetPartial() {
			partial = fault.StoreUnavailable.Errorf("the ledger cannot reach a part of its database")
		}
	}
	return heads, partial
}

// liveLease returns nil if nobody holds the session.
func (p *Protocol) liveLease(ctx context.Context, key string) (*leasev1.Lease, error) {
	res, err := p.leases.FindHolder(ctx, &leasev1.FindHolderRequest{SessionKey: key})
	return res.GetLease(), err
}

// Generation returns that of the session, or of the next one if there is none.
// It asks both services, since a delete reaches them one after the other, and a restore may set either back.
func (p *Protocol) Generation(ctx context.Context, key string) (int64, error) {
	record, err := p.BriefRecord(ctx, key)
	if err != nil {
		return 0, err
	}
	head, err := p.ledgerHead(ctx, key)
	return max(record.GetGeneration(), head.GetGeneration()), err
}

// Status gathers what four services know of a session.
func (p *Protocol) Status(ctx context.Context, key string) (*sessionv1.GetStatusResponse, error) {
	record, err := Existing(ctx, key, p.BriefRecord)
	if err != nil {
		return nil, err
	}
	lease, err := p.liveLease(ctx, key)
	if err != nil {
		return nil, err
	}
	view, err := p.ledgerView(ctx, key, "")
	if head := view.GetHead(); head.GetRunning() != nil || isWaiting(head) {
		view, err = p.ledgerView(ctx, key, cmp.Or(head.GetRunning().GetTurnId(), head.GetChain().GetTurnId()))
	}
	if err != nil {
		return nil, err
	}
	stream, err := p.signals.Stat(ctx, &signalv1.StatRequest{SessionKey: key})

	res := &sessionv1.GetStatusResponse{
		Holder: holderid.Name(lease.GetHolderId()), LeaseExpiresAt: lease.GetExpiresAt(), Fence: record.GetFence(),
		QueueDepth: view.GetHead().GetQueued(), Scheduled: int32(len(view.GetHead().GetScheduled())), LastEventAt: stream.GetLastEventAt(),
	}
	if turn := view.GetEntry().GetTurn(); turn.GetState() == sessionv1.TurnState_TURN_STATE_RUNNING {
		res.RunningTurn = turn
	} else if isWaiting(view.GetHead()) && view.GetHead().GetChain().GetTurnId() == turn.GetTurnId() {
		res.WaitingTurn = turn
	}
	return res, err
}

// inTenantOf scopes an id to the tenant of a key.
func inTenantOf(key, id string) string {
	tenant, _ := keys.Split(key)
	return keys.Scope(tenant, id)
}

func sessionID(key string) string {
	_, id := keys.Split(key)
	return id
}
