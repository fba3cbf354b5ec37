package gateway

import (
	"cmp"
	"context"
	"errors"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// terms are what a worker asks for.
type terms struct {
	agent    string
	holderID string
	lease    time.Duration
	labels   map[string]string
	// ifGeneration is nil unless the worker wants only a session that exists.
	ifGeneration *int64
	// retryable means that other calls may be making the same claim, under the same request id.
	retryable bool
	// offer is set when the inbox, not the worker, chose the session.
	offer *inboxv1.TakeReadyResponse
}

type claimRequest interface {
	GetAgent() string
	GetHolder() string
	GetLease() *durationpb.Duration
	GetWait() *durationpb.Duration
	GetRequestId() string
}

func termsOf(ctx context.Context, req claimRequest, sessionID string) (terms, error) {
	t := terms{
		agent:     req.GetAgent(),
		holderID:  newHolderID(req.GetHolder(), req.GetRequestId(), tenantOf(ctx), req.GetAgent(), sessionID),
		lease:     cmp.Or(req.GetLease().AsDuration(), limits.DefaultLease),
		retryable: req.GetRequestId() != "",
	}
	return t, cmp.Or(
		check.ID("agent", req.GetAgent()),
		check.ID("holder", req.GetHolder()),
		check.Lease(req.GetLease()),
		check.Duration("wait", req.GetWait()),
		check.OptionalID("requestId", req.GetRequestId()),
	)
}

// A grant is how a try at claiming ended: with a record, or else with the lease of the rival, if it still has one.
type grant struct {
	claim  claim
	record *sessionv1.SessionRecord
	rival  *leasev1.Lease
}

var errOfferDeleted = errors.New("the inbox offered a generation that has been deleted")

// Claim implements HolderService.
func (g *Gateway) Claim(ctx context.Context, req *sessionv1.ClaimRequest) (*sessionv1.ClaimResponse, error) {
	t, err := termsOf(ctx, req, req.GetSessionId())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), err, check.Labels(req.GetLabels()), check.Count("ifGeneration", req.GetIfGeneration())); err != nil {
		return nil, err
	}
	t.labels, t.ifGeneration = req.GetLabels(), req.IfGeneration

	var got grant
	p := parking{key: keyOf(ctx, req.GetSessionId()), kinds: []bells.Kind{bells.Released}, until: deadlineOf(req.GetWait())}
	err = g.park(ctx, &p, func() (bool, error) {
		got, err = g.tryClaim(ctx, p.key, t)
		// No bell rings when a lease runs out.
		p.lookWithin = got.rival.GetRemaining().AsDuration() + time.Millisecond
		return got.record != nil, err
	})
	switch {
	case err != nil:
		return nil, err
	case got.record == nil:
		return nil, fault.Held.Errorf("the session is held by %q", cmp.Or(holderName(got.rival.GetHolderId()), "another worker"))
	}
	return &sessionv1.ClaimResponse{Claim: got.claim.token(ctx), Record: got.record}, nil
}

// tryClaim holds the election first, so that a loser never touches the record.
func (g *Gateway) tryClaim(ctx context.Context, key string, t terms) (grant, error) {
	c := claim{key: key, HolderID: t.holderID, Lease: t.lease}
	_, c.SessionID = keys.Split(key)

	lease, retry, err := g.elect(ctx, c)
	if err == nil && lease.GetHolderId() != c.HolderID {
		return grant{rival: lease}, nil
	}
	// A call that stalls may be overtaken by its own retry, whose claim the worker is then using.
	shared := func() bool { return t.retryable && (retry || g.extendedSince(ctx, lease)) }
	var record *recordsv1.Head
	if err == nil {
		record, err = g.stamp(ctx, c, t, shared)
	}
	c.Fence, c.Generation = record.GetStamp(), record.GetGeneration()
	if err == nil {
		g.holdAtClaim(ctx, c)
	}

	// A claim that no worker will hear of would block the session for a whole lease.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		// A refusal holds for every call of the claim, but a mishap is this one's alone.
		mishap := errors.Is(err, ctx.Err()) || connect.CodeOf(err) == connect.CodeUnavailable
		if !mishap || !shared() {
			g.leftToSweeper(ctx, "release", g.letGo(ctx, c))
		}
		if fault.LeaseLost.Is(err) {
			err = nil
		}
		return grant{}, err
	}
	g.granted.Add(key, c)
	return grant{claim: c, record: record.GetRecord()}, nil
}

