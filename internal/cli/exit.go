package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

const (
	exitOK          = 0
	exitError       = 1
	exitUsage       = 2
	exitNotFound    = 3
	exitConflict    = 4
	exitUnavailable = 5
	exitOverLimit   = 6
	exitExpired     = 7
	exitDenied      = 8
	exitFailed      = 10
	exitInterrupted = 11
	exitSuspended   = 12
	exitHolderLost  = 13
)

var exitMeanings = []struct {
	code    int
	meaning string
}{
	{exitOK, "success"},
	{exitError, "any other error"},
	{exitUsage, "a bad flag, argument or variable"},
	{exitNotFound, "no such session, turn, wait, file or key"},
	{exitConflict, "a conflict: busy, bound to another agent or owner, key reused, already answered, or not resumable or retryable"},
	{exitUnavailable, "the gateway or its database is unavailable"},
	{exitOverLimit, "over a limit"},
	{exitExpired, "the events after the cursor have expired"},
	{exitDenied, "the token is missing or not valid, or does not allow this"},
	{exitFailed, "the turn failed"},
	{exitInterrupted, "the turn was interrupted"},
	{exitSuspended, "the turn is suspended"},
	{exitHolderLost, "the turn lost its worker"},
	{ctrlC.exitCode(), "cut short by SIGINT"},
	{terminate.exitCode(), "cut short by SIGTERM"},
}

func exitCodeHelp() string {
	var help strings.Builder
	help.WriteString("\nExit codes:\n")
	for _, exit := range exitMeanings {
		fmt.Fprintf(&help, "  %3d  %s\n", exit.code, exit.meaning)
	}
	return help.String()
}

var exitByCallCode = map[connect.Code]int{
	connect.CodeInvalidArgument:    exitUsage,
	connect.CodeNotFound:           exitNotFound,
	connect.CodeAborted:            exitConflict,
	connect.CodeAlreadyExists:      exitConflict,
	connect.CodeFailedPrecondition: exitConflict,
	connect.CodeUnavailable:        exitUnavailable,
	connect.CodeResourceExhausted:  exitOverLimit,
	connect.CodeOutOfRange:         exitExpired,
	connect.CodeUnauthenticated:    exitDenied,
	connect.CodePermissionDenied:   exitDenied,
}

// A codedError chooses its own exit code.
type codedError struct {
	error
	code int
}

func exitf(code int, format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), code}
}

func usagef(format string, args ...any) error { return exitf(exitUsage, format, args...) }

func exitCode(err error) int {
	if err == nil {
		return exitOK
	}
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if call, ok := errors.AsType[*client.Error](err); ok {
		return cmp.Or(exitByCallCode[call.Code], exitError)
	}
	return exitError
}

// outcome is nil for a turn that succeeded, and otherwise says how it ended.
func outcome(turn *client.Turn) error {
	id := turn.GetTurnId()
	switch turn.GetState() {
	case client.TurnSucceeded:
		return nil
	case client.TurnFailed:
		return exitf(exitFailed, "turn %s failed: %s", id, cmp.Or(turn.GetError().GetMessage(), turn.GetError().GetReason(), "its worker gave no reason"))
	case client.TurnInterrupted:
		return exitf(exitInterrupted, "turn %s was interrupted", id)
	case client.TurnSuspended:
		return suspension(turn)
	case client.TurnHolderLost:
		return exitf(exitHolderLost, "turn %s lost its worker: %s", id, turn.GetError().GetMessage())
	default:
		return fmt.Errorf("turn %s is %s", id, stateName(turn.GetState()))
	}
}

func suspension(turn *client.Turn) error {
	switch id := turn.GetTurnId(); {
	case slices.ContainsFunc(turn.GetWaits(), isOpen):
		return exitf(exitSuspended, "%s", describeWaits(turn))
	case slices.ContainsFunc(turn.GetWaits(), isCancelled):
		return exitf(exitInterrupted, "turn %s was interrupted while it waited", id)
	case turn.GetContinuedBy() != "":
		return exitf(exitSuspended, "turn %s was suspended, and turn %s resumes it", id, turn.GetContinuedBy())
	default:
		return exitf(exitSuspended, "turn %s is suspended: answer it with submit --resumes %[1]s", id)
	}
}

func stateName(state client.TurnState) string {
	return strings.ToLower(modelproto.StateName(state))
}
