package app_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/app"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestDuringTheDrainDelayAServerIsNotReadyButServesAsBefore(t *testing.T) {
	t.Parallel()
	const delay = 10 * time.Second
	server := apptest.Start(t, testdb.SQLite(t), "--drain-delay", delay.String())
	c, err := client.New(server.URL, client.WithRetryTimeout(0))
	require.NoError(t, err)
	defer c.Close()
	probe := func(path string) int {
		response, err := http.Get(server.AdminURL + path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	require.Equal(t, http.StatusOK, probe("/readyz"))

	signalled := time.Now()
	var stopping sync.WaitGroup
	stopping.Go(server.Stop)
	defer stopping.Wait()
	require.Eventually(t, func() bool { return probe("/readyz") == http.StatusServiceUnavailable }, delay, 10*time.Millisecond)
	require.Equal(t, http.StatusOK, probe("/healthz"))
	turn, err := c.Submit(t.Context(), client.Submission{SessionID: "s", Agent: "a", Input: "late"})
	require.NoError(t, err)

	parked, err := http.Post(server.URL+"/aimon.session.v1.TurnService/GetTurn", "application/json",
		strings.NewReader(`{"sessionId": "s", "turnId": "`+turn.GetTurnId()+`", "wait": "600s"}`))
	require.NoError(t, err)
	require.NoError(t, parked.Body.Close())
	require.Equal(t, http.StatusOK, parked.StatusCode)
	require.GreaterOrEqual(t, time.Since(signalled), delay, "the call was sent away before the delay had passed")
}

func TestANegativeDrainDelayIsRefused(t *testing.T) {
	t.Parallel()
	_, err := kong.Must(new(app.Config)).Parse([]string{"--drain-delay=-1s"})
	require.ErrorContains(t, err, "--drain-delay cannot be negative")
}
