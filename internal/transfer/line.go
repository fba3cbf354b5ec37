// Package transfer moves sessions and tasks between a gateway and a file of JSON
// Lines. Its memory does not grow with the file, or with any session in it.
// docs/cli.md describes the file.
package transfer

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"

	"aimon.example/sessiond.git/client"
)

const format = "sessiond/1"

// A line has one of Record, Entry, Task and End. Its keys are frozen.
type line struct {
	Format string `json:"format"`

	Record   *client.SessionRecord `json:"record,omitzero"`
	LastTurn *client.Turn          `json:"lastTurn,omitzero"`

	SessionID string                  `json:"sessionId,omitzero"`
	Entry     *client.TranscriptEntry `json:"entry,omitzero"`

	Task *client.Task `json:"task,omitzero"`

	// End closes a file, which shows one that was cut between two sessions.
	End bool `json:"end,omitzero"`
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
		if json.Unmarshal(text, &named) != nil || named.Format == format {
			return l, fmt.Errorf("it is cut short, or not valid: %w", err)
		}
		l.Format = named.Format
	}
	kinds := 0
	for _, has := range []bool{l.Record != nil, l.Entry != nil, l.Task != nil, l.End} {
		if has {
			kinds++
		}
	}
	switch {
	case l.Format == "":
		return l, errors.New(`it has no "format", so sessiond export did not write it`)
	case l.Format != format:
		return l, fmt.Errorf("%w %q: this sessiond reads %q", errUnknownFormat, l.Format, format)
	case kinds != 1:
		return l, errors.New(`it must have one of "record", "entry", "task" and "end"`)
	}
	return l, nil
}
