package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	maxBenchSessions = 10_000
	// A longer history would pass the default limit on a transcript.
	maxBenchHistory = 100_000
)

type benchCommand struct {
	Turn     string        `default:"streamed" placeholder:"streamed|instant" help:"Whether the reply is streamed to a reader at a model's pace, or committed at once. Default: streamed."`
	Sessions int           `default:"32" help:"How many sessions run turns at once."`
	History  int           `default:"20" help:"How many earlier turns a session has."`
	Duration time.Duration `default:"10s" help:"How long to measure. Preparing and deleting sessions takes more time."`
	Claims   string        `default:"held" placeholder:"held|fresh" help:"Whether a worker holds each session, or each turn claims it and loads its history. Default: held."`
}

func (*benchCommand) Help() string {
	return `In each turn a 200-byte input is sent with a key, a worker in this process gets the whole history, and a reply of 1 KB ` +
		`is committed and checked. A streamed turn first sends it to a reader as 100 tokens, 50 a second. ` +
		`The sessions and their agent have random names that start with bench-, and are deleted afterwards.`
}

func (c *benchCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	c.Turn, c.Claims = strings.ToLower(c.Turn), strings.ToLower(c.Claims)
	switch {
	case c.Turn != "streamed" && c.Turn != "instant":
		return usagef("--turn must be streamed or instant")
	case c.Sessions < 1 || c.Sessions > maxBenchSessions:
		return usagef("--sessions must be from 1 to %d", maxBenchSessions)
	case c.History < 0 || c.History > maxBenchHistory:
		return usagef("--history must be from 0 to %d", maxBenchHistory)
	case c.Duration <= 0:
		return usagef("--duration must be more than zero")
	case c.Claims != "held" && c.Claims != "fresh":
		return usagef("--claims must be held or fresh")
	}
	deployment := load.Deployment{Gateway: gateway, Fresh: c.Claims == "fresh"}
	if c.Turn == "instant" {
		return c.runInstant(ctx, &deployment, out)
	}
	return c.runStreamed(ctx, &load.StreamingDeployment{Deployment: deployment}, out)
}

type benchSettings struct {
	Turn     string `json:"turn"`
	Sessions int    `json:"sessions"`
	History  int    `json:"history"`
	Claims   string `json:"claims"`
}

func (c *benchCommand) settings() benchSettings {
	return benchSettings{c.Turn, c.Sessions, c.History, c.Claims}
}

func (c *benchCommand) runInstant(ctx context.Context, target load.Target, out *console) error {
	result, err := load.Workload{Sessions: c.Sessions, History: c.History, Duration: c.Duration}.Run(ctx, target)
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(struct {
			benchSettings
			load.Result
		}{c.settings(), result})
	}
	header, row := c.columns(result)
	return out.printTable([][]string{header, row})
}

func (c *benchCommand) runStreamed(ctx context.Context, target load.StreamTarget, out *console) error {
	var result load.StreamResult
	err := load.Streaming{Sessions: c.Sessions, History: c.History}.Run(ctx, target, func(measure load.Measure) (err error) {
		result, err = measure(c.Duration)
		return err
	})
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(struct {
			benchSettings
			load.StreamResult
		}{c.settings(), result})
	}
	header, row := c.columns(result.Result)
	return out.printTable([][]string{
		append(header, "TOKEN P50", "TOKEN P99", "FIRST TOKEN"),
		append(row, formatMillis(result.TokenP50Millis), formatMillis(result.TokenP99Millis), formatMillis(result.FirstTokenP50Millis)),
	})
}

func (c *benchCommand) columns(result load.Result) (header, row []string) {
	return []string{"SESSIONS", "MEAN HISTORY", "CLAIMS", "TURNS", "TURNS/S", "P50", "P99"}, []string{
		fmt.Sprint(c.Sessions), fmt.Sprintf("%.0f", result.MeanHistory), c.Claims, fmt.Sprint(result.Turns),
		fmt.Sprintf("%.1f", result.TurnsPerSecond), formatMillis(result.P50Millis), formatMillis(result.P99Millis),
	}
}

func formatMillis(millis float64) string { return fmt.Sprintf("%.2f ms", millis) }
