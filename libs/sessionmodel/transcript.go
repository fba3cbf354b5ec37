package sessionmodel

import (
	"fmt"
	"slices"
)

// SessionTranscript is a system prompt and a history of messages. It is
// immutable: a method that would change it returns another transcript, and a
// slice that goes in or comes out is a copy. The zero value is empty.
//
// Transcripts share the history they have in common, so any number of
// goroutines may append to the same one, each paying only for what it appends.
// Compare them with [SessionTranscript.Equal].
type SessionTranscript struct {
	_            [0]func() // forbids ==, which would compare histories by address
	systemPrompt string
	newest       *chunk
}

// A chunk holds the messages of one append, at least one, and is never written
// to once it is linked.
type chunk struct {
	older    *chunk
	start    int // the index of messages[0] in the transcript
	messages []Message
}

// NewSessionTranscript returns a transcript of the messages. An empty system
// prompt means none.
func NewSessionTranscript(systemPrompt string, messages ...Message) SessionTranscript {
	return SessionTranscript{systemPrompt: systemPrompt}.Append(messages...)
}

// SystemPrompt returns the system prompt, or "" if there is none.
func (t SessionTranscript) SystemPrompt() string { return t.systemPrompt }

// Len returns the number of messages.
func (t SessionTranscript) Len() int {
	if t.newest == nil {
		return 0
	}
	return t.newest.start + len(t.newest.messages)
}

// Messages returns a copy of the history, oldest first.
func (t SessionTranscript) Messages() []Message { return t.Last(t.Len()) }

// Last returns a copy of the newest n messages, oldest first, or of all of them
// if there are fewer. It costs what it returns.
func (t SessionTranscript) Last(n int) []Message {
	n = min(n, t.Len())
	if n <= 0 {
		return nil
	}
	last := make([]Message, n)
	for c := t.newest; n > 0; c = c.older {
		take := min(n, len(c.messages))
		n -= take
		copy(last[n:], c.messages[len(c.messages)-take:])
	}
	return last
}

// WithSystemPrompt returns the same history under another system prompt.
func (t SessionTranscript) WithSystemPrompt(systemPrompt string) SessionTranscript {
	t.systemPrompt = systemPrompt
	return t
}

// Append returns t followed by the messages, which it does not validate.
func (t SessionTranscript) Append(messages ...Message) SessionTranscript {
	if len(messages) > 0 {
		t.newest = &chunk{older: t.newest, start: t.Len(), messages: slices.Clone(messages)}
	}
	return t
}

// Truncate returns t with only its first keep messages. Like a slice
// expression, it panics unless 0 <= keep <= t.Len().
func (t SessionTranscript) Truncate(keep int) SessionTranscript {
	if keep < 0 || keep > t.Len() {
		panic(fmt.Sprintf("sessionmodel: cannot keep %d of %d messages", keep, t.Len()))
	}
	for t.newest != nil && t.newest.start >= keep {
		t.newest = t.newest.older
	}
	if t.Len() > keep {
		c := t.newest
		kept := c.messages[:keep-c.start]
		// Copying frees the dropped messages. Waiting until they are the
		// majority keeps its cost within that of what was dropped.
		if len(kept) < cap(kept)/2 {
			kept = slices.Clone(kept)
		}
		t.newest = &chunk{older: c.older, start: c.start, messages: kept}
	}
	return t
}

// ReplaceFirst returns t with the messages in place of its first n, or of all if it has fewer.
func (t SessionTranscript) ReplaceFirst(n int, messages ...Message) SessionTranscript {
	return NewSessionTranscript(t.systemPrompt, messages...).Append(t.Last(t.Len() - n)...)
}

// Equal reports whether t and other have the same system prompt and messages,
// byte for byte.
func (t SessionTranscript) Equal(other SessionTranscript) bool {
	return t.systemPrompt == other.systemPrompt && t.Len() == other.Len() &&
		(t.newest == other.newest || slices.Equal(t.Messages(), other.Messages()))
}
