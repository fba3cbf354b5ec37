package api

import (
	"cmp"
	"context"
	"time"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// Clients take a longer silence for a broken connection.
const longestSilence = 5 * time.Second

// A read of this turn, which no session has, passes over all events.
const noTurn = "none"

// streamChanges sends the session's events, and tells of the changes that add none.
func (f *follower) streamChanges(ctx context.Context) (err error) {
	f.changes = true
	f.keepAlive.Reset(min(f.PollInterval, longestSilence))
	listener := f.Hub.Listen(f.key, bellkind.Changed, bellkind.Result, bellkind.LedgerChanged)
	defer listener.Close()
	if !f.resumed {
		if f.after, err = f.beforeRunning(ctx); err != nil {
			return err
		}
	}
	if _, err := f.readToEnd(ctx); err != nil {
		return err
	}
	shared := f.SharedEvents.Open(f.key)
	defer shared.Close()
	shared.Ask(f.after, "")
	for err = f.showChanged(); err == nil; {
		var page *signalv1.ReadResponse
		switch page, err = f.sleep(ctx, shared.Pages(), listener.Rung()); {
		case err != nil:
		case page == nil:
			err = f.showChanged()
		default:
			_, err = f.sendShared(ctx, page)
			shared.Ask(f.after, "")
		}
	}
	return err
}

// beforeRunning returns the position before the running turn's first event, or else the end.
// The end is read before the ledger, so a turn that starts meanwhile is after it.
func (f *follower) beforeRunning(ctx context.Context) (*signalv1.Position, error) {
	end, err := f.Signals.Read(ctx, &signalv1.ReadRequest{SessionKey: f.key, TurnId: noTurn})
	if end.GetNext() == nil {
		return nil, err
	}
	view, err := f.Protocol.ReadTurn(ctx, f.key, "")
	turnID := view.GetHead().GetRunning().GetTurnId()
	if turnID == "" {
		return end.GetNext(), err
	}
	page, err := f.Signals.Read(ctx, &signalv1.ReadRequest{SessionKey: f.key, TurnId: turnID})
	for _, event := range page.GetEvents() {
		if event.GetTurnId() == turnID {
			return &signalv1.Position{Epoch: end.GetNext().GetEpoch(), Seq: min(end.GetNext().GetSeq(), event.GetSeq()-1)}, nil
		}
	}
	return end.GetNext(), err
}

func (f *follower) showChanged() error {
	return cmp.Or(f.sendNotice(sessionv1.EventKind_EVENT_KIND_CHANGED), f.sink.Idle(false))
}

func (f *follower) showAlive() error {
	if !f.changes {
		return f.sink.Idle(true)
	}
	return cmp.Or(f.sendNotice(sessionv1.EventKind_EVENT_KIND_KEEP_ALIVE), f.sink.Idle(false))
}

// A notice is not stored, so it has the cursor of the event before it.
func (f *follower) sendNotice(kind sessionv1.EventKind) error {
	return f.send(&signalv1.Event{Kind: kind, Seq: f.after.GetSeq()})
}
