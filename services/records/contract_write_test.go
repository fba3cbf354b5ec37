package records_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func TestOnlyTheLatestFenceWrites(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		refuse := func(fences ...int64) {
			for _, fence := range fences {
				r.refuse(fault.LeaseLost, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, WriteId: "w", Change: committing("t1", "", "", "1")})
			}
		}
		refuse(0, 1)
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s"})
		refuse(0, 1)
		r.send(&recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: r.claim("s"), WriteId: "w", Change: committing("t1", "", "", "1")})
		require.EqualValues(t, 2, r.claim("s"))
		refuse(0, 1, 3) // Even though the write is a repeat.
	})
}

func TestIfVersionSurvivesBystanders(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		req := &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: r.claim("s"), IfVersion: new(int64(0)), Change: appending("1")}
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Agent: "chat", Labels: labels{"a": "1"}})
		require.EqualValues(t, 1, r.send(req).GetRecord().GetVersion())
		r.refuse(fault.VersionMismatch, req)
		req.Change = keeping(9)
		r.refuse(fault.VersionMismatch, req)
	})
}

func TestACommitAppliesOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.claim("s")
		first := r.write("s", fence, committing("t1", "", "one", "1"))
		requireSame(t, &recordsv1.CommittedTurn{
			TurnId: "t1", State: sessionv1.TurnState_TURN_STATE_SUCCEEDED, Fence: fence, Answer: "one", CommittedAt: first.GetRecord().GetUpdatedAt(),
			Progress: &recordsv1.Progress{Usage: &sessionv1.TurnUsage{Iterations: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15}},
		}, first.GetLastTurn())
		require.Equal(t, "t1", first.GetRecord().GetLastTurnId())
		require.Equal(t, sessionv1.TurnState_TURN_STATE_SUCCEEDED, first.GetRecord().GetLastTurnState())
		requireSame(t, first, r.write("s", fence, committing("t1", "", "another answer", "x")))
		requireSame(t, first, r.load("s"))

		for _, other := range []*change{{TurnId: "t1", Messages: []string{"2"}}, keeping(1), setting(first.GetRecord().GetTotals(), nil)} {
			requireSame(t, first.GetLastTurn(), r.write("s", fence, other).GetLastTurn())
		}
		r.refuse(fault.VersionMismatch, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: committing("t2", "", "", "x")})
		r.write("s", fence, committing("t2", "t1", "", "3"))
		r.refuse(fault.VersionMismatch, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: committing("t1", "", "one", "1")})

		second := r.load("s")
		require.Empty(t, second.GetLastTurn().GetAnswer(), "an empty answer replaces the one before")
		require.EqualValues(t, 5, second.GetRecord().GetVersion())
		requireSame(t, &sessionv1.SessionTotals{TurnCount: 2, Iterations: 2, PromptTokens: 20, CompletionTokens: 10, TotalTokens: 30}, second.GetRecord().GetTotals())
		require.Equal(t, []string{"1", "3"}, r.transcript("s"))
	})
}

func TestTheLast16WriteIDsMakeRetriesHarmless(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.claim("s")
		nth := func(n int64) *recordsv1.WriteRequest {
			return &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, IfVersion: &n, WriteId: fmt.Sprint("w", n), Change: appending(fmt.Sprint(n))}
		}
		for n := range int64(17) {
			r.send(nth(n))
		}
		head, other := r.load("s"), start(t, r.url)
		requireSame(t, head, other.send(nth(1)))
		requireSame(t, head, other.send(nth(16)))
		other.refuse(fault.VersionMismatch, nth(0))

		reused := nth(16)
		reused.Change.State = new("")
		other.refuse(fault.KeyReused, reused)
		require.Equal(t, numbers(0, 16), r.transcript("s"))
	})
}

func TestKeepDropsBeforeAppending(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence, direct := r.claim("s"), r.store()
		for _, step := range []struct {
			change *change
			want   []string
		}{
			{keeping(0, numbers(1, 5)...), numbers(1, 5)},
			{keeping(5, "6"), numbers(1, 6)},
			{keeping(2, "a"), []string{"1", "2", "a"}},
			{keeping(1, "b", "c", "d"), []string{"1", "b", "c", "d"}},
			{keeping(3), []string{"1", "b", "c"}},
			{keeping(0), nil},
			{appending("e"), []string{"e"}},
		} {
			require.EqualValues(t, len(step.want), r.write("s", fence, step.change).GetRecord().GetMessageCount())
			require.Equal(t, step.want, r.transcript("s"))
			requireStoredMessages(t, direct, "s", int32(len(step.want)))
		}
	})
}

