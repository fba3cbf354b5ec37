package sessionmodel_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestMessageAcceptsAnyJSONValue(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`null`, " 1\r\n", `1e999999`, `{"a":1,"a":2}`, `"\u0000"`, `"\ud800"`, `{"$y":9007199254740993}`,
		nested(sessionmodel.MaxJSONDepth),
		`"\"` + strings.Repeat("[", 2000) + `"`,
		"[" + strings.Repeat("{},", 2000) + "1]",
	} {
		require.NoError(t, sessionmodel.Message(text).Validate(), text)
	}
}

func TestMessageRefusesAnythingElse(t *testing.T) {
	t.Parallel()
	require.EqualError(t, sessionmodel.Message("").Validate(), "is empty")
	require.EqualError(t, sessionmodel.Message("\"\xff\"").Validate(), "is not valid UTF-8")
	for _, text := range []string{" ", "hello", "1 2", "{}{}", `{"a":1,}`, "\"\x00\"", `"\`, "NaN", `{"` + strings.Repeat("k", 1<<16) + `":x}`} {
		err := sessionmodel.Message(text).Validate()
		require.ErrorContains(t, err, "is not one JSON value")
		require.Less(t, len(err.Error()), 200)
	}
	for _, text := range []string{nested(sessionmodel.MaxJSONDepth + 1), `["\\",` + nested(sessionmodel.MaxJSONDepth) + `]`, strings.Repeat(`{"a":`, 1<<18)} {
		require.ErrorIs(t, sessionmodel.Message(text).Validate(), sessionmodel.ErrTooDeep)
	}
}

func TestNewMessage(t *testing.T) {
	t.Parallel()
	m, err := sessionmodel.NewMessage(map[string]string{"text": "<a>"})
	require.NoError(t, err)
	require.Equal(t, sessionmodel.Message(`{"text":"<a>"}`), m)
	_, err = sessionmodel.NewMessage(make(chan int))
	require.ErrorContains(t, err, "chan int")
	_, err = sessionmodel.NewMessage(json.RawMessage(nested(sessionmodel.MaxJSONDepth + 1)))
	require.ErrorIs(t, err, sessionmodel.ErrTooDeep)
}
