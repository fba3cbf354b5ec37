package load

import (
	_ "embed"
	"fmt"
	"hash/crc32"
	"strings"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// The sizes of a turn's two texts.
const (
	InputBytes = 200
	ReplyBytes = 1024
)

// Paragraphs of Isaac Newton's Opticks (1730, public domain), as transcribed by Suzanne Lybarger, Steve Harris,
// Josephine Paolucci and the Online Distributed Proofreading Team. They are ASCII, so any slice is valid text, and
// twice as long as the window of LZ4 or Snappy, so a transcript has no repeat that those could find.
//
//go:embed opticks.txt
var prose string

// passage returns the input and the reply of a session's turn, end to end. Turns count from 0.
func passage(sessionID string, turn int) string {
	const length = InputBytes + ReplyBytes
	start := (uint64(crc32.ChecksumIEEE([]byte(sessionID))) + uint64(turn)*length) % uint64(len(prose)-length)
	return prose[start : start+length]
}

// Input returns what the caller sends in a session's turn.
func Input(sessionID string, turn int) string { return passage(sessionID, turn)[:InputBytes] }

// Reply returns what the worker must answer in a session's turn.
func Reply(sessionID string, turn int) string { return passage(sessionID, turn)[InputBytes:] }

// Key returns the idempotency key of a session's turn.
func Key(sessionID string, turn int) string { return fmt.Sprintf("%s-%d", sessionID, turn) }

// Messages returns what a session's turn adds to its history.
func Messages(sessionID string, turn int) []sessionmodel.Message {
	return []sessionmodel.Message{codec.UserMessage(Input(sessionID, turn)), codec.AssistantMessage(Reply(sessionID, turn))}
}

// Answer is the work of a turn. It tells which turn this is from the length of the history alone, so it
// fails if a message was lost or stored twice.
func Answer(sessionID, input string, messages int, last sessionmodel.Message) (string, error) {
	turn := messages / 2
	if messages%2 != 0 || input != Input(sessionID, turn) {
		return "", fmt.Errorf("the input does not follow a history of %d messages", messages)
	}
	if turn > 0 && !endsTurn(last, sessionID, turn-1) {
		return "", fmt.Errorf("message %d is not the reply that was committed", messages)
	}
	return Reply(sessionID, turn), nil
}

// endsTurn looks for the reply's text, whose only character that JSON escapes is the newline.
func endsTurn(message sessionmodel.Message, sessionID string, turn int) bool {
	return strings.Contains(string(message), strings.ReplaceAll(Reply(sessionID, turn), "\n", `\n`))
}
