package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"connectrpc.com/connect/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// A record fits in one request, and JSON spells a byte with six at most.
const maxLineBytes = 6 * limits.RequestBytes

// maxUnreadableRun spares the user a complaint about every line of the wrong file.
const maxUnreadableRun = 20

// An item is a tenant, a grant, a task, or a record with all its entries, values and turns, that has passed every check.
type item struct {
	line
	number int
	body   body
}

func (i *item) sessionID() string { return cmp.Or(i.Record.GetSessionId(), i.Task.GetSessionId()) }

func (i *item) entryCount() int32 { return modelproto.CountAll(i.Record) }

// A reader turns lines into items. A bad line costs the session that it is in, and no other.
type reader struct {
	tally *Tally
	// deliver takes over the item, whatever it returns.
	deliver func(*item) error

	number int
	ended  bool
	// unreadable counts the latest lines in a row that could not be parsed.
	unreadable int
	// open is the session whose other lines are being read.
	open *item
	// contents checks that session's values.
	contents check.Contents
	// lastTurn is the number in the id of that session's latest turn, and keys has the hashes of its turns' keys.
	lastTurn int64
	keys     map[[16]byte]bool
	// chainOpen says that one of those turns waits or goes first.
	chainOpen bool
	// skipping passes over the entries, values and turns that follow a bad line, which has been reported.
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
	if bad == nil && (l.Entry != nil || l.Value != nil || l.Turn != nil) {
		return r.takePart(l)
	}
	// A line that cannot be read belongs to the open session only if that lacks lines.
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
		r.open, r.lastTurn, r.keys, r.chainOpen = &item{line: l, number: r.number}, 0, map[[16]byte]bool{}, false
		r.contents, bad = check.ContentsOf(l.Record), check.ImportedRecord(l.firstCall())
	case l.Tenant != "":
		return r.deliver(&item{line: l, number: r.number})
	case l.Grant != nil:
		if bad = cmp.Or(check.ID("agent", l.Agent), check.ImportedGrant("grant", l.Grant)); bad == nil {
			return r.deliver(&item{line: l, number: r.number})
		}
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

func (r *reader) takePart(l line) error {
	var bad error
	switch {
	case r.skipping:
		return nil
	case r.open == nil || l.SessionID != r.open.sessionID():
		if err := r.closeOpen(); err != nil {
			return err
		}
		kind := "entry"
		if l.Turn != nil {
			kind = "turn"
		} else if l.Value != nil {
			kind = "value"
		}
		bad = fmt.Errorf("the %s does not follow the record of its session, %q", kind, l.SessionID)
	case l.Turn != nil:
		turn := l.exportedTurn()
		if bad = r.admitTurn(turn); bad == nil {
			return r.open.body.turns.add(turn)
		}
	case l.Value != nil:
		if bad = r.admitValue(l.Value); bad == nil {
			return r.open.body.addValue(l.Value)
		}
	case r.open.body.entries.count == r.open.entryCount():
		bad = fmt.Errorf("the entry is past the %d messages that the record counts", r.open.entryCount())
	default:
		if bad = check.ImportedEntry("entry", l.Entry, r.open.body.entries.count+1); bad == nil {
			return r.open.body.addEntry(l.Entry)
		}
	}
	r.reject(bad)
	return nil
}

func (r *reader) admitValue(value *sessionv1.ExportedValue) error {
	left := r.open.ValueCount - r.open.body.values.count
	err := cmp.Or(check.That(left > 0, "the value is past the valueCount, %d", r.open.ValueCount), check.ImportedValue("value", value))
	if err == nil {
		err = r.contents.Add(value)
	}
	if err == nil && left == 1 {
		err = r.contents.End()
	}
	return err
}

// admitTurn finds what the ledger would refuse only halfway through the session, after --overwrite has deleted the old one.
func (r *reader) admitTurn(turn *sessionv1.ExportedTurn) error {
	hash := sha256.Sum256([]byte(turn.GetIdempotencyKey()))
	number, key := turnid.Number(turn.GetTurn().GetTurnId()), [16]byte(hash[:])
	err := cmp.Or(
		check.That(r.open.body.turns.count < r.open.TurnCount, "the turn is past the turnCount, %d", r.open.TurnCount),
		check.ImportedTurn("", turn),
		check.That(number > r.lastTurn, "the turn is not newer than the turn before it"),
		check.That(!r.keys[key] || turn.GetTurn().GetExpired(), "an earlier turn has the same idempotencyKey"),
		check.That(!r.chainOpen || !check.OpensChain(turn), "the turn waits or goes first, and so does an earlier one"),
	)
	r.lastTurn, r.keys[key], r.chainOpen = number, true, r.chainOpen || check.OpensChain(turn)
	return err
}

func (r *reader) openIsWhole() bool {
	return r.open != nil && r.open.body.entries.count == r.open.entryCount() &&
		r.open.body.values.count == r.open.ValueCount && r.open.body.turns.count == r.open.TurnCount
}

// closeOpen waits for the line after a session's last, so that one line too many is seen before anything is written.
func (r *reader) closeOpen() error {
	r.skipping = false
	open := r.open
	if r.openIsWhole() {
		r.open = nil
		return r.deliver(open)
	}
	if open != nil {
		has := fmt.Sprintf("%d of its %d messages", open.body.entries.count, open.entryCount())
		if open.ValueCount > 0 {
			has += fmt.Sprintf(", %d of its %d values", open.body.values.count, open.ValueCount)
		}
		r.tally.problem(fmt.Errorf("line %d: session %q is left out: it is cut short, with %s and %d of its %d turns",
			open.number, open.sessionID(), has, open.body.turns.count, open.TurnCount))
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
		r.open.body.discard()
		r.open = nil
	}
}
