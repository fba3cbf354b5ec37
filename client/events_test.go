package client_test

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

func numbers(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

func emitAll(events []string) client.Handler {
	return func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		for _, event := range events {
			if err := turn.Emit(ctx, event); err != nil {
				return "", err
			}
		}
		return "answer", nil
	}
}

func TestEventsResumeAfterEveryKindOfCut(t *testing.T) {
	f := start(t)
	f.work(f.Client, client.WorkerConfig{}, emitAll(numbers(100)))
	turn := f.await(f.submit("s", ""), client.TurnSucceeded)

	c, wire := f.wired(client.WithCallTimeout(time.Second), client.WithRetryTimeout(patience))
	wire.On("Events", wiretest.InTurn(wiretest.DropRequest, wiretest.CutReply(0, io.EOF), wiretest.CutReply(2, io.EOF), wiretest.CutReply(500, io.EOF),
		wiretest.Hang, wiretest.CutReply(700, io.ErrUnexpectedEOF), wiretest.CutReply(900, wiretest.ErrCut)))
	assert.Equal(t, numbers(100), f.emitted(c, turn))
	assert.GreaterOrEqual(t, wire.Count("Events"), 8)

	events := collect(t, c.Events(f.ctx, "s", client.EventFilter{TurnID: turn.GetTurnId()}))
	assert.Empty(t, collect(t, c.Events(f.ctx, "s", client.EventFilter{TurnID: turn.GetTurnId(), Cursor: events[len(events)-1].GetCursor()})))
	for event, err := range c.Events(f.ctx, "s", client.EventFilter{Cursor: events[40].GetCursor()}) {
		require.NoError(t, err)
		assert.Equal(t, "40", event.GetData())
		break
	}
}

func TestEventsOfATurnLeaveTheConnectionForTheNextCall(t *testing.T) {
	f := start(t)
	f.work(f.Client, client.WorkerConfig{}, emitAll(numbers(3)))
	turn := f.submit("s", "")
	c, _ := f.wired()
	reader, reused := *f, false
	reader.ctx = httptrace.WithClientTrace(f.ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = info.Reused }})
	for !reused {
		require.Equal(t, numbers(3), reader.emitted(c, turn))
	}
}

func TestEventsFailWhenNoGatewayAnswers(t *testing.T) {
	f := start(t)
	for _, failure := range []wiretest.Hook{wiretest.DropRequest, wiretest.Hang} {
		c, wire := f.wired(client.WithCallTimeout(50*time.Millisecond), client.WithRetryTimeout(100*time.Millisecond))
		wire.On("Events", failure)
		wire.On("GetStatus", failure)
		var last error
		for _, err := range c.Events(f.ctx, "s", client.EventFilter{}) {
			last = err
		}
		require.ErrorIs(t, last, client.ErrUnavailable)
	}
}

func TestTurnAndReaderSurviveTheirGateway(t *testing.T) {
	t.Parallel()
	store := testdb.SQLite(t)
	first := apptest.Start(t, store, "--poll-interval", "100ms")
	second := apptest.Start(t, store, "--poll-interval", "100ms")
	f := newFixture(t, first.URL)
	c, wire := f.wired()
	var moved atomic.Bool
	for _, method := range []string{"Register", "Heartbeat", "Attach", "Batch", "Emit", "Events"} {
		wire.On(method, func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
			if moved.Load() {
				request.URL.Host = strings.TrimPrefix(second.URL, "http://")
			}
			return send()
		})
	}
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		assert.NoError(t, turn.Emit(ctx, "before"))
		assert.Eventually(t, moved.Load, patience, 10*time.Millisecond)
		return "", turn.Emit(ctx, "after")
	})

	var seen []string
	for event, err := range c.Events(f.ctx, "s", client.EventFilter{TurnID: f.submit("s", "").GetTurnId()}) {
		require.NoError(t, err)
		seen = append(seen, event.GetData()+event.GetTurn().GetState().String())
		if event.GetData() == "before" {
			first.Stop()
			moved.Store(true)
		}
	}
	const none = "TURN_STATE_UNSPECIFIED"
	assert.Equal(t, []string{none, "before" + none, "after" + none, "TURN_STATE_SUCCEEDED"}, seen)
}

