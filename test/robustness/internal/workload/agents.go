package workload

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A turn whose input starts with one of these takes steps and waits. A caller answers an agent's questions, and nobody a sub-agent's.
const (
	agentMark    = "agent "
	subAgentMark = agentMark + "below "
)

func isAgent(input string) bool { return strings.HasPrefix(input, agentMark) }

// NeedsItsCaller reports whether a turn with this input may never end unless the caller who submitted it sees it through.
func NeedsItsCaller(input string) bool { return isEndless(input) || isAgent(input) }

// waits returns what one suspension waits for.
func (d dice) waits(inSubAgent bool) []*v1.Wait {
	return several(oneOf(d, 1, 1, 2, 3), func() *v1.Wait {
		wait, timeout := &v1.Wait{Name: d.id()}, d.timeout()
		switch n := d.IntN(100); {
		case n < 4:
			wait.Call, wait.Timeout = &v1.Call{Agent: Agent, Input: endlessMark + d.text(), MaxAttempts: 1000}, timeout
		case n < 35:
			wait.Call = &v1.Call{Agent: Agent, Input: subAgentMark + d.text(), MaxAttempts: d.Int32N(3)}
			if n < 10 {
				wait.Timeout = timeout
			}
		default:
			if wait.Question = d.text(); inSubAgent || n < 55 {
				wait.Timeout = timeout
			}
		}
		return wait
	})
}

func (d dice) timeout() *durationpb.Duration {
	return durationpb.New(10*time.Millisecond + d.upTo(300*time.Millisecond))
}

// A retry is taken only before another turn starts, so half of the agents run where little else does.
func quietSessionID(sessionID string) string { return sessionID + " quiet" }

// converse submits an agent's turn, and sees its chain through to the end.
func (a actor) converse(ctx context.Context) {
	if a.percent(50) {
		a.sessionID, a.doomed = quietSessionID(a.sessionID), false
	}
	request := a.submission()
	if request.Input = agentMark + a.text(); a.percent(10) {
		request.Timeout = a.timeout()
	}
	turn := a.submit(ctx, request)
	if a.percent(40) {
		steer := a.submission()
		steer.OnBusy = v1.OnBusy_ON_BUSY_STEER
		a.submit(ctx, steer)
	}
	for retried := map[string]bool{}; turn != nil; {
		reply, _ := insist(ctx, a.GetTurn, &v1.GetTurnRequest{
			SessionId: a.sessionID, TurnId: turn.GetTurnId(), Follow: v1.Follow_FOLLOW_TO_QUESTION, Wait: durationpb.New(time.Second),
		})
		latest := reply.GetTurn()
		if latest.GetTurnId() != turn.GetTurnId() && latest.GetResumes() != "" && latest.GetRetries() == "" {
			a.countTurn()
		}
		switch turn = latest; {
		case !reply.GetFollowed():
		case slices.ContainsFunc(turn.GetWaits(), isOpen):
			a.attend(ctx, turn)
		case turn.GetState() == v1.TurnState_TURN_STATE_SUCCEEDED || retried[turn.GetTurnId()] || len(retried) == 2:
			return
		default:
			retried[turn.GetTurnId()] = true
			a.twice(func(rival actor) {
				rival.submit(ctx, &v1.SubmitRequest{SessionId: a.sessionID, Retries: latest.GetTurnId(), IdempotencyKey: rival.id()})
			})
		}
	}
}

func isOpen(wait *v1.Wait) bool { return wait.GetState() == v1.WaitState_WAIT_STATE_OPEN }

// attend has two people answer each question at once. They race each other, the wait's timeout, and now and then an interrupt.
func (a actor) attend(ctx context.Context, turn *v1.Turn) {
	var people sync.WaitGroup
	defer people.Wait()
	if a.percent(8) {
		people.Go(func() {
			_, _ = insist(ctx, a.Interrupt, &v1.InterruptRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId()})
		})
	}
	for _, wait := range turn.GetWaits() {
		if wait.GetCall() != nil {
			continue
		}
		if wait.GetTimeout() != nil {
			sleep(ctx, a.upTo(500*time.Millisecond))
		}
		pair := a.forked()
		people.Go(func() {
			pair.twice(func(rival actor) {
				_, _ = stutter(ctx, rival.dice, a.Answer, &v1.AnswerRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId(), Name: wait.GetName(), Answer: rival.text()})
			})
		})
	}
}
