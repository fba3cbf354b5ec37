package gateway

import (
	"context"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// Renew implements HolderService.
func (g *Gateway) Renew(ctx context.Context, req *sessionv1.RenewRequest) (*sessionv1.RenewResponse, error) {
	c, err := g.openClaim(ctx, req.GetClaim(), check.Duration("wait", req.GetWait()))
	if connect.CodeOf(err) == connect.CodeUnavailable {
		// An outage of the records must not end a lease. Extending it needs only the holder id, which is secret.
		return new(sessionv1.RenewResponse), g.extend(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	p := parking{
		key:   c.key,
		kinds: []bells.Kind{bells.Interrupt, bells.Yield, bells.Evict, bells.Released, bells.LedgerChanged},
		until: time.Now().Add(min(req.GetWait().AsDuration(), c.Lease/2)),
	}
	if err := g.extend(ctx, c); err != nil {
		return nil, err
	}
	leaseUntil := time.Now().Add(c.Lease)
	hold := sync.OnceFunc(func() {
		g.hints.Go(func() { g.hold(ctx, c.key, c.Fence, max(time.Until(leaseUntil), time.Millisecond)) })
	})

	vigil := g.beginVigil(c, "Renew", &p)
	res, justExtended, idle := new(sessionv1.RenewResponse), !p.looked, p.looked
	defer func() { g.endVigil(vigil, &p, idle && res.GetNews() == "") }()
	err = g.park(ctx, &p, func() (bool, error) {
		head, err := g.headFor(ctx, c, !justExtended)
		justExtended, p.sharesPoll = false, err == nil
		switch {
		case connect.CodeOf(err) == connect.CodeUnavailable:
			hold()
			return false, nil // The lease is extended all the same, and news keeps until it can be read.
		case err != nil:
			return false, err
		}
		// The inbox offers only sessions that have turns.
		if idle = head.GetRunning() == nil && head.GetQueued() == 0; !idle {
			hold()
		}
		res = newsFor(c, head)
		return res.GetNews() != "" && res.GetNews() != req.GetHeard(), nil
	})
	return res, err
}

func (g *Gateway) extend(ctx context.Context, c claim) error {
	res, err := g.leases.Extend(ctx, &leasev1.ExtendRequest{SessionKey: c.key, HolderId: c.HolderID, Ttl: durationpb.New(c.Lease)})
	if err == nil && !res.GetExtended() {
		return errLeaseLost()
	}
	return err
}

func (g *Gateway) headFor(ctx context.Context, c claim, prove bool) (*idempotencyv1.Head, error) {
	if prove {
		if err := g.prove(ctx, c); err != nil {
			return nil, err
		}
	}
	head, err := g.ledgerHead(ctx, c.key)
	if err != nil {
		return nil, err
	}
	return head, g.refuseIfDeleted(ctx, c, head)
}

// newsFor goes by the ledger, not the bell, so an interrupt lands even if its signal is lost.
func newsFor(c claim, head *idempotencyv1.Head) *sessionv1.RenewResponse {
	res := &sessionv1.RenewResponse{Yield: head.GetYieldFence() == c.Fence || isClosing(head, c.Generation)}
	var news []string
	if run := head.GetRunning(); run.GetInterrupted() && run.GetFence() == c.Fence {
		res.InterruptTurnId = run.GetTurnId()
		news = append(news, "interrupt:"+run.GetTurnId())
	}
	if res.GetYield() {
		news = append(news, "yield")
	}
	res.News = strings.Join(news, ",")
	return res
}

func isClosing(head *idempotencyv1.Head, generation int64) bool {
	return head.GetClosedAt() != nil && head.GetGeneration() == generation
}
