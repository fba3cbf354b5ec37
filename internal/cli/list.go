package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"aimon.example/sessiond.git/client"
)

type listCommand struct {
	Agent  string            `placeholder:"NAME" help:"Only this agent's sessions."`
	Labels map[string]string `name:"label" mapsep:"none" placeholder:"KEY=VALUE" help:"Only the sessions with this label. Repeatable."`
}

func (c *listCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	rows := [][]string{{"SESSION", "AGENT", "TURNS", "MESSAGES", "UPDATED", "LABELS", "LAST TURN"}}
	for record, err := range gateway.ListRecords(ctx, client.RecordFilter{Agent: c.Agent, Labels: c.Labels}) {
		if err != nil {
			return err
		}
		if !out.json {
			rows = append(rows, []string{
				record.GetSessionId(), record.GetAgent(),
				strconv.FormatInt(record.GetTotals().GetTurnCount(), 10), strconv.Itoa(int(record.GetMessageCount())),
				formatTime(record.GetUpdatedAt()), formatLabels(record.GetLabels()), lastOutcome(record),
			})
		} else if err := out.printJSON(apiJSON{record}); err != nil {
			return err
		}
	}
	if out.json {
		return nil
	}
	return out.printTable(rows)
}

func lastOutcome(record *client.SessionRecord) string {
	if record.GetLastTurnId() == "" {
		return ""
	}
	return stateName(record.GetLastTurnState())
}

func formatLabels(labels map[string]string) string {
	var pairs []string
	for key, value := range labels {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}
