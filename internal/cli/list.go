package cli

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type listCommand struct {
	Agent  string            `placeholder:"NAME" help:"Only this agent's sessions."`
	Labels map[string]string `name:"label" mapsep:"none" placeholder:"KEY=VALUE" help:"Only the sessions with this label. Repeatable."`
	Owner  idFlag            `placeholder:"OWNER" help:"Only this end user's sessions, without those of their sub-agents."`
	Recent bool              `help:"List the session that was active last first. Default: by id."`
	Limit  uint              `placeholder:"N" help:"Only the first N sessions. Default: all."`
}

func (c *listCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	records := gateway.ListRecords(ctx, client.RecordFilter{Agent: c.Agent, Labels: c.Labels, Owner: string(c.Owner), Recent: c.Recent})
	timeHeading, timeOf := "UPDATED", (*client.SessionRecord).GetUpdatedAt
	if c.Recent {
		timeHeading, timeOf = "ACTIVE", (*client.SessionRecord).GetActiveAt
	}
	heading := []string{"SESSION", "AGENT", "TURNS", "MESSAGES", timeHeading, "ACTIVITY", "OWNER", "TITLE", "LABELS", "LAST TURN"}
	return printList(out, first(c.Limit, records, nil), heading, func(record *client.SessionRecord) []string {
		return []string{
			record.GetSessionId(), record.GetAgent(),
			total(record, (*sessionv1.SessionTotals).GetTurnCount), strconv.Itoa(int(record.GetMessageCount())),
			formatTime(timeOf(record)), activityNames[record.GetActivity()], record.GetOwner(), excerpt(record.GetTitle(), cellWidth),
			formatLabels(record.GetLabels()), lastOutcome(record),
		}
	})
}

// total is empty for a user token, which gets no totals.
func total(record *client.SessionRecord, count func(*sessionv1.SessionTotals) int64) string {
	if record.GetTotals() == nil {
		return ""
	}
	return strconv.FormatInt(count(record.GetTotals()), 10)
}

var activityNames = map[client.Activity]string{
	client.ActivityIdle: "idle", client.ActivityQueued: "queued", client.ActivityRunning: "running", client.ActivityWaiting: "waiting",
}

// first yields at most limit items, or all for 0. With more, it reads one further to set *more.
func first[T any](limit uint, items iter.Seq2[T, error], more *bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var n uint
		for item, err := range items {
			if err == nil && limit > 0 && n == limit {
				*more = true
				return
			}
			if n++; !yield(item, err) || n == limit && more == nil {
				return
			}
		}
	}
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
