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
	Sessions int           `default:"32" help:"How many sessions run turns at once."`
	History  int           `default:"20" help:"How many earlier turns a session has."`
	Duration time.Duration `default:"10s" help:"How long to measure. Preparing and deleting sessions takes more time."`
	Claims   string        `default:"held" placeholder:"held|fresh" help:"Whether a worker holds each session, or each turn claims it and loads its history. Default: held."`
}

func (*benchCommand) Help() string {
	return `In each turn a 200-byte input is sent with a key, a worker in this process gets the whole history, and a reply of 1 KB ` +
		`is committed and checked. The sessions and their agent have random names that start with bench-, and are deleted afterwards.`
}

func (c *benchCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	claims := strings.ToLower(c.Claims)
	switch {
	case c.Sessions < 1 || c.Sessions > maxBenchSessions:
		return usagef("--sessions must be from 1 to %d", maxBenchSessions)
	case c.History < 0 || c.History > maxBenchHistory:
		return usagef("--history must be from 0 to %d", maxBenchHistory)
	case c.Duration <= 0:
		return usagef("--duration must be more than zero")
	case claims != "held" && claims != "fresh":
		return usagef("--claims must be held or fresh")
	}
	workload := load.Workload{Sessions: c.Sessions, History: c.History, Duration: c.Duration}
	result, err := workload.Run(ctx, &load.Deployment{Gateway: gateway, Fresh: claims == "fresh"})
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(struct {
			Sessions int    `json:"sessions"`
			History  int    `json:"history"`
			Claims   string `json:"claims"`
			load.Result
		}{c.Sessions, c.History, claims, result})
	}
	return out.printTable([][]string{
		{"SESSIONS", "MEAN HISTORY", "CLAIMS", "TURNS", "TURNS/S", "P50", "P99"},
		{
			fmt.Sprint(c.Sessions), fmt.Sprintf("%.0f", result.MeanHistory), claims, fmt.Sprint(result.Turns),
			fmt.Sprintf("%.0f", result.TurnsPerSecond), fmt.Sprintf("%.2f ms", result.P50Millis), fmt.Sprintf("%.2f ms", result.P99Millis),
		},
	})
}
