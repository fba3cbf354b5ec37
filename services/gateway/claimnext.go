package gateway

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

const (
	// An offered session is offered again after this, in case its taker dies before the election.
	offerHiddenFor = time.Second
	// No bell rings when a dead worker's lease runs out, so this bounds the wait for its successor.
	lookoutInterval = 500 * time.Millisecond
	// Past its deadline, a call tries at most this many more offers.
	lateOffers = 20
)

// ClaimNext implements HolderService.
func (g *Gateway) ClaimNext(ctx context.Context, req *sessionv1.ClaimNextRequest) (*sessionv1.ClaimNextResponse, error) {
	t, err := termsOf(ctx, req, "")
	if err != nil {
		return nil, err
	}
	until := deadlineOf(req.GetWait())

	var got grant
	if req.GetRequestId() != "" {
		got, err = g.claimAgain(ctx, t)
	}
	for late := 0; err == nil && got.record == nil; {
		if time.Now().After(until) {
			late++
		}
		if t.offer, err = g.awaitOffer(ctx, t.agent, until); err != nil || t.offer.GetSessionKey() == "" || late > lateOffers {
			return &sessionv1.ClaimNextResponse{}, err
		}
		got, err = g.claimOffer(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	return &sessionv1.ClaimNextResponse{Claim: got.claim.token(ctx), Record: got.record}, nil
}

// claimAgain finds the session that an earlier try of the same request won.
func (g *Gateway) claimAgain(ctx context.Context, t terms) (grant, error) {
	held, err := g.leases.FindHeld(ctx, &leasev1.FindHeldRequest{HolderId: t.holderID})
	if err != nil || held.GetLease() == nil {
		return grant{}, err
	}
	return g.tryClaim(ctx, held.GetLease().GetSessionKey(), t)
}

// awaitOffer lets one parked call for each agent watch the inbox, while the others queue
// behind it. So an idle fleet costs one poll, and a new turn wakes one worker, not all.
func (g *Gateway) awaitOffer(ctx context.Context, agent string, until time.Time) (offer *inboxv1.TakeReadyResponse, err error) {
	take := func() (bool, error) {
		offer, err = g.inbox.TakeReady(ctx, &inboxv1.TakeReadyRequest{Tenant: tenantOf(ctx), Agent: agent, HideFor: durationpb.New(offerHiddenFor)})
		return offer.GetSessionKey() != "", err
	}
	if found, err := take(); found || err != nil || !time.Now().Before(until) {
		return offer, err
	}

	p := parking{key: keyOf(ctx, agent), kinds: []bells.Kind{bells.WorkReady}, until: until, lookWithin: lookoutInterval}
	post, leave := g.lookouts.join(p.key)
	defer leave()
	wake := visitOf(ctx).sleep()
	select {
	case post <- struct{}{}:
		wake()
		defer func() { <-post }()
		if g.lapsed(ctx) == nil {
			err := g.park(ctx, &p, take)
			return offer, err
		}
	case <-time.After(time.Until(until)):
	case <-g.draining:
	case <-ctx.Done():
	}
	wake()
	return nil, ctx.Err()
}

// claimOffer returns an empty grant if the offer was stale, and sees to it that the inbox does not repeat it.
func (g *Gateway) claimOffer(ctx context.Context, t terms) (grant, error) {
	key := t.offer.GetSessionKey()
	got, err := g.tryClaim(ctx, key, t)
	switch {
	case errors.Is(err, errOfferDeleted):
		_, err = g.inbox.Purge(ctx, &inboxv1.PurgeRequest{SessionKey: key, Generation: t.offer.GetGeneration()})
	case fault.AgentMismatch.Is(err) || fault.UnknownFormat.Is(err) || fault.Importing.Is(err):
		// One session that cannot be claimed must not keep the worker from the others.
		g.leftToSweeper(ctx, "claim", err)
		err = nil
	case got.rival != nil:
		record, err := g.recordHead(ctx, key)
		if err == nil && record.GetHolderId() == got.rival.GetHolderId() {
			g.hold(ctx, key, record.GetStamp(), max(got.rival.GetRemaining().AsDuration(), time.Millisecond))
		}
	}
	return got, err
}
