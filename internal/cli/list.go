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
	records := gateway.ListRecords(ctx, client.RecordFilter{Agent: c.Agent, Labels: c.Labels})
	return printList(out, records, []string{"SESSION", "AGENT", "TURNS", "MESSAGES", "UPDATED", "LABELS", "LAST TURN"}, func(record *client.SessionRecord) []string {
		return []string{
			record.GetSessionId(), record.GetAgent(),
			strconv.FormatInt(record.GetTotals().GetTurnCount(), 10), strconv.Itoa(int(record.GetMessageCount())),
			formatTime(record.GetUpdatedAt()), formatLabels(record.GetLabels()), lastOutcome(record),
		}
	})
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
