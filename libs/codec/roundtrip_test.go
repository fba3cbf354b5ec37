package codec_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func randomText(r *rand.Rand) string {
	pieces := []string{"a", " ", `"`, `\`, "}", "\x00", "\r\n", "$", "<", "세션", "\u2028", "\uFEFF", "😀", `\u0041`}
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func randomUnknown(r *rand.Rand) codec.UnknownKeys {
	if r.IntN(3) == 0 {
		return nil
	}
	values := []string{`null`, `-0.10`, `1e999`, `"\ud800"`, `{"b":1,"a":2,"a":[]}`}
	unknown := codec.UnknownKeys{}
	for range 1 + r.IntN(3) {
		unknown[randomText(r)] = []byte(values[r.IntN(len(values))])
	}
	return unknown
}

func randomLimit[T ~int64](r *rand.Rand) *T {
	return []*T{nil, new(T(0)), new(T(r.Int64() >> r.IntN(63)))}[r.IntN(3)]
}

func requireRoundTrip[T, D any](t *testing.T, encode func(T) (D, error), decode func(D) (T, error), want T) {
	t.Helper()
	document, err := encode(want)
	require.NoError(t, err)
	got, err := decode(document)
	require.NoError(t, err, document)
	require.Equal(t, want, got, document)
}

func TestRandomValuesSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		text := randomText(r)
		got, err := codec.MessageText(codec.UserMessage(text))
		require.NoError(t, err)
		require.Equal(t, text, got)

		transcript := codec.Transcript{SessionID: sessionmodel.SessionID(randomText(r)), SystemPrompt: randomText(r), Unknown: randomUnknown(r)}
		for range r.IntN(3) {
			transcript.Messages = append(transcript.Messages, oddMessages[r.IntN(len(oddMessages))], codec.UserMessage(randomText(r)))
		}
		if r.IntN(2) == 0 {
			transcript.RewindPoint = &codec.RewindPoint{MessageCount: r.Int64(), Unknown: randomUnknown(r)}
		}
		requireRoundTrip(t, codec.EncodeTranscript, codec.DecodeTranscript, transcript)
		requireRoundTrip(t, codec.EncodeMessage, codec.DecodeMessage, codec.MessageView{
			Role:        codec.RoleTool,
			Content:     []codec.Block{{Type: codec.BlockText, Text: randomText(r), Unknown: randomUnknown(r)}},
			ToolResults: []codec.ToolResult{{Content: randomText(r), Unknown: randomUnknown(r)}},
			Unknown:     randomUnknown(r),
		})
		requireRoundTrip(t, codec.EncodeTotals, codec.DecodeTotals, codec.Totals{
			SessionTotals: sessionmodel.SessionTotals{TurnCount: r.Int64(), TotalTokens: r.Int64()},
			Unknown:       randomUnknown(r),
		})
		requireRoundTrip(t, codec.EncodeBudgetOverride, codec.DecodeBudgetOverride, &codec.BudgetOverride{
			ExecutionBudget: sessionmodel.ExecutionBudget{MaxTokens: randomLimit[int64](r), MaxWallClock: randomLimit[time.Duration](r)},
			Unknown:         randomUnknown(r),
		})
		requireRoundTrip(t, codec.EncodeResult, codec.DecodeResult, codec.Result{
			Success: r.IntN(2) == 0, FinalAnswer: randomText(r), ErrorMessage: randomText(r), Unknown: randomUnknown(r),
		})
	}
}
