package gateway

import (
	"context"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
	"aimon.example/sessiond.git/services/gateway/internal/quota"
)

// When a session's holder is waiting for input on the gateway that gets a Submit, one ledger write
// both puts the turn and starts it. The Submit takes the steps that the holder's call would have taken.

// A standby is a holder's call that is waiting for a turn.
type standby struct {
	gateway *Gateway
	ctx     context.Context
	claim   claim

	// Whoever removes the standby from the gateway's map owns it. If that is a Submit, it closes served.
	served chan struct{}
	handed atomic.Pointer[handOver]
	err    error
}

// A handOver is a turn that a Submit has started.
type handOver struct {
	view *idempotencyv1.View
	// record was read before the ledger.
	record *recordsv1.Head
}

// standBy takes the place of an earlier call for the session, which its worker has probably given up on.
func (g *Gateway) standBy(ctx context.Context, c claim) *standby {
	s := &standby{gateway: g, ctx: ctx, claim: c, served: make(chan struct{})}
	if earlier, ok := g.standbys.Swap(c.key, s); ok {
		close(earlier.(*standby).served)
	}
	return s
}

func (s *standby) hasTurn() bool { return s.handed.Load() != nil }

// leave waits for a Submit that is under way, so that the worker is never told
// "no turn" while one starts under its claim. An error means that one may have.
func (s *standby) leave() (*handOver, error) {
	if !s.gateway.standbys.CompareAndDelete(s.claim.key, s) {
		<-s.served
	}
	return s.handed.Load(), s.err
}

// putOrHandOver puts a turn in the ledger. If it can, it starts it too, for a call that stands by.
func (g *Gateway) putOrHandOver(ctx context.Context, record *recordsv1.Head, req *idempotencyv1.PutRequest) (*idempotencyv1.PutResponse, error) {
	found, _ := g.standbys.LoadAndDelete(req.GetSessionKey())
	s, ok := found.(*standby)
	if !ok {
		return g.ledger.Put(ctx, req)
	}
	defer close(s.served)
	ctx = quota.Express(ctx) // The holder's call now waits for this one.
	if record.GetStamp() != s.claim.Fence || g.prove(ctx, s.claim) != nil || s.ctx.Err() != nil || g.lapsed(s.ctx) != nil {
		return g.ledger.Put(ctx, req)
	}

	req.StandbyFence = s.claim.Fence
	put, err := g.ledger.Put(ctx, req)
	view := put.GetView()
	switch {
	case fault.ServiceUnavailable.Is(err) || fault.StoreUnavailable.Is(err) || fault.Internal.Is(err):
		s.err = err
		// Other gateways hear it too, in case the worker has moved its call to one of them.
		g.bells.Ring(bells.Enqueued, req.GetSessionKey())
	case put.GetInserted() && runsUnder(view.GetHead(), view.GetEntry().GetTurn().GetTurnId(), s.claim):
		// It is a copy because the Submit goes on to change its own.
		s.handed.Store(&handOver{view: proto.CloneOf(view), record: record})
		g.bells.Wake(bells.Enqueued, req.GetSessionKey()) // Others hear of it when it is announced.
	}
	return put, err
}

// takeHandOver returns the turn, once the results before it are in the stream.
// The endings up to settledThrough are there already.
func (g *Gateway) takeHandOver(ctx context.Context, c claim, handed *handOver, settledThrough int64) (*sessionv1.Turn, error) {
	started, turn := newRun(handed.view, handed.record), turnToRun(handed.view, handed.record)
	started.settledThrough = settledThrough
	if endings := handed.view.GetHead().GetUnsettled(); len(endings) > 0 && endings[len(endings)-1].GetNumber() > settledThrough {
		if err := g.settle(ctx, c.key, handed.view); err != nil {
			return nil, err
		}
	}
	g.traceQueueWait(ctx, turn)
	g.announceLater(ctx, c.key, started, handed.view)
	g.runs.Add(c.key, started)
	return turn, nil
}
