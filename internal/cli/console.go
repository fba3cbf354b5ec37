package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/mattn/go-isatty"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A console is where a command prints.
type console struct {
	stdout, stderr stream
	json           bool
}

func newConsole() *console {
	return &console{stdout: newStream(os.Stdout), stderr: newStream(os.Stderr)}
}

// A stream passes text through, but lets none of it drive a terminal. Each write must hold whole characters.
type stream struct {
	to       io.Writer
	terminal bool
}

func newStream(file *os.File) stream { return stream{file, isTerminal(file)} }

func isTerminal(file *os.File) bool {
	return isatty.IsTerminal(file.Fd()) || isatty.IsCygwinTerminal(file.Fd())
}

func (s stream) Write(text []byte) (int, error) {
	if !s.terminal {
		return s.to.Write(text)
	}
	if _, err := io.WriteString(s.to, escape(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n\t")); err != nil {
		return 0, err
	}
	return len(text), nil
}

// escape spells out the control characters that are not in keep. It does so as JSON does, so JSON keeps its meaning.
func escape(text, keep string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// notef tells the user something that is not a result.
func (c *console) notef(format string, args ...any) {
	_, _ = fmt.Fprintf(c.stderr, "sessiond: %s\n", fmt.Sprintf(format, args...))
}

// result prints reply with --json, and otherwise a line of text.
func (c *console) result(reply proto.Message, text string) error {
	if c.json {
		return c.printJSON(apiJSON{reply})
	}
	_, err := fmt.Fprintln(c.stdout, text)
	return err
}

func (c *console) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// apiJSON gives a message the form that it has in the API.
type apiJSON struct{ message proto.Message }

func (a apiJSON) MarshalJSON() ([]byte, error) { return protojson.Marshal(a.message) }

func (c *console) printTable(rows [][]string) error {
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escape(cell, "")
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Local().Format(time.RFC3339)
}