func TestEachWriteKeepsWhatItDoesNotName(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.fill("s")
		want := r.load("s")
		record := want.GetRecord()
		budget := &sessionv1.ExecutionBudget{
			MaxIterations: new(int32(0)), MaxTokens: new(int32(2)), CompactionTokenThreshold: new(int32(3)),
			MaxWallClock: durationpb.New(1500 * time.Millisecond), MaxCostAmount: "0.10", MaxCostCurrency: "EUR",
		}
		totals := &sessionv1.SessionTotals{TurnCount: 1, TotalTokens: 1<<53 + 1}
		for _, step := range []struct {
			change *change
			effect func()
		}{
			{keeping(0, "x"), func() {
				record.MessageCount, want.Rewrites, want.AllRewrites, record.ActiveAt = 1, 1, 1, r.load("s").GetRecord().GetActiveAt()
				record.RewrittenAfterTurnId = "t1"
			}},
			{setting(totals, budget), func() { record.Totals, record.BudgetOverride = totals, budget }},
			{setting(totals, &sessionv1.ExecutionBudget{}), func() { record.BudgetOverride = &sessionv1.ExecutionBudget{} }},
			{setting(nil, nil), func() { record.BudgetOverride = nil }},
			{setting(new(sessionv1.SessionTotals), nil), func() { record.Totals = new(sessionv1.SessionTotals) }},
			{counting(recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT), func() { record.CompactionFailureCount = 2 }},
			{counting(recordsv1.CounterChange_COUNTER_CHANGE_RESET), func() { record.CompactionFailureCount = 0 }},
			{&change{State: new("")}, func() { record.State = "" }},
			{&change{SystemPrompt: new("")}, func() { record.SystemPrompt = "" }},
		} {
			got := r.write("s", fence, step.change)
			step.effect()
			record.Version, record.UpdatedAt = record.GetVersion()+1, got.GetRecord().GetUpdatedAt()
			requireSame(t, want, got)
			requireSame(t, want, r.load("s"))
		}
	})
}

func TestBadWritesAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.fill("s")
		for cause, bad := range map[string]*change{
			"change":             nil,
			"keep is 3":          keeping(3, "x"),
			"keep is -1":         keeping(-1),
			"turnId":             committing("", "t1", "", "x"),
			"maxTokens":          setting(nil, &sessionv1.ExecutionBudget{MaxTokens: new(int32(-1))}),
			"compactionFailures": counting(recordsv1.CounterChange_COUNTER_CHANGE_UNSPECIFIED),
		} {
			require.Contains(t, r.refuse(fault.InvalidField, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: bad}), cause)
		}
	})
}

func TestAFullTranscriptTakesOnlyWritesThatDoNotGrowIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence, small := r.claim("s"), startWithLimit(t, r.url, 6)
		refuse := func(c *change) {
			small.refuse(fault.TranscriptFull, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: c})
		}
		r.write("s", fence, appending("11", "222", "3333"))
		refuse(committing("t1", "", "", "4"))
		small.write("s", fence, committing("t1", "", "answer"))
		refuse(keeping(2, "44444"))
		small.write("s", fence, keeping(2, "4444"))
		small.write("s", fence, keeping(1, "5"))
		refuse(appending("66", "77"))
		small.write("s", fence, appending("66", "7"))
		require.Equal(t, []string{"11", "5", "66", "7"}, r.transcript("s"))
	})
}

func TestTextComesBackByteForByte(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		const odd = servicetest.OddText
		messages := []string{`{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}`, " {\"a\" :\r\n\"\\u0000\\ud800\", \"a\":1e999} ", `"$x \\x00"`, odd}
		commit := committing("$t'\\1", "", odd+"answer", messages...)
		commit.State, commit.SystemPrompt = new(odd+"state"), new(odd+"prompt")
		commit.GetCommit().Error = &sessionv1.TurnError{Reason: odd, Message: odd + "error"}
		r.write("s", r.claim("s"), commit)

		restarted := start(t, r.url)
		require.Equal(t, messages, restarted.transcript("s"))
		head := restarted.load("s")
		require.Equal(t, odd+"state", head.GetRecord().GetState())
		require.Equal(t, odd+"prompt", head.GetRecord().GetSystemPrompt())
		require.Equal(t, odd+"answer", head.GetLastTurn().GetAnswer())
		require.Equal(t, commit.GetTurnId(), head.GetLastTurn().GetTurnId())
		requireSame(t, commit.GetCommit().GetError(), head.GetLastTurn().GetError())
	})
}
