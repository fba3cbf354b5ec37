package sessionmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxJSONDepth is how many arrays and objects a [Message] may nest.
const MaxJSONDepth = 1000

// ErrTooDeep reports a [Message] nested deeper than [MaxJSONDepth].
var ErrTooDeep = fmt.Errorf("is nested deeper than the limit of %d levels", MaxJSONDepth)

// Message is one JSON value as text, kept byte for byte. What it means is up to
// the agent. It is a string to a JSON encoder; to embed the value itself,
// convert it to [json.RawMessage].
type Message string

// NewMessage encodes v by the rules of [json.Marshal], except that <, > and &
// are left unescaped.
func NewMessage(v any) (Message, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return "", fmt.Errorf("encode message: %w", err)
	}
	m := Message(strings.TrimSuffix(text.String(), "\n"))
	if err := m.Validate(); err != nil {
		return "", fmt.Errorf("message %w", err)
	}
	return m, nil
}

// Validate checks, in linear time, that m is UTF-8 holding exactly one JSON
// value no deeper than [MaxJSONDepth]. Only the grammar counts: duplicate keys,
// escapes of NUL or of a lone surrogate, and numbers of any size all pass. The
// error is a predicate, such as "is empty", and quotes one character at most.
func (m Message) Validate() error {
	switch {
	case m == "":
		return errEmpty
	case !utf8.ValidString(string(m)):
		return errNotUTF8
	case m.tooDeep():
		return ErrTooDeep
	}
	text := []byte(m)
	if json.Valid(text) {
		return nil
	}
	// Only Unmarshal says what is wrong, and where.
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("is not one JSON value: %w at byte %d", err, syntax.Offset)
	}
	return fmt.Errorf("is not one JSON value: %w", err)
}

// tooDeep counts the brackets outside strings, and stops at the limit.
func (m Message) tooDeep() bool {
	depth, inString := 0, false
	for i := 0; i < len(m); i++ {
		switch c := m[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			if depth++; depth > MaxJSONDepth {
				return true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return false
}
