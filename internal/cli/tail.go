package cli

import (
	"context"

	"aimon.example/sessiond.git/client"
)

type tailCommand struct {
	sessionArgument
	Turn   string `placeholder:"ID" help:"Only this turn. The command ends with it, and exits as submit would."`
	Follow bool   `help:"With --turn: go on with the turns that follow from it, as submit does."`
	Cursor string `help:"Start after the event with this cursor. Default: at the oldest event that is kept."`
}

func (c *tailCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	filter := client.EventFilter{TurnID: c.Turn, Cursor: c.Cursor}
	if c.Follow {
		if filter.Follow = client.FollowToQuestion; c.Turn == "" {
			return usagef("--follow needs --turn")
		}
	}
	text := &eventText{console: out, line: lineWriter{to: out.stdout}, resumed: c.Cursor != "", turns: map[string]*answerPrinter{}}
	var last *client.Event
	for event, err := range gateway.Events(ctx, c.SessionID, filter) {
		if err != nil {
			return err
		}
		if last = event; out.json {
			err = out.printJSON(apiJSON{event})
		} else {
			err = text.print(event)
		}
		if err != nil {
			return err
		}
	}
	if c.Turn == "" {
		return nil
	}
	turn, err := endedTurn(ctx, gateway, c.SessionID, c.Turn, filter.Follow, last)
	if err != nil {
		return err
	}
	return outcome(turn)
}

// eventText prints the turns' text as results, and their starts and ends as notes.
type eventText struct {
	*console
	line    lineWriter
	resumed bool
	// A queued turn may end while another runs, so there can be several.
	turns map[string]*answerPrinter
}

func (t *eventText) print(event *client.Event) error {
	id := event.GetTurnId()
	if t.turns[id] == nil {
		t.turns[id] = &answerPrinter{out: &t.line, resumed: t.resumed}
	}
	if err := t.turns[id].print(event); err != nil || event.GetKind() == client.EventData {
		return err
	}
	switch event.GetKind() {
	case client.EventTurnStarted:
		t.notef("turn %s started, attempt %d", id, event.GetAttempt())
	case client.EventTurnResult:
		delete(t.turns, id)
		defer t.notef("turn %s ended: %s (cursor %s)", id, stateName(event.GetTurn().GetState()), event.GetCursor())
		return t.line.endLine()
	case client.EventEvict:
		clear(t.turns)
		defer t.notef("the session was deleted (cursor %s)", event.GetCursor())
		return t.line.endLine()
	}
	return nil
}
