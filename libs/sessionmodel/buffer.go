package sessionmodel

import "sync"

// TranscriptBuffer is a turn's working copy of a transcript. It leaves its base
// untouched, so dropping the buffer undoes the turn. It is safe for concurrent
// use, and the zero value is a buffer on the empty transcript.
type TranscriptBuffer struct {
	mu      sync.Mutex
	current SessionTranscript
	kept    int // how many leading messages of current are the base's
}

// NewTranscriptBuffer opens a buffer on base, in constant time.
func NewTranscriptBuffer(base SessionTranscript) *TranscriptBuffer {
	return &TranscriptBuffer{current: base, kept: base.Len()}
}

// Append adds the messages at the end, without validating them.
func (b *TranscriptBuffer) Append(messages ...Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current = b.current.Append(messages...)
}

// Replace keeps the first keep messages and puts the given ones, if any, in
// place of the rest. It panics unless 0 <= keep <= b.Len().
func (b *TranscriptBuffer) Replace(keep int, messages ...Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current = b.current.Truncate(keep).Append(messages...)
	b.kept = min(b.kept, keep)
}

// ReplaceFirst puts the messages in place of the first n, and returns the content as it
// was before. It changes nothing and returns false unless 0 <= n <= b.Len().
func (b *TranscriptBuffer) ReplaceFirst(n int, messages ...Message) (before SessionTranscript, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if before = b.current; n < 0 || n > before.Len() {
		return before, false
	}
	b.current, b.kept = before.ReplaceFirst(n, messages...), 0
	return before, true
}

// Truncate drops all but the first keep messages. It panics unless
// 0 <= keep <= b.Len().
func (b *TranscriptBuffer) Truncate(keep int) { b.Replace(keep) }

// Snapshot returns the buffer's content, in constant time. Later changes to the
// buffer do not reach it.
func (b *TranscriptBuffer) Snapshot() SessionTranscript {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

// Len returns the number of messages, the base's included.
func (b *TranscriptBuffer) Len() int { return b.Snapshot().Len() }

// Messages returns a copy of the messages, the base's included.
func (b *TranscriptBuffer) Messages() []Message { return b.Snapshot().Messages() }

// Changes returns what a commit sends: how many leading messages of the base
// are kept, and the messages that follow them. The buffer's content is
// base.Truncate(keep).Append(added...).
func (b *TranscriptBuffer) Changes() (keep int, added []Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept, b.current.Last(b.current.Len() - b.kept)
}
