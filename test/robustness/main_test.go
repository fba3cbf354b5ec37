//go:build robustness

package robustness

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/test/robustness/internal/cluster"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

var (
	seed     = flag.Uint64("seed", 0, "decides the faults and the clients' choices; 0 picks one")
	backends = flag.String("backend", "all", "all, or a list of "+strings.Join(cluster.Backends, ", "))
	binary   = flag.String("sessiond", "", "the server to test; by default it is built")
)

func TestMain(m *testing.M) {
	if config := os.Getenv(cluster.WorkerVariable); config != "" {
		if err := work(config); err != nil {
			log.Fatal(err)
		}
		return
	}
	flag.Parse()
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	if *binary == "" {
		dir, err := os.MkdirTemp("", "sessiond-binary-")
		if err == nil {
			defer os.RemoveAll(dir)
			err = build(dir)
		}
		if err != nil {
			log.Panic(err)
		}
	}
	m.Run()
	fmt.Print(tables)
}

func work(encoded string) error {
	var config workload.WorkerConfig
	if err := json.Unmarshal([]byte(encoded), &config); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return workload.RunWorker(ctx, config)
}

func build(dir string) error {
	*binary = filepath.Join(dir, "sessiond")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", *binary, "../../cmd/sessiond")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// eachBackend takes them in turn, since each can fill the machine.
func eachBackend(t *testing.T, test func(t *testing.T, backend string)) {
	chosen := cluster.Backends
	if list := strings.ToLower(*backends); list != "all" {
		chosen = strings.Fields(strings.ReplaceAll(list, ",", " "))
	}
	require.NotEmpty(t, chosen, "-backend names nothing")
	for _, backend := range chosen {
		t.Run(backend, func(t *testing.T) { test(t, backend) })
	}
}

// newCluster keeps the run's logs and history if the test fails.
func newCluster(t *testing.T, backend string, flags ...string) (c *cluster.Cluster, dir string) {
	dir, err := os.MkdirTemp("", fmt.Sprintf("sessiond-robustness-%s-seed%d-", backend, *seed)) //nolint:usetesting // It may outlive the test.
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the seed was %d; the history and logs are in %s", *seed, dir)
		} else {
			require.NoError(t, os.RemoveAll(dir))
		}
	})
	return cluster.New(t, cluster.Config{Binary: *binary, Backend: backend, Dir: dir, Flags: flags}), dir
}

// hurried makes a deployment recover within seconds, so that many faults fit in a run.
var hurried = []string{"--sweep-interval=1s", "--poll-interval=1s", "--service-timeout=2s", "--delete-grace=300ms", "--drain-timeout=5s", "--interrupt-grace=1h"}

// startWorkers starts workers that misbehave, and workers of the Go client, of which the first is durable. With no dir they record nothing.
func startWorkers(c *cluster.Cluster, dir string, unruly, library int) {
	for n := range unruly {
		c.StartWorker(workload.WorkerConfig{Name: fmt.Sprint("worker-", n+1), Seed: *seed, HistoryDir: dir})
	}
	for n := range library {
		c.StartWorker(workload.WorkerConfig{
			Name: fmt.Sprint("go-worker-", n+1), Seed: *seed, HistoryDir: dir,
			Library: &workload.LibraryConfig{Lease: workload.LongestLease, CallTimeout: 2 * time.Second, ShutdownGrace: -1, Durable: n == 0},
		})
	}
}

// tables is printed last, where the tests' logs cannot bury it.
var tables string

// newTable returns a function that adds a row.
func newTable(t *testing.T, columns ...any) func(cells ...any) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	var writing sync.Mutex
	row := func(cells ...any) {
		writing.Lock()
		defer writing.Unlock()
		for _, cell := range cells {
			fmt.Fprint(table, cell, "\t")
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(&text, "\n%s, seed %d\n", t.Name(), *seed)
	row(columns...)
	t.Cleanup(func() {
		require.NoError(t, table.Flush())
		tables += text.String()
	})
	return row
}
