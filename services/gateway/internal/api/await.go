package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/wake"
)

// A parked call keeps a turn up to this size. It reads a larger one's texts again when the wait is over.
const parkedTurnBytes = 4 << 10

// An awaiter parks a call until a turn ends, or with follow until there is no further to go.
type awaiter struct {
	*Server
	key     string
	follow  sessionv1.Follow
	until   time.Time
	endings *wake.Listener
}

// newAwaiter must come before the first read of the turn. The caller closes endings.
func (s *Server) newAwaiter(key string, follow sessionv1.Follow, wait time.Duration) awaiter {
	return awaiter{s, key, follow, time.Now().Add(wait), s.Hub.Listen(key, bellkind.Result, bellkind.Evict, bellkind.LedgerChanged)}
}

// await starts from the turn in a view, and returns the one that it has come to.
func (a awaiter) await(ctx context.Context, seen *idempotencyv1.View) (turn *sessionv1.Turn, done bool, err error) {
	turn, justSeen, dropped := seen.GetEntry().GetTurn(), true, false
	err = a.endings.Wait(ctx, time.Until(a.until), func() (_ bool, _ time.Duration, err error) {
		if !justSeen {
			turn, err = a.readAgain(ctx, turn, seen.GetHead().GetGeneration())
		}
		justSeen, done = false, isFollowed(ctx, turn, a.follow)
		if dropped = !done && proto.Size(turn) > parkedTurnBytes; dropped {
			copyTexts(turn, nil)
		}
		return done, 0, err
	})
	if err == nil && dropped {
		var view *idempotencyv1.View
		view, err = a.Protocol.ReadTurn(ctx, a.key, turn.GetTurnId())
		// A turn that has ended meanwhile is not shown as such, since the caller's token may have lapsed.
		if again := view.GetEntry().GetTurn(); again.GetState() == turn.GetState() {
			copyTexts(turn, again)
		} else {
			copyTexts(turn, &sessionv1.Turn{Input: again.GetInput(), Labels: again.GetLabels()})
		}
	}
	return turn, done, err
}

func isFollowed(ctx context.Context, turn *sessionv1.Turn, follow sessionv1.Follow) bool {
	return protocol.IsFollowed(turn, follow, admit.IsEndUser(admit.CallOf(ctx).Identity))
}

func copyTexts(to, from *sessionv1.Turn) {
	to.Input, to.Labels, to.Answer, to.Partial, to.Waits = from.GetInput(), from.GetLabels(), from.GetAnswer(), from.GetPartial(), from.GetWaits()
}

// readAgain shows a turn that a delete has erased as interrupted.
func (a awaiter) readAgain(ctx context.Context, turn *sessionv1.Turn, generation int64) (*sessionv1.Turn, error) {
	view, err := a.Protocol.ReadTurn(ctx, a.key, turn.GetTurnId())
	if head := view.GetHead(); err == nil && view.GetEntry() == nil {
		if head.GetClosedAt() != nil || head.GetGeneration() > generation {
			return asDeleted(turn), nil
		}
		view, err = a.Protocol.FindTurn(ctx, a.key, turn.GetTurnId())
	}
	if err == nil && a.follow != sessionv1.Follow_FOLLOW_UNSPECIFIED {
		if view, err = a.Protocol.Latest(ctx, a.key, view); fault.TurnNotFound.Is(err) {
			return asDeleted(turn), nil
		}
	}
	return cmp.Or(view.GetEntry().GetTurn(), turn), err
}

func asDeleted(turn *sessionv1.Turn) *sessionv1.Turn {
	turn.State, turn.EndedAt, turn.Waits = sessionv1.TurnState_TURN_STATE_INTERRUPTED, timestamppb.Now(), nil
	turn.Error = &sessionv1.TurnError{Reason: "SESSION_DELETED", Message: "the session was deleted"}
	return turn
}
