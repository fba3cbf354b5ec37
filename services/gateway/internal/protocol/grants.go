package protocol

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// granteeOf gives a sub-agent the grants of its root session.
func granteeOf(key string, record *sessionv1.SessionRecord, scope sessionv1.Scope) *recordsv1.Grantee {
	id := cmp.Or(record.GetParent().GetRootSessionId(), record.GetSessionId())
	if scope == sessionv1.Scope_SCOPE_AGENT {
		id = record.GetAgent()
	}
	return &recordsv1.Grantee{Key: inTenantOf(key, id), Scope: scope}
}

// SessionGrantee returns whose grants a session uses.
func (p *Protocol) SessionGrantee(ctx context.Context, key string) (*recordsv1.Grantee, error) {
	record, err := Existing(ctx, key, p.BriefRecord)
	return granteeOf(key, record.GetRecord(), sessionv1.Scope_SCOPE_SESSION), err
}

// withGrants answers the waits that have a remembered answer.
func (p *Protocol) withGrants(
	ctx context.Context, key string, record *sessionv1.SessionRecord, head *idempotencyv1.Head, waits []*sessionv1.Wait,
) ([]*sessionv1.Wait, error) {
	if !slices.ContainsFunc(waits, func(wait *sessionv1.Wait) bool { return wait.GetGrant() != "" }) {
		return waits, nil
	}
	// The answer that resumed this turn may not have become a grant yet.
	if err := p.sendOutbox(ctx, key, head, idempotencyv1.OutboxKind_OUTBOX_KIND_REMEMBER); err != nil {
		return nil, err
	}
	waits = slices.Clone(waits)
	for i, wait := range waits {
		var err error
		if waits[i], err = p.withGrant(ctx, key, record, wait); err != nil {
			return nil, err
		}
	}
	return waits, nil
}

// withGrant returns the wait itself if it has no remembered answer. The session's comes before the agent's.
func (p *Protocol) withGrant(ctx context.Context, key string, record *sessionv1.SessionRecord, wait *sessionv1.Wait) (*sessionv1.Wait, error) {
	if wait.GetGrant() == "" {
		return wait, nil
	}
	for _, scope := range []sessionv1.Scope{sessionv1.Scope_SCOPE_SESSION, sessionv1.Scope_SCOPE_AGENT} {
		found, err := p.records.FindGrant(ctx, &recordsv1.FindGrantRequest{Grantee: granteeOf(key, record, scope), Name: wait.GetGrant()})
		if err != nil {
			return nil, err
		}
		// Otherwise an owner could approve, through a wait that is theirs, one that is not.
		if grant := found.GetGrant(); grant != nil && (wait.GetForOwner() || !grant.GetByOwner()) {
			answered := proto.CloneOf(wait)
			answered.State, answered.GrantedIn, answered.ByOwner = sessionv1.WaitState_WAIT_STATE_ANSWERED, scope, grant.GetByOwner()
			answered.Answer, answered.AnsweredBy, answered.OnBehalfOf = grant.GetAnswer(), grant.GetAnsweredBy(), grant.GetOnBehalfOf()
			return answered, nil
		}
	}
	return wait, nil
}

// remember stores a wait's answer as a grant, or revokes that if the answer has been taken back.
func (p *Protocol) remember(ctx context.Context, key string, generation int64, wait *sessionv1.Wait, takenBack bool) error {
	record, err := p.BriefRecord(ctx, key)
	if err != nil || record.GetRecord() == nil || record.GetGeneration() != generation {
		return err
	}
	put := &recordsv1.PutGrantRequest{
		Grantee: granteeOf(key, record.GetRecord(), wait.GetRemember()), Generation: &generation, TakenBack: takenBack,
		Grant: &sessionv1.Grant{
			Name: wait.GetGrant(), Answer: wait.GetAnswer(), AnsweredBy: wait.GetAnsweredBy(), OnBehalfOf: wait.GetOnBehalfOf(), CreatedAt: wait.GetEndedAt(),
			ByOwner: wait.GetByOwner(),
		},
	}
	if wait.GetRemember() == sessionv1.Scope_SCOPE_SESSION && record.GetRecord().GetParent() != nil {
		root, err := p.BriefRecord(ctx, put.GetGrantee().GetKey())
		if err == nil {
			// A delete erases the sub-agents first. So if this one is still there, the root was not a later session with that id.
			record, err = p.BriefRecord(ctx, key)
		}
		if err != nil || record.GetGeneration() != generation {
			return err
		}
		put.Generation = new(root.GetGeneration())
	}
	_, err = p.records.PutGrant(ctx, put)
	return err
}