// elect returns the session's lease, whoever won it. retry means that an earlier call for the same claim did.
func (g *Gateway) elect(ctx context.Context, c claim) (lease *leasev1.Lease, retry bool, err error) {
	won, err := g.leases.TryAcquire(ctx, &leasev1.TryAcquireRequest{SessionKey: c.key, HolderId: c.HolderID, Ttl: durationpb.New(c.Lease)})
	if err != nil || won.GetLease() != nil {
		return won.GetLease(), false, err
	}
	if lease, err = g.liveLease(ctx, c.key); err != nil || lease.GetHolderId() != c.HolderID {
		return lease, false, err
	}
	return lease, true, g.extend(ctx, c)
}

// extendedSince reports whether a lease may have been extended since it was won. won is nil if that reply was lost.
func (g *Gateway) extendedSince(ctx context.Context, won *leasev1.Lease) bool {
	if won == nil {
		return true
	}
	now, err := g.liveLease(ctx, won.GetSessionKey())
	return err != nil || (now.GetHolderId() == won.GetHolderId() && !proto.Equal(now.GetExpiresAt(), won.GetExpiresAt()))
}

// stamp raises the record's stamp to the claim's fence. The lease is proved between the
// read and the compare-and-set, so a claimant that stalls cannot fence off its successor.
// The calls that share a claim share one stamp, so it cannot fence off its own retry either.
func (g *Gateway) stamp(ctx context.Context, c claim, t terms, shared func() bool) (*recordsv1.Head, error) {
	for {
		record, err := g.recordHead(ctx, c.key)
		switch {
		case err != nil:
			return nil, err
		case t.offer != nil && record.GetGeneration() > t.offer.GetGeneration():
			return nil, errOfferDeleted
		case t.ifGeneration != nil && (record.GetRecord() == nil || record.GetGeneration() != *t.ifGeneration):
			// A delete after this check raises the stamp, which fails the write below.
			return nil, fault.SessionNotFound.Errorf("there is no session %q of generation %d: it may have been deleted", c.SessionID, *t.ifGeneration)
		case record.GetHolderId() == c.HolderID && shared():
			if record, err = g.wholeRecord(ctx, c.key); err != nil || record.GetHolderId() == c.HolderID {
				return record, err
			}
			continue
		}
		if err := g.prove(ctx, c); err != nil {
			return nil, err
		}
		stamped, err := g.records.Stamp(ctx, &recordsv1.StampRequest{
			SessionKey: c.key, IfStamp: record.GetStamp(), HolderId: c.HolderID, Agent: t.agent, Labels: t.labels,
		})
		if !fault.VersionMismatch.Is(err) {
			return stamped.GetHead(), err
		}
	}
}

// hold keeps ClaimNext from trying a session that is taken. Without it, ClaimNext only loses an election.
func (g *Gateway) hold(ctx context.Context, key string, fence int64, ttl time.Duration) {
	_, err := g.inbox.Hold(ctx, &inboxv1.HoldRequest{SessionKey: key, Fence: fence, Ttl: durationpb.New(ttl)})
	g.leftToSweeper(ctx, "hold", err)
}

// holdAtClaim does not let an inbox that hangs use up the lease before the worker hears of it.
func (g *Gateway) holdAtClaim(ctx context.Context, c claim) {
	held := make(chan struct{})
	g.hints.Go(func() {
		defer close(held)
		g.hold(ctx, c.key, c.Fence, c.Lease)
	})
	select {
	case <-held:
	case <-time.After(c.Lease / 4):
	}
}
