package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// shippedBoard is what the test needs of a dashboard's JSON.
type shippedBoard struct {
	Title      string
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct{ Expr string }
	}
}

func readBoards(t *testing.T) (shipped []shippedBoard) {
	files, err := filepath.Glob(filepath.Join(dashboardsDir, "*.json"))
	require.NoError(t, err)
	require.Len(t, files, len(boards()), "run `make generate`")
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var b shippedBoard
		require.NoError(t, json.Unmarshal(text, &b))
		shipped = append(shipped, b)
	}
	return shipped
}

var labelValuesQuery = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)

// emptyPanels fills in the variables as Grafana does for "All", and runs every query.
func (b shippedBoard) emptyPanels(t *testing.T, prometheus prometheusServer) (empty []string) {
	values := []string{"$__rate_interval", "5m"}
	for _, v := range b.Templating.List {
		if v.Type == "query" {
			match := labelValuesQuery.FindStringSubmatch(v.Query)
			offered := prometheus.labelValues(t, match[2], match[1])
			if len(offered) == 0 {
				return []string{b.Title + ": the variable " + v.Name}
			}
			values = append(values, "$"+v.Name, "("+strings.Join(offered, "|")+")")
		}
	}
	for _, p := range b.Panels {
		require.True(t, p.Type == "row" || len(p.Targets) > 0, "%s has no query", p.Title)
		for _, target := range p.Targets {
			if expr := strings.NewReplacer(values...).Replace(target.Expr); !prometheus.hasNumbers(t, expr) {
				empty = append(empty, b.Title+": "+p.Title+": "+expr)
			}
		}
	}
	return empty
}

var alertMetric = regexp.MustCompile(`aimon_session_[^"{\[ ]*["{\[]|aimon_session_\w+`)

// unknownAlertMetrics catches a name that an alert and its promtool test both have wrong.
func unknownAlertMetrics(t *testing.T, prometheus prometheusServer) (unknown []string) {
	for _, a := range alerts {
		for _, name := range alertMetric.FindAllString(a.expr, -1) {
			if len(prometheus.labelValues(t, "job", fmt.Sprintf(`{__name__=~%q}`, strings.TrimRight(name, `"{[`)))) == 0 {
				unknown = append(unknown, a.name+": "+name)
			}
		}
		prometheus.hasNumbers(t, a.expr)
	}
	return unknown
}

func TestEveryPanelShowsSomethingUnderLoad(t *testing.T) {
	t.Parallel()
	receiver, secretFile := httptest.NewServer(http.NotFoundHandler()), filepath.Join(t.TempDir(), "secret")
	t.Cleanup(receiver.Close)
	require.NoError(t, os.WriteFile(secretFile, []byte("whsec_"+strings.Repeat("A", 32)), 0o600))
	limited := apptest.Start(t, "sqlite::memory:", "--tenant-rate", "1", "--webhook-url", receiver.URL, "--webhook-secret-file", secretFile)
	flooder, adminURLs := telemetrytest.NewDriver(t, limited.URL), []string{limited.AdminURL}
	var drivers []telemetrytest.Driver
	for _, storeURL := range []string{testdb.SQLite(t), testdb.Postgres(t), testdb.Mongo(t), testdb.Redis(t)} {
		server := apptest.Start(t, storeURL, telemetrytest.BusyFlags...)
		drivers, adminURLs = append(drivers, telemetrytest.NewDriver(t, server.URL)), append(adminURLs, server.AdminURL)
	}
	prometheus, shipped := startPrometheus(t, adminURLs), readBoards(t)

	// A rate needs load between two scrapes, so the load goes on until everything shows.
	pace := time.NewTicker(3 * time.Second)
	defer pace.Stop()
	for round, deadline := 0, time.Now().Add(2*telemetrytest.Patience); ; round++ {
		flooder.Overrun()
		for _, driver := range drivers {
			driver.Exercise(fmt.Sprint("round-", round), fmt.Sprint("agent-", round))
		}
		<-pace.C
		missing := unknownAlertMetrics(t, prometheus)
		for _, b := range shipped {
			missing = slices.Concat(missing, b.emptyPanels(t, prometheus))
		}
		if len(missing) == 0 {
			break
		}
		require.True(t, time.Now().Before(deadline), "these return nothing:\n%s", strings.Join(missing, "\n"))
	}
	require.ElementsMatch(t, []string{"sqlite", "postgres", "mongo", "redis"},
		prometheus.labelValues(t, "backend", "aimon_session_lock_acquire_seconds_count"))
}
