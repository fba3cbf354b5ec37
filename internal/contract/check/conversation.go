package check

import (
	"cmp"
	"strings"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// Title checks a session's title, which may be empty.
func Title(field, title string) error { return sized(field, title, limits.TitleBytes) }

// Compaction checks one that may be absent.
func Compaction(compaction *sessionv1.Compaction) error {
	count := len(compaction.GetMessages())
	switch {
	case compaction == nil:
		return nil
	case count > limits.SummaryMessages:
		return fault.TooLarge.Errorf("the summary has %d messages, over the limit of %d", count, limits.SummaryMessages)
	}
	return cmp.Or(
		That(compaction.GetThroughSeq() > 0, "throughSeq is required: it says how many leading messages the summary replaces"),
		That(count > 0, "the summary needs at least one message"),
		Messages(compaction.GetMessages()))
}

// OptionalKey checks the key of a value, or its beginning.
func OptionalKey(field, key string) error {
	return cmp.Or(sized(field, key, limits.KeyBytes), That(!strings.Contains(key, "\x00"), "%s holds a NUL", field))
}

// Value checks one key and its bytes.
func Value(key string, value []byte) error {
	err := cmp.Or(That(key != "", "a value's key is empty"), OptionalKey("a value's key", key))
	if err == nil && len(value) > limits.TextBytes {
		return fault.TooLarge.Errorf("value %q is %d bytes, over the limit of %d", key, len(value), limits.TextBytes)
	}
	return err
}

// Values checks what one write puts and removes.
func Values(values map[string][]byte, remove []string) error {
	if count := len(values) + len(remove); count > limits.KeysPerWrite {
		return fault.TooLarge.Errorf("the write names %d values, over the limit of %d", count, limits.KeysPerWrite)
	}
	for key, value := range values {
		if err := Value(key, value); err != nil {
			return err
		}
	}
	removed := map[string]bool{}
	for _, key := range remove {
		_, put := values[key]
		if err := cmp.Or(Value(key, nil), That(!put && !removed[key], "the write names value %q twice", key)); err != nil {
			return err
		}
		removed[key] = true
	}
	return nil
}
