package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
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
		if (unicode.IsControl(r) || keep == "" && unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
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

func allAsJSON[M proto.Message](messages []M) []apiJSON {
	encoded := make([]apiJSON, len(messages))
	for i, message := range messages {
		encoded[i] = apiJSON{message}
	}
	return encoded
}

// printList prints each item with --json, and otherwise a table of them.
func printList[M proto.Message](out *console, items iter.Seq2[M, error], heading []string, row func(M) []string) error {
	rows := [][]string{heading}
	for item, err := range items {
		if err != nil {
			return err
		}
		if !out.json {
			rows = append(rows, row(item))
		} else if err := out.printJSON(apiJSON{item}); err != nil {
			return err
		}
	}
	if out.json {
		return nil
	}
	return out.printTable(rows)
}

// printSection prints a blank line and a table, if it has rows.
func (c *console) printSection(rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	return c.printTable(slices.Insert(rows, 0, nil))
}

// printText prints a blank line, a heading and a user's text, if there is any.
func (c *console) printText(heading, text string) error {
	if text == "" {
		return nil
	}
	_, err := fmt.Fprintf(c.stdout, "\n%s\n%s", heading, indent(text))
	return err
}

// indent makes lines of a user's text that cannot pass for a heading.
func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n  ") + "\n"
}

// How many characters of a long text a table shows, and a note.
const (
	cellWidth = 60
	noteWidth = 500
)

func excerpt(text string, width int) string {
	for i := range text {
		if width--; width < 0 {
			return text[:i] + "..."
		}
	}
	return text
}

func withHeading(heading []string, rows [][]string) [][]string {
	if len(rows) == 0 {
		return nil
	}
	return slices.Insert(rows, 0, heading)
}

func withoutBlanks(fields [][]string) [][]string {
	return slices.DeleteFunc(fields, func(field []string) bool { return field[1] == "" })
}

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
