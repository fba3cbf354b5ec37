package records

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/records/internal/store"
)

const grantGroup = "grants"

// granteeKey puts an agent's grants beside a tombstone whose id no session can have.
func granteeKey(grantee *recordsv1.Grantee) string {
	if grantee.GetScope() != sessionv1.Scope_SCOPE_AGENT {
		return grantee.GetKey()
	}
	tenant, agent := keys.Split(grantee.GetKey())
	return keys.Scope(tenant, "\x01"+agent)
}

// takesGrants makes an agent's row a tombstone.
func (r *record) takesGrants(grantee *recordsv1.Grantee) bool {
	if grantee.GetScope() == sessionv1.Scope_SCOPE_AGENT {
		r.row.Erased = true
		return true
	}
	return r.live
}

func decodeGrant(value *store.Value) (*recordsv1.StoredGrant, error) {
	if value == nil {
		return nil, nil
	}
	stored := new(recordsv1.StoredGrant)
	return stored, proto.Unmarshal(value.Body, stored)
}

func (r *record) putGrant(known *store.Value, grant *recordsv1.StoredGrant) error {
	body, err := proto.Marshal(grant)
	r.putValue(grantGroup, grant.GetGrant().GetName(), known, body)
	return err
}

func (r *record) putRevocation(known *store.Value, name string, at time.Time) error {
	return r.putGrant(known, &recordsv1.StoredGrant{Revoked: true, Grant: &sessionv1.Grant{Name: name, CreatedAt: timestamppb.New(at)}})
}

// PutGrant goes by the time of the answer, so that a late copy of the call neither undoes a newer answer nor a revocation.
func (h *handler) PutGrant(ctx context.Context, req *recordsv1.PutGrantRequest) (*recordsv1.PutGrantResponse, error) {
	grant := req.GetGrant()
	return &recordsv1.PutGrantResponse{}, h.updateValue(ctx, granteeKey(req.GetGrantee()), grantGroup, grant.GetName(), func(r *record, known *store.Value) error {
		if !r.takesGrants(req.GetGrantee()) || r.live && req.Generation != nil && req.GetGeneration() != r.Generation {
			return nil
		}
		stored, err := decodeGrant(known)
		order := grant.GetCreatedAt().AsTime().Compare(stored.GetGrant().GetCreatedAt().AsTime())
		if err != nil || stored != nil && (order < 0 || order == 0 && !req.GetTakenBack()) {
			return err
		}
		// An owner may not revoke the backend's grant, and so may not replace it either.
		if grant.GetByOwner() && stored != nil && !stored.GetRevoked() && !stored.GetGrant().GetByOwner() {
			return nil
		}
		if req.GetTakenBack() {
			return r.putRevocation(known, grant.GetName(), grant.GetCreatedAt().AsTime())
		}
		return r.putGrant(known, &recordsv1.StoredGrant{Grant: grant})
	})
}

// RevokeGrant notes its time even if there is no such grant, since that of an earlier answer may still be on its way.
func (h *handler) RevokeGrant(ctx context.Context, req *recordsv1.RevokeGrantRequest) (*recordsv1.RevokeGrantResponse, error) {
	return &recordsv1.RevokeGrantResponse{}, h.updateValue(ctx, granteeKey(req.GetGrantee()), grantGroup, req.GetName(), func(r *record, known *store.Value) error {
		stored, err := decodeGrant(known)
		if err != nil || !r.takesGrants(req.GetGrantee()) {
			return err
		}
		if req.OwnerGeneration != nil && (req.GetOwnerGeneration() != r.Generation || !stored.GetGrant().GetByOwner()) {
			return nil
		}
		at := r.now.Add(time.Millisecond) // r.now is rounded down.
		if last := stored.GetGrant().GetCreatedAt().AsTime(); last.After(at) {
			at = last
		}
		return r.putRevocation(known, req.GetName(), at)
	})
}

func (h *handler) FindGrant(ctx context.Context, req *recordsv1.FindGrantRequest) (*recordsv1.FindGrantResponse, error) {
	res := new(recordsv1.FindGrantResponse)
	return res, h.updateValue(ctx, granteeKey(req.GetGrantee()), grantGroup, req.GetName(), func(_ *record, known *store.Value) error {
		stored, err := decodeGrant(known)
		if !stored.GetRevoked() {
			res.Grant = stored.GetGrant()
		}
		return err
	})
}

func (h *handler) ListGrants(ctx context.Context, req *recordsv1.ListGrantsRequest) (*recordsv1.ListGrantsResponse, error) {
	_, values, next, err := h.listValues(ctx, granteeKey(req.GetGrantee()), grantGroup, req.GetAfter(), 0)
	res := &recordsv1.ListGrantsResponse{Next: next}
	for _, value := range values {
		stored, err := decodeGrant(&value)
		if err != nil {
			return nil, err
		}
		if !stored.GetRevoked() {
			res.Grants = append(res.Grants, stored.GetGrant())
		}
	}
	return res, err
}
