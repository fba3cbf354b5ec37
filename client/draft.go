package client

import (
	"cmp"
	"sync"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A draft works out what a turn has changed and not yet stored. The buffer keeps
// its base, so nothing is lost that another goroutine appends during a checkpoint.
type draft struct {
	buffer *sessionmodel.TranscriptBuffer
	// durable says that the buffer's base is the chain's, and that saved may come from earlier runs.
	durable bool
	base    sessionmodel.SessionTranscript // the buffer's

	mu                  sync.Mutex
	state, systemPrompt draftText
	// The stored transcript starts with savedKeep messages of the buffer's base and then saved.
	savedKeep int
	saved     []sessionmodel.Message
	// unsure says that more may follow them, from a write whose reply never came.
	unsure     bool
	compaction compaction
}

type draftText struct {
	value string
	saved *string // nil if unknown
}

func (t *draftText) change() *string {
	if t.saved != nil && *t.saved == t.value {
		return nil
	}
	return new(t.value)
}

// An edit keeps the first keep stored messages and puts others after them.
type edit struct {
	keep     int
	messages []sessionmodel.Message
	// truncates says that stored messages may have to go.
	truncates           bool
	state, systemPrompt *string // nil if unchanged
	// Then the summary, if there is one, takes the place of so many leading messages.
	compactThrough int
	summary        []sessionmodel.Message
	// writeID is set if the write names the one that it follows.
	writeID string

	// The whole turn's changes, of which messages is the tail.
	baseKeep int
	added    []sessionmodel.Message
}

// A writeKind says how much of a durable handler's history a write may carry.
type writeKind int

const (
	checkpointWrite writeKind = iota
	openCommit                // after which the chain may go on
	finalCommit
)

// newDraft opens a draft on what is stored, or on a durable chain's base if there is one.
func newDraft(stored sessionmodel.SessionTranscript, state string, base *sessionv1.Base) (*draft, error) {
	d := &draft{
		savedKeep:    stored.Len(),
		state:        draftText{state, &state},
		systemPrompt: draftText{stored.SystemPrompt(), new(stored.SystemPrompt())},
	}
	if base != nil {
		if d.savedKeep = int(base.GetMessageCount()); d.savedKeep > stored.Len() {
			return nil, refusal(fault.VersionMismatch, "the chain began with %d messages, and the transcript has %d", d.savedKeep, stored.Len())
		}
		d.durable, d.saved = true, stored.Last(stored.Len()-d.savedKeep)
		d.state.value, d.systemPrompt.value = *cmp.Or(base.State, d.state.saved), *cmp.Or(base.SystemPrompt, d.systemPrompt.saved)
		stored = stored.Truncate(d.savedKeep).WithSystemPrompt(d.systemPrompt.value)
	}
	d.base, d.buffer = stored, sessionmodel.NewTranscriptBuffer(stored)
	return d, nil
}

func (d *draft) text(field *draftText) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return field.value
}

func (d *draft) setText(field *draftText, value string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	field.value = value
}

// isLast reports whether a write is the one that takes the compaction and the values. No replay could undo those.
func (d *draft) isLast(kind writeKind) bool {
	return kind == finalCommit || kind == openCommit && !d.durable
}

// pending returns the edit that would bring the record up to date.
func (d *draft) pending(kind writeKind) *edit {
	d.mu.Lock()
	defer d.mu.Unlock()
	keep, added := d.buffer.Changes()
	var through int
	var summary []sessionmodel.Message
	// A history that is empty only for now must not erase the originals.
	if len(d.compaction.originals) > 0 && (len(added) > 0 || !d.isLast(kind)) {
		added, through, summary = d.compaction.expand(added) // After a compaction the buffer keeps nothing of its base.
	}
	if !d.isLast(kind) {
		through, summary = 0, nil
	}
	// Stored messages that were put back stay. Keeping none would erase what earlier turns have compacted.
	putBack := min(sharedPrefix(added, d.base.Last(d.base.Len()-keep)), d.savedKeep-keep)
	keep, added = keep+putBack, added[putBack:]
	same := 0
	if keep == d.savedKeep {
		same = sharedPrefix(added, d.saved)
	}
	state, systemPrompt := d.state.change(), d.systemPrompt.change()
	// The next run needs the base, and a replay that has not caught up must not take back what an earlier run stored.
	if d.durable && (keep < d.savedKeep && kind != finalCommit || same == len(added) && same < len(d.saved) && kind == checkpointWrite) {
		keep, added, same = d.savedKeep, d.saved, len(d.saved)
		state, systemPrompt = nil, nil // They describe the messages that are held back.
	}
	return &edit{
		keep: keep + same, messages: added[same:], truncates: d.unsure || keep+same < d.savedKeep+len(d.saved),
		state: state, systemPrompt: systemPrompt, compactThrough: through, summary: summary,
		baseKeep: keep, added: added,
	}
}

func sharedPrefix(a, b []sessionmodel.Message) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// stored notes that the edit was written.
func (d *draft) stored(e *edit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.savedKeep, d.saved, d.unsure = e.baseKeep, e.added, false
	if e.state != nil {
		d.state.saved = e.state
	}
	if e.systemPrompt != nil {
		d.systemPrompt.saved = e.systemPrompt
	}
}

// perhapsStored notes that the edit may have been written. The next one then
// replaces all that it touched, which gives the same record either way.
func (d *draft) perhapsStored(e *edit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.savedKeep, d.saved, d.unsure = e.baseKeep, e.added[:e.keep-e.baseKeep], true
	if e.state != nil {
		d.state.saved = nil
	}
	if e.systemPrompt != nil {
		d.systemPrompt.saved = nil
	}
}

func (e *edit) isEmpty() bool {
	return !e.truncates && len(e.messages) == 0 && len(e.summary) == 0 && e.state == nil && e.systemPrompt == nil
}

// applyTo does to a transcript what sessiond does to the stored one.
func (e *edit) applyTo(stored sessionmodel.SessionTranscript) sessionmodel.SessionTranscript {
	if stored = stored.Truncate(e.keep).Append(e.messages...); len(e.summary) > 0 {
		return stored.ReplaceFirst(e.compactThrough, e.summary...)
	}
	return stored
}

func textsOf(messages []sessionmodel.Message) []string {
	texts := make([]string, len(messages))
	for i, message := range messages {
		texts[i] = string(message)
	}
	return texts
}
