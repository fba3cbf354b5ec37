package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/webhookheader"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/gateway/internal/webhook"
	"aimon.example/sessiond.git/services/idempotency/idempotencytest"
)

// These tests run the real sender and ledger on the clock of package synctest, where a sleep takes no time.

// A webhookScene is a ledger, a sender, and the receiver that it posts to.
type webhookScene struct {
	t      *testing.T
	ledger idempotencyv1.LedgerServiceClient
	queue  idempotencyv1.WebhookQueueServiceClient
	stop   func()

	mu sync.Mutex
	// answer gives the status for a body. 0 is no answer.
	answer   func(body string) int
	posts    int
	accepted map[string]int
}

func withWebhookScene(t *testing.T, test func(*testing.T, *webhookScene)) {
	t.Parallel()
	secretFile := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secretFile, []byte("whsec_"+strings.Repeat("A", 32)), 0o600))
	synctest.Test(t, func(t *testing.T) {
		var oneAtATime sync.Mutex
		server := connect.NewServer(func(next connect.ServerFunc) connect.ServerFunc {
			return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				return next(ctx, spec, stream)
			}
		})
		idempotencytest.Register(server, &memdb.DB{Now: time.Now})
		client := connect.NewClient(webhookheader.Set(connectinprocess.New(server)))
		s := &webhookScene{t: t, ledger: idempotencyv1.NewLedgerServiceClient(client), queue: idempotencyv1.NewWebhookQueueServiceClient(client), accepted: map[string]int{}}
		s.answers(http.StatusOK)

		receiver, err := webhook.Open(webhook.Config{URL: "http://127.0.0.1:0", SecretFile: secretFile})
		require.NoError(t, err)
		receiver.Client.Transport = s
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { webhook.NewSender(receiver, s.queue, slog.Default(), telemetry.Off().Meter).Run(ctx) })
		s.stop = func() {
			cancel()
			running.Wait()
		}
		defer s.stop()
		test(t, s)
	})
}

func (s *webhookScene) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	s.mu.Lock()
	status := s.answer(string(body))
	if s.posts++; status == http.StatusOK {
		s.accepted[request.Header.Get("Webhook-Id")]++
	}
	s.mu.Unlock()
	if status == 0 {
		<-request.Context().Done()
		return nil, errors.Join(err, request.Context().Err())
	}
	time.Sleep(50 * time.Millisecond)
	return &http.Response{StatusCode: status, Body: http.NoBody}, err
}

func (s *webhookScene) answersWith(answer func(body string) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *webhookScene) answers(status int) { s.answersWith(func(string) int { return status }) }

func (s *webhookScene) endTurns(agent string, count int) {
	for i := range count {
		key := fmt.Sprint(agent, i)
		put, err := s.ledger.Put(s.t.Context(), &idempotencyv1.PutRequest{SessionKey: key, Agent: agent})
		require.NoError(s.t, err)
		_, err = s.ledger.Interrupt(s.t.Context(), &idempotencyv1.InterruptRequest{SessionKey: key, TurnId: put.GetView().GetEntry().GetTurn().GetTurnId()})
		require.NoError(s.t, err)
	}
}

// after returns how many posts there were in that time, and how many webhooks have been accepted in all.
func (s *webhookScene) after(d time.Duration) (posts, accepted int) {
	time.Sleep(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, times := range s.accepted {
		require.Equal(s.t, 1, times, "%s was accepted again", id)
	}
	posts, s.posts = s.posts, 0
	return posts, len(s.accepted)
}

func TestAWebhookIsPostedWithinASecondAndOnce(t *testing.T) {
	withWebhookScene(t, func(t *testing.T, s *webhookScene) {
		s.endTurns("agent", 200)
		_, accepted := s.after(time.Second)
		require.Equal(t, 200, accepted)
		posts, _ := s.after(5 * time.Minute)
		require.Zero(t, posts)
	})
}

func TestADeadReceiverIsSparedForAnHourAndThenGetsEverything(t *testing.T) {
	for name, status := range map[string]int{"refuses": http.StatusServiceUnavailable, "hangs": 0} {
		t.Run(name, func(t *testing.T) {
			withWebhookScene(t, func(t *testing.T, s *webhookScene) {
				s.answers(status)
				const backlog = 100
				s.endTurns("agent", backlog)
				posts, _ := s.after(time.Minute)
				require.LessOrEqual(t, posts, 64+2*60, "one full window, and then one post for each poll")
				s.after(time.Hour)

				s.answers(http.StatusOK)
				_, accepted := s.after(150 * time.Second)
				require.Equal(t, backlog, accepted)
			})
		})
	}
}

func TestThePausesOfARefusedWebhookGrowToTwoMinutes(t *testing.T) {
	withWebhookScene(t, func(t *testing.T, s *webhookScene) {
		s.answers(http.StatusBadRequest)
		s.endTurns("agent", 1)
		posts, _ := s.after(time.Minute)
		require.InDelta(t, 5, posts, 1)
		s.after(5 * time.Minute)
		posts, _ = s.after(20 * 129 * time.Second)
		require.InDelta(t, 20, posts, 1)
	})
}

func TestWebhooksThatKeepFailingDoNotDelayNewOnes(t *testing.T) {
	for name, status := range map[string]int{"refused": http.StatusBadRequest, "hanging": 0} {
		t.Run(name, func(t *testing.T) {
			withWebhookScene(t, func(t *testing.T, s *webhookScene) {
				s.answersWith(func(body string) int {
					if strings.Contains(body, "unwelcome") {
						return status
					}
					return http.StatusOK
				})
				s.endTurns("unwelcome", 150)
				s.after(time.Minute)
				s.endTurns("agent", 1)
				_, accepted := s.after(time.Second)
				require.Equal(t, 1, accepted)
			})
		})
	}
}

func TestAReceiverThatRefusesMostWebhooksGetsTheOthersQuickly(t *testing.T) {
	withWebhookScene(t, func(t *testing.T, s *webhookScene) {
		s.answersWith(func(body string) int {
			if strings.Contains(body, "unwelcome") {
				return http.StatusBadRequest
			}
			return http.StatusOK
		})
		for i := range 50 {
			s.endTurns(fmt.Sprint("unwelcome", i, "-"), 9)
			s.endTurns(fmt.Sprint("agent", i, "-"), 1)
			time.Sleep(time.Millisecond)
		}
		_, accepted := s.after(30 * time.Second)
		require.Equal(t, 50, accepted)
	})
}

func TestAStoppingSenderRemovesWhatWasAcceptedAndReturnsTheRest(t *testing.T) {
	withWebhookScene(t, func(t *testing.T, s *webhookScene) {
		s.answersWith(func(body string) int {
			if strings.Contains(body, "slow") {
				return 0
			}
			return http.StatusOK
		})
		s.endTurns("slow", 1)
		s.endTurns("agent", 1)
		posts, _ := s.after(510 * time.Millisecond)
		require.Equal(t, 2, posts)
		began := time.Now()
		s.stop()
		require.Less(t, time.Since(began), 3*time.Second)

		for _, wait := range []time.Duration{time.Second, time.Hour} {
			time.Sleep(wait)
			res, err := s.queue.TakeWebhooks(t.Context(), &idempotencyv1.TakeWebhooksRequest{Limit: 10})
			require.NoError(t, err)
			require.Len(t, res.GetWebhooks(), 1)
			require.Contains(t, string(res.GetWebhooks()[0].GetBody()), "slow")
		}
	})
}
