// Package transfer moves sessions and tasks between a gateway and a file of JSON
// Lines. Its memory does not grow with the file, or with the texts and files of any session in it.
// docs/cli.md describes the file.
package transfer

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const format = "sessiond/2"

// readFormats includes the first, which has no tenant and no turns.
var readFormats = []string{"sessiond/1", format}

// A line has one of Tenant, Grant, Record, Entry, Value, Turn, Task and End. Its keys are frozen.
type line struct {
	Format string `json:"format"`

	// Tenant opens a file, and says whose sessions it has.
	Tenant string `json:"tenant,omitzero"`

	Agent string        `json:"agent,omitzero"`
	Grant *client.Grant `json:"grant,omitzero"`

	Record        *client.SessionRecord     `json:"record,omitzero"`
	LastTurn      *client.Turn              `json:"lastTurn,omitzero"`
	LostTurn      *client.Turn              `json:"lostTurn,omitzero"`
	ResumedTurnID string                    `json:"resumedTurnId,omitzero"`
	TurnCount     int32                     `json:"turnCount,omitzero"`
	ValueCount    int32                     `json:"valueCount,omitzero"`
	Chains        *sessionv1.ExportedChains `json:"chains,omitzero"`

	SessionID string                   `json:"sessionId,omitzero"`
	Entry     *client.TranscriptEntry  `json:"entry,omitzero"`
	Value     *sessionv1.ExportedValue `json:"value,omitzero"`

	Turn            *client.Turn         `json:"turn,omitzero"`
	IdempotencyKey  string               `json:"idempotencyKey,omitzero"`
	HandBacks       int32                `json:"handBacks,omitzero"`
	FirstTurnID     string               `json:"firstTurnId,omitzero"`
	Retry           int32                `json:"retry,omitzero"`
	DefaultAttempts bool                 `json:"defaultAttempts,omitzero"`
	Ran             *durationpb.Duration `json:"ran,omitzero"`
	Steers          bool                 `json:"steers,omitzero"`
	GoesFirst       bool                 `json:"goesFirst,omitzero"`
	Reserved        bool                 `json:"reserved,omitzero"`
	Withdrawn       bool                 `json:"withdrawn,omitzero"`

	Task *client.Task `json:"task,omitzero"`

	// End closes a file, which shows one that was cut between two sessions.
	End bool `json:"end,omitzero"`
}

// firstCall returns what the line of a record brings to an import.
func (l line) firstCall() *sessionv1.ImportRecordRequest {
	return &sessionv1.ImportRecordRequest{
		SessionId: l.Record.GetSessionId(), Record: l.Record, LastTurn: l.LastTurn, LostTurn: l.LostTurn, ResumedTurnId: l.ResumedTurnID, TurnCount: l.TurnCount,
		ValueCount: l.ValueCount, Chains: l.Chains,
	}
}

func turnLine(sessionID string, t *sessionv1.ExportedTurn) line {
	return line{
		SessionID: sessionID, Turn: t.GetTurn(), IdempotencyKey: t.GetIdempotencyKey(), HandBacks: t.GetHandBacks(), FirstTurnID: t.GetFirstTurnId(),
		Retry: t.GetRetry(), DefaultAttempts: t.GetDefaultAttempts(), Ran: t.GetRan(), Steers: t.GetSteers(), GoesFirst: t.GetGoesFirst(),
		Reserved: t.GetReserved(), Withdrawn: t.GetWithdrawn(),
	}
}

func (l line) exportedTurn() *sessionv1.ExportedTurn {
	return &sessionv1.ExportedTurn{
		Turn: l.Turn, IdempotencyKey: l.IdempotencyKey, HandBacks: l.HandBacks, FirstTurnId: l.FirstTurnID,
		Retry: l.Retry, DefaultAttempts: l.DefaultAttempts, Ran: l.Ran, Steers: l.Steers, GoesFirst: l.GoesFirst,
		Reserved: l.Reserved, Withdrawn: l.Withdrawn,
	}
}

var apiForm = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(protojson.Marshal)),
	json.WithUnmarshalers(json.UnmarshalFunc(protojson.Unmarshal)),
	json.RejectUnknownMembers(true),
)

// writeTo makes one write, of the whole line.
func (l line) writeTo(w io.Writer) error {
	l.Format = format
	text, err := json.Marshal(l, apiForm)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

var errUnknownFormat = errors.New("unknown format")

func parseLine(text []byte) (l line, err error) {
	if err = json.Unmarshal(text, &l, apiForm); err != nil {
		// Another format may differ in anything, so its name is the better explanation.
		var named struct {
			Format string `json:"format"`
		}
		if json.Unmarshal(text, &named) != nil || slices.Contains(readFormats, named.Format) {
			return l, fmt.Errorf("it is cut short, or not valid: %w", err)
		}
		l.Format = named.Format
	}
	kinds := 0
	for _, has := range []bool{l.Tenant != "", l.Grant != nil, l.Record != nil, l.Entry != nil, l.Value != nil, l.Turn != nil, l.Task != nil, l.End} {
		if has {
			kinds++
		}
	}
	switch {
	case l.Format == "":
		return l, errors.New(`it has no "format", so sessiond export did not write it`)
	case !slices.Contains(readFormats, l.Format):
		return l, fmt.Errorf("%w %q: this sessiond reads %q", errUnknownFormat, l.Format, readFormats)
	case kinds != 1:
		return l, errors.New(`it must have one of "tenant", "grant", "record", "entry", "value", "turn", "task" and "end"`)
	}
	return l, nil
}
