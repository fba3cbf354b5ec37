package codec

import (
	"encoding/json"
	"fmt"
	"strings"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

// Transcript is a stored transcript.
type Transcript struct {
	// SessionID is stored as conversationId.
	SessionID sessionmodel.SessionID
	// SystemPrompt is stored as null when it is empty.
	SystemPrompt string
	// Messages are each exact from the first byte of the value to its last.
	// White space around one belongs to the array and does not come back.
	Messages    []sessionmodel.Message
	RewindPoint *RewindPoint
	Unknown     UnknownKeys
}

// RewindPoint marks where a turn began and what started it.
type RewindPoint struct {
	MessageCount  int64           `json:"messageCount"`
	UserInput     json.RawMessage `json:"userInput,omitzero"`
	SubmitOptions json.RawMessage `json:"submitOptions,omitzero"`
	Unknown       UnknownKeys     `json:",embed"`
}

// Envelope returns t without its system prompt and messages, for a store that
// keeps those elsewhere. Encoded, it is itself a valid transcript.
func (t Transcript) Envelope() Transcript {
	t.SystemPrompt, t.Messages = "", nil
	return t
}

type storedTranscript struct {
	Version        int64           `json:"version"`
	ConversationID string          `json:"conversationId"`
	SystemPrompt   *string         `json:"systemPrompt"`
	Messages       []storedMessage `json:"messages,omitzero"`
	RewindPoint    *RewindPoint    `json:"rewindPoint,omitzero"`
	Unknown        UnknownKeys     `json:",embed"`
}

// storedMessage takes a JSON value's text as it stands.
type storedMessage string

func (m *storedMessage) UnmarshalJSON(value []byte) error {
	*m = storedMessage(value)
	return nil
}

// DecodeTranscript reads a stored transcript. A message may be any JSON value.
func DecodeTranscript(document string) (Transcript, error) {
	var stored storedTranscript
	if err := decodeVersioned("transcript", document, &stored); err != nil {
		return Transcript{}, err
	}
	t := Transcript{
		SessionID:    sessionmodel.SessionID(stored.ConversationID),
		SystemPrompt: orZero(stored.SystemPrompt),
		RewindPoint:  stored.RewindPoint,
		Unknown:      stored.Unknown,
	}
	for _, m := range stored.Messages {
		t.Messages = append(t.Messages, sessionmodel.Message(m))
	}
	return t, nil
}

// EncodeTranscript writes t, refusing a message that is not valid.
func EncodeTranscript(t Transcript) (string, error) {
	head, err := encode("transcript", storedTranscript{
		Version:        Version,
		ConversationID: string(t.SessionID),
		SystemPrompt:   nullable(t.SystemPrompt, false),
		RewindPoint:    t.RewindPoint,
		Unknown:        t.Unknown,
	})
	if err != nil {
		return "", err
	}
	// The messages are spliced in, because an encoder would reformat them.
	var document strings.Builder
	document.WriteString(strings.TrimSuffix(head, "}"))
	document.WriteString(`,"messages":[`)
	for i, m := range t.Messages {
		if err := m.Validate(); err != nil {
			return "", fmt.Errorf("encode transcript: messages[%d] %w", i, err)
		}
		if i > 0 {
			document.WriteByte(',')
		}
		document.WriteString(string(m))
	}
	document.WriteString("]}")
	return document.String(), nil
}
