package client_test

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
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
	wire.on("Events", inTurn(dropRequest, cutReply(0, io.EOF), cutReply(2, io.EOF), cutReply(500, io.EOF),
		hang, cutReply(700, io.ErrUnexpectedEOF), cutReply(900, errCut)))
	assert.Equal(t, numbers(100), f.emitted(c, turn))
	assert.GreaterOrEqual(t, wire.count("Events"), 8)

	events := collect(t, c.Events(f.ctx, "s", client.EventFilter{TurnID: turn.GetTurnId()}))
	assert.Empty(t, collect(t, c.Events(f.ctx, "s", client.EventFilter{TurnID: turn.GetTurnId(), Cursor: events[len(events)-1].GetCursor()})))
	for event, err := range c.Events(f.ctx, "s", client.EventFilter{Cursor: events[40].GetCursor()}) {
		require.NoError(t, err)
		assert.Equal(t, "40", event.GetData())
		break
	}
}

func TestEventsFailWhenNoGatewayAnswers(t *testing.T) {
	f := start(t)
	for _, failure := range []hook{dropRequest, hang} {
		c, wire := f.wired(client.WithCallTimeout(50*time.Millisecond), client.WithRetryTimeout(100*time.Millisecond))
		wire.on("Events", failure)
		wire.on("GetStatus", failure)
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
	for _, method := range []string{"ClaimNext", "Renew", "NextTurn", "Emit", "CompleteTurn", "Release", "Events"} {
		wire.on(method, func(request *http.Request, send sender) (*http.Response, error) {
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
	wire.on("Emit", inTurn(dropReply, dropRequest, pass, dropReply))
	f.work(c, client.WorkerConfig{}, emitAll(numbers(1000)))

	assert.Equal(t, numbers(1000), f.emitted(f.Client, f.submit("s", "")))
	assert.Less(t, wire.count("Emit"), 500)
}

func TestEmitPushesBack(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	resume := make(chan struct{})
	wire.on("Emit", func(_ *http.Request, send sender) (*http.Response, error) {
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
