package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"connectrpc.com/connect/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"aimon.example/sessiond.git/internal/check"
	"aimon.example/sessiond.git/internal/limits"
	"aimon.example/sessiond.git/internal/size"
)

// A record fits in one request, and JSON spells a byte with six at most.
const maxLineBytes = 6 * limits.RequestBytes

// maxUnreadableRun spares the user a complaint about every line of the wrong file.
const maxUnreadableRun = 20

// An item is a task, or a record with all its entries, that has passed every check.
type item struct {
	line
	number  int
	entries spool
}

func (i *item) sessionID() string { return cmp.Or(i.Record.GetSessionId(), i.Task.GetSessionId()) }

// A reader turns lines into items. A bad line costs the session that it is in, and no other.
type reader struct {
	tally *Tally
	// deliver takes over the item, whatever it returns.
	deliver func(*item) error

	number int
	ended  bool
	// unreadable counts the latest lines in a row that could not be parsed.
	unreadable int
	// open is the session whose entries are being read.
	open *item
	// skipping passes over the entries that follow a bad line, which has been reported.
	skipping bool
}

func (r *reader) read(from io.Reader) error {
	defer r.dropOpen()
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		r.number++
		// Files that were joined have a byte order mark at each seam.
		if text := bytes.Trim(lines.Bytes(), "\ufeff \t\r"); len(text) > 0 {
			if err := r.take(text); err != nil {
				return err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than %s", r.number+1, size.Bytes(maxLineBytes))
	case err != nil:
		return err
	}
	if err := r.closeOpen(); err != nil {
		return err
	}
	if !r.ended {
		r.tally.problem(fmt.Errorf(`the file is cut short: it stops after line %d, without {"format":%q,"end":true}`, r.number, format))
	}
	return nil
}

// take returns an error only if reading cannot go on.
func (r *reader) take(text []byte) error {
	l, bad := parseLine(text)
	r.ended = l.End && bad == nil
	if r.unreadable++; bad == nil {
		r.unreadable = 0
	}
	if bad == nil && l.Entry != nil {
		return r.takeEntry(l)
	}
	// A line that cannot be read belongs to the open session only if that lacks entries.
	if bad == nil || r.openIsWhole() {
		if err := r.closeOpen(); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(bad, errUnknownFormat):
		return fmt.Errorf("line %d: %w", r.number, bad)
	case r.unreadable == maxUnreadableRun:
		return fmt.Errorf("line %d: %d lines in a row cannot be read, so this is no export", r.number, r.unreadable)
	case bad != nil:
	case l.Record != nil:
		r.open = &item{line: l, number: r.number}
		bad = check.ImportedRecord(l.Record, l.LastTurn)
	case l.Task != nil:
		if bad = check.Task(l.Task); bad == nil {
			return r.deliver(&item{line: l, number: r.number})
		}
	}
	if bad != nil {
		r.reject(bad)
	}
	return nil
}

func (r *reader) takeEntry(l line) error {
	var bad error
	switch {
	case r.skipping:
		return nil
	case r.open == nil || l.SessionID != r.open.sessionID():
		if err := r.closeOpen(); err != nil {
			return err
		}
		bad = fmt.Errorf("the entry does not follow the record of its session, %q", l.SessionID)
	case r.openIsWhole():
		bad = fmt.Errorf("the entry is past the record's messageCount, %d", r.open.entries.count)
	default:
		if bad = check.ImportedEntry("entry", l.Entry, r.open.entries.count+1); bad == nil {
			return r.open.entries.add(l.Entry)
		}
	}
	r.reject(bad)
	return nil
}

func (r *reader) openIsWhole() bool {
	return r.open != nil && r.open.entries.count == r.open.Record.GetMessageCount()
}

// closeOpen waits for the line after a session's last, so that one entry too many is seen before anything is written.
func (r *reader) closeOpen() error {
	r.skipping = false
	open := r.open
	if r.openIsWhole() {
		r.open = nil
		return r.deliver(open)
	}
	if open != nil {
		r.tally.problem(fmt.Errorf("line %d: session %q is left out: it is cut short, with %d of its %d messages",
			open.number, open.sessionID(), open.entries.count, open.Record.GetMessageCount()))
		r.dropOpen()
	}
	return nil
}

func (r *reader) reject(cause error) {
	if refusal, ok := errors.AsType[*connect.Error](cause); ok {
		cause = errors.New(refusal.Message())
	}
	if r.open != nil {
		cause = fmt.Errorf("session %q is left out: %w", r.open.sessionID(), cause)
	}
	r.tally.problem(fmt.Errorf("line %d: %w", r.number, cause))
	r.dropOpen()
	r.skipping = true
}

func (r *reader) dropOpen() {
	if r.open != nil {
		r.open.entries.discard()
		r.open = nil
	}
}
