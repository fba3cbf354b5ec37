package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for a machine that has no zones of its own

	"aimon.example/sessiond.git/client"
)

const usagePageSize = 1000

type usageCommand struct {
	By       []groupFlag `placeholder:"FIELD" help:"What to sum by: owner, agent or day, or several with commas. Default: one sum of all."`
	TimeZone zoneFlag    `placeholder:"ZONE" help:"The zone of the days, and of --since and --until, such as UTC, Asia/Seoul or +09:00. Default: the local one."`
	tenantTurnFlags
}

func (*usageCommand) Help() string {
	return "A turn counts on the day that it was created, with what its ended attempts have used. Deleted sessions do not count."
}

type groupFlag string

// The fields that usage is summed by.
const (
	byOwner groupFlag = "owner"
	byAgent groupFlag = "agent"
	byDay   groupFlag = "day"
)

func (g *groupFlag) UnmarshalText(text []byte) error {
	if *g = groupFlag(normalize(string(text))); *g != byOwner && *g != byAgent && *g != byDay {
		return fmt.Errorf("%q is not owner, agent or day", text)
	}
	return nil
}

func (g groupFlag) of(turn *client.Turn, zone *time.Location) string {
	switch g {
	case byOwner:
		return turn.GetOwner()
	case byAgent:
		return turn.GetAgent()
	default:
		return turn.GetCreatedAt().AsTime().In(zone).Format(time.DateOnly)
	}
}

type zoneFlag struct{ location *time.Location }

// letters finds the words of a zone's name, which nearly all begin with a capital.
var letters = regexp.MustCompile(`[a-z]+`)

func (z *zoneFlag) UnmarshalText(text []byte) (err error) {
	name := strings.TrimSpace(string(text))
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		z.location = time.FixedZone(name, seconds)
		return nil
	}
	if strings.EqualFold(name, "UTC") {
		name = "UTC"
	}
	if z.location, err = time.LoadLocation(name); err != nil {
		z.location, err = time.LoadLocation(letters.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string { return strings.ToUpper(word[:1]) + word[1:] }))
	}
	if err != nil || name == "" {
		return fmt.Errorf("%q is not a time zone such as UTC, Asia/Seoul or +09:00", text)
	}
	return nil
}

// A usageGroup has the value of each field that is summed by, in their order.
type usageGroup [3]string

var usageSums = [...]struct {
	heading, jsonName string
	of                func(*client.Turn) int64
}{
	{"TURNS", "turns", func(*client.Turn) int64 { return 1 }},
	{"ITERATIONS", "iterations", func(t *client.Turn) int64 { return t.GetUsage().GetIterations() }},
	{"PROMPT", "promptTokens", func(t *client.Turn) int64 { return t.GetUsage().GetPromptTokens() }},
	{"COMPLETION", "completionTokens", func(t *client.Turn) int64 { return t.GetUsage().GetCompletionTokens() }},
	{"TOKENS", "totalTokens", func(t *client.Turn) int64 { return t.GetUsage().GetTotalTokens() }},
}

type usageTotals map[usageGroup][len(usageSums)]int64

func (c *usageCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	var by []groupFlag
	for _, field := range c.By {
		if !slices.Contains(by, field) {
			by = append(by, field)
		}
	}
	zone := cmp.Or(c.TimeZone.location, time.Local)
	filter, err := c.filter(time.Now().In(zone))
	if err != nil {
		return err
	}
	filter.Brief, filter.PageSize = true, usagePageSize

	totals := usageTotals{}
	if len(by) == 0 {
		totals[usageGroup{}] = [len(usageSums)]int64{}
	}
	for turn, err := range gateway.ListTenantTurns(ctx, filter) {
		if err != nil {
			return err
		}
		var group usageGroup
		for i, field := range by {
			group[i] = field.of(turn, zone)
		}
		sums := totals[group]
		for i, sum := range usageSums {
			sums[i] += min(sum.of(turn), math.MaxInt64-sums[i])
		}
		totals[group] = sums
	}
	return totals.print(out, by)
}

func (t usageTotals) print(out *console, by []groupFlag) error {
	var heading []string
	for _, field := range by {
		heading = append(heading, strings.ToUpper(string(field)))
	}
	for _, sum := range usageSums {
		heading = append(heading, sum.heading)
	}
	rows := [][]string{heading}
	for _, group := range slices.SortedFunc(maps.Keys(t), func(a, b usageGroup) int { return slices.Compare(a[:], b[:]) }) {
		var row []string
		object := map[string]any{}
		for i, field := range by {
			row, object[string(field)] = append(row, cmp.Or(group[i], "(none)")), group[i]
		}
		for i, n := range t[group] {
			row, object[usageSums[i].jsonName] = append(row, strconv.FormatInt(n, 10)), n
		}
		if !out.json {
			rows = append(rows, row)
		} else if err := out.printJSON(object); err != nil {
			return err
		}
	}
	if out.json {
		return nil
	}
	return out.printTable(rows)
}
