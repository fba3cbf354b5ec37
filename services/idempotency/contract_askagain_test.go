package idempotency_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func (l ledger) askAgain(turnID string) error {
	_, err := l.rpc.Interrupt(l.t.Context(), &pb.InterruptRequest{SessionKey: l.key, TurnId: turnID, Reopen: true})
	return err
}

func TestAReopenedTurnAsksOnlyWhatPeopleHadAnswered(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		approval := &sessionv1.Wait{Name: "approve", Question: "May I?", Grant: "refunds", Timeout: durationpb.New(time.Hour)}
		granted := &sessionv1.Wait{Name: "granted", Grant: "mail", State: answered, Answer: "always", GrantedIn: sessionv1.Scope_SCOPE_AGENT}
		asked := l.ask(approval, granted, subAgent("help"), timer("nap", time.Minute))
		held := l.put(&pb.PutRequest{Priority: urgent})
		l.markSent(l.outboxIs(startCall)...)
		l.viewOf(l.rpc.Answer(t.Context(), &pb.AnswerRequest{SessionKey: l.key, TurnId: asked, Wait: &sessionv1.Wait{Name: "help", Answer: "found"}, FromCall: true}))
		clock.pass(time.Minute)
		l.fire()
		second, err := l.tryAnswer(asked, &sessionv1.Wait{Name: "approve", Answer: "yes", AnsweredBy: "ann", Remember: sessionv1.Scope_SCOPE_SESSION})
		require.NoError(t, err)
		clock.pass(time.Minute)

		for range 2 {
			require.NoError(t, l.askAgain(second))
			require.True(t, l.outboxIs(remember)[0].GetTakenBack())
		}
		clock.isDueIn(t, time.Hour)
		require.Nil(t, l.startFirst(1))
		l.waitsAre(asked, answered, answered, answered, timedOut)
		l.refusesAnswer(fault.AlreadyAnswered, asked, &sessionv1.Wait{Name: "approve", Answer: "no"})
		approval.State = open
		want := append([]*sessionv1.Wait{approval}, l.turn(asked).GetWaits()[1:]...)
		require.True(t, proto.Equal(&sessionv1.Turn{Waits: want}, &sessionv1.Turn{Waits: l.turn(second).GetWaits()}), "got %v", l.turn(second))
		require.Equal(t, suspended, l.state(second))
		require.Empty(t, l.find(second).GetEntry().GetCalls())

		third := l.answer(second, "approve", "no")
		require.NoError(t, l.askAgain(second), "a late repeat takes no newer answer back")
		require.Equal(t, []string{second, asked}, []string{l.turn(third).GetResumes(), l.find(third).GetEntry().GetFirstTurnId()})
		require.Equal(t, []string{third, held}, l.drain(1))
	})
}

func TestOnlyATurnThatHasNeverStartedIsReopened(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		refuses := func(turnID string) {
			t.Helper()
			servicetest.RequireReason(t, fault.NotReopenable, l.askAgain(turnID))
		}
		servicetest.RequireReason(t, fault.TurnNotFound, l.askAgain("unknown"))
		asked := l.ask(question("approve"))
		refuses(asked)
		second := l.answer(asked, "approve", "yes")
		run := l.start(second, 1)
		refuses(second)
		l.handBack(1)
		l.recover(run, 2)
		require.Equal(t, queued, l.state(second))
		refuses(second)
		l.interrupt(second)

		retry := l.put(&pb.PutRequest{Retries: second})
		refuses(retry)
		l.start(retry, 2)
		l.suspend(retry, &sessionv1.Wait{Name: "granted", State: answered, GrantedIn: sessionv1.Scope_SCOPE_SESSION})
		unasked := l.turn(retry).GetContinuedBy()
		refuses(unasked)
		refuses(l.put(&pb.PutRequest{}))

		l.start(unasked, 2)
		l.suspend(unasked, question("again"))
		stopped := l.answer(unasked, "again", "yes")
		l.interrupt(stopped)
		refuses(stopped)
	})
}

func TestOfAReopenAndAStartOneWins(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		other := start(t, l.url)
		for range 10 {
			second := l.answer(l.ask(question("approve")), "approve", "yes")
			var rival sync.WaitGroup
			var started bool
			rival.Go(func() {
				res, err := other.tryStart(1)
				assert.NoError(t, err)
				started = res.GetStarted()
			})
			err := l.askAgain(second)
			if rival.Wait(); started {
				servicetest.RequireReason(t, fault.NotReopenable, err)
				l.end(second, succeeded, "")
			} else {
				require.NoError(t, err)
				l.interrupt("")
				l.waitsAre(second, cancelled)
			}
		}
	})
}

func TestAnExportShowsATurnAsQueuedIfItIsReopenedAfterTheSnapshot(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(question("approve"))
		second := l.answer(asked, "approve", "yes")
		taken := l.snapshot(asked)
		want := l.export(taken)
		require.NoError(t, l.askAgain(second))
		l.answer(second, "approve", "no")
		requireSameTurns(t, want, l.export(taken))
	})
}

func TestASuspensionIsResumedAgainOnlyIfNoAnswerHasStarted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask()
		yes := func() *pb.PutRequest { return &pb.PutRequest{Input: "yes", Resumes: asked, SuspendedTurnId: asked} }
		first := l.put(yes())
		l.refusesPut(fault.NotResumable, yes())
		l.interrupt(first)
		retry := l.put(&pb.PutRequest{Retries: first})
		l.refusesPut(fault.NotResumable, yes())
		l.interrupt(retry)

		second := l.put(yes())
		l.refusesPut(fault.NotResumable, yes())
		l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: retry})
		require.Equal(t, []string{first, retry, second, ""}, each(each(l.all(), l.turn), (*sessionv1.Turn).GetContinuedBy))
		require.Equal(t, []string{asked, asked}, []string{l.turn(second).GetResumes(), l.turn(second).GetChainId()})
		require.Empty(t, l.unfinished())

		// The record may not have heard of a lost turn yet, and then still shows the suspended one as its last.
		l.recover(l.start(second, 1), 2)
		l.refusesPut(fault.NotResumable, yes())
		l.interrupt(l.put(&pb.PutRequest{Retries: second}))
		l.refusesPut(fault.NotResumable, yes())
	})
}
