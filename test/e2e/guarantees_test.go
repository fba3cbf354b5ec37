package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// G7 is among the polling scenarios, since it is about lost signals.
var guaranteeScenarios = []scenario{g1OneWriter, g2NothingLost, g3Once, g3StalledTwin, g4Order, g5Exact, g6NoSilentGap, ties}

// recordWrites are all the ways to change a record under a claim.
func recordWrites(claim, turnID string) map[string]rpc[peer, any] {
	late := []string{`"late"`}
	return map[string]rpc[peer, any]{
		"Append": func(ctx context.Context, p peer) (any, error) {
			return p.Append(ctx, &v1.AppendRequest{Claim: claim, Messages: late})
		},
		"Rewrite": func(ctx context.Context, p peer) (any, error) {
			return p.Rewrite(ctx, &v1.RewriteRequest{Claim: claim, Keep: new(int32(0)), Messages: late})
		},
		"CompleteTurn": func(ctx context.Context, p peer) (any, error) {
			return p.CompleteTurn(ctx, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: late})
		},
		"SetTotalsAndBudgetOverride": func(ctx context.Context, p peer) (any, error) {
			return p.SetTotalsAndBudgetOverride(ctx, &v1.SetTotalsAndBudgetOverrideRequest{Claim: claim, Totals: &v1.SessionTotals{TurnCount: 9}})
		},
		"IncrementCompactionFailures": func(ctx context.Context, p peer) (any, error) {
			return p.IncrementCompactionFailures(ctx, &v1.IncrementCompactionFailuresRequest{Claim: claim})
		},
		"ResetCompactionFailures": func(ctx context.Context, p peer) (any, error) {
			return p.ResetCompactionFailures(ctx, &v1.ResetCompactionFailuresRequest{Claim: claim})
		},
	}
}

func (p peer) refusesEverythingUnder(claim, turnID string) {
	p.t.Helper()
	for _, write := range recordWrites(claim, turnID) {
		refused(p, "LEASE_LOST", write, p)
	}
	refused(p, "LEASE_LOST", p.Renew, &v1.RenewRequest{Claim: claim})
	refused(p, "LEASE_LOST", p.NextTurn, &v1.NextTurnRequest{Claim: claim})
	refused(p, "LEASE_LOST", p.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "late"})
	refused(p, "LEASE_LOST", p.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{"late"}})
}

// Two writers: each kind of write is already past the gateway's proof when its lease runs out.
func g1OneWriter(t *testing.T, a, b peer) {
	old, turnID := a.startTurn()
	var arrivals []func()
	for _, write := range recordWrites(old, turnID) {
		stalled, resume := stall(a, "records.Write", write, a)
		arrivals = append(arrivals, func() {
			resume()
			stalled.refused("LEASE_LOST")
		})
	}
	a.expire(old)
	a.refusesEverythingUnder(old, turnID)

	record := b.append(b.claim(), `"new"`)
	for _, arrive := range arrivals {
		arrive()
	}
	a.refusesEverythingUnder(old, turnID)
	a.same(record, a.record())
	require.Equal(t, []string{`"new"`}, a.transcript())
}

// The gateway dies at each step of NextTurn and CompleteTurn, and the worker with it.
func g2NothingLost(t *testing.T, a, _ peer) {
	for nth, died := int32(1), true; died && !t.Failed(); nth++ {
		death := &cut{nth: nth, fatal: true}
		a.subtest(fmt.Sprint("dies at call ", nth), func(t *testing.T, a, b peer) {
			turnID := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2})
			claim, doomed := a.claim(), a.tampered(death.tamper)
			if _, err := a.NextTurn(doomed.ctx, &v1.NextTurnRequest{Claim: claim}); err == nil {
				_, _ = a.CompleteTurn(doomed.ctx, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"1"}})
			}
			b.expire(claim)

			successor := b.claim()
			if b.next(successor) != nil {
				b.complete(successor, turnID, "1")
			}
			final := b.turnIs(turnID, succeeded)
			require.Equal(t, []string{"1"}, b.transcript())
			a.same(final, b.interrupt(turnID))
			story := b.story(turnID)
			require.Equal(t, resultMark(succeeded), story[len(story)-1])
		})
		died = death.lost.Load() != nil
	}
}

