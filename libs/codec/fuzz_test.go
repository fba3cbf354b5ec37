package codec_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// fuzzDocument holds a decoder to this: what it accepts can be written back, as JSON that
// reads the same and is written the same from then on. A BOM and line ends change nothing.
func fuzzDocument[T any, D ~string](f *testing.F, decode func(D) (T, error), encode func(T) (D, error), same func(*testing.T, T, T), seeds ...string) {
	for _, seed := range append(seeds, "", "null", "{}", "[]", `{"version":2}`, "\xff") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		value, err := decode(D(document))
		if err != nil {
			require.Less(t, len(err.Error()), 1000, "an error is brief")
			return
		}
		require.True(t, utf8.ValidString(document))
		if !strings.HasPrefix(document, "\ufeff") {
			saved, err := decode(D("\ufeff" + document + "\r\n"))
			require.NoError(t, err)
			require.Equal(t, value, saved)
		}

		written, err := encode(value)
		if strings.Count(document, "[")+strings.Count(document, "{") > sessionmodel.MaxJSONDepth && err != nil {
			require.ErrorIs(t, err, sessionmodel.ErrTooDeep)
			return
		}
		require.NoError(t, err)
		require.True(t, written == "" || json.Valid([]byte(written)), written)
		reread, err := decode(written)
		require.NoError(t, err, written)
		same(t, value, reread)
		rewritten, err := encode(reread)
		require.NoError(t, err)
		require.Equal(t, written, rewritten)
	})
}

// sameUnknown allows for the white space that writing drops.
func sameUnknown(t *testing.T, a, b codec.UnknownKeys) {
	want, err := json.Marshal(a)
	require.NoError(t, err)
	got, err := json.Marshal(b)
	require.NoError(t, err)
	require.Equal(t, string(want), string(got))
}

func FuzzTranscript(f *testing.F) {
	fuzzDocument(f, codec.DecodeTranscript, codec.EncodeTranscript, func(t *testing.T, a, b codec.Transcript) {
		require.Equal(t, []any{a.SessionID, a.SystemPrompt, a.Messages}, []any{b.SessionID, b.SystemPrompt, b.Messages})
		sameUnknown(t, a.Unknown, b.Unknown)
	}, storedTranscript, `{"messages":[{ "a":1,"a":2 },"\ud800",1e999,null],"rewindPoint":{"messageCount":1,"userInput":{},"x":[]},"y":-0.10}`)
}

func FuzzMessage(f *testing.F) {
	fuzzDocument(f, codec.DecodeMessage, codec.EncodeMessage, func(t *testing.T, a, b codec.MessageView) {
		require.Equal(t, []any{a.Role, a.Text(), len(a.Content), len(a.ToolUses), len(a.ToolResults), len(a.Artifacts)},
			[]any{b.Role, b.Text(), len(b.Content), len(b.ToolUses), len(b.ToolResults), len(b.Artifacts)})
		sameUnknown(t, a.Unknown, b.Unknown)
	},
		string(codec.UserMessage("a\x00\n세션")),
		`{"role":"ASSISTANT","content":[{"type":"image","source":"base64","data":"AA==","x":1}],"toolUses":[{"id":"1","name":"n","input":{"a":[]}}]}`,
		`{"role":"TOOL","toolResults":[{"toolUseId":"1","content":"c","isError":true}],"artifacts":[{"path":"p","size":1}],"z":null}`)
}

func FuzzTotals(f *testing.F) {
	fuzzDocument(f, codec.DecodeTotals, codec.EncodeTotals, func(t *testing.T, a, b codec.Totals) {
		require.Equal(t, a.SessionTotals, b.SessionTotals)
		sameUnknown(t, a.Unknown, b.Unknown)
	}, `{"version":1,"turnCount":9223372036854775807,"iterations":2,"promptTokens":3,"completionTokens":4,"totalTokens":7,"x":{ }}`)
}

func FuzzBudgetOverride(f *testing.F) {
	fuzzDocument(f, codec.DecodeBudgetOverride, codec.EncodeBudgetOverride, func(t *testing.T, a, b *codec.BudgetOverride) {
		require.Equal(t, a.Budget(), b.Budget())
	}, `{"version":1,"maxIterations":1,"maxTokens":2,"maxWallClockDuration":"PT1H2M3.5S","maxCostAmount":"2.5E-7","maxCostCurrency":"eur","x":1}`)
}

func FuzzResult(f *testing.F) {
	fuzzDocument(f, codec.DecodeResult, codec.EncodeResult, func(t *testing.T, a, b codec.Result) {
		sameUnknown(t, a.Unknown, b.Unknown)
		a.Unknown, b.Unknown = nil, nil
		require.Equal(t, a, b)
	}, `{"success":true,"finalAnswer":"","completionReason":"COMPLETED","wasStreamed":true,"x":1}`, `{"success":false,"errorMessage":"\ud800"}`)
}

func FuzzPrincipal(f *testing.F) {
	fuzzDocument(f, codec.DecodePrincipal, codec.EncodePrincipal, func(t *testing.T, a, b codec.Principal) {
		require.Equal(t, a.Principal, b.Principal)
		sameUnknown(t, a.Unknown, b.Unknown)
	}, `{"type":"USER","id":"\u0000","displayName":"세션","\ud800":1,"\ud801":2}`)
}
