package program

import (
	"context"
	"io"
	"strings"
	"sync"

	"aimon.example/sessiond.git/internal/contract/limits"
)

// An output collects a program's standard output, up to the limit. Writing never
// waits for the gateway, so the pipe is drained by the time it has to be closed.
type output struct {
	fail  context.CancelCauseFunc
	grown chan struct{}

	mu   sync.Mutex
	text strings.Builder
}

func newOutput(fail context.CancelCauseFunc) *output {
	return &output{fail: fail, grown: make(chan struct{}, 1)}
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Len()+len(text) > limits.TextBytes {
		err := tooLarge("the program's output", limits.TextBytes)
		o.fail(err)
		return 0, err
	}
	o.text.Write(text)
	select {
	case o.grown <- struct{}{}:
	default:
	}
	return len(text), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// finish follows the last Write, and returns all that was written.
func (o *output) finish() string {
	close(o.grown)
	return o.String()
}

// relay emits the text as it grows, and returns after finish.
func (o *output) relay(ctx context.Context, emit func(context.Context, string) error) {
	sent := 0
	for range o.grown {
		text := o.String()
		if len(text) == sent {
			continue
		}
		if err := emit(ctx, text[sent:]); err != nil {
			o.fail(err)
			return
		}
		sent = len(text)
	}
}

const tailBytes = 4 << 10

// A tail passes a program's standard error on, and keeps the end of it.
type tail struct {
	copyTo io.Writer
	kept   []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.kept = append(t.kept, text...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	_, _ = t.copyTo.Write(text) // A log that cannot be written must not fail the turn.
	return len(text), nil
}

// String drops what is left of a character that the cut split.
func (t *tail) String() string { return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "")) }
