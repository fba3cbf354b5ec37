package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var lostReplyScenarios = []scenario{lostReplies}

// A retriedWrite prepares a session. It returns the request, to be tried through any gateway,
// and a check that the request has had its effect exactly once.
type retriedWrite func(t *testing.T, p peer) (try func(peer) error, happenedOnce func())

func trying[Q, R any](method func(peer, context.Context, Q) (R, error), request Q, reply *R) func(peer) error {
	return func(p peer) error {
		got, err := method(p, p.ctx, request)
		if reply != nil {
			*reply = got
		}
		return err
	}
}

// checkpointed is the retriedWrite of a record write that comes after one message and one compaction failure.
func checkpointed(write func(claim string, version *int64) func(peer) error, check func(t *testing.T, p peer, record *v1.SessionRecord)) retriedWrite {
	return func(t *testing.T, p peer) (func(peer) error, func()) {
		claim := p.claim()
		p.append(claim, "1")
		version := call(p, p.IncrementCompactionFailures, &v1.IncrementCompactionFailuresRequest{Claim: claim}).GetRecord().GetVersion()
		return write(claim, &version), func() {
			record := p.record()
			require.Equal(t, version+1, record.GetVersion())
			check(t, p, record)
		}
	}
}

var retriedWrites = map[string]retriedWrite{
	"Submit": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.SubmitResponse
		return trying(peer.Submit, p.submission(&v1.SubmitRequest{Input: "x", IdempotencyKey: "key", OnBusy: v1.OnBusy_ON_BUSY_REJECT}), &reply), func() {
			require.Len(t, p.turns(), 1)
			p.nextIs(p.claim(), reply.GetTurn().GetTurnId())
		}
	},
	"Interrupt": func(t *testing.T, p peer) (func(peer) error, func()) {
		turnID := p.submit("x")
		return trying(peer.Interrupt, &v1.InterruptRequest{SessionId: p.id, TurnId: turnID}, nil), func() {
			require.Nil(t, p.next(p.claim()))
			require.Equal(t, []string{resultMark(interrupted)}, p.story(turnID))
		}
	},
	"Interrupt with queued": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.InterruptResponse
		p.submit("x")
		return trying(peer.Interrupt, &v1.InterruptRequest{SessionId: p.id, Queued: true, RequestId: "request"}, &reply), func() {
			require.Equal(t, []string{"x"}, each(reply.GetTurns(), (*v1.Turn).GetInput))
		}
	},
	"Answer": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.AnswerResponse
		asking := p.ask()
		return trying(peer.Answer, p.answering(asking.GetTurnId(), "approve", "yes"), &reply), func() {
			require.Len(t, p.turns(), 2)
			p.nextIs(asking.claim, reply.GetTurn().GetTurnId())
		}
	},
	"EndStep": func(t *testing.T, p peer) (func(peer) error, func()) {
		claim, turnID := p.startTurn()
		return trying(peer.EndStep, attempt{p.turn(turnID), p, claim}.ending("plan", "x"), nil), func() {
			require.Equal(t, []string{"plan=x"}, outlineSteps(p.steps(turnID)))
			require.EqualValues(t, 10, p.record().GetTotals().GetTotalTokens())
		}
	},
	"NextTurn that resumes": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.NextTurnResponse
		asking := p.ask()
		p.answer(asking.GetTurnId(), "approve", "yes")
		return trying(peer.NextTurn, &v1.NextTurnRequest{Claim: asking.claim, Durable: true}, &reply), func() {
			require.Equal(t, "question", reply.GetTurn().GetInput())
			require.Equal(t, []string{"approve=yes"}, outlineSteps(reply.GetTurn().GetJournal().GetSteps()))
		}
	},
	"CompleteTurn with a wait": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.CompleteTurnResponse
		request := p.startDurable().commit(&v1.CompleteTurnRequest{
			Outcome: suspended, Waits: []*v1.Wait{question("approve")}, Events: []string{"x"}, Seq: new(int64(0)), Usage: &v1.Usage{TotalTokens: 5},
		})
		return trying(peer.CompleteTurn, request, &reply), func() {
			require.Equal(t, []string{"x"}, reply.GetTurn().GetPartial())
			require.EqualValues(t, 5, reply.GetTurn().GetUsage().GetTotalTokens())
			require.Equal(t, []v1.WaitState{waitOpen}, p.waitStates(request.GetTurnId()))
		}
	},
	"Claim": func(_ *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.ClaimResponse
		request := p.claimRequest()
		request.RequestId = "request"
		return trying(peer.Claim, request, &reply), func() { p.append(reply.GetClaim(), "1") }
	},
	"ClaimNext": func(_ *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.ClaimNextResponse
		p.submit("x")
		request := p.claimNextRequest(long)
		request.RequestId = "request"
		return trying(peer.ClaimNext, request, &reply), func() { p.append(reply.GetClaim(), "1") }
	},
	"ClaimNext with start": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.ClaimNextResponse
		turnID, request := p.submit("x"), p.claimNextRequest(long)
		request.RequestId, request.Start = unique("request"), true
		return trying(peer.ClaimNext, request, &reply), func() {
			require.EqualValues(t, 1, reply.GetTurn().GetAttempt())
			p.complete(reply.GetClaim(), turnID)
		}
	},
	"Reclaim": func(_ *testing.T, p peer) (func(peer) error, func()) {
		claim, turnID := p.startTurn()
		p.expire(claim)
		return trying(peer.Reclaim, &v1.ReclaimRequest{Claim: claim}, nil), func() { p.complete(claim, turnID) }
	},
	"Renew": func(t *testing.T, p peer) (func(peer) error, func()) {
		claim := p.claim()
		before := p.status().GetLeaseExpiresAt().AsTime()
		return trying(peer.Renew, &v1.RenewRequest{Claim: claim}, nil), func() {
			require.True(t, p.status().GetLeaseExpiresAt().AsTime().After(before))
		}
	},
	"Release": func(t *testing.T, p peer) (func(peer) error, func()) {
		claim, turnID := p.startTurn()
		return trying(peer.Release, &v1.ReleaseRequest{Claim: claim, Requeue: true}, nil), func() {
			require.EqualValues(t, 2, p.nextIs(p.claim(), turnID).GetAttempt())
		}
	},
	"NextTurn": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.NextTurnResponse
		turnID, claim := p.submit("x"), p.claim()
		return trying(peer.NextTurn, &v1.NextTurnRequest{Claim: claim}, &reply), func() {
			require.EqualValues(t, 1, reply.GetTurn().GetAttempt())
			p.emit(claim, turnID, "x")
			require.Equal(t, []string{startedMark, "x"}, outline(p.follow("", "").take(2)))
		}
	},
	"BeginTurn": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.BeginTurnResponse
		return trying(peer.BeginTurn, &v1.BeginTurnRequest{Claim: p.claim(), Input: "x", IdempotencyKey: "key"}, &reply), func() {
			require.Equal(t, running, reply.GetTurn().GetState())
			require.Equal(t, []int32{1}, each(p.turns(), (*v1.Turn).GetAttempt))
		}
	},
	"Emit": func(t *testing.T, p peer) (func(peer) error, func()) {
		claim, turnID := p.startTurn()
		return trying(peer.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Seq: new(int64(0)), Events: []string{"1", "2"}}, nil), func() {
			p.emit(claim, turnID, "3")
			require.Equal(t, []string{startedMark, "1", "2", "3"}, outline(p.follow("", "").take(4)))
		}
	},
	"CompleteTurn": func(t *testing.T, p peer) (func(peer) error, func()) {
		var reply *v1.CompleteTurnResponse
		claim, turnID := p.startTurn()
		request := &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Answer: "x", Messages: []string{"1"}, Usage: &v1.Usage{TotalTokens: 5}}
		return trying(peer.CompleteTurn, request, &reply), func() {
			require.Equal(t, "x", reply.GetTurn().GetAnswer())
			p.same(&v1.SessionTotals{TurnCount: 1, TotalTokens: 5}, reply.GetRecord().GetTotals())
			require.Equal(t, []string{"1"}, p.transcript())
			require.Equal(t, []string{startedMark, resultMark(succeeded)}, p.story(turnID))
		}
	},
	"CompleteTurn with run and release": func(t *testing.T, p peer) (func(peer) error, func()) {
		turnID, claim := p.submit("x"), p.claim()
		run := call(p, p.NextTurn, &v1.NextTurnRequest{Claim: claim}).GetRun()
		return trying(peer.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"1"}, Run: run, Release: true}, nil), func() {
			require.Equal(t, []string{"1"}, p.transcript())
			require.Equal(t, []string{startedMark, resultMark(succeeded)}, p.story(turnID))
			require.Empty(t, p.status().GetHolder())
		}
	},
	"Append": checkpointed(func(claim string, version *int64) func(peer) error {
		return trying(peer.Append, &v1.AppendRequest{Claim: claim, IfVersion: version, WriteId: "w", Messages: []string{"2"}}, nil)
	}, func(t *testing.T, p peer, _ *v1.SessionRecord) { require.Equal(t, numbers(1, 2), p.transcript()) }),
	"Rewrite": checkpointed(func(claim string, version *int64) func(peer) error {
		return trying(peer.Rewrite, &v1.RewriteRequest{Claim: claim, IfVersion: version, WriteId: "w", Keep: new(int32(0)), Messages: []string{"2"}}, nil)
	}, func(t *testing.T, p peer, _ *v1.SessionRecord) { require.Equal(t, []string{"2"}, p.transcript()) }),
	"SetTotalsAndBudgetOverride": checkpointed(func(claim string, version *int64) func(peer) error {
		return trying(peer.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{
			Claim: claim, IfVersion: version, WriteId: "w", Totals: &v1.SessionTotals{TurnCount: 7},
		}, nil)
	}, func(t *testing.T, _ peer, record *v1.SessionRecord) {
		require.EqualValues(t, 7, record.GetTotals().GetTurnCount())
	}),
	"IncrementCompactionFailures": checkpointed(func(claim string, _ *int64) func(peer) error {
		return trying(peer.IncrementCompactionFailures, &v1.IncrementCompactionFailuresRequest{Claim: claim, WriteId: "w"}, nil)
	}, func(t *testing.T, _ peer, record *v1.SessionRecord) {
		require.EqualValues(t, 2, record.GetCompactionFailureCount())
	}),
	"ResetCompactionFailures": checkpointed(func(claim string, version *int64) func(peer) error {
		return trying(peer.ResetCompactionFailures, &v1.ResetCompactionFailuresRequest{Claim: claim, IfVersion: version, WriteId: "w"}, nil)
	}, func(t *testing.T, _ peer, record *v1.SessionRecord) {
		require.Zero(t, record.GetCompactionFailureCount())
	}),
	"RequestYield": func(t *testing.T, p peer) (func(peer) error, func()) {
		claim := p.claim()
		return trying(peer.RequestYield, &v1.RequestYieldRequest{SessionId: p.id}, nil), func() { require.True(t, p.news(claim).GetYield()) }
	},
	"RequestYield by force": func(t *testing.T, p peer) (func(peer) error, func()) {
		claim := p.claim()
		return trying(peer.RequestYield, &v1.RequestYieldRequest{SessionId: p.id, Force: true, IfFence: new(int64(1))}, nil), func() {
			refused(p, "LEASE_LOST", p.Renew, &v1.RenewRequest{Claim: claim})
			require.EqualValues(t, 2, p.status().GetFence())
		}
	},
	"DeleteRecord": func(_ *testing.T, p peer) (func(peer) error, func()) {
		old := p.fill()
		return trying(peer.DeleteRecord, &v1.DeleteRecordRequest{SessionId: p.id, IfGeneration: new(int64(0))}, nil), func() { p.nothingIsLeft(old) }
	},
	"PutTask": func(t *testing.T, p peer) (func(peer) error, func()) {
		return trying(peer.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: unique("task"), SessionId: p.id}}, nil), func() { require.Len(t, p.tasks(), 1) }
	},
	"TransitionTask": func(t *testing.T, p peer) (func(peer) error, func()) {
		taskID := p.putTask(new(v1.Task))
		return trying(peer.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: taskCompleted}, nil), func() {
			require.Equal(t, taskCompleted, p.task(taskID).GetState())
		}
	},
	"HeartbeatTask": func(t *testing.T, p peer) (func(peer) error, func()) {
		taskID := p.putTask(new(v1.Task))
		return trying(peer.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID}, nil), func() { require.NotNil(t, p.task(taskID).GetLastHeartbeatAt()) }
	},
	"DeleteTask": func(t *testing.T, p peer) (func(peer) error, func()) {
		return trying(peer.DeleteTask, &v1.DeleteTaskRequest{TaskId: p.putTask(new(v1.Task))}, nil), func() { require.Empty(t, p.tasks()) }
	},
}

