// Package program makes an agent of any program, by running it once for each
// turn. No process in its group, and no history file, outlives the turn.
package program

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// An Agent runs one program for any number of turns at once.
type Agent struct {
	command []string
	stderr  io.Writer
	janitor *janitor

	closed  context.Context
	close   context.CancelFunc
	running sync.RWMutex // read-locked while a turn has a process or a file
}

// NewAgent checks that the program exists. Its standard error will go to stderr, in whole characters.
func NewAgent(command []string, stderr io.Writer) (*Agent, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", command[0], errors.Unwrap(err))
	}
	janitor, err := startJanitor()
	if err != nil {
		return nil, fmt.Errorf("start the process that cleans up after a crash: %w", err)
	}
	a := &Agent{command: command, stderr: stderr, janitor: janitor}
	a.closed, a.close = context.WithCancel(context.Background())
	return a, nil
}

// Close kills what still runs and removes its files. It is for a process that
// is about to exit: those turns are never completed, as if it had crashed.
func (a *Agent) Close() {
	a.close()
	a.running.Lock()
	defer a.running.Unlock()
	a.janitor.close()
}

// Handle is a [client.Handler].
func (a *Agent) Handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	question := codec.UserMessage(turn.Input)
	if len(question) > limits.MessageBytes {
		return "", tooLarge("the input, as a JSON message,", limits.MessageBytes)
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := newOutput(stop)
	var relay sync.WaitGroup
	relay.Go(func() { stdout.relay(ctx, turn.Emit) })
	err := a.run(ctx, turn, stdout)
	if a.closed.Err() != nil {
		select {} // Returning would fail, for good, a turn that may have attempts left.
	}
	answer := stdout.finish()
	relay.Wait()

	// An interrupted turn commits what it has, so that the next one knows what was said.
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, client.ErrInterrupted) {
		return answer, cause
	} else if cause == nil && err != nil {
		return answer, err
	}
	reply := codec.AssistantMessage(answer)
	if len(reply) > limits.MessageBytes {
		return answer, tooLarge("the program's output, as a JSON message,", limits.MessageBytes)
	}
	turn.History.Append(question, reply)
	return answer, nil
}

func (a *Agent) run(ctx context.Context, turn *client.RunningTurn, stdout io.Writer) error {
	a.running.RLock()
	defer a.running.RUnlock()
	if err := a.closed.Err(); err != nil {
		return err
	}

	history, err := os.CreateTemp("", "sessiond-history-*.jsonl")
	if err != nil {
		return fmt.Errorf("create the history file: %w", err)
	}
	a.janitor.tell(note{HistoryFile: history.Name()})
	defer a.janitor.tell(note{HistoryFile: history.Name(), Ended: true})
	defer os.Remove(history.Name())
	if err := errors.Join(writeHistory(history, turn.History.Messages()), history.Close()); err != nil {
		return fmt.Errorf("write the history file: %w", err)
	}

	cmd := exec.Command(a.command[0], a.command[1:]...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isWorkersToken),
		"SESSIOND_HISTORY_FILE="+history.Name(),
		"SESSIOND_SESSION_ID="+turn.SessionID,
		"SESSIOND_TURN_ID="+turn.ID,
		"SESSIOND_ATTEMPT="+strconv.Itoa(turn.Attempt),
	)
	stderr := &tail{copyTo: a.stderr}
	err = runGroup(ctx, a.closed, cmd, turn.Input, stdout, stderr, func(group int) {
		a.janitor.tell(note{HistoryFile: history.Name(), Group: group})
	})
	if said := stderr.String(); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

// isWorkersToken keeps the token from a program that acts on what users and models say.
func isWorkersToken(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.EqualFold(name, "SESSIOND_TOKEN") || strings.EqualFold(name, "SESSIOND_TOKEN_FILE")
}

// In valid JSON, a raw line break can only be space between two tokens.
var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

func writeHistory(file io.Writer, messages []sessionmodel.Message) error {
	lines := bufio.NewWriter(file)
	for _, message := range messages {
		// Flush reports the first error.
		_, _ = oneLine.WriteString(lines, string(message))
		_ = lines.WriteByte('\n')
	}
	return lines.Flush()
}

func tooLarge(what string, limit size.Bytes) error {
	return &client.Error{Reason: client.ErrTooLarge, Message: fmt.Sprintf("%s is over the limit of %s", what, limit)}
}
