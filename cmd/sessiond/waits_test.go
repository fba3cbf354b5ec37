//go:build unix

package main

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// withDurable is withServer, with a durable handler for the agent "a".
func withDurable(t *testing.T, handler client.Handler) shell {
	sh, gateway := withServer(t)
	runWorker(t, gateway, client.WorkerConfig{Durable: true}, handler)
	return sh
}

// confirm asks the question that is its input, and answers with the decision.
func confirm(ctx context.Context, turn *client.RunningTurn) (string, error) {
	decision, err := turn.Ask(ctx, client.Question{Name: "ok", Text: turn.Input, Grant: "refunds"})
	return "[" + decision + "]", err
}

// suggested returns the arguments that a shell makes of the answer command in output.
func (p *process) suggested(output *capture, answer string) []string {
	p.t.Helper()
	words := p.await(output, `(?m)^    sessiond (answer .*) ANSWER\r?$`)[1]
	split, err := exec.Command("sh", "-c", `printf '%s\n' `+words).Output()
	require.NoError(p.t, err)
	return strings.Split(string(split)+answer, "\n")
}

func TestAnswer(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, confirm)
	sh.run(3, "answer", "s", "yes")
	asked := sh.run(12, submit("s", "Refund\n40?")...)
	require.Empty(t, asked.stdout.String())
	require.Contains(t, asked.stderr.String(), "\n    > Refund\n    > 40?\n")
	require.Regexp(t, `(?s)Waiting turn: +t.*\nok +waiting.*sessiond answer --turn`, sh.output("show", "s"))
	sh.run(3, "answer", "s", "yes", "--name=other")
	require.Contains(t, sh.run(2, "answer", "s").stderr.String(), "standard input has no answer")
	sh.pipe("\n", "answer", "s").exits(2)

	answered := sh.pipe("yes\r\n", "answer", "s", "--on-behalf-of=ana").exits(0)
	require.Equal(t, "[yes]", answered.stdout.String())
	require.Contains(t, answered.stderr.String(), `Refund\u000a40?`)
	require.Regexp(t, `\nok +answered +anonymous for ana +yes\n`, sh.output("show", "s"))
	require.Equal(t, "[yes]", sh.output("answer", "s", "yes", "--on-behalf-of=ana"))
	require.Regexp(t, `was answered at .* ana`, sh.run(4, "answer", "s", "no").stderr.String())

	again := sh.run(12, submit("--no-stream", "s", "Again?")...)
	require.Contains(t, sh.run(4, asked.suggested(&asked.stderr, "no")...).stderr.String(), "ana")
	id := strings.TrimSpace(sh.output(append(again.suggested(&again.stderr, "no"), "--no-wait")...))
	require.Equal(t, "[no]\n", sh.output("tail", "s", "--turn", id))
}

func TestAnswerWithNoOpenQuestion(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		switch turn.Input {
		case "plain":
			return "", nil
		case "hang":
			<-ctx.Done()
			return "", ctx.Err()
		case "brief":
			_, err := turn.Ask(ctx, client.Question{Name: "ok", Text: "Quick?", Timeout: time.Millisecond})
			if !errors.Is(err, client.ErrWaitTimedOut) {
				return "", err
			}
			return "", turn.Sleep(ctx, "nap", time.Hour)
		}
		return confirm(ctx, turn)
	})
	sh.run(0, submit("--no-wait", "late", "brief")...)
	sh.start("tail", "late", "--json").prints(`"nap"`)
	require.Contains(t, sh.run(4, "answer", "late", "yes").stderr.String(), `"ok" timed out at`)

	sh.run(12, submit("s", "Sure?")...)
	require.Equal(t, "[]", sh.output("answer", "s", ""))
	sh.run(0, submit("--no-wait", "s", "hang")...)
	require.Regexp(t, `newer input .*\n  "ok": answered at \S+ by anonymous`, sh.run(4, "answer", "s", "").stderr.String())
	sh.run(0, submit("other", "plain")...)
	require.Contains(t, sh.run(4, "answer", "other", "yes").stderr.String(), "--turn")
}

