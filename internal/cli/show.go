package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type showCommand struct {
	sessionArgument
	Last *int32   `placeholder:"N" help:"Only the last N messages. 0 leaves the transcript out."`
	View viewFlag `default:"context" help:"Which messages: context for what the model sees, or all for every original, compacted or not."`
	Turn string   `placeholder:"ID" help:"The turn to show, with its chain's steps. Default: the one that is running or waiting, or else the last."`
}

// A sessionReport is all that show prints.
type sessionReport struct {
	turnReport
	record  *client.SessionRecord
	status  *client.Status
	queued  []*client.Turn
	files   []*client.File
	entries []*client.TranscriptEntry
}

func (c *showCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	r, err := c.read(ctx, gateway)
	if err != nil {
		return err
	}
	if out.json {
		var turn *apiJSON
		if r.turn != nil {
			turn = &apiJSON{r.turn}
		}
		return out.printJSON(struct {
			Record  apiJSON   `json:"record"`
			Status  apiJSON   `json:"status"`
			Turn    *apiJSON  `json:"turn,omitempty"`
			Steps   []apiJSON `json:"steps"`
			Queued  []apiJSON `json:"queued"`
			Files   []apiJSON `json:"files"`
			Entries []apiJSON `json:"entries"`
		}{apiJSON{r.record}, apiJSON{r.status}, turn, allAsJSON(r.steps), allAsJSON(r.queued), allAsJSON(r.files), allAsJSON(r.entries)})
	}
	failure, err := lastError(ctx, gateway, r.record)
	if err != nil {
		return err
	}
	var queued, files [][]string
	for _, file := range r.files {
		files = append(files, fileRow(file))
	}
	for _, turn := range r.queued {
		queued = append(queued, turnRow(turn))
	}
	if err := cmp.Or(out.printTable(summary(r.record, r.status, failure)),
		out.printSection(withHeading(fileColumns, files)), out.printSection(withHeading(turnColumns, queued))); err != nil {
		return err
	}
	if c.Turn != "" || !r.isPlain() {
		if err := r.print(out); err != nil {
			return err
		}
	}
	for _, entry := range r.entries {
		role, text := readable(entry.GetMessage())
		if client.View(c.View) == client.ViewContext && entry.GetSeq() <= r.record.GetSummaryCount() {
			role += " (summary)"
		}
		if _, err := fmt.Fprintf(out.stdout, "\n[%d] %s\n%s", entry.GetSeq(), role, indent(text)); err != nil {
			return err
		}
	}
	return nil
}

func (c *showCommand) read(ctx context.Context, gateway *client.Client) (r sessionReport, err error) {
	if r.entries, err = c.transcript(ctx, gateway); err != nil {
		return r, err
	}
	if r.record, err = gateway.GetRecord(ctx, c.SessionID); err != nil {
		return r, err
	}
	if r.status, err = gateway.GetStatus(ctx, c.SessionID); err != nil {
		return r, err
	}
	if r.files, err = collect(gateway.ListFiles(ctx, c.SessionID)); err != nil {
		return r, err
	}
	if r.status.GetQueueDepth()+r.status.GetScheduled() > 0 {
		if r.queued, err = collect(gateway.ListTurns(ctx, c.SessionID, client.TurnFilter{State: client.TurnQueued})); err != nil {
			return r, err
		}
	}
	if id := cmp.Or(c.Turn, r.status.GetRunningTurn().GetTurnId(), r.status.GetWaitingTurn().GetTurnId(), r.record.GetLastTurnId()); id != "" {
		r.turnReport, err = readTurnReport(ctx, gateway, c.SessionID, id)
	}
	if c.Turn == "" && errors.Is(err, client.ErrTurnNotFound) {
		return r, nil // An imported record may name a turn that was not kept.
	}
	return r, err
}

func collect[T any](items iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func (c *showCommand) transcript(ctx context.Context, gateway *client.Client) ([]*client.TranscriptEntry, error) {
	filter := client.TranscriptFilter{View: client.View(c.View)}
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
	return formatError(turn.GetError()), err
}

func summary(record *client.SessionRecord, status *client.Status, failure string) [][]string {
	lastTurn := record.GetLastTurnId()
	if lastTurn != "" {
		lastTurn += " (" + stateName(record.GetLastTurnState()) + ")"
	}
	var compacted string
	if record.GetCompactedCount() > 0 {
		compacted = count(int64(record.GetCompactedCount()), "message") + ", which --view=all shows"
	}
	return withoutBlanks([][]string{
		{"Session:", record.GetSessionId()},
		{"Title:", record.GetTitle()},
		{"Agent:", record.GetAgent()},
		{"Owner:", record.GetOwner()},
		{"Parent:", record.GetParent().GetSessionId()},
		{"Labels:", formatLabels(record.GetLabels())},
		{"Created:", formatTime(record.GetCreatedAt())},
		{"Updated:", formatTime(record.GetUpdatedAt())},
		{"Active:", formatTime(record.GetActiveAt())},
		{"Turns:", total(record, (*sessionv1.SessionTotals).GetTurnCount)},
		{"Tokens:", total(record, (*sessionv1.SessionTotals).GetTotalTokens)},
		{"Messages:", fmt.Sprint(record.GetMessageCount())},
		{"Compacted:", compacted},
		{"Last turn:", lastTurn},
		{"Last error:", failure},
		{"Holder:", cmp.Or(status.GetHolder(), "none")},
		{"Lease ends:", formatTime(status.GetLeaseExpiresAt())},
		{"Running turn:", cmp.Or(status.GetRunningTurn().GetTurnId(), "none")},
		{"Waiting turn:", status.GetWaitingTurn().GetTurnId()},
		{"Queued turns:", fmt.Sprint(status.GetQueueDepth())},
		{"Scheduled turns:", fmt.Sprint(status.GetScheduled())},
		{"Last event:", formatTime(status.GetLastEventAt())},
		{"System prompt:", record.GetSystemPrompt()},
		{"State:", record.GetState()},
	})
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
