package redisdb

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"aimon.example/sessiond.git/internal/storage/cas"
)

// Time encodes a time as scripts expect it. The zero time is empty.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strconv.FormatInt(t.UnixMicro(), 10)
}

// Ordered encodes a number that is not negative so that text order is numeric order. A score would round it.
func Ordered(n int64) string { return fmt.Sprintf("%019d", n) }

// Fields encodes names and values, in turn, for the prelude's setFields.
func Fields(pairs ...any) []any { return append([]any{len(pairs) / 2}, pairs...) }

// A Reply is what is left to read of a script's list, or its error.
type Reply struct {
	values []any
	err    error
	// retry is set if the call may be sent again.
	retry bool
}

func newReply(result any, err error) *Reply {
	values, _ := result.([]any)
	return &Reply{values: values, err: err}
}

// Err returns the script's error, or the first of Scan.
func (r *Reply) Err() error { return r.err }

// More reports whether there is no error, and a value to read.
func (r *Reply) More() bool { return r.err == nil && len(r.values) > 0 }

// Scan reads the next values. One that is absent or empty gives the zero value.
func (r *Reply) Scan(targets ...any) error {
	if r.err == nil && len(r.values) < len(targets) {
		r.err = fmt.Errorf("a script returned %d values in place of %d", len(r.values), len(targets))
	}
	for _, target := range targets {
		if r.err != nil {
			break
		}
		text, _ := r.values[0].(string)
		if number, ok := r.values[0].(int64); ok {
			text = strconv.FormatInt(number, 10)
		}
		r.values, r.err = r.values[1:], decode(text, target)
	}
	return r.err
}

// Rest reads all the values that are left, as text.
func (r *Reply) Rest() (texts []string, err error) {
	for r.More() {
		texts = append(texts, "")
		_ = r.Scan(&texts[len(texts)-1]) // The reply keeps the error.
	}
	return texts, r.err
}

// Saved reads the answer of a compare-and-set, which is 0 for cas.ErrConflict.
func (r *Reply) Saved() error {
	var saved bool
	if err := r.Scan(&saved); err != nil || saved {
		return err
	}
	return cas.ErrConflict
}

func decode(text string, target any) error {
	switch target := target.(type) {
	case *string:
		*target = text
		return nil
	case *[]byte:
		if *target = nil; text != "" {
			*target = []byte(text)
		}
		return nil
	}
	number, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	switch target := target.(type) {
	case *int64:
		*target = number
	case *int32:
		*target = int32(number)
	case *int:
		*target = int(number)
	case *bool:
		*target = number != 0
	case *time.Time:
		if *target = (time.Time{}); text != "" {
			*target = time.UnixMicro(number).UTC()
		}
	default:
		return fmt.Errorf("cannot read a script's value into a %T", target)
	}
	return err
}