// For these, losing the reply is the same as losing the request.
var innerReads = []string{"records.Load", "idempotency.Find", "lease.FindHolder", "lease.FindHeld", "lease.ListHeld", "idempotency.FindHeads", "idempotency.List", "records.ListSteps", "signal.Read"}

func lostReplies(t *testing.T, a, _ peer) {
	for name, write := range retriedWrites {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, _ := a.deployment.peers(t)
			a.subtest("public request and reply", func(t *testing.T, a, b peer) {
				try, happenedOnce := write(t, b)
				require.ErrorIs(t, try(a.losing(false)), errDropped)
				require.ErrorIs(t, try(a.losing(true)), errDropped)
				require.NoError(t, try(b))
				happenedOnce()
			})
			for nth := int32(1); ; nth++ {
				lost := a.retryAfter(&cut{nth: nth}, fmt.Sprint("inner request ", nth), write)
				if lost == nil {
					break
				}
				if !slices.Contains(innerReads, *lost) {
					a.retryAfter(&cut{nth: nth, replyOnly: true}, fmt.Sprint("inner reply ", nth), write)
				}
			}
		})
	}
}

// retryAfter returns the name of the call that was lost, or nil if the request makes too few.
func (p peer) retryAfter(loss *cut, name string, write retriedWrite) *string {
	p.subtest(name, func(t *testing.T, a, b peer) {
		try, happenedOnce := write(t, b)
		// A reply need not wait for every step, so the first try may succeed.
		if err := try(a.tampered(loss.tamper)); err != nil {
			a.hasReason(err, "SERVICE_UNAVAILABLE")
			require.NoError(t, try(b), "after the loss of %s", *loss.lost.Load())
		}
		happenedOnce()
	})
	return loss.lost.Load()
}

// losing returns a peer whose public requests, or else their replies, never arrive.
func (p peer) losing(replyOnly bool) peer {
	p.http = &http.Client{Transport: lossyLink{p.http.Transport, replyOnly}}
	return p.through(p.node)
}

type lossyLink struct {
	http.RoundTripper
	replyOnly bool
}

func (l lossyLink) RoundTrip(request *http.Request) (*http.Response, error) {
	if !l.replyOnly {
		return nil, errors.Join(errDropped, request.Body.Close())
	}
	response, err := l.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(errDropped, response.Body.Close())
}
