package codec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/codec"
)

func decoder[T any](decode func(string) (T, error)) func(string) (any, error) {
	return func(document string) (any, error) { return decode(document) }
}

var decoders = map[string]func(string) (any, error){
	"transcript":      decoder(codec.DecodeTranscript),
	"totals":          decoder(codec.DecodeTotals),
	"budget override": decoder(codec.DecodeBudgetOverride),
	"result":          decoder(codec.DecodeResult),
	"principal":       decoder(codec.DecodePrincipal),
}

// requireRewrites checks a document against its value, in both directions.
func requireRewrites[T any](t *testing.T, decode func(string) (T, error), encode func(T) (string, error), document string, want T) {
	t.Helper()
	got, err := decode(document)
	require.NoError(t, err)
	require.Equal(t, want, got)
	again, err := encode(want)
	require.NoError(t, err)
	require.Equal(t, document, again)
}

func TestAbsentDocumentIsTheEmptyValue(t *testing.T) {
	t.Parallel()
	for name, decode := range decoders {
		for _, document := range []string{"", " \r\n\t", "null", "\uFEFF\r\n"} {
			got, err := decode(document)
			require.NoError(t, err, "%s %q", name, document)
			require.Zero(t, got, "%s %q", name, document)
		}
	}
}

func TestAbsentFieldIsTheDefault(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, document string }{
		{"transcript", `{}`},
		{"transcript", `{"version":1,"conversationId":null,"systemPrompt":null,"messages":null,"rewindPoint":null}`},
		{"totals", "\uFEFF{\r\n\"version\": 1\r\n}\r\n"},
		{"totals", `{"version":null,"turnCount":null}`},
		{"principal", `{"displayName":null}`},
	} {
		got, err := decoders[c.name](c.document)
		require.NoError(t, err, c.document)
		require.Zero(t, got, c.document)
	}
}

func TestMalformedDocumentIsRefusedBriefly(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("9", 1<<16)
	for name, decode := range decoders {
		for _, document := range []string{
			`{`, `[]`, `1`, `{} {}`, "{\"a\":\"\xff\"}", `{"` + huge + `":}`,
			`{"version":` + huge + `,"success":` + huge + `,"id":` + huge + `}`,
		} {
			_, err := decode(document)
			require.ErrorContains(t, err, "decode "+name)
			require.Less(t, len(err.Error()), 400)
		}
	}
}

func TestUnknownVersionIsRefusedByName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"transcript", "totals", "budget override"} {
		for document, version := range map[string]int64{
			`{"version":2,"conversationId":"s","entries":[],"nextSeq":0,"floorSeq":0}`: 2,
			`{"messages":7,"turnCount":"x","maxTokens":{},"version":3}`:                3,
			`{"version":0}`: 0,
		} {
			_, err := decoders[name](document)
			var unknown *codec.UnknownVersionError
			require.ErrorAs(t, err, &unknown)
			require.Equal(t, codec.UnknownVersionError{Document: name, Version: version}, *unknown)
		}
	}
}
