package sessionmodel_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

func TestMergeTranscriptKeepsTheSideFields(t *testing.T) {
	t.Parallel()
	record := sessionmodel.SessionRecord{
		ID: "s", Agent: "a", Totals: sessionmodel.SessionTotals{TurnCount: 3},
		BudgetOverride: &sessionmodel.ExecutionBudget{}, CompactionFailureCount: 2,
	}
	merged := record.MergeTranscript(sessionmodel.NewSessionTranscript("p", "1"))
	require.Equal(t, messages{"1"}, merged.Transcript.Messages())
	merged.Transcript = sessionmodel.SessionTranscript{}
	require.Equal(t, record, merged)
}

func TestNoRecordMethodTakesMessages(t *testing.T) {
	t.Parallel()
	takesMessages := func(receiver reflect.Type) bool {
		for method := range receiver.Methods() {
			for in := range method.Type.Ins() {
				if in == reflect.TypeFor[sessionmodel.Message]() || in == reflect.TypeFor[messages]() {
					return true
				}
			}
		}
		return false
	}
	require.False(t, takesMessages(reflect.TypeFor[*sessionmodel.SessionRecord]()))
	require.True(t, takesMessages(reflect.TypeFor[*sessionmodel.TranscriptBuffer]()), "the check sees nothing")
}

func TestOverrideBeatsTheDefault(t *testing.T) {
	t.Parallel()
	limited := sessionmodel.ExecutionBudget{MaxTokens: new(int64(5))}
	require.Equal(t, limited, sessionmodel.SessionRecord{}.EffectiveBudget(limited))
	require.Zero(t, sessionmodel.SessionRecord{BudgetOverride: &sessionmodel.ExecutionBudget{}}.EffectiveBudget(limited))
}

func TestAddTurn(t *testing.T) {
	t.Parallel()
	totals := sessionmodel.SessionTotals{}.
		AddTurn(sessionmodel.Usage{Iterations: 2, PromptTokens: 10, CompletionTokens: 5}).
		AddTurn(sessionmodel.Usage{Iterations: 1, PromptTokens: 1, CompletionTokens: 1, TotalTokens: 100}).
		AddTurn(sessionmodel.Usage{Iterations: -1, PromptTokens: -1, CompletionTokens: -1, TotalTokens: -1})
	require.Equal(t, sessionmodel.SessionTotals{TurnCount: 3, Iterations: 3, PromptTokens: 11, CompletionTokens: 6, TotalTokens: 115}, totals)

	const top = math.MaxInt64
	totals.TurnCount = top
	require.Equal(t,
		sessionmodel.SessionTotals{TurnCount: top, Iterations: top, PromptTokens: top, CompletionTokens: top, TotalTokens: top},
		totals.AddTurn(sessionmodel.Usage{Iterations: top, PromptTokens: top, CompletionTokens: top}))
}
