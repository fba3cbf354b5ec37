package idempotency_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func (l ledger) interruptAs(owner, turnID string) error {
	_, err := l.rpc.Interrupt(l.t.Context(), &pb.InterruptRequest{SessionKey: l.key, TurnId: turnID, Queued: true, IfOwner: owner})
	return err
}

func (l ledger) answerAs(owner, turnID, name string) error {
	given := &sessionv1.Wait{Name: name, Answer: "yes", AnsweredBy: "backend", ByOwner: owner != ""}
	_, err := l.rpc.Answer(l.t.Context(), &pb.AnswerRequest{SessionKey: l.key, TurnId: turnID, Wait: given, IfOwner: owner})
	return err
}

func TestAUserReachesOnlyTheirOwnLedger(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		refuses := func(l ledger, owner, turnID string) {
			t.Helper()
			servicetest.RequireReason(t, fault.SessionNotFound, l.interruptAs(owner, turnID))
			servicetest.RequireReason(t, fault.SessionNotFound, l.answerAs(owner, turnID, "any"))
		}
		require.NoError(t, l.interruptAs("u1", ""), "it has no turns yet")
		servicetest.RequireReason(t, fault.TurnNotFound, l.answerAs("u1", "unknown", "any"))

		id := l.put(&pb.PutRequest{Owner: "u1"})
		refuses(l, "u2", id)
		refuses(l, "u2", "unknown")
		require.Equal(t, queued, l.state(id))
		require.NoError(t, l.interruptAs("u1", id))
		require.Equal(t, interrupted, l.state(id))

		l.close(0)
		refuses(l, "u2", id)
		l.reopen(0)
		require.Empty(t, l.head().GetOwner())
		refuses(l, "u1", l.put(&pb.PutRequest{Generation: 1, Owner: "u2"}))

		refuses(l.of("nobody's"), "u1", l.of("nobody's").put(&pb.PutRequest{}))
		refuses(l.of("child"), "u1", l.of("child").put(&pb.PutRequest{Owner: "u1", Parent: &sessionv1.Parent{SessionId: "s"}}))
		l.of("importing").importer("i", 0, 1).begin(1)
		refuses(l.of("importing"), "u1", id)
	})
}

func TestAUserAnswersOnlyTheWaitsThatAreForThem(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{Owner: "u1", StartFence: 1})
		missing := map[string]error{}
		for _, name := range []string{"open", "answered", "call"} {
			missing[name] = l.answerAs("u1", id, name)
		}
		l.suspend(id, question("open"), question("answered"), subAgent("call"),
			&sessionv1.Wait{Name: "theirs", ForOwner: true}, &sessionv1.Wait{Name: "taken", ForOwner: true})
		require.NoError(t, l.answerAs("", id, "answered"))
		for name, want := range missing {
			servicetest.RequireReason(t, fault.WaitNotFound, want)
			require.EqualError(t, l.answerAs("u1", id, name), want.Error())
		}

		require.NoError(t, l.answerAs("u1", id, "theirs"))
		require.NoError(t, l.answerAs("u1", id, "theirs"), "a repeat")
		servicetest.RequireReason(t, fault.AlreadyAnswered, l.answerAs("", id, "theirs"))

		require.NoError(t, l.answerAs("", id, "taken"))
		late := l.answerAs("u1", id, "taken")
		servicetest.RequireReason(t, fault.AlreadyAnswered, late)
		require.NotContains(t, late.Error(), "backend")
		require.Equal(t, []bool{false, false, false, true, false}, each(l.turn(id).GetWaits(), (*sessionv1.Wait).GetByOwner))
	})
}

func TestFindActivityTellsWhatManySessionsAreDoing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.of("idle").run(&pb.PutRequest{}, succeeded)
		l.of("scheduled").put(&pb.PutRequest{NotBefore: timestamppb.New(time.Now().Add(time.Hour))})
		l.of("$queued").put(&pb.PutRequest{})
		l.of("running").put(&pb.PutRequest{StartFence: 1})
		l.of("running").put(&pb.PutRequest{})
		l.of("waiting").ask(question("may I"))
		l.of("waiting").put(&pb.PutRequest{})
		require.False(t, l.of("waiting").isSwept())
		l.of("closed").put(&pb.PutRequest{})
		l.of("closed").close(0)
		l.of("not asked for").put(&pb.PutRequest{})

		asked := []string{"idle", "scheduled", "$queued", "running", "waiting", "closed"}
		for len(asked) < 1000 {
			asked = append(asked, fmt.Sprint("unknown ", len(asked)))
		}
		res, err := l.rpc.FindActivity(t.Context(), &pb.FindActivityRequest{SessionKeys: asked})
		require.NoError(t, err)
		require.Equal(t, map[string]sessionv1.Activity{
			"$queued": sessionv1.Activity_ACTIVITY_QUEUED, "running": sessionv1.Activity_ACTIVITY_RUNNING, "waiting": sessionv1.Activity_ACTIVITY_WAITING,
		}, res.GetActivities())
	})
}
