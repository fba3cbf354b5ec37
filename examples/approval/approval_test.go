package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	duringRefund = "during the refund"
	afterRefund  = "after the refund"
)

// The test's executable is also the worker that is killed.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "doomed" {
		m.Run()
		return
	}
	url, refunds, when := os.Args[2], os.Args[3], os.Args[4]
	log.Fatal(serve(context.Background(), url, troubled(refunds, when, func() error {
		self, err := os.FindProcess(os.Getpid())
		if err != nil || self.Kill() != nil {
			log.Fatal("cannot kill the worker")
		}
		select {}
	})))
}

func healthy(refunds string) *support {
	return &support{model: scriptedModel(0), refund: refundInto(refunds)}
}

// troubled calls trouble once the money has gone: in the refund's step, or in the next call to the model.
func troubled(refunds, when string, trouble func() error) *support {
	var paid atomic.Bool
	agent := healthy(refunds)
	return &support{
		model: func(ctx context.Context, history []sessionmodel.Message, budget *sessionmodel.BudgetTracker) (reply, error) {
			if paid.Swap(false) {
				return reply{}, trouble()
			}
			return agent.model(ctx, history, budget)
		},
		refund: func(ctx context.Context, order, key string) (string, error) {
			receipt, err := agent.refund(ctx, order, key)
			if paid.Store(true); when == duringRefund {
				return "", trouble()
			}
			return receipt, err
		},
	}
}

type shop struct {
	*client.Client
	t            *testing.T
	ctx          context.Context
	url, refunds string
}

func newShop(t *testing.T, store string) *shop {
	url := apptest.Start(t, store).URL
	c, err := client.New(url)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &shop{c, t, ctx, url, filepath.Join(t.TempDir(), "refunds.log")}
}

func (s *shop) work(agent *support) {
	ended := make(chan error)
	go func() { ended <- serve(s.ctx, s.url, agent) }()
	s.t.Cleanup(func() { require.NoError(s.t, <-ended) })
}

func (s *shop) say(sessionID, input string) *client.Turn {
	turn, err := s.SubmitAndWait(s.ctx, client.Submission{SessionID: sessionID, Agent: supportAgent, Input: input, Follow: client.FollowToQuestion})
	require.NoError(s.t, err)
	return turn
}

func (s *shop) decide(asking *client.Turn, decision string) *client.Turn {
	require.Len(s.t, asking.GetWaits(), 1, asking)
	turn, err := s.Answer(s.ctx, client.Answer{SessionID: asking.GetSessionId(), TurnID: asking.GetTurnId(), Name: asking.GetWaits()[0].GetName(), Text: decision})
	require.NoError(s.t, err)
	return turn
}

func (s *shop) end(turn *client.Turn) *client.Turn {
	turn, err := s.Follow(s.ctx, turn.GetSessionId(), turn.GetTurnId(), client.FollowToEnd)
	require.NoError(s.t, err)
	return turn
}

func (s *shop) paid(order string) int {
	lines, err := os.ReadFile(s.refunds)
	if !errors.Is(err, os.ErrNotExist) {
		require.NoError(s.t, err)
	}
	return strings.Count(string(lines), "refunded order "+order)
}

func TestAKilledWorkerRefundsOnce(t *testing.T) {
	t.Parallel()
	for when, want := range map[string]string{duringRefund: "I cannot tell whether order 1001 was refunded.", afterRefund: "Order 1001 is refunded, with receipt"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			testdb.Each(t, func(t *testing.T, store string) {
				s := newShop(t, store)
				self, err := os.Executable()
				require.NoError(t, err)
				doomed := exec.CommandContext(s.ctx, self, "doomed", s.url, s.refunds, when)
				doomed.Stderr = os.Stderr
				require.NoError(t, doomed.Start())

				turn := s.decide(s.say("s", "Refund order 1001."), "yes")
				require.Error(t, doomed.Wait())
				require.Equal(t, 1, s.paid("1001"))

				s.work(healthy(s.refunds))
				require.Contains(t, s.end(turn).GetAnswer(), want)
				messages, err := s.ReadTranscript(s.ctx, "s", client.TranscriptFilter{})
				require.NoError(t, err)
				require.Len(t, messages, 6, "the request, two tool calls with their results, and the answer")
				require.Contains(t, s.say("s", "Refund order 1001!").GetAnswer(), want)
				require.Equal(t, 1, s.paid("1001"))
			})
		})
	}
}

func TestAModelThatFailsAfterTheRefundCausesNoSecond(t *testing.T) {
	t.Parallel()
	s := newShop(t, testdb.SQLite(t))
	s.work(troubled(s.refunds, afterRefund, func() error { return errors.New("the model is overloaded") }))

	failed := s.end(s.decide(s.say("retried", "Refund order 1001."), "yes"))
	retried, err := s.Retry(s.ctx, "retried", failed.GetTurnId())
	require.NoError(t, err)
	require.Contains(t, s.end(retried).GetAnswer(), "Order 1001 is refunded")
	require.Equal(t, 1, s.paid("1001"))

	require.Equal(t, client.TurnFailed, s.end(s.decide(s.say("asked", "Refund order 1002."), "yes")).GetState())
	require.Contains(t, s.say("asked", "Did it work?").GetAnswer(), "Order 1002 is refunded")
	require.Equal(t, 1, s.paid("1002"))
}

func TestNothingIsPaidWithoutBothChecks(t *testing.T) {
	t.Parallel()
	s := newShop(t, testdb.SQLite(t))
	s.work(healthy(s.refunds))
	require.Contains(t, s.say("s", "Hello").GetAnswer(), "Which order")
	require.Equal(t, "I cannot refund order 1003: it was a final sale.", s.say("s", "Refund order 1003.").GetAnswer())
	require.Equal(t, "I cannot refund order 1001: not approved.", s.end(s.decide(s.say("s", "Refund order 1001."), "no")).GetAnswer())
	require.NoFileExists(t, s.refunds)
}

func TestAnUnfinishedTurnIsNotedOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t, testdb.SQLite(t))
	s.work(troubled(s.refunds, afterRefund, func() error { return errors.New("the model is overloaded") }))
	require.Equal(t, client.TurnFailed, s.end(s.decide(s.say("s", "Refund order 1001."), "yes")).GetState())
	_, err := s.Interrupt(s.ctx, "s", s.say("s", "Refund order 1002.").GetTurnId())
	require.NoError(t, err)
	require.Contains(t, s.say("s", "And order 1001?").GetAnswer(), "Order 1001 is refunded")

	entries, err := s.ReadTranscript(s.ctx, "s", client.TranscriptFilter{})
	require.NoError(t, err)
	var transcript strings.Builder
	for _, entry := range entries {
		transcript.WriteString(entry.GetMessage())
	}
	require.Equal(t, 1, strings.Count(transcript.String(), `did not finish: \"Refund order 1001.`))
}
