package codec_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

var oddMessages = []sessionmodel.Message{
	`{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}`,
	"{ \"role\" : \"NARRATOR\",\r\n\t\"content\": [ {\"type\": \"hologram\"} ] }",
	`{"a":1,"a":2}`,
	`"\u0000 \ud800 \/ \u00e9 <세션>"`,
	`1e999999`,
	`null`,
	sessionmodel.Message(strings.Repeat("[", sessionmodel.MaxJSONDepth) + strings.Repeat("]", sessionmodel.MaxJSONDepth)),
}

const storedTranscript = `{
  "version": 1,
  "conversationId": "세션",
  "systemPrompt": "Be brief.",
  "messages": [ {"role": "USER", "content": [{"type": "text", "text": "hi"}]} ],
  "rewindPoint": {"messageCount": 1, "userInput": {"type": "text", "text": "hi"}, "submitOptions": {"x": 1}, "later": null},
  "shard": {"n": 9007199254740993, "n": 1.10, "s": "\ud800\u0000"}
}`

func TestDecodeTranscript(t *testing.T) {
	t.Parallel()
	got, err := codec.DecodeTranscript(storedTranscript)
	require.NoError(t, err)
	require.Equal(t, codec.Transcript{
		SessionID:    "세션",
		SystemPrompt: "Be brief.",
		Messages:     []sessionmodel.Message{`{"role": "USER", "content": [{"type": "text", "text": "hi"}]}`},
		RewindPoint: &codec.RewindPoint{
			MessageCount:  1,
			UserInput:     json.RawMessage(`{"type": "text", "text": "hi"}`),
			SubmitOptions: json.RawMessage(`{"x": 1}`),
			Unknown:       codec.UnknownKeys{"later": json.RawMessage(`null`)},
		},
		Unknown: codec.UnknownKeys{"shard": json.RawMessage(`{"n": 9007199254740993, "n": 1.10, "s": "\ud800\u0000"}`)},
	}, got)
}

func TestEnvelopeKeepsAllButPromptAndMessages(t *testing.T) {
	t.Parallel()
	transcript, err := codec.DecodeTranscript(storedTranscript)
	require.NoError(t, err)
	envelope, err := codec.EncodeTranscript(transcript.Envelope())
	require.NoError(t, err)
	require.Equal(t, `{"version":1,"conversationId":"세션","systemPrompt":null,`+
		`"rewindPoint":{"messageCount":1,"userInput":{"type":"text","text":"hi"},"submitOptions":{"x":1},"later":null},`+
		`"shard":{"n":9007199254740993,"n":1.10,"s":"\ud800\u0000"},"messages":[]}`, envelope)
}

func TestMessagesPassThroughExactly(t *testing.T) {
	t.Parallel()
	for _, m := range oddMessages {
		document := `{"version":1,"conversationId":"s","systemPrompt":null,"messages":[` + string(m) + `]}`
		transcript, err := codec.DecodeTranscript(document)
		require.NoError(t, err)
		require.Equal(t, []sessionmodel.Message{m}, transcript.Messages)
		again, err := codec.EncodeTranscript(transcript)
		require.NoError(t, err)
		require.Equal(t, document, again)
	}
}

func TestEncodeTranscriptRefusesWhatWouldNotComeBack(t *testing.T) {
	t.Parallel()
	for want, transcript := range map[string]codec.Transcript{
		"messages[1] is not one JSON value": {Messages: []sessionmodel.Message{`1`, `2,3`}},
		"messages[0] is empty":              {Messages: []sessionmodel.Message{``}},
		"systemPrompt":                      {SystemPrompt: "\xff"},
		"/extra":                            {Unknown: codec.UnknownKeys{"extra": json.RawMessage(`{`)}},
		"not valid UTF-8":                   {Unknown: codec.UnknownKeys{"extra": json.RawMessage("\"\xff\"")}},
	} {
		_, err := codec.EncodeTranscript(transcript)
		require.ErrorContains(t, err, want)
	}
}