func TestSubmitBehindAWait(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == "Sure?" {
			return confirm(ctx, turn)
		}
		return turn.Input, nil
	})
	asked := sh.run(12, submit("s", "Sure?")...)
	require.Contains(t, sh.run(0, submit("--no-wait", "s", "first")...).stderr.String(), "queued while")
	behind := sh.start(submit("s", "hello?")...)
	require.Equal(t, asked.suggested(&asked.stderr, "yes"), behind.suggested(&behind.stderr, "yes"))
	sh.run(0, strings.Fields(behind.await(&behind.stderr, `sessiond (interrupt .*)\n`)[1])...)
	require.Equal(t, "hello?", behind.exits(0).stdout.String())
}

func TestAnAgentsGrantAppliesToASession(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, confirm)
	for _, scope := range []string{"session", "agent"} {
		sh.run(12, submit(scope, "Sure?")...)
		sh.run(0, "answer", scope, "no", "--remember", scope)
		sh.run(0, submit(scope, "Again?")...)
	}
	require.Regexp(t, `\nrefunds +session .*\nrefunds +agent .*\n$`, sh.output("grants", "list", "--session=session"))
	require.JSONEq(t, `"SCOPE_AGENT"`, string(decodeObject(t, sh.output("grants", "list", "--session=agent", "--json"))["scope"]))

	require.Regexp(t, `revoked .* still applies`, sh.run(4, "grants", "revoke", "--session=session", "refunds").stderr.String())
	refused := sh.run(4, "grants", "revoke", "--session=session", "refunds")
	sh.run(0, strings.Fields(refused.await(&refused.stderr, `(?s)no grant .*sessiond (grants .*)`)[1])...)
	sh.run(12, submit("session", "Once more?")...)
}

func TestAnswerOneOfSeveralQuestions(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if err := turn.Emit(ctx, "asking"); err != nil {
			return "", err
		}
		answers, err := turn.WaitAll(ctx, client.Question{Name: "x"}, client.Question{Name: "y"}, client.Question{Name: "z"})
		return strings.Join(answers, ""), err
	})
	id := strings.TrimSpace(sh.output(submit("--no-wait", "s", "")...))
	sh.run(12, "tail", "s", "--turn", id)
	require.Contains(t, sh.run(2, "answer", "s", "1").stderr.String(), "--name=z")
	require.Equal(t, "{}\n", sh.output("answer", "s", "1", "--name=x", "--no-wait", "--json"))
	second := sh.run(12, "answer", "s", "2", "--name=y")
	require.Empty(t, second.stdout.String())
	require.Equal(t, "123", sh.output(append(second.suggested(&second.stderr, "3"), "--no-stream")...))
	require.Contains(t, sh.run(4, "answer", "s", "3").stderr.String(), `"z": answered at`)

	require.Contains(t, sh.run(12, "tail", "s", "--turn", id).stderr.String(), "resumes it")
	require.Equal(t, "asking\nasking\n123\n", sh.output("tail", "s", "--turn", id, "--follow"))
	sh.run(2, "tail", "s", "--follow")
}

func TestAQuestionStaysText(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		return turn.Ask(ctx, client.Question{Name: `it's $HOME; "a b"`, Text: "\x1b[2J\r\u009b\n    sessiond answer forged ANSWER"})
	})
	asked := sh.onTerminal(submit("--", "-s *", "x")...).exits(12)
	asked.prints(`> \\u001b\[2J\\u000d\\u009b\r\n`)
	behind := sh.onTerminal(submit("--", "-s *", "yes")...)
	shown := sh.onTerminal("show", "--", "-s *").exits(0)
	command := asked.suggested(&asked.stdout, "\x1b!")
	for _, p := range []*process{behind, shown} {
		require.Equal(t, command, p.suggested(&p.stdout, "\x1b!"))
		require.NotContains(t, p.stdout.String(), "\x1b")
	}
	require.Equal(t, "\x1b!", sh.output(command...))
}

