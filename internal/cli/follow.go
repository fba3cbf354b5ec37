package cli

import (
	"context"
	"errors"
	"fmt"

	"aimon.example/sessiond.git/client"
)

const followHelp = "The command follows the turn through its sub-agents and timers, until it ends or asks a question. " +
	"Ctrl-C interrupts the turn and waits for it to end. A second Ctrl-C leaves at once. SIGTERM leaves the turn running."

// followFlags belong to the commands that queue a turn and then follow it.
type followFlags struct {
	NoWait   bool `xor:"wait" help:"Print the turn's id once it is queued, and leave."`
	NoStream bool `xor:"wait" help:"Print nothing but the answer, once the turn has ended."`
}

// outlastCtrlC returns a context that any other signal ends. Were Ctrl-C
// to cut a submission short, a turn might be queued that nobody could name.
func outlastCtrlC(signalled context.Context) (context.Context, func()) {
	ctx, leave := context.WithCancelCause(context.WithoutCancel(signalled))
	stop := context.AfterFunc(signalled, func() {
		if cause := context.Cause(signalled); !errors.Is(cause, ctrlC) {
			leave(cause)
		}
	})
	return ctx, func() {
		stop()
		leave(nil)
	}
}

// A follower prints what becomes of a turn and of those that follow from it.
type follower struct {
	followFlags
	gateway           *client.Client
	out               *console
	sessionID, turnID string
	// seen means that the user has had the first turn's events.
	seen bool
}

// follow returns the [outcome] of the last turn that follows from a queued one.
func (f followFlags) follow(signalled context.Context, gateway *client.Client, out *console, turn *client.Turn) error {
	if f.NoWait {
		if note := whyQueued(signalled, gateway, turn, false); note != "" {
			out.notef("%s", note)
		}
		return out.result(turn, turn.GetTurnId())
	}
	return (&follower{followFlags: f, gateway: gateway, out: out, sessionID: turn.GetSessionId(), turnID: turn.GetTurnId()}).run(signalled)
}

func (f *follower) run(signalled context.Context) error {
	ctx, leave := outlastCtrlC(signalled)
	defer leave()
	defer context.AfterFunc(signalled, func() {
		if errors.Is(context.Cause(signalled), ctrlC) {
			f.interrupt(ctx)
		}
	})()
	go f.explainQueue(ctx)

	line, printTurn := &lineWriter{to: f.out.stdout}, f.printEvents
	if f.NoStream {
		printTurn = f.printAnswer
	}
	turn, err := printTurn(ctx, line)
	if f.out.stdout.terminal {
		err = errors.Join(err, line.endLine())
	}
	if err != nil {
		return fmt.Errorf("follow turn %s: %w", f.turnID, err)
	}
	return outcome(turn)
}

func (f *follower) printAnswer(ctx context.Context, line *lineWriter) (*client.Turn, error) {
	turn, err := f.gateway.Wait(ctx, f.sessionID, f.turnID)
	if err == nil && leadsOn(turn) {
		turn, err = f.stream(ctx, line, func(*client.Event) error { return nil })
	}
	if err != nil {
		return nil, err
	}
	if f.out.json {
		return turn, f.out.printJSON(apiJSON{turn})
	}
	return turn, line.print(turn.GetAnswer())
}

// printEvents prints a turn that resumes another as it does a new attempt, since a durable handler runs from the top.
func (f *follower) printEvents(ctx context.Context, line *lineWriter) (*client.Turn, error) {
	if f.out.json {
		return f.stream(ctx, line, func(event *client.Event) error { return f.out.printJSON(apiJSON{event}) })
	}
	return f.stream(ctx, line, (&answerPrinter{out: line}).print)
}

func (f *follower) stream(ctx context.Context, line *lineWriter, show func(*client.Event) error) (*client.Turn, error) {
	waits := waitReporter{gateway: f.gateway, out: f.out}
	defer waits.stop()
	var last *client.Event
	for event, err := range f.gateway.Events(ctx, f.sessionID, client.EventFilter{TurnID: f.turnID, Follow: client.FollowToQuestion}) {
		if errors.Is(err, client.ErrCursorExpired) {
			f.out.notef("some events expired before they were read; waiting for the answer")
			break
		} else if err != nil {
			return nil, err
		}
		waits.stop()
		if !f.seen || event.GetTurnId() != f.turnID {
			if event.GetKind() == client.EventTurnStarted && event.GetTurnId() == last.GetTurnId() {
				f.out.notef("turn %s started again, attempt %d", event.GetTurnId(), event.GetAttempt())
			}
			if err := show(event); err != nil {
				return nil, err
			}
		}
		if last = event; len(event.GetTurn().GetWaits()) > 0 {
			if f.out.stdout.terminal {
				_ = line.endLine() // The next write reports a failure.
			}
			waits.start(ctx, f.sessionID, event.GetTurnId())
		}
	}
	turn, err := endedTurn(ctx, f.gateway, f.sessionID, f.turnID, client.FollowToQuestion, last)
	if err != nil || last.GetKind() == client.EventTurnResult && last.GetTurnId() == turn.GetTurnId() {
		return turn, err
	}
	return turn, show(&client.Event{Kind: client.EventTurnResult, TurnId: turn.GetTurnId(), Attempt: turn.GetAttempt(), Data: turn.GetAnswer(), Turn: turn})
}

// endedTurn returns the outcome of a turn whose stream stopped at the event last, which may be nil.
func endedTurn(ctx context.Context, gateway *client.Client, sessionID, turnID string, follow client.Follow, last *client.Event) (*client.Turn, error) {
	switch {
	case last.GetKind() == client.EventEvict:
		return nil, exitf(exitNotFound, "the session was deleted")
	case last.GetKind() == client.EventTurnResult && !leadsOn(last.GetTurn()):
		return last.GetTurn(), nil
	default:
		return gateway.Follow(ctx, sessionID, turnID, follow)
	}
}

// leadsOn reports whether there may be more to tell than an ended turn says. A user token may see none of its waits.
func leadsOn(turn *client.Turn) bool {
	return turn.GetState() == client.TurnSuspended || turn.GetContinuedBy() != "" || turn.GetJoined() != ""
}

func (f *follower) interrupt(ctx context.Context) {
	turn, err := f.gateway.Interrupt(ctx, f.sessionID, f.turnID)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		f.out.notef("cannot interrupt turn %s: %v", f.turnID, err)
	case turn.GetState() == client.TurnRunning || turn.GetState() == client.TurnQueued:
		f.out.notef("interrupting; press Ctrl-C again to leave at once")
	}
}
