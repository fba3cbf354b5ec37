package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/size"
)

// readInput returns text, or for "-" all of standard input without its byte order mark.
func readInput(ctx context.Context, text string, out *console) (string, error) {
	if text != "-" {
		return strings.TrimPrefix(text, "\uFEFF"), nil
	}
	if isTerminal(os.Stdin) {
		out.notef("type the input, and end it with Ctrl-D (Ctrl-Z on Windows)")
	}
	var input []byte
	read := make(chan error, 1)
	go func() {
		var err error
		input, err = io.ReadAll(io.LimitReader(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), limits.TextBytes+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		if err != nil {
			return "", fmt.Errorf("read the input: %w", err)
		}
	}
	if len(input) > limits.TextBytes {
		return "", exitf(exitOverLimit, "the input is over the limit of %s", size.Bytes(limits.TextBytes))
	}
	// Ctrl-C also stops whatever fills the pipe, and half an input must not be sent.
	return string(input), ctx.Err()
}

func trimLineEnding(text string) string {
	if line, found := strings.CutSuffix(text, "\n"); found {
		return strings.TrimSuffix(line, "\r")
	}
	return text
}

type priorityFlag client.Priority

func (p *priorityFlag) UnmarshalText(text []byte) error {
	return parseEnum(p, text, "PRIORITY_", sessionv1.Priority_value, "now, next or later")
}

type onBusyFlag client.OnBusy

func (o *onBusyFlag) UnmarshalText(text []byte) error {
	return parseEnum(o, text, "ON_BUSY_", sessionv1.OnBusy_value, "enqueue, reject, interrupt or steer")
}

type scopeFlag client.Scope

func (s *scopeFlag) UnmarshalText(text []byte) error {
	return parseEnum(s, text, "SCOPE_", sessionv1.Scope_value, "session or agent")
}

type viewFlag client.View

func (v *viewFlag) UnmarshalText(text []byte) error {
	return parseEnum(v, text, "VIEW_", sessionv1.View_value, "context or all")
}

type stateFlag client.TurnState

func (s *stateFlag) UnmarshalText(text []byte) error {
	return parseEnum(s, text, "TURN_STATE_", sessionv1.TurnState_value, "queued, running, succeeded, failed, interrupted, suspended or holder_lost (for open waits, use --waiting)")
}

// An idFlag may be left out, but not given empty: a shell variable that is not set must not widen what a command does.
type idFlag string

func (f *idFlag) UnmarshalText(text []byte) error {
	if *f = idFlag(text); *f == "" {
		return errors.New("it is empty")
	}
	return nil
}

// parseEnum takes an API enum's name in any letter case, with or without its prefix.
func parseEnum[E ~int32](into *E, text []byte, prefix string, values map[string]int32, choices string) error {
	name := strings.TrimPrefix(strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(string(text)), "-", "_")), prefix)
	if *into = E(values[prefix+name]); *into == 0 {
		return fmt.Errorf("%q is not %s", text, choices)
	}
	return nil
}