func g3Once(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	request := &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Answer: "first", Messages: []string{"1"}, State: new("s"), Usage: &v1.Usage{TotalTokens: 5}, Keep: new(int32(1)),
	}
	before := a.record()
	refused(a, "INVALID_FIELD", a.CompleteTurn, request)
	a.same(before, a.record())
	a.turnIs(turnID, running)

	request.Keep = nil
	twins := []*future[*v1.CompleteTurnResponse]{begin(a, a.CompleteTurn, request), begin(b, b.CompleteTurn, request)}
	final := twins[0].get().GetTurn()
	a.same(final, twins[1].get().GetTurn())

	second := a.submit("second")
	refused(a, "TURN_NOT_RUNNING", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: second})
	a.runAll(claim)
	a.release(claim)
	b.claim()
	request.Answer, request.Outcome = "changed", failed
	a.same(final, call(b, b.CompleteTurn, request).GetTurn())
	require.Equal(t, []string{"1"}, a.transcript())
	a.same(&v1.SessionTotals{TurnCount: 2, TotalTokens: 5}, a.record().GetTotals())
}

// The first try of a commit arrives after its retry, and after a later turn has taken its place in the record.
func g3StalledTwin(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	request := &v1.CompleteTurnRequest{Claim: claim, TurnId: first, Messages: []string{"1"}}
	twin, resume := stall(a, "records.Write", a.CompleteTurn, request)
	call(b, b.CompleteTurn, request)
	b.complete(claim, b.nextIs(claim, b.submit("second")).GetTurnId(), "2")
	resume()
	require.Equal(t, succeeded, twin.get().GetTurn().GetState())
	require.Equal(t, numbers(1, 2), a.transcript())
}

func g4Order(t *testing.T, a, b peer) {
	submit := func(p peer, priority v1.Priority, input string) {
		p.submitWith(&v1.SubmitRequest{Input: input, Priority: priority})
	}
	submit(a, v1.Priority_PRIORITY_LATER, "later 1")
	submit(b, v1.Priority_PRIORITY_UNSPECIFIED, "next 1")
	submit(a, v1.Priority_PRIORITY_NOW, "now 1")
	submit(b, v1.Priority_PRIORITY_LATER, "later 2")
	submit(a, v1.Priority_PRIORITY_NEXT, "next 2")
	submit(b, v1.Priority_PRIORITY_NOW, "now 2")

	// A turn that is handed back keeps its place.
	claim := a.claim()
	require.Equal(t, "now 1", a.next(claim).GetInput())
	submit(b, v1.Priority_PRIORITY_NOW, "now 3")
	call(a, a.Release, &v1.ReleaseRequest{Claim: claim, Requeue: true})
	require.Equal(t, []string{"now 1", "now 2", "now 3", "next 1", "next 2", "later 1", "later 2"}, b.runAll(b.claim()))
}

// Any store that parses this would reorder its keys, refuse them, or round its numbers.
const fragileJSON = `{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}`

func g5Exact(t *testing.T, a, b peer) {
	messages := []string{
		fragileJSON, `"\u0000"`, `{"\u0000":"$x"}`, `{"a":1,"a":2}`, " [ 1 ,\r\n\t2 ] ", `1e400`, `-0.0`, `"\ud800"`, `"\/\u00e9é<&>"`, `null`, `"😀"`,
	}
	claim, turnID := a.startTurn()
	a.append(claim, messages...)
	a.complete(claim, turnID, messages...)
	require.Equal(t, slices.Concat(messages, messages), b.transcript())
}

// The reader changes gateway every few events, while they are being emitted.
func g6NoSilentGap(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	want := numbers(1, 29)
	var worker errgroup.Group
	worker.Go(func() error {
		for i, event := range want {
			if _, err := []peer{a, b}[i%2].Emit(a.ctx, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{event}}); err != nil {
				return err
			}
		}
		return nil
	})
	var events []*v1.EventsResponse
	for cursor := ""; len(events) < 30; cursor = events[len(events)-1].GetCursor() {
		r := []peer{a, b}[len(events)%2].follow("", cursor)
		events = append(events, r.take(3)...)
		require.NoError(t, r.Close())
	}
	require.NoError(t, worker.Wait())
	require.Equal(t, append([]string{startedMark}, want...), outline(events))
}

func ties(t *testing.T, a, b peer) {
	claim, hundred := a.claim(), numbers(1, 100)
	a.append(claim, hundred...)
	require.Equal(t, hundred, b.transcript())
	require.Equal(t, hundred[90:], b.read(&v1.ReadTranscriptRequest{Last: 10}))

	for i, input := range hundred {
		[]peer{a, b}[i%2].submit(input)
	}
	require.Equal(t, hundred, each(b.turns(), (*v1.Turn).GetInput))
	require.Equal(t, hundred, a.runAll(claim))
}
