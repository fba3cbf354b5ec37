package rig

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"syscall"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"aimon.example/sessiond.git/client"
)

var innerServices = []string{"lease", "records", "inbox", "signal", "idempotency", "tasks"}

// A Gateway is a running sessiond, with the processes behind it.
type Gateway struct {
	URL    string
	Client *client.Client
	// PIDs ends with the gateway's own.
	PIDs []int

	adminURL  string
	processes []*exec.Cmd
}

// Serve migrates the store and runs sessiond on it in one process.
func (r *Rig) Serve(ctx context.Context, store *Store, flags ...string) (*Gateway, error) {
	return r.serve(ctx, store, nil, flags)
}

// ServeSplit is Serve with a process for the gateway and one for each service.
func (r *Rig) ServeSplit(ctx context.Context, store *Store) (*Gateway, error) {
	return r.serve(ctx, store, innerServices, []string{"--target=gateway"})
}

func (r *Rig) serve(ctx context.Context, store *Store, services, flags []string) (_ *Gateway, err error) {
	if output, err := r.command(ctx, store, "migrate").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("sessiond migrate: %w\n%s", err, output)
	}
	g := new(Gateway)
	defer func() {
		if err != nil {
			g.Stop()
		}
	}()
	start := func(flags ...string) (map[string]string, error) {
		return g.start(r.command(ctx, store, append([]string{
			"serve", "--log-format=json", "--listen=127.0.0.1:0", "--internal-listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0",
		}, flags...)...))
	}
	for _, service := range services {
		urls, err := start("--target=" + service)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "--"+service+"-url="+urls["internal"])
	}
	urls, err := start(flags...)
	if err != nil {
		return nil, err
	}
	g.URL, g.adminURL = urls["public"], urls["admin"]
	g.Client, err = client.New(g.URL)
	return g, err
}

// command passes on none of the user's variables, so sessiond has its defaults and exports no telemetry.
func (r *Rig) command(ctx context.Context, store *Store, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.Binary, args...)
	cmd.Env = []string{"SESSIOND_STORE=" + store.URL}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start returns the URL of each listener, once the process is ready.
func (g *Gateway) start(cmd *exec.Cmd) (map[string]string, error) {
	output, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g.processes, g.PIDs = append(g.processes, cmd), append(g.PIDs, cmd.Process.Pid)

	urls, said := map[string]string{}, ""
	for lines := bufio.NewScanner(output); lines.Scan(); {
		said += "\n" + lines.Text()
		switch entry := parseLog(lines.Bytes()); entry.Msg {
		case "listening":
			urls[entry.Listener] = "http://" + entry.Address
		case "ready":
			go relayTrouble(lines, output)
			return urls, nil
		}
	}
	return nil, fmt.Errorf("sessiond did not start:%s", said)
}

type logEntry struct{ Level, Msg, Listener, Address string }

func parseLog(line []byte) (entry logEntry) {
	_ = json.Unmarshal(line, &entry) // A panic is not JSON, and has no level.
	return entry
}

func relayTrouble(lines *bufio.Scanner, output io.Reader) {
	for shown := 0; shown < 10 && lines.Scan(); {
		if parseLog(lines.Bytes()).Level != "INFO" {
			log.Printf("sessiond: %s", lines.Text())
			shown++
		}
	}
	_, _ = io.Copy(io.Discard, output)
}

// Stop kills the processes.
func (g *Gateway) Stop() {
	if g.Client != nil {
		g.Client.Close()
	}
	for i := len(g.processes) - 1; i >= 0; i-- {
		_, _ = g.processes[i].Process.Kill(), g.processes[i].Wait()
	}
}

// Metric sums a gauge's series, or counts a histogram's observations.
func (g *Gateway) Metric(ctx context.Context, name string) (sum float64, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.adminURL+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return 0, err
	}
	if families[name] == nil {
		return 0, fmt.Errorf("sessiond has no metric %s", name)
	}
	for _, series := range families[name].GetMetric() {
		sum += series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
	}
	return sum, nil
}
