package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type showCommand struct {
	sessionArgument
	Last *int32 `placeholder:"N" help:"Only the last N messages. 0 leaves the transcript out."`
}

func (c *showCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	entries, err := c.transcript(ctx, gateway)
	if err != nil {
		return err
	}
	record, err := gateway.GetRecord(ctx, c.SessionID)
	if err != nil {
		return err
	}
	status, err := gateway.GetStatus(ctx, c.SessionID)
	if err != nil {
		return err
	}

	if out.json {
		encoded := make([]apiJSON, len(entries))
		for i, entry := range entries {
			encoded[i] = apiJSON{entry}
		}
		return out.printJSON(struct {
			Record  apiJSON   `json:"record"`
			Status  apiJSON   `json:"status"`
			Entries []apiJSON `json:"entries"`
		}{apiJSON{record}, apiJSON{status}, encoded})
	}
	failure, err := lastError(ctx, gateway, record)
	if err != nil {
		return err
	}
	if err := out.printTable(summary(record, status, failure)); err != nil {
		return err
	}
	for _, entry := range entries {
		role, text := readable(entry.GetMessage())
		// Indented, so that no text can pass for the heading of another message.
		text = strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n  ")
		if _, err := fmt.Fprintf(out.stdout, "\n[%d] %s\n  %s\n", entry.GetSeq(), role, text); err != nil {
			return err
		}
	}
	return nil
}

func (c *showCommand) transcript(ctx context.Context, gateway *client.Client) ([]*client.TranscriptEntry, error) {
	var filter client.TranscriptFilter
	if c.Last != nil {
		if filter.Last = *c.Last; filter.Last == 0 {
			return nil, nil
		}
	}
	return gateway.ReadTranscript(ctx, c.SessionID, filter)
}

// lastError returns why the last turn did not succeed, if it has not.
func lastError(ctx context.Context, gateway *client.Client, record *client.SessionRecord) (string, error) {
	if record.GetLastTurnId() == "" || record.GetLastTurnState() == client.TurnSucceeded {
		return "", nil
	}
	turn, err := gateway.GetTurn(ctx, record.GetSessionId(), record.GetLastTurnId())
	if errors.Is(err, client.ErrTurnNotFound) {
		return "", nil
	}
	if turn.GetError() == nil {
		return "", err
	}
	return turn.GetError().GetReason() + ": " + turn.GetError().GetMessage(), nil
}

func summary(record *client.SessionRecord, status *client.Status, failure string) [][]string {
	lastTurn := record.GetLastTurnId()
	if lastTurn != "" {
		lastTurn += " (" + stateName(record.GetLastTurnState()) + ")"
	}
	return slices.DeleteFunc([][]string{
		{"Session:", record.GetSessionId()},
		{"Agent:", record.GetAgent()},
		{"Labels:", formatLabels(record.GetLabels())},
		{"Created:", formatTime(record.GetCreatedAt())},
		{"Updated:", formatTime(record.GetUpdatedAt())},
		{"Turns:", fmt.Sprint(record.GetTotals().GetTurnCount())},
		{"Tokens:", fmt.Sprint(record.GetTotals().GetTotalTokens())},
		{"Messages:", fmt.Sprint(record.GetMessageCount())},
		{"Last turn:", lastTurn},
		{"Last error:", failure},
		{"Holder:", cmp.Or(status.GetHolder(), "none")},
		{"Lease ends:", formatTime(status.GetLeaseExpiresAt())},
		{"Running turn:", cmp.Or(status.GetRunningTurn().GetTurnId(), "none")},
		{"Queued turns:", fmt.Sprint(status.GetQueueDepth())},
		{"Last event:", formatTime(status.GetLastEventAt())},
		{"System prompt:", record.GetSystemPrompt()},
		{"State:", record.GetState()},
	}, func(row []string) bool { return row[1] == "" })
}

// readable returns the text of a message that has nothing else, and any other message as it is stored.
func readable(message string) (role, text string) {
	view, err := codec.DecodeMessage(sessionmodel.Message(message))
	if err != nil {
		return "message", message
	}
	role = strings.ToLower(string(view.Role))
	if len(view.ToolUses)+len(view.ToolResults)+len(view.Artifacts) > 0 ||
		slices.ContainsFunc(view.Content, func(block codec.Block) bool { return block.Type != codec.BlockText }) {
		return role, message
	}
	return role, view.Text()
}