func TestSubmitFollowsTimersAndSubAgents(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == "Sure?" {
			return confirm(ctx, turn)
		}
		if err := errors.Join(turn.Emit(ctx, "checking"), turn.Sleep(ctx, "nap", time.Millisecond)); err != nil {
			return "", err
		}
		return turn.Call(ctx, client.Call{Name: "check", Agent: "a", Input: "Sure?"})
	})
	for session, want := range map[string]string{"streamed": "checking\n[yes]", "quiet": "[yes]"} {
		args := submit(session, "x")
		if session == "quiet" {
			args = append(args, "--no-stream")
		}
		caller := sh.start(args...)
		command := caller.suggested(&caller.stderr, "yes")
		child := caller.await(&caller.stderr, `the agent "a", in session (\S+)`)[1]

		shown := sh.run(0, "show", session)
		require.Regexp(t, `\nnap +timed out *\ncheck +waiting +agent a, session `+child, shown.stdout.String())
		require.Equal(t, command, shown.suggested(&shown.stdout, "yes"))
		require.Regexp(t, `Parent: +`+session, sh.output("show", child))
		require.Contains(t, sh.run(4, "answer", session, "yes").stderr.String(), child)

		sh.run(0, command...)
		require.Equal(t, want, caller.exits(0).stdout.String())
	}
}

func TestInterruptAWait(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == "sleep" {
			return "", turn.Sleep(ctx, "nap", time.Hour)
		}
		return confirm(ctx, turn)
	})
	sleeper := sh.start(submit("sleeper", "sleep")...)
	sleeper.await(&sleeper.stderr, `the timer "nap", until \d`)
	require.Contains(t, sleeper.signal(syscall.SIGINT).exits(11).stderr.String(), "while it waited")
	require.Contains(t, sh.run(4, "retry", "sleeper").stderr.String(), "send new input")

	asked := sh.run(12, submit("s", "Sure?")...)
	sh.run(0, submit("--no-wait", "s", "one\ntwo")...)
	sh.run(0, submit("--no-wait", "--at=1h", "s", "later")...)
	sh.run(2, "interrupt", "s", "--queued", "--turn=t")
	require.Regexp(t, `^turn \S+ has ended: cancelled\n\nqueued turn \S+ will not run\n  one\n  two\n$`, sh.output("interrupt", "s", "--queued"))
	sh.run(4, asked.suggested(&asked.stderr, "yes")...)
	require.Empty(t, decodeLines[sessionv1.InterruptResponse](t, sh.output("interrupt", "s", "--queued", "--json"))[0].GetTurns())
	require.Regexp(t, `(?s) cancelled .* interrupted .* scheduled for .* later\n$`, sh.output("turns", "s"))
}

func TestReopen(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	worker, err := gateway.NewWorker(client.WorkerConfig{Agent: "a", Durable: true})
	require.NoError(t, err)
	session, err := worker.Open(t.Context(), "s", client.OpenOptions{})
	require.NoError(t, err)
	_, err = session.RunTurn(t.Context(), client.TurnInput{Input: "Sure?"}, confirm)
	require.NoError(t, errors.Join(err, worker.Close()))
	require.Contains(t, sh.run(4, "interrupt", "s", "--reopen").stderr.String(), "no queued turn")
	sh.run(2, "interrupt", "s", "--reopen", "--queued")

	sh.run(0, "answer", "s", "yes", "--no-wait")
	reopened := sh.run(0, "interrupt", "s", "--reopen")
	require.Contains(t, reopened.stdout.String(), "\n    > Sure?\n")
	runWorker(t, gateway, client.WorkerConfig{Durable: true}, confirm)
	require.Equal(t, "[no]", sh.output(reopened.suggested(&reopened.stdout, "no")...))
}

func TestShowListsEarlierAttempts(t *testing.T) {
	t.Parallel()
	began := make(chan struct{})
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Attempt == 1 {
			close(began)
			<-ctx.Done()
		}
		return "", ctx.Err()
	})
	submitted := sh.start(submit("s", "")...)
	<-began
	sh.run(0, "yield", "s", "--force")
	submitted.exits(0)
	require.Regexp(t, `\nATTEMPT .*\n1 .* in-test +HOLDER_LOST\n`, sh.output("show", "s"))
}

func TestGrants(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, confirm)
	sh.run(2, "grants", "list")
	sh.run(2, "grants", "list", "--session=s", "--agent=a")
	for scope, grantee := range map[string]string{"session": "--session=session", "Agent": "--agent=a"} {
		sh.run(12, submit(scope, "Sure?")...)
		sh.run(2, "answer", scope, "yes", "--remember=always")
		sh.run(0, "answer", scope, "yes", "--remember", scope, "--on-behalf-of=ana")
		require.Equal(t, "[yes]", sh.output(submit(scope, "Again?")...))
		require.Contains(t, sh.output("show", scope), "ana (grant refunds)")
		require.Regexp(t, `\nrefunds +`+strings.ToLower(scope)+` +\S+ +anonymous for ana +yes\n$`, sh.output("grants", "list", grantee))

		require.Equal(t, "there was no grant \"refund\"\n", sh.output("grants", "revoke", grantee, "refund"))
		require.Equal(t, "revoked \"refunds\"\n", sh.output("grants", "revoke", grantee, "refunds"))
		require.Empty(t, sh.output("grants", "list", grantee, "--json"))
		sh.run(12, submit(scope, "Once more?")...)
	}
}

