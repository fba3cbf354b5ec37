// Command bench measures sessiond beside its peers, on database servers that it starts. Run it with `make bench`;
// docs/performance.md has the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/prometheus/procfs"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/bench/internal/scenarios"
)

const resultsFile = "results.json"

type commands struct {
	Out string `default:"out" help:"The folder for results.md, results.json and results.svg."`

	Run     runCommand     `cmd:"" default:"withargs" help:"Measure, and print the tables."`
	Publish publishCommand `cmd:"" help:"Put the last run's tables and plot in the documentation."`
	Hold    holdCommand    `cmd:"" hidden:"" help:"Run the idle scenario's workers."`
}

type holdCommand struct {
	URL      string `arg:""`
	Sessions int    `arg:""`
}

func (c *holdCommand) Run() error { return scenarios.Hold(context.Background(), c.URL, c.Sessions) }

// The Go peers run in this process, and get the heap ballast that `sessiond serve` has.
const ballastBytes = 32 << 20

func main() {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	log.SetFlags(log.Ltime)
	var c commands
	parsed := kong.Parse(&c, kong.Name("bench"))
	parsed.FatalIfErrorf(parsed.Run(&c))
}

type runCommand struct {
	scenarios.Options
	Sessiond string `default:"../bin/sessiond" type:"existingfile" help:"The binary to measure."`
	Amend    bool   `help:"Keep the last run's results of the other scenarios."`
}

func (c *runCommand) Run(global *commands) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	setting, err := c.describe()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(global.Out, 0o750); err != nil {
		return err
	}
	run := scenarios.Run{Options: c.Options, Rig: &rig.Rig{Binary: c.Sessiond}, Results: new(report.Results)}
	defer func() { err = errors.Join(err, run.Rig.Close()) }()
	if c.Amend {
		if run.Results, err = read(global.Out); err != nil {
			return err
		}
	}

	for _, name := range c.Scenarios {
		run.Results.Forget(name)
		run.Scenario(ctx, name)
		run.Results.Note(slices.Concat(setting, run.Rig.Descriptions))
		if err := write(global.Out, run.Results); err != nil {
			return err
		}
	}
	fmt.Print(run.Results.Markdown())
	if failed := len(run.Results.Failures); failed > 0 {
		return fmt.Errorf("%d of the measurements failed", failed)
	}
	return context.Cause(ctx)
}

func (c *runCommand) describe() ([]string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	average, averageErr := proc.LoadAvg()
	disk, diskErr := rig.DescribeDisk()
	if err := errors.Join(cpuErr, memoryErr, averageErr, diskErr); err != nil {
		return nil, err
	}
	return []string{
		fmt.Sprintf("%d cores of %s and %d GiB for everything, %s", runtime.NumCPU(), cpus[0].ModelName, *memory.MemTotal>>20, runtime.Version()),
		disk,
		fmt.Sprintf("Run on %s from a load average of %.1f, with --scenarios=%s --passes=%d --length=%s",
			time.Now().Format(time.DateOnly), average.Load1, strings.Join(c.Scenarios, ","), c.Passes, c.Length),
	}, nil
}

func read(dir string) (*report.Results, error) {
	encoded, err := os.ReadFile(filepath.Join(dir, resultsFile))
	if err != nil {
		return nil, err
	}
	results := new(report.Results)
	if err := json.Unmarshal(encoded, results); err != nil {
		return nil, fmt.Errorf("%s: %w", resultsFile, err)
	}
	return results, nil
}

func write(dir string, results *report.Results) error {
	encoded, err := json.MarshalIndent(results, "", " ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, resultsFile), append(encoded, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, "results.md"), []byte(results.Markdown()), 0o644),
		os.WriteFile(filepath.Join(dir, "results.svg"), []byte(results.SVG()), 0o644),
	)
}
