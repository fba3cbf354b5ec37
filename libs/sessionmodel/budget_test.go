package sessionmodel_test

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

func track(t *testing.T, budget sessionmodel.ExecutionBudget) *sessionmodel.BudgetTracker {
	t.Helper()
	tracker, err := sessionmodel.NewBudgetTracker(budget)
	require.NoError(t, err)
	return tracker
}

func TestBadBudgetNamesTheLimit(t *testing.T) {
	t.Parallel()
	for want, budget := range map[string]sessionmodel.ExecutionBudget{
		"maxIterations is negative":            {MaxIterations: new(int64(-1))},
		"maxTokens is negative":                {MaxTokens: new(int64(-1))},
		"compactionTokenThreshold is negative": {CompactionTokenThreshold: new(int64(-1))},
		"maxWallClock is negative (-1s)":       {MaxWallClock: new(-time.Second)},
		"maxCost currency":                     {MaxCost: &sessionmodel.Cost{Amount: "1", Currency: "$"}},
	} {
		_, err := sessionmodel.NewBudgetTracker(budget)
		require.ErrorContains(t, err, want)
	}
}

func TestCostAmounts(t *testing.T) {
	t.Parallel()
	for amount, want := range map[string]string{"0": "0", "010": "10", "1.50": "1.5", ".5": "0.5", "5.": "5", "2.5E-7": "0.00000025", "1e+2": "100"} {
		tracker := track(t, sessionmodel.ExecutionBudget{})
		require.NoError(t, tracker.RecordCost(sessionmodel.Cost{Amount: amount}))
		require.Equal(t, sessionmodel.Cost{Amount: want, Currency: "USD"}, tracker.Cost())
	}
	for _, amount := range []string{"", ".", "-1", "1/3", "0x10", "1_0", "1\n", "NaN", "1e999999999", strings.Repeat("9", 65)} {
		require.ErrorContains(t, track(t, sessionmodel.ExecutionBudget{}).RecordCost(sessionmodel.Cost{Amount: amount}), "cost amount")
	}
}

func TestTrackerCountsInOneCurrency(t *testing.T) {
	t.Parallel()
	tracker := track(t, sessionmodel.ExecutionBudget{MaxCost: &sessionmodel.Cost{Amount: "9", Currency: "eur"}})
	require.EqualError(t, tracker.RecordCost(sessionmodel.Cost{Amount: "1"}), "cost is in USD, but this budget is counted in EUR")
	require.NoError(t, tracker.RecordCost(sessionmodel.Cost{Amount: "2", Currency: "EUR"}))
	require.Equal(t, "2 EUR", tracker.Cost().String())
}

func TestEachLimitIsSpentExactlyWhenReached(t *testing.T) {
	t.Parallel()
	for reason, budget := range map[sessionmodel.CompletionReason]sessionmodel.ExecutionBudget{
		sessionmodel.CompletionMaxIterations:       {MaxIterations: new(int64(10))},
		sessionmodel.CompletionTokenBudgetExceeded: {MaxTokens: new(int64(30))},
		sessionmodel.CompletionCostBudgetExceeded:  {MaxCost: &sessionmodel.Cost{Amount: "1"}}, // in float64, ten tenths fall short
		sessionmodel.CompletionWallClockExceeded:   {MaxWallClock: new(10 * time.Second)},
	} {
		synctest.Test(t, func(t *testing.T) {
			tracker := track(t, budget)
			for range 10 {
				require.NoError(t, tracker.Check())
				tracker.RecordIteration()
				tracker.RecordTokens(2, 1)
				require.NoError(t, tracker.RecordCost(sessionmodel.Cost{Amount: "0.1"}))
				time.Sleep(time.Second)
			}
			var spent *sessionmodel.BudgetExceededError
			require.ErrorAs(t, tracker.Check(), &spent)
			require.Equal(t, reason, spent.Reason)
		})
	}
}

func TestZeroLimitIsNotAnAbsentOne(t *testing.T) {
	t.Parallel()
	require.Error(t, track(t, sessionmodel.ExecutionBudget{MaxTokens: new(int64(0))}).Check())
	require.NoError(t, track(t, sessionmodel.ExecutionBudget{}).Check())
	require.False(t, track(t, sessionmodel.ExecutionBudget{}).ShouldCompact(1<<40))
}

func TestTrackerKeepsItsOwnCopyOfTheBudget(t *testing.T) {
	t.Parallel()
	threshold := int64(100)
	tracker := track(t, sessionmodel.ExecutionBudget{CompactionTokenThreshold: &threshold})
	threshold = 1
	*tracker.Budget().CompactionTokenThreshold = 1
	require.False(t, tracker.ShouldCompact(99))
	require.True(t, tracker.ShouldCompact(100))
}

func TestTrackerIsSafeForConcurrentUse(t *testing.T) {
	t.Parallel()
	tracker := track(t, sessionmodel.ExecutionBudget{MaxCost: &sessionmodel.Cost{Amount: "1"}})
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			tracker.Record(sessionmodel.Usage{Iterations: 1, TotalTokens: 4})
			tracker.RecordTokens(2, 1)
			assert.NoError(t, tracker.RecordCost(sessionmodel.Cost{Amount: "0.01"}))
			assert.NoError(t, tracker.Check())
		})
	}
	wg.Wait()
	require.Equal(t, sessionmodel.Usage{Iterations: 50, PromptTokens: 100, CompletionTokens: 50, TotalTokens: 350}, tracker.Usage())
	require.Equal(t, "0.5 USD", tracker.Cost().String())
}
