package app_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// A service answers 400 to a first request that comes just as its header timeout ends, so the gateway must close first.
func TestAGatewayClosesItsIdleInnerConnections(t *testing.T) {
	t.Parallel()
	store := testdb.SQLite(t)
	tasks := apptest.Start(t, store, "--target", "tasks")
	gateway := apptest.Start(t, store, "--target", "gateway,lease,records,inbox,signal,idempotency",
		"--tasks-url", tasks.InternalURL, "--sweep-interval", "1h", "--task-timeout", "1h")

	response, err := http.Post(gateway.URL+v1.TaskServiceListTasksProcedure, "application/json", strings.NewReader(`{}`))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	// The service itself would keep this used connection for two minutes.
	require.Eventually(t, func() bool {
		return telemetrytest.Scrape(t, tasks.AdminURL).Sum("aimon_session_connections_open", "listener=internal") == 0
	}, 45*time.Second, 100*time.Millisecond)
}
