package workload

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// Finish stops the load, gives the workers until ctx ends to end every turn, and reads each session
// whole. The checker finds those reads in the history.
func (c *Callers) Finish(ctx context.Context) {
	c.stopping.Store(true)
	var stopped atomic.Bool
	go func() {
		c.actors.Wait()
		stopped.Store(true)
	}()
	d := newDice(c.config.Seed, 1)
	for over := false; !over && ctx.Err() == nil; sleep(ctx, 200*time.Millisecond) {
		// Read first, since a caller that is still running may submit after the listing.
		hadStopped := stopped.Load()
		over = c.answerInDoomed(ctx, d) && hadStopped
	}
	var audits errgroup.Group
	audits.SetLimit(8)
	for n := range c.SafeTurns()/turnsPerID + activeIDs {
		for _, a := range c.apis {
			audits.Go(func() error {
				a.audit(ctx, sessionID(n))
				a.audit(ctx, quietSessionID(sessionID(n)))
				return nil
			})
		}
	}
	_ = audits.Wait()
}

// answerInDoomed answers the questions without a timeout in the sessions that get deleted, and reports whether all their turns are over.
// A delete erases the keys, so the late copy of a Submit makes a new turn, whose question has no caller and holds up the turns behind it.
func (c *Callers) answerInDoomed(ctx context.Context, d dice) bool {
	over := true
	for n := range c.SafeTurns()/turnsPerID + activeIDs {
		if !isDoomed(n) {
			continue
		}
		for _, a := range c.apis {
			turns := a.allTurns(ctx, sessionID(n))
			over = over && areOver(turns)
			for _, turn := range turns {
				for _, wait := range turn.GetWaits() {
					if isOpen(wait) && wait.GetCall() == nil && wait.GetTimeout() == nil {
						_, _ = once(ctx, a.Answer, &v1.AnswerRequest{SessionId: sessionID(n), TurnId: turn.GetTurnId(), Name: wait.GetName(), Answer: d.text()})
					}
				}
			}
		}
	}
	return over
}

// audit reads a session and its sub-agents. It reads even if ctx has ended, so that a turn that is stuck is not taken for many that are lost.
func (a *api) audit(ctx context.Context, sessionID string) {
	overtime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(30*time.Second, cancel) })()

	turns := a.allTurns(overtime, sessionID)
	for ; ctx.Err() == nil && !areOver(turns); turns = a.allTurns(overtime, sessionID) {
		sleep(ctx, 200*time.Millisecond)
	}
	unpublished := map[string]bool{}
	for _, turn := range turns {
		if turn.GetEndedAt() != nil {
			unpublished[turn.GetTurnId()] = true
		}
		if isAgent(turn.GetInput()) && turn.GetChainId() == "" {
			_, _ = insist(overtime, a.ListSteps, &v1.ListStepsRequest{SessionId: sessionID, TurnId: turn.GetTurnId()})
		}
		for _, wait := range turn.GetWaits() {
			if call := wait.GetCall(); call != nil {
				a.audit(ctx, call.GetSessionId())
			}
		}
	}
	for cursor := ""; len(unpublished) > 0; sleep(ctx, 25*time.Millisecond) {
		cursor, _ = a.read(overtime, 2*time.Second, &v1.EventsRequest{SessionId: sessionID, Cursor: cursor}, func(event *v1.EventsResponse) bool {
			if event.GetKind() == v1.EventKind_EVENT_KIND_TURN_RESULT {
				delete(unpublished, event.GetTurnId())
			}
			return len(unpublished) > 0
		})
		if ctx.Err() != nil {
			break
		}
	}
	_, _ = insist(overtime, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: sessionID, WithRecord: true})
}

// areOver allows for a list that was read while a chain went on.
func areOver(turns []*v1.Turn) bool {
	listed := map[string]bool{"": true}
	for _, turn := range turns {
		listed[turn.GetTurnId()] = true
	}
	return !slices.ContainsFunc(turns, func(turn *v1.Turn) bool {
		return turn.GetEndedAt() == nil || slices.ContainsFunc(turn.GetWaits(), isOpen) || !listed[turn.GetContinuedBy()]
	})
}

func (a *api) allTurns(ctx context.Context, sessionID string) (turns []*v1.Turn) {
	for token := ""; ; {
		page, _ := insist(ctx, a.ListTurns, &v1.ListTurnsRequest{SessionId: sessionID, PageSize: limits.PageSize, PageToken: token})
		if turns, token = append(turns, page.GetTurns()...), page.GetNextPageToken(); token == "" {
			return turns
		}
	}
}
