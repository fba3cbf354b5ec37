package protocol

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// NewSessionID names a session whose creator has chosen no id. A repeat of the key gets the same id, and no key of another owner can.
func NewSessionID(owner, idempotencyKey string) string {
	return "c-" + hex.EncodeToString(digest(owner, cmp.Or(idempotencyKey, rand.Text()))[:16])
}

// Create makes a session that has no turn.
func (p *Protocol) Create(ctx context.Context, key string, req *sessionv1.CreateRecordRequest) (*recordsv1.Head, error) {
	if err := p.finishAnyDelete(ctx, key); err != nil {
		return nil, err
	}
	res, err := p.records.Provision(ctx, &recordsv1.ProvisionRequest{
		SessionKey: key, Agent: req.GetAgent(), Owner: req.GetOwner(), Title: req.GetTitle(), Labels: req.GetLabels(), LabelsIfNew: true,
	})
	taken := err == nil && !res.GetCreated() || fault.AgentMismatch.Is(err) || fault.OwnerMismatch.Is(err)
	if taken && req.GetIfAbsent() {
		_, id := keys.Split(key)
		return nil, fault.SessionExists.Errorf("there is a session %q already", id)
	}
	return res.GetHead(), err
}

// Owned returns the record if it is the owner's, and no sub-agent's. Otherwise it returns nil: for another's as for a missing one, after one read.
// Half an import is nobody's, since another owner's can take it over within its generation.
func (p *Protocol) Owned(ctx context.Context, key, owner string) (*sessionv1.SessionRecord, error) {
	head, err := p.BriefRecord(ctx, key)
	record := head.GetRecord()
	switch {
	case fault.UnknownFormat.Is(err):
		return nil, nil
	case err != nil || record.GetOwner() != owner || record.GetParent() != nil || head.GetImporting():
		return nil, err
	}
	// The ledger may have the turns of another owner of the id: a delete erases the record first, and a restore may bring one back.
	switch ledger, err := p.ledgerHead(ctx, key); {
	case ledger.GetClosedAt() != nil && ledger.GetGeneration() < record.GetGeneration():
		return record, p.finishDelete(ctx, key, ledger.GetGeneration())
	case err != nil || ledger.GetAgent() != "" && ledger.GetOwner() != owner:
		return nil, err
	}
	return record, nil
}

// A Deletion names a generation to delete.
type Deletion struct {
	SessionKey string
	Generation int64
}

// NextOfOwner returns some of an owner's sessions, or none if there are none. It is for deleting them, so it always starts from the first.
func (p *Protocol) NextOfOwner(ctx context.Context, tenant, owner string, limit int32) (next []Deletion, _ error) {
	// A sub-agent goes with its parent. Those that are left were imported without it.
	for _, subAgents := range []bool{false, true} {
		list := &recordsv1.ListRequest{Tenant: tenant, Owner: owner, SubAgents: subAgents, WithImporting: true, Limit: limit}
		for more := true; more && len(next) == 0; more = list.GetAfter() != "" {
			page, err := p.records.List(ctx, list)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			for _, record := range page.GetRecords() {
				next = append(next, Deletion{keys.Scope(tenant, record.GetSessionId()), record.GetGeneration()})
			}
			list.After = page.GetNext()
		}
	}
	return next, nil
}

// UnfinishedDeletions returns the tenant's deletes that have begun and not ended. One that has erased its record no longer shows whose it was.
func (p *Protocol) UnfinishedDeletions(ctx context.Context, tenant string) (begun []Deletion, _ error) {
	res, err := p.ledger.ListClosed(ctx, &idempotencyv1.ListClosedRequest{Tenant: tenant})
	for _, closed := range res.GetSessions() {
		begun = append(begun, Deletion{closed.GetSessionKey(), closed.GetGeneration()})
	}
	return begun, err
}

// FinishDeletion finishes one that has begun.
func (p *Protocol) FinishDeletion(ctx context.Context, d Deletion) error {
	return p.finishDelete(ctx, d.SessionKey, d.Generation)
}
