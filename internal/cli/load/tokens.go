package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The pace of the streamed turn's model.
const (
	Tokens   = 100
	TokenGap = 20 * time.Millisecond
)

// ErrWrong marks a token, a reply or a history that is not the one expected.
var ErrWrong = errors.New("wrong")

func token(reply string, n int) string { return reply[n*len(reply)/Tokens : (n+1)*len(reply)/Tokens] }

// Generate plays the model, and emits the reply in [Tokens] pieces. The first begins with the time in Unix
// microseconds and a space, which tells a reader when each was due. So an emit that blocks counts as delay.
func Generate(ctx context.Context, reply string, emit func(token string) error) error {
	began := time.Now()
	err := emit(fmt.Sprintf("%d %s", began.UnixMicro(), token(reply, 0)))
	for n := 1; n < Tokens && err == nil; n++ {
		if err = Sleep(ctx, time.Until(began.Add(time.Duration(n)*TokenGap))); err == nil {
			err = emit(token(reply, n))
		}
	}
	return err
}

// Sleep ends early, with the cause, if ctx does.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A Reader checks the tokens of one turn.
type Reader struct {
	reply string
	began time.Time
	read  int
	err   error
}

// NewReader returns a reader that expects the turn's [Reply].
func NewReader(sessionID string, turn int) *Reader { return &Reader{reply: Reply(sessionID, turn)} }

// Read takes the next token, and returns how long ago the model made it. A wrong one has no delay.
func (r *Reader) Read(text string) time.Duration {
	if r.read == 0 {
		var prefix string
		prefix, text, _ = strings.Cut(text, " ")
		if micros, err := strconv.ParseInt(prefix, 10, 64); err == nil {
			r.began = time.UnixMicro(micros)
		}
	}
	n := r.read
	r.read++
	if r.err == nil && (r.began.IsZero() || n >= Tokens || text != token(r.reply, n)) {
		r.err = fmt.Errorf("token %d is %w", n+1, ErrWrong)
	}
	if r.err != nil {
		return 0
	}
	return time.Since(r.began) - time.Duration(n)*TokenGap
}

// Check fails unless every token came once and in order.
func (r *Reader) Check() error {
	if r.err == nil && r.read != Tokens {
		return fmt.Errorf("the stream is %w: it ended after %d tokens", ErrWrong, r.read)
	}
	return r.err
}
