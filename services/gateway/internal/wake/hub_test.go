package wake

import (
	"context"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

func newTestHub() *Hub {
	return NewHub(Config{PollInterval: time.Hour, Log: slog.New(slog.DiscardHandler)})
}

func woken(listeners ...*Listener) (count int) {
	synctest.Wait()
	for _, l := range listeners {
		count += len(l.Rung())
	}
	return count
}

func TestMissedBellsWakeAFewWaitersAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, listeners := newTestHub(), make([]*Listener, 3*wakeTogether)
		for i := range listeners {
			listeners[i] = hub.Listen(strconv.Itoa(i), bellkind.Released)
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go hub.Poll(ctx)
		nudge(hub.missed)
		for group := 1; group <= 3; group++ {
			require.Equal(t, group*wakeTogether, woken(listeners...))
			<-time.After(wakePause)
		}
	})
}

func TestADelayedBellGoesWithTheNextOrAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := newTestHub()
		first, second := hub.Listen("first", bellkind.Event), hub.Listen("second", bellkind.Event)
		hub.RingSoon(&signalv1.Bell{Kind: bellkind.Event, Key: "first"})
		require.Zero(t, woken(first))
		hub.Ring(&signalv1.Bell{Kind: bellkind.Result, Key: "other"})
		require.Equal(t, 1, woken(first))
		require.Len(t, hub.outbox.take(hub.origin), 2)

		hub.RingSoon(&signalv1.Bell{Kind: bellkind.Event, Key: "second"})
		<-time.After(longestDelay)
		require.Equal(t, 1, woken(second))
		require.Len(t, hub.outbox.take(hub.origin), 1)
	})
}