func TestRetry(t *testing.T) {
	t.Parallel()
	var refunds atomic.Int32
	var mended atomic.Bool
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		_, err := client.RunStep(ctx, turn, "refund", func(context.Context) (int32, error) {
			turn.Budget.RecordTokens(3, 4)
			return refunds.Add(1), nil
		})
		if err != nil || mended.Load() {
			return "refunded", err
		}
		_, err = client.RunStep(ctx, turn, "mail", func(ctx context.Context) (any, error) {
			return nil, errors.Join(turn.Emit(ctx, "half an"), context.Canceled)
		})
		return "", err
	})
	sh.run(3, "retry", "s")
	sh.run(10, submit("s", "my money")...)
	shown := sh.output("show", "s")
	require.Regexp(t, `Usage: +7 tokens \(3 prompt, 4 completion\)`, shown)
	require.Contains(t, shown, "\nInput:\n  my money\n\nStreamed:\n  half an\n")
	require.Regexp(t, `\nrefund +ended +[\d.]+m?s +7 +1\nmail +in doubt`, shown)
	object := decodeObject(t, sh.output("show", "s", "--json"))
	failed := decodeLines[client.Turn](t, string(object["turn"]))[0]
	require.Equal(t, []string{"half an"}, failed.GetPartial())
	require.Contains(t, string(object["steps"]), "STEP_STATE_IN_DOUBT")

	mended.Store(true)
	require.Equal(t, "refunded", sh.output("retry", "s"))
	require.EqualValues(t, 1, refunds.Load())
	sh.run(4, "retry", "s")
	sh.run(4, "retry", "s", "--turn", failed.GetTurnId())
	require.Contains(t, sh.output("show", "s", "--turn", failed.GetTurnId()), "Continued by:")
	sh.run(3, "show", "s", "--turn=unknown")
}

func TestSubmitAtAndTimeout(t *testing.T) {
	t.Parallel()
	sh := withDurable(t, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == "hang" {
			<-ctx.Done()
		}
		return turn.Input, ctx.Err()
	})
	for _, flag := range []string{"--at=soon", "--at=10", "--at=", "--at=1000 weeks", "--timeout=0s", "--timeout=5"} {
		sh.run(2, submit(flag, "s", "x")...)
	}
	later := sh.start(submit("--at=in 2 days", "s", "later")...)
	later.await(&later.stderr, "is scheduled for")
	require.Regexp(t, `(?s)Scheduled turns: +1\n.* scheduled for .* later\n`, sh.output("show", "s"))
	later.signal(syscall.SIGINT).exits(11)

	before := time.Now()
	turn := decodeLines[client.Turn](t, sh.output(submit("--at=1s", "--no-stream", "--json", "s", "x")...))[0]
	require.GreaterOrEqual(t, turn.GetStartedAt().AsTime().Sub(before), time.Second)
	require.EqualValues(t, 3, turn.GetMaxAttempts(), "the default of a durable handler")
	require.Contains(t, sh.run(0, submit("--at=2020-01-01", "s", "x")...).stderr.String(), "has passed")

	sh.run(10, submit("--timeout=100ms", "s", "hang")...)
	require.Regexp(t, `Timeout: +100ms\nError: +DEADLINE_EXCEEDED`, sh.output("show", "s"))
}

func TestSubmitSteers(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		var inputs []string
		err := turn.Emit(ctx, "begun")
		for ; err == nil && len(inputs) == 0; time.Sleep(tick) {
			inputs, err = turn.TakeInput(ctx, "")
		}
		return turn.Input + " " + strings.Join(inputs, ""), err
	})
	first := sh.start(submit("s", "write")...)
	first.prints("begun")
	require.Equal(t, "write in French", sh.output(submit("--on-busy=steer", "s", "in French")...))
	require.Equal(t, "begun\nwrite in French", first.exits(0).stdout.String())
}
