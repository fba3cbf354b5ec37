package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
)

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(name + " is not installed: it is in Debian's package prometheus")
	}
	require.NoError(t, err)
	return path
}

// A prometheusServer is the URL of a real Prometheus that belongs to one test.
type prometheusServer string

func startPrometheus(t *testing.T, adminURLs []string) prometheusServer {
	t.Helper()
	dir := t.TempDir()
	targets := strings.ReplaceAll(strings.Join(adminURLs, `", "`), "http://", "")
	config := fmt.Sprintf(`{global: {scrape_interval: 3s}, scrape_configs: [{job_name: sessiond, static_configs: [{targets: ["%s"]}]}]}`, targets)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()

	server := exec.CommandContext(t.Context(), program(t, "prometheus"), "--web.listen-address=127.0.0.1:0",
		"--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+filepath.Join(dir, "data"))
	server.Stderr = log
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test's context has killed it.

	var address string
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		text, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		require.Contains(t, string(text), "Server is ready")
		match := regexp.MustCompile(`"Listening on" address=(\S+)`).FindSubmatch(text)
		require.NotNil(t, match, "%s", text)
		address = string(match[1])
	}, telemetrytest.Patience, 100*time.Millisecond)
	return prometheusServer("http://" + address)
}

func (p prometheusServer) get(t *testing.T, path string, parameters url.Values, data any) {
	t.Helper()
	response, err := http.Get(string(p) + "/api/v1/" + path + "?" + parameters.Encode())
	require.NoError(t, err)
	defer response.Body.Close()
	body := struct {
		Error string
		Data  any
	}{Data: data}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&body))
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %v", body.Error, parameters)
}

func (p prometheusServer) labelValues(t *testing.T, label, series string) (values []string) {
	t.Helper()
	p.get(t, "label/"+label+"/values", url.Values{"match[]": {series}}, &values)
	return values
}

// hasNumbers fails the test if the query is in error. A quantile of nothing is NaN, which does not count.
func (p prometheusServer) hasNumbers(t *testing.T, expr string) bool {
	t.Helper()
	var data struct{ Result []struct{ Value [2]any } }
	p.get(t, "query", url.Values{"query": {expr}}, &data)
	for _, series := range data.Result {
		if series.Value[1] != "NaN" {
			return true
		}
	}
	return false
}
