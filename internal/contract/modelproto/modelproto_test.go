package modelproto_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func TestCountsSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	totals := sessionmodel.SessionTotals{TurnCount: 1, Iterations: 2, PromptTokens: 3, CompletionTokens: 4, TotalTokens: 1 << 40}
	require.Equal(t, totals, modelproto.Totals(modelproto.TotalsProto(totals)))
	usage := sessionmodel.Usage{Iterations: 2, PromptTokens: 3, CompletionTokens: 4, TotalTokens: 1 << 40}
	require.Equal(t, usage, modelproto.Usage(modelproto.UsageProto(usage)))
	require.Zero(t, modelproto.Totals(nil))
	require.Zero(t, modelproto.Usage(nil))
}

func TestBudgetsKeepAbsentUnlimitedAndZeroApart(t *testing.T) {
	t.Parallel()
	for _, budget := range []*sessionmodel.ExecutionBudget{
		nil,
		{},
		{MaxIterations: new(int64(0)), MaxWallClock: new(time.Duration(0))},
		{
			MaxIterations: new(int64(1)), MaxTokens: new(int64(2)), CompactionTokenThreshold: new(int64(3)),
			MaxWallClock: new(time.Minute), MaxCost: &sessionmodel.Cost{Amount: "0.25", Currency: "EUR"},
		},
	} {
		require.Equal(t, budget, modelproto.Budget(modelproto.BudgetProto(budget)))
	}
}

func TestAHugeLimitDoesNotWrap(t *testing.T) {
	t.Parallel()
	budget := modelproto.BudgetProto(&sessionmodel.ExecutionBudget{MaxTokens: new(int64(1 << 32))})
	require.EqualValues(t, math.MaxInt32, budget.GetMaxTokens())
}
