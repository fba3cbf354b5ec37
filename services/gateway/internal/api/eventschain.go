package api

import (
	"context"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// streamChain streams one turn after another, each from the last event that was sent.
func (f *follower) streamChain(ctx context.Context, follow sessionv1.Follow) error {
	for {
		if err := f.stream(ctx); err != nil || f.evicted {
			return err
		}
		next, err := f.awaitNext(ctx, follow)
		if f.after = f.sent; fault.TurnNotFound.Is(err) {
			_, err = f.readToEnd(ctx) // The session has been deleted, which its EVICT tells.
		}
		if next == "" {
			return err
		}
		f.turnID, f.settled, f.ended = next, false, nil
	}
}

// awaitNext returns the turn that follows from the one that has ended, or "" if there is no further to go.
func (f *follower) awaitNext(ctx context.Context, follow sessionv1.Follow) (string, error) {
	listener := f.Hub.Listen(f.key, bellkind.Result, bellkind.Evict, bellkind.LedgerChanged)
	defer listener.Close()
	for {
		view, err := f.Protocol.FindTurn(ctx, f.key, f.turnID)
		turn := view.GetEntry().GetTurn()
		f.joined = turn.GetJoined() != ""
		if next := protocol.NextOf(turn); err != nil || next != "" || isFollowed(ctx, turn, follow) {
			return next, err
		}
		if err := f.sink.Idle(false); err != nil {
			return "", err
		}
		if _, err := f.sleep(ctx, nil, listener.Rung()); err != nil {
			return "", err
		}
	}
}

// beforeOldest returns the position before the oldest event that is kept, or nil if the session has no stream.
func (f *follower) beforeOldest(ctx context.Context) (*signalv1.Position, error) {
	page, err := f.Signals.Read(ctx, &signalv1.ReadRequest{SessionKey: f.key})
	if events := page.GetEvents(); len(events) > 0 {
		return &signalv1.Position{Epoch: page.GetNext().GetEpoch(), Seq: events[0].GetSeq() - 1}, nil
	}
	return page.GetNext(), err
}
