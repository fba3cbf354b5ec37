package idempotency_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/libs/sessionmodel"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func expireAtOnce(c *idempotency.Config) {
	c.Retention, c.ExpiryInterval = time.Millisecond, 20*time.Millisecond
}

func (l ledger) awaitExpiry(turnID string) *sessionv1.Turn {
	l.t.Helper()
	require.Eventually(l.t, func() bool { return l.turn(turnID).GetExpired() }, 2*time.Minute, 20*time.Millisecond)
	return l.turn(turnID)
}

func TestExpiryFreesTheKeyAndTakesTextsOnlyFromASuccess(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		waiting := l.put(&pb.PutRequest{IdempotencyKey: "waiting", Input: "kept", Priority: later})
		var ended []string
		for _, state := range []sessionv1.TurnState{succeeded, failed} {
			id := l.put(&pb.PutRequest{IdempotencyKey: "k", Input: state.String()})
			l.start(id, 1)
			l.commit(&pb.EndRequest{TurnId: id, State: state, Answer: "answer", Attempt: &pb.Attempt{Usage: &sessionv1.TurnUsage{TotalTokens: 5}, Events: []string{"partial"}}})
			turn := l.awaitExpiry(id)
			require.Equal(t, state, turn.GetState())
			require.EqualValues(t, 5, turn.GetUsage().GetTotalTokens())
			require.NotNil(t, turn.GetEndedAt())
			ended = append(ended, id)
		}
		require.Equal(t, append([]string{waiting}, ended...), l.all())
		require.Empty(t, l.turn(ended[0]).GetInput()+l.turn(ended[0]).GetAnswer())
		require.Equal(t, "answer", l.turn(ended[1]).GetAnswer())
		require.Equal(t, []string{"partial"}, l.turn(ended[1]).GetPartial())
		require.Equal(t, waiting, l.put(&pb.PutRequest{IdempotencyKey: "waiting", Input: "kept"}))
		require.Equal(t, failed.String(), l.turn(l.put(&pb.PutRequest{Retries: ended[1]})).GetInput())
	}, expireAtOnce)
}

func TestAWaitOutlivesTheRetention(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(question("approve"))
		require.Equal(t, "first input", l.awaitExpiry(asked).GetInput())
		next := l.answer(asked, "approve", "yes")
		turn := l.turn(asked)
		require.True(t, turn.GetExpired())
		require.Equal(t, "first input", turn.GetInput())
		require.Equal(t, "yes", turn.GetWaits()[0].GetAnswer())
		require.Equal(t, []string{next}, l.drain(1))

		l.awaitExpiry(next)
		l.close(0)
		l.reopen(0)
		require.Empty(t, l.all())
	}, expireAtOnce)
}

// MongoDB's document of 16 MiB is the tightest bound.
func TestTheLargestEntryIsStoredAnsweredExpiredAndListed(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		text := func(size int) string { return strings.Repeat("x", size) }
		id := func(i int) string { return fmt.Sprintf("%0*d", sessionmodel.MaxIDBytes, i) }
		l = l.of(id(0) + "\x1f" + id(0))
		put := &pb.PutRequest{IdempotencyKey: id(0), Input: text(limits.TextBytes), StartFence: 1, Labels: map[string]string{}}
		for i := range limits.Labels {
			put.Labels[id(i)] = id(i)
		}
		// Short events take the most room beside their text.
		events := slices.Repeat([]string{text(limits.TextBytes / limits.PartialEvents)}, limits.PartialEvents)
		events[0] += text(limits.TextBytes % limits.PartialEvents)
		end := &pb.EndRequest{
			TurnId: l.put(put), State: suspended, Answer: text(limits.TextBytes), Attempt: &pb.Attempt{Events: events},
			Error: &sessionv1.TurnError{Reason: id(0), Message: text(limits.NoteBytes)},
		}
		share := text(limits.AnswerBytes / limits.Waits)
		for i := range limits.Waits {
			end.Waits = append(end.Waits, &sessionv1.Wait{
				Name: id(i), Question: text(limits.QuestionBytes / limits.Waits), Timeout: durationpb.New(limits.Ahead), ForOwner: true, Grant: id(i),
			})
			// Answering each with a call of its own would only take longer.
			if i > 0 {
				proto.Merge(end.Waits[i], &sessionv1.Wait{State: answered, Answer: share, AnsweredBy: id(i), OnBehalfOf: id(i)})
			}
		}
		l.commit(end)
		next, err := l.tryAnswer(end.GetTurnId(), &sessionv1.Wait{Name: id(0), Answer: share, AnsweredBy: id(0), OnBehalfOf: id(0)})
		require.NoError(t, err)
		stored := l.turn(end.GetTurnId())
		require.Greater(t, proto.Size(stored), 3*limits.TextBytes+limits.QuestionBytes+limits.AnswerBytes)
		require.Equal(t, next, stored.GetContinuedBy())

		expired, err := store.New(servicetest.Open(t, l.url)).Expire(t.Context(), 10)
		require.NoError(t, err)
		require.Equal(t, 1, expired)
		_, page := l.list(&pb.ListRequest{})
		stored.Expired = true
		require.True(t, proto.Equal(stored, page.GetEntries()[0].GetTurn()))
	}, func(c *idempotency.Config) { c.Retention, c.ExpiryInterval = time.Microsecond, time.Hour })
}