func TestEmitBatchesAndRetriesAddNothing(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("Emit", wiretest.InTurn(wiretest.DropReply, wiretest.DropRequest, wiretest.Pass, wiretest.DropReply))
	f.work(c, client.WorkerConfig{}, emitAll(numbers(1000)))

	assert.Equal(t, numbers(1000), f.emitted(f.Client, f.submit("s", "")))
	assert.Less(t, wire.Count("Emit"), 500)
}

func TestEventsReachTheReaderWhileTheTurnRunsOneIntervalApart(t *testing.T) {
	f, events, read := start(t), numbers(20), make(chan struct{})
	f.work(f.Client, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		for _, event := range events {
			assert.NoError(t, turn.Emit(ctx, event))
			<-read
		}
		return "", nil
	})
	var seen []string
	started := time.Now()
	for event, err := range f.Events(f.ctx, "s", client.EventFilter{TurnID: f.submit("s", "").GetTurnId()}) {
		require.NoError(t, err)
		if event.GetKind() == client.EventData {
			seen = append(seen, event.GetData())
			read <- struct{}{}
		}
	}
	assert.Equal(t, events, seen)
	assert.GreaterOrEqual(t, time.Since(started), 17*65*time.Millisecond, "the first goes at once, and the second may come just before a tick")
}

func TestLastEventsReachTheReaderOnceAndBeforeTheResult(t *testing.T) {
	refused := wiretest.Fail(fault.TooLarge.Errorf("the answer is too long"))
	for name, test := range map[string]struct {
		last     []string
		commit   wiretest.Hook
		want     client.TurnState
		inCommit bool
	}{
		"few":                     {numbers(31), nil, client.TurnSucceeded, true},
		"many":                    {numbers(32), nil, client.TurnSucceeded, false},
		"large":                   {[]string{strings.Repeat("x", 8<<10)}, nil, client.TurnSucceeded, false},
		"commit repeated":         {numbers(3), wiretest.InTurn(wiretest.DropRequest, wiretest.DropReply), client.TurnSucceeded, true},
		"commit after a reclaim":  {numbers(3), wiretest.InTurn(leaseLost), client.TurnSucceeded, true},
		"commit refused outright": {numbers(3), wiretest.InTurn(refused), client.TurnFailed, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			c, wire := f.wired()
			sending, over := make(chan struct{}), make(chan struct{})
			wire.On("CompleteTurn", test.commit)
			wire.On("Emit", wiretest.InTurn(func(_ *http.Request, send wiretest.Sender) (*http.Response, error) {
				close(sending)
				<-over
				return send()
			}))
			f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
				assert.NoError(t, turn.Emit(ctx, "first"))
				<-sending
				context.AfterFunc(ctx, func() { close(over) })
				return emitAll(test.last)(ctx, turn)
			})
			turn := f.submit("s", "")
			assert.Equal(t, append([]string{"first"}, test.last...), f.emitted(f.Client, turn))
			f.await(turn, test.want)
			assert.Equal(t, test.inCommit, wire.Count("Emit") == 1)
		})
	}
}

