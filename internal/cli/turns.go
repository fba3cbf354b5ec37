package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"aimon.example/sessiond.git/client"
)

// How many of all sessions' turns are listed without --limit.
const defaultTenantTurns = 100

type turnsCommand struct {
	SessionID idFlag    `arg:"" optional:"" name:"session" help:"The session whose turns to list, oldest first. Default: all sessions' turns, newest first."`
	State     stateFlag `placeholder:"STATE" help:"Only the turns in this state, such as queued, running or failed."`
	Waiting   bool      `help:"Only the turns that have an open wait."`
	Limit     *uint     `placeholder:"N" help:"Only the first N turns, or all for 0. Default: all of a session's, or 100 of all sessions'."`
	tenantTurnFlags
}

// tenantTurnFlags select among the turns of all sessions.
type tenantTurnFlags struct {
	Agent idFlag   `placeholder:"NAME" help:"Only this agent's turns."`
	Owner idFlag   `placeholder:"OWNER" help:"Only this end user's turns, with those of their sub-agents."`
	Since pastFlag `placeholder:"WHEN" help:"Only the turns created at or after a time, such as 2h, '7 days ago', yesterday, 9am or 2027-01-05."`
	Until pastFlag `placeholder:"WHEN" help:"Only the turns created before a time. A day means its start."`
}

// filter takes a time without a zone to be in that of now.
func (f tenantTurnFlags) filter(now time.Time) (client.TenantTurnFilter, error) {
	filter := client.TenantTurnFilter{Agent: string(f.Agent), Owner: string(f.Owner), Since: f.Since.before(now), Until: f.Until.before(now)}
	if f.Until != "" && !filter.Since.Before(filter.Until) {
		return filter, usagef("--since (%s) is not before --until (%s)", filter.Since.Format(time.RFC3339), filter.Until.Format(time.RFC3339))
	}
	return filter, nil
}

func (c *turnsCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	if c.SessionID == "" {
		return c.listTenant(ctx, gateway, out)
	}
	if c.Waiting || c.tenantTurnFlags != (tenantTurnFlags{}) {
		return usagef("--agent, --owner, --waiting, --since and --until are for the turns of all sessions: leave the session out")
	}
	turns := gateway.ListTurns(ctx, string(c.SessionID), client.TurnFilter{State: client.TurnState(c.State)})
	return printList(out, first(*cmp.Or(c.Limit, new(uint)), turns, nil), turnColumns, turnRow)
}

func (c *turnsCommand) listTenant(ctx context.Context, gateway *client.Client, out *console) error {
	filter, err := c.filter(time.Now())
	if err != nil {
		return err
	}
	limit := *cmp.Or(c.Limit, new(uint(defaultTenantTurns)))
	filter.State, filter.Waiting = client.TurnState(c.State), c.Waiting
	var more bool
	err = printList(out, first(limit, gateway.ListTenantTurns(ctx, filter), &more), slices.Concat([]string{"SESSION", "AGENT", "OWNER"}, turnColumns),
		func(turn *client.Turn) []string {
			return append([]string{turn.GetSessionId(), turn.GetAgent(), turn.GetOwner()}, turnRow(turn)...)
		})
	if more && c.Limit == nil {
		out.notef("these are the newest %d turns; --limit=0 lists all", limit)
	}
	return err
}

var turnColumns = []string{"TURN", "STATE", "CREATED", "TOKENS", "INPUT"}

func turnRow(turn *client.Turn) []string {
	input := excerpt(turn.GetInput(), cellWidth)
	if turn.GetResumes() != "" && input == "" {
		input = "(resumes " + turn.GetResumes() + ")"
	}
	var tokens string
	if turn.GetUsage() != nil {
		tokens = strconv.FormatInt(turn.GetUsage().GetTotalTokens(), 10)
	}
	return []string{turn.GetTurnId(), turnStatus(turn), formatTime(turn.GetCreatedAt()), tokens, input}
}

// turnStatus is the turn's state, made more exact for one that is queued or suspended.
func turnStatus(turn *client.Turn) string {
	switch {
	case isScheduled(turn):
		return "scheduled for " + formatTime(turn.GetNotBefore())
	case slices.ContainsFunc(turn.GetWaits(), isOpen):
		return "waiting"
	case slices.ContainsFunc(turn.GetWaits(), isCancelled):
		return "cancelled"
	}
	return stateName(turn.GetState())
}

func isScheduled(turn *client.Turn) bool {
	return turn.GetState() == client.TurnQueued && turn.GetNotBefore().AsTime().After(time.Now())
}
