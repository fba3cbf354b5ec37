package sessionmodel

import (
	"crypto/rand"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// MaxIDBytes is the length limit of an id or an agent's name.
const MaxIDBytes = 256

// SessionID identifies a durable session. The caller picks it.
type SessionID string

// TurnID addresses one turn of a session.
type TurnID string

// ExecutionID identifies work that has no session of its own, such as a
// subagent. It grants nothing that a [SessionID] does.
type ExecutionID string

// NewExecutionID returns a random id that no other execution has.
func NewExecutionID() ExecutionID {
	return ExecutionID("exec-" + rand.Text())
}

var (
	errEmpty   = errors.New("is empty")
	errNotUTF8 = errors.New("is not valid UTF-8")
)

// ValidateID checks that s is 1 to [MaxIDBytes] bytes of UTF-8 with no control
// character. Ids are neither trimmed nor case-folded: "a", "A" and "a " are
// three ids. The error is a predicate, such as "is empty", and never quotes s.
func ValidateID(s string) error {
	switch {
	case s == "":
		return errEmpty
	case len(s) > MaxIDBytes:
		return fmt.Errorf("is %d bytes long, over the limit of %d", len(s), MaxIDBytes)
	case !utf8.ValidString(s):
		return errNotUTF8
	}
	for _, r := range s {
		if unicode.IsControl(r) {
			return fmt.Errorf("holds the control character %U", r)
		}
	}
	return nil
}