func TestTurnsShareTheCallsThatCarryTheirEvents(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	const sessions = 8
	var shared atomic.Bool
	wire.On("Emit", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		emits := wiretest.Decode(t, request, new(sessionv1.WorkerServiceEmitRequest)).GetEmits()
		if len(emits) == sessions && !shared.Swap(true) {
			return wiretest.DropReply(request, send)
		}
		return send()
	})
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		n := 0
		for tokens := time.Tick(10 * time.Millisecond); !shared.Load(); <-tokens {
			if err := cmp.Or(ctx.Err(), turn.Emit(ctx, strconv.Itoa(n))); err != nil {
				return "", err
			}
			n++
		}
		return strconv.Itoa(n), nil
	})
	var turns []*client.Turn
	for _, sessionID := range numbers(sessions) {
		turns = append(turns, f.submit(sessionID, ""))
	}
	for _, turn := range turns {
		n, _ := strconv.Atoi(f.await(turn, client.TurnSucceeded).GetAnswer())
		assert.Equal(t, numbers(n), f.emitted(f.Client, turn))
	}
}

func TestFirstEmitIsBriefIfThereIsAnotherGateway(t *testing.T) {
	f := start(t)
	for i, test := range []struct {
		urls, event string
		short       bool
	}{
		{f.url + "," + f.url, "a", true},
		{f.url + "," + f.url, strings.Repeat("a", 1<<20), false},
		{f.url, "a", false},
	} {
		wire, short := wiretest.New(t), make(chan bool, 100)
		c, err := client.New(test.urls, client.WithHTTPClient(&http.Client{Transport: wire}))
		require.NoError(t, err)
		dropFirst := wiretest.InTurn(wiretest.DropRequest)
		wire.On("Emit", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
			deadline, _ := request.Context().Deadline()
			short <- time.Until(deadline) <= 3*time.Second
			return dropFirst(request, send)
		})
		stop := f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			assert.NoError(t, turn.Emit(ctx, test.event))
			assert.Equal(t, []bool{test.short, false}, []bool{<-short, <-short})
			return "", nil
		})
		turn := f.await(f.submit(strconv.Itoa(i), ""), client.TurnSucceeded)
		assert.Equal(t, []string{test.event}, f.emitted(f.Client, turn))
		require.NoError(t, stop())
	}
}

func TestEmitPushesBack(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	resume := make(chan struct{})
	wire.On("Emit", func(_ *http.Request, send wiretest.Sender) (*http.Response, error) {
		<-resume
		return send()
	})
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		defer close(resume)
		assert.ErrorIs(t, turn.Emit(ctx, strings.Repeat("x", 4<<20+1)), client.ErrTooLarge)

		// With a context that has ended, Emit fails exactly when it would block.
		impatient, cancel := context.WithCancel(ctx)
		cancel()
		accepted := 0
		for accepted < 20 && turn.Emit(impatient, strings.Repeat("x", 1<<20)) == nil {
			accepted++
		}
		// One that is blocked returns when its context ends.
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		for accepted < 20 && turn.Emit(brief, strings.Repeat("x", 1<<20)) == nil {
			accepted++
		}
		return strconv.Itoa(accepted), nil
	})
	turn := f.await(f.submit("s", ""), client.TurnSucceeded)
	assert.Contains(t, []string{"4", "5", "6", "7", "8"}, turn.GetAnswer())
	assert.Equal(t, turn.GetAnswer(), strconv.Itoa(len(f.emitted(f.Client, turn))))
}

func TestTextThatIsCutInACharacterFailsNoTurn(t *testing.T) {
	f := start(t)
	const text = "a😀세é"
	f.work(f.Client, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		for i := range len(text) {
			assert.NoError(t, turn.Emit(ctx, text[i:i+1]))
		}
		for _, event := range []string{text[:3], "b", "\xff", text[:2]} {
			assert.NoError(t, turn.Emit(ctx, event))
		}
		turn.SetSystemPrompt(text[:4])
		return text[:7], nil
	})
	turn := f.await(f.submit("s", ""), client.TurnSucceeded)
	assert.Equal(t, []string{"a", "😀", "세", "é", "a", "\uFFFDb", "\uFFFD", "a", "\uFFFD"}, f.emitted(f.Client, turn))
	assert.Equal(t, "a😀\uFFFD", turn.GetAnswer())
	assert.Equal(t, "a\uFFFD", f.record("s").GetSystemPrompt())
}
