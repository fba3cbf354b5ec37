package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// A turnReport is what show says of one turn. The zero value says nothing.
type turnReport struct {
	turn  *client.Turn
	steps []*client.Step
	// waiting holds the turn if it has open waits, and the turns of its sub-agents that have.
	waiting []*client.Turn
}

func readTurnReport(ctx context.Context, gateway *client.Client, sessionID, turnID string) (r turnReport, err error) {
	if r.turn, err = gateway.GetTurn(ctx, sessionID, turnID); err != nil {
		return r, err
	}
	// A user token sees no steps.
	if r.steps, err = collect(gateway.ListSteps(ctx, sessionID, turnID)); err != nil && !errors.Is(err, client.ErrPermissionDenied) {
		return r, err
	}
	return r, r.addWaiting(ctx, gateway, r.turn)
}

func (r *turnReport) addWaiting(ctx context.Context, gateway *client.Client, turn *client.Turn) error {
	if slices.ContainsFunc(turn.GetWaits(), isOpen) {
		r.waiting = append(r.waiting, turn)
	}
	for _, sessionID := range calledSessions(turn) {
		var called *client.Turn
		status, err := gateway.GetStatus(ctx, sessionID)
		if id := status.GetWaitingTurn().GetTurnId(); id != "" {
			called, err = gateway.GetTurn(ctx, sessionID, id)
		}
		// The sub-agent may not have started, or the token may not reach its agent.
		if code := exitCode(err); code == exitNotFound || code == exitDenied {
			continue
		}
		if err := errors.Join(err, r.addWaiting(ctx, gateway, called)); err != nil {
			return err
		}
	}
	return nil
}

// isPlain reports whether the transcript says all that there is to say of the turn.
func (r *turnReport) isPlain() bool {
	return r.turn == nil || r.turn.GetState() == client.TurnSucceeded && len(r.steps)+len(r.turn.GetEarlierAttempts()) == 0 && formatUsage(r.turn.GetUsage()) == ""
}

func (r *turnReport) print(out *console) error {
	turn := r.turn
	var timeout string
	if turn.GetTimeout() != nil {
		timeout = turn.GetTimeout().AsDuration().String()
	}
	err := errors.Join(
		out.printSection(withoutBlanks([][]string{
			{"Turn:", turn.GetTurnId() + " (" + turnStatus(turn) + ")"},
			{"Resumes:", turn.GetResumes()},
			{"Retries:", turn.GetRetries()},
			{"Continued by:", turn.GetContinuedBy()},
			{"Joined:", turn.GetJoined()},
			{"Attempts:", strconv.Itoa(int(turn.GetAttempt()))},
			{"Started:", formatTime(turn.GetStartedAt())},
			{"Ended:", formatTime(turn.GetEndedAt())},
			{"Timeout:", timeout},
			{"Usage:", formatUsage(turn.GetUsage())},
			{"Error:", formatError(turn.GetError())},
		})),
		out.printSection(attemptRows(turn)),
		out.printText("Input:", turn.GetInput()),
		out.printText("Streamed:", strings.Join(turn.GetPartial(), "")),
		out.printText("Answer:", turn.GetAnswer()),
		out.printSection(r.journalRows()),
	)
	for _, waiting := range r.waiting {
		_, printErr := fmt.Fprintf(out.stdout, "\nIn session %s, %s\n", waiting.GetSessionId(), describeWaits(waiting))
		err = cmp.Or(err, printErr)
	}
	return err
}

func attemptRows(turn *client.Turn) (rows [][]string) {
	for _, attempt := range turn.GetEarlierAttempts() {
		rows = append(rows, []string{
			strconv.Itoa(int(attempt.GetNumber())), formatTime(attempt.GetStartedAt()), formatTime(attempt.GetEndedAt()), attempt.GetHolder(), attempt.GetReason(),
		})
	}
	return withHeading([]string{"ATTEMPT", "STARTED", "ENDED", "HOLDER", "REASON"}, rows)
}

// journalRows lists the chain's steps and waits. The journal gets a turn's own waits only when it is resumed.
func (r *turnReport) journalRows() (rows [][]string) {
	for _, step := range r.steps {
		if wait := step.GetWait(); wait == nil {
			rows = append(rows, stepRow(step))
		} else if modelproto.FindWait(r.turn, step.GetName()) == nil {
			rows = append(rows, waitRow(step.GetName(), wait, resultCell(step.GetResult(), step.GetError())))
		}
	}
	for _, wait := range r.turn.GetWaits() {
		rows = append(rows, waitRow(wait.GetName(), wait, resultCell(wait.GetAnswer(), wait.GetError())))
	}
	return withHeading([]string{"STEP", "STATE", "TOOK", "TOKENS", "BY", "RESULT"}, rows)
}

func stepRow(step *client.Step) []string {
	state := map[client.StepState]string{client.StepNew: "running", client.StepInDoubt: "in doubt", client.StepEnded: "ended"}[step.GetState()]
	if step.GetError() != nil {
		state = "failed"
	}
	var took, tokens string
	if step.GetDuration() != nil {
		took = step.GetDuration().AsDuration().Round(time.Millisecond).String()
	}
	if n := step.GetUsage().GetTotalTokens(); n != 0 {
		tokens = strconv.FormatInt(n, 10)
	}
	return []string{step.GetName(), state, took, tokens, "", resultCell(step.GetResult(), step.GetError())}
}

func waitRow(name string, wait *client.Wait, result string) []string {
	state := waitStateNames[wait.GetState()]
	by := answerer(wait)
	if call := wait.GetCall(); call != nil {
		by = fmt.Sprintf("agent %s, session %s", call.GetAgent(), call.GetSessionId())
	} else if wait.GetGrantedIn() != 0 {
		by = strings.TrimSpace(by + " (grant " + wait.GetGrant() + ")")
	}
	return []string{name, state, "", "", by, result}
}

func resultCell(result string, failure *client.TurnError) string {
	return excerpt(cmp.Or(formatError(failure), result), cellWidth)
}

func formatError(failure *client.TurnError) string {
	if failure == nil {
		return ""
	}
	return failure.GetReason() + ": " + failure.GetMessage()
}

func formatUsage(u *sessionv1.TurnUsage) string {
	if u.GetTotalTokens() == 0 && u.GetIterations() == 0 {
		return ""
	}
	return fmt.Sprintf("%d tokens (%d prompt, %d completion), %s", u.GetTotalTokens(), u.GetPromptTokens(), u.GetCompletionTokens(), count(u.GetIterations(), "iteration"))
}
