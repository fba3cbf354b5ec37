package codec_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

var later = codec.UnknownKeys{"later": json.RawMessage(`[1.0]`)}

func TestTotals(t *testing.T) {
	t.Parallel()
	requireRewrites(t, codec.DecodeTotals, codec.EncodeTotals,
		`{"version":1,"turnCount":1,"iterations":2,"promptTokens":3,"completionTokens":4,"totalTokens":5000000000,"later":[1.0]}`,
		codec.Totals{
			SessionTotals: sessionmodel.SessionTotals{TurnCount: 1, Iterations: 2, PromptTokens: 3, CompletionTokens: 4, TotalTokens: 5e9},
			Unknown:       later,
		})
}

func TestBudgetOverride(t *testing.T) {
	t.Parallel()
	for document, want := range map[string]*codec.BudgetOverride{
		``:              nil,
		`{"version":1}`: {},
		`{"version":1,"maxIterations":0,"maxWallClockDuration":"PT0S"}`: {
			ExecutionBudget: sessionmodel.ExecutionBudget{MaxIterations: new(int64(0)), MaxWallClock: new(time.Duration(0))},
		},
		`{"version":1,"maxIterations":1,"maxTokens":2,"compactionTokenThreshold":3,"maxWallClockDuration":"PT49H1M30.5S",` +
			`"maxCostAmount":"1.50","maxCostCurrency":"KRW","later":[1.0]}`: {
			ExecutionBudget: sessionmodel.ExecutionBudget{
				MaxIterations:            new(int64(1)),
				MaxTokens:                new(int64(2)),
				CompactionTokenThreshold: new(int64(3)),
				MaxWallClock:             new(49*time.Hour + 90500*time.Millisecond),
				MaxCost:                  &sessionmodel.Cost{Amount: "1.50", Currency: "KRW"},
			},
			Unknown: later,
		},
	} {
		requireRewrites(t, codec.DecodeBudgetOverride, codec.EncodeBudgetOverride, document, want)
	}
}

func TestBudgetOverrideDefaults(t *testing.T) {
	t.Parallel()
	override, err := codec.DecodeBudgetOverride(`{"version":1,"maxCostAmount":"2","maxTokens":null,"maxWallClockDuration":null}`)
	require.NoError(t, err)
	require.Equal(t, &sessionmodel.ExecutionBudget{MaxCost: &sessionmodel.Cost{Amount: "2", Currency: "USD"}}, override.Budget())
	require.Nil(t, (*codec.BudgetOverride)(nil).Budget())
}

func TestBadBudgetOverrideNamesTheField(t *testing.T) {
	t.Parallel()
	for document, want := range map[string]string{
		`{"maxWallClockDuration":"30s"}`:           "maxWallClockDuration",
		`{"maxWallClockDuration":"P1M"}`:           "maxWallClockDuration",
		`{"maxWallClockDuration":"PT9999999999H"}`: "maxWallClockDuration",
		`{"maxTokens":"many"}`:                     "maxTokens",
		`{"maxIterations":-1}`:                     "maxIterations is negative",
		`{"maxCostAmount":"1,5"}`:                  "maxCost amount",
	} {
		_, err := codec.DecodeBudgetOverride(document)
		require.ErrorContains(t, err, want, document)
	}
	_, err := codec.EncodeBudgetOverride(&codec.BudgetOverride{ExecutionBudget: sessionmodel.ExecutionBudget{MaxTokens: new(int64(-1))}})
	require.ErrorContains(t, err, "maxTokens is negative")
}

func TestResult(t *testing.T) {
	t.Parallel()
	for document, want := range map[string]codec.Result{
		`{"success":true,"finalAnswer":"","errorMessage":null,"completionReason":"COMPLETED","wasStreamed":true}`: {
			Success: true, CompletionReason: sessionmodel.CompletionCompleted, WasStreamed: true,
		},
		`{"success":false,"finalAnswer":null,"errorMessage":"$\u0000","completionReason":"ERROR","wasStreamed":false,"later":[1.0]}`: {
			ErrorMessage: "$\x00", CompletionReason: sessionmodel.CompletionError, Unknown: later,
		},
	} {
		requireRewrites(t, codec.DecodeResult, codec.EncodeResult, document, want)
	}
	_, err := codec.DecodeResult(`{"success":true,"finalAnswer":null}`)
	require.ErrorContains(t, err, "no finalAnswer")
	_, err = codec.DecodeResult(`{"success":false}`)
	require.ErrorContains(t, err, "no errorMessage")
}

func TestPrincipal(t *testing.T) {
	t.Parallel()
	requireRewrites(t, codec.DecodePrincipal, codec.EncodePrincipal,
		`{"type":"SERVICE","id":"cron","displayName":"Nightly jobs","later":[1.0]}`,
		codec.Principal{
			Principal: sessionmodel.Principal{Type: sessionmodel.PrincipalService, ID: "cron", DisplayName: "Nightly jobs"},
			Unknown:   later,
		})
}
