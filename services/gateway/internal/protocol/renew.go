package protocol

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// Renew extends a claim's lease.
func (p *Protocol) Renew(ctx context.Context, c Claim) error {
	// An outage of the records must not end a lease. Extending it needs only the holder id, which is secret.
	if _, err := p.checkFence(ctx, c); fault.IsUnavailable(err) {
		p.logSkipped(ctx, "check the fence", err)
	} else if err != nil {
		return err
	}
	return p.extend(ctx, c)
}

func (p *Protocol) extend(ctx context.Context, c Claim) error {
	res, err := p.leases.Extend(ctx, &leasev1.ExtendRequest{SessionKey: c.SessionKey, HolderId: c.HolderID, Ttl: durationpb.New(c.Lease)})
	if err == nil && !res.GetExtended() {
		return errLeaseLost()
	}
	return err
}

// News returns what is asked of a claim. It goes by the ledger, not the bell, so an interrupt lands even if its bell is lost.
func (p *Protocol) News(ctx context.Context, c Claim) (*sessionv1.RenewResponse, error) {
	head, err := p.ledgerHead(ctx, c.SessionKey)
	if err := cmp.Or(err, p.refuseIfDeleted(ctx, c, head)); err != nil {
		return nil, err
	}
	res := &sessionv1.RenewResponse{Yield: head.GetYieldFence() == c.Fence || isClosing(head, c.Generation)}
	var news []string
	if run := head.GetRunning(); run.GetInterrupted() && runsUnder(run, c) {
		res.InterruptTurnId, res.InterruptReason = run.GetTurnId(), interruptReason(run)
		news = append(news, "interrupt:"+run.GetTurnId())
	}
	if res.GetYield() {
		news = append(news, "yield")
	}
	res.News = strings.Join(news, ",")
	return res, nil
}
