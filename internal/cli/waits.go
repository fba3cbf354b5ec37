package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

var waitStateNames = map[client.WaitState]string{
	client.WaitOpen: "waiting", client.WaitAnswered: "answered", client.WaitTimedOut: "timed out", client.WaitCancelled: "cancelled",
}

func isOpen(wait *client.Wait) bool { return wait.GetState() == client.WaitOpen }

func isCancelled(wait *client.Wait) bool { return wait.GetState() == client.WaitCancelled }

func hasOpenQuestion(turn *client.Turn) bool {
	return slices.ContainsFunc(turn.GetWaits(), func(wait *client.Wait) bool { return isOpen(wait) && modelproto.IsQuestion(wait) })
}

// calledSessions returns the sessions of the sub-agents that a turn still waits for.
func calledSessions(turn *client.Turn) (ids []string) {
	for _, wait := range turn.GetWaits() {
		if isOpen(wait) && wait.GetCall() != nil {
			ids = append(ids, wait.GetCall().GetSessionId())
		}
	}
	return ids
}

// describeWaits lists a turn's open waits, each question with the command that answers it.
func describeWaits(turn *client.Turn) string {
	var text strings.Builder
	fmt.Fprintf(&text, "turn %s waits for", turn.GetTurnId())
	for _, wait := range turn.GetWaits() {
		if !isOpen(wait) {
			continue
		}
		until := ""
		if wait.GetTimeout() != nil {
			until = ", until " + formatTime(timestamppb.New(turn.GetEndedAt().AsTime().Add(wait.GetTimeout().AsDuration())))
		}
		switch call := wait.GetCall(); {
		case call != nil:
			fmt.Fprintf(&text, "\n  the agent %q, in session %s%s", call.GetAgent(), call.GetSessionId(), until)
		case modelproto.IsQuestion(wait):
			fmt.Fprintf(&text, "\n  an answer to %q%s", wait.GetName(), until)
			// Marked, so that no question can pass for the command.
			for line := range strings.Lines(wait.GetQuestion()) {
				text.WriteString("\n    > " + strings.TrimRight(line, "\r\n"))
			}
			text.WriteString("\n    " + answerCommandLine(turn, wait))
		default:
			fmt.Fprintf(&text, "\n  the timer %q%s", wait.GetName(), until)
		}
	}
	return text.String()
}

func answerCommandLine(turn *client.Turn, wait *client.Wait) string {
	return fmt.Sprintf("sessiond answer --turn=%s --name=%s %s ANSWER", shellWord(turn.GetTurnId()), shellWord(wait.GetName()), shellArgument(turn.GetSessionId()))
}

// shellArgument is shellWord for a command's first argument, which must not pass for a flag.
func shellArgument(text string) string {
	if strings.HasPrefix(text, "-") {
		return "-- " + shellWord(text)
	}
	return shellWord(text)
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// shellWord quotes text for a POSIX shell. A model may have chosen it.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// A waitReporter tells the user what a followed turn and its sub-agents wait for, since a sub-agent's
// question holds the turn up without ending the command. It keeps quiet about its own failures.
type waitReporter struct {
	gateway  *client.Client
	out      *console
	cancel   context.CancelFunc
	watching sync.WaitGroup
}

func (r *waitReporter) start(ctx context.Context, sessionID, turnID string) {
	ctx, r.cancel = context.WithCancel(ctx)
	// A turn's own question ends the command, whose outcome then lists the waits.
	if turn, _ := r.gateway.GetTurn(ctx, sessionID, turnID); !hasOpenQuestion(turn) {
		r.report(ctx, turn)
	}
}

func (r *waitReporter) stop() {
	if r.cancel != nil {
		r.cancel()
		r.watching.Wait()
	}
}

func (r *waitReporter) report(ctx context.Context, turn *client.Turn) {
	if slices.ContainsFunc(turn.GetWaits(), isOpen) {
		r.out.notef("%s", describeWaits(turn))
	}
	for _, sessionID := range calledSessions(turn) {
		r.watching.Go(func() {
			for event := range r.gateway.Events(ctx, sessionID, client.EventFilter{}) {
				if len(event.GetTurn().GetWaits()) > 0 {
					turn, _ := r.gateway.GetTurn(ctx, sessionID, event.GetTurnId())
					r.report(ctx, turn)
				} else if event.GetKind() == client.EventTurnResult {
					return
				}
			}
		})
	}
}
