package main

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func startWorker(t *testing.T, url, name string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- run(ctx, url, io.Discard, "work", name) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	t.Cleanup(stop)
	return stop
}

func TestAnotherWorkerServesTheDecision(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		url := apptest.Start(t, store).URL
		output := func(args ...string) string {
			var out strings.Builder
			require.NoError(t, run(t.Context(), url, &out, args...))
			return out.String()
		}

		stopFirst := startWorker(t, url, "first")
		require.Equal(t, "[first] Refund order 1001?\n", output("refund", "a", "1001"))
		require.Equal(t, "[first] Refund order 1002?\n", output("refund", "b", "1002"))
		stopFirst()

		startWorker(t, url, "second")
		require.Equal(t, "[second] Refunded order 1001.\n", output("approve", "a"))
		require.Equal(t, "[second] Order 1002 was not refunded.\n", output("deny", "b"))
		require.ErrorContains(t, run(t.Context(), url, io.Discard, "approve", "b"), "not waiting for a decision")
		require.ErrorIs(t, run(t.Context(), url, io.Discard, "approve"), errUsage)
	})
}
