package gateway

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// keyOf scopes a session id or an agent name to the caller's tenant.
func keyOf(ctx context.Context, id string) string { return keys.Scope(tenantOf(ctx), id) }

// recordHead reads a record without its large texts.
func (g *Gateway) recordHead(ctx context.Context, key string) (*recordsv1.Head, error) {
	res, err := g.records.Load(ctx, &recordsv1.LoadRequest{SessionKey: key, Brief: true})
	return res.GetHead(), err
}

func (g *Gateway) wholeRecord(ctx context.Context, key string) (*recordsv1.Head, error) {
	res, err := g.records.Load(ctx, &recordsv1.LoadRequest{SessionKey: key})
	return res.GetHead(), err
}

// existing fails a read that finds no record, or half of one.
func existing(ctx context.Context, key string, read func(context.Context, string) (*recordsv1.Head, error)) (*recordsv1.Head, error) {
	record, err := read(ctx, key)
	if err == nil && record.GetRecord() == nil {
		_, sessionID := keys.Split(key)
		err = fault.SessionNotFound.Errorf("there is no session %q", sessionID)
	}
	if record.GetImporting() {
		err = fault.Importing.Errorf("the session's import is not complete: wait for it, run it again, or delete the session")
	}
	return record, err
}

func (g *Gateway) ledgerView(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	res, err := g.ledger.Find(ctx, &idempotencyv1.FindRequest{SessionKey: key, TurnId: turnID})
	return res.GetView(), err
}

func (g *Gateway) ledgerHead(ctx context.Context, key string) (*idempotencyv1.Head, error) {
	view, err := g.ledgerView(ctx, key, "")
	return view.GetHead(), err
}

// liveLease returns nil if nobody holds the session.
func (g *Gateway) liveLease(ctx context.Context, key string) (*leasev1.Lease, error) {
	res, err := g.leases.FindHolder(ctx, &leasev1.FindHolderRequest{SessionKey: key})
	return res.GetLease(), err
}

func pageSize(asked, fallback int32) int32 { return min(cmp.Or(asked, fallback), limits.PageSize) }
