package codec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

// DecodeMessage takes a version 1 message apart. It refuses an unknown role,
// block type or image source.
func DecodeMessage(m sessionmodel.Message) (MessageView, error) {
	var view MessageView
	if err := decode("message", string(m), &view); err != nil {
		return MessageView{}, err
	}
	if err := view.validate(); err != nil {
		return MessageView{}, fmt.Errorf("decode message: %w", err)
	}
	return view, nil
}

// storedView shadows the blocks, so that a text block always has its text, even
// an empty one, and other blocks have none.
type storedView struct {
	Role    Role          `json:"role"`
	Content []storedBlock `json:"content"`
	MessageView
}

type storedBlock struct {
	Block
	Text *string `json:"text,omitzero"`
}

// EncodeMessage writes a version 1 message. It keeps the meaning and the unknown
// keys of a decoded message, but only the original has the original's bytes.
func EncodeMessage(view MessageView) (sessionmodel.Message, error) {
	if err := view.validate(); err != nil {
		return "", fmt.Errorf("encode message: %w", err)
	}
	stored := storedView{Role: view.Role, MessageView: view}
	for _, block := range view.Content {
		stored.Content = append(stored.Content, storedBlock{Block: block, Text: nullable(block.Text, block.Type == BlockText)})
	}
	stored.ToolUses = slices.Clone(view.ToolUses)
	for i, use := range stored.ToolUses {
		if isAbsent(string(use.Input)) {
			stored.ToolUses[i].Input = json.RawMessage("{}")
		}
	}
	document, err := encode("message", stored)
	if err != nil {
		return "", err
	}
	m := sessionmodel.Message(document)
	if err := m.Validate(); err != nil {
		return "", fmt.Errorf("encode message: it %w", err)
	}
	return m, nil
}

func (v MessageView) validate() error {
	if !slices.Contains([]Role{RoleUser, RoleAssistant, RoleTool}, v.Role) {
		return fmt.Errorf("role %.32q is not USER, ASSISTANT or TOOL", v.Role)
	}
	for i, block := range v.Content {
		if !slices.Contains([]BlockType{BlockText, BlockImage, BlockDocument}, block.Type) {
			return fmt.Errorf("content[%d]: type %.32q is not text, image or document", i, block.Type)
		}
		if block.Type == BlockImage && block.Source != ImageBase64 && block.Source != ImageURL {
			return fmt.Errorf("content[%d]: source %.32q is not base64 or url", i, block.Source)
		}
	}
	for i, use := range v.ToolUses {
		if input := string(use.Input); !isAbsent(input) && trim(input)[0] != '{' {
			return fmt.Errorf("toolUses[%d]: input is not a JSON object", i)
		}
	}
	return nil
}

// Text returns the text blocks, with a newline between one and the next.
func (v MessageView) Text() string {
	var texts []string
	for _, block := range v.Content {
		if block.Type == BlockText {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// MessageText returns the [MessageView.Text] of a version 1 message.
func MessageText(m sessionmodel.Message) (string, error) {
	view, err := DecodeMessage(m)
	return view.Text(), err
}

// UserMessage returns a user's message of one text block. JSON cannot hold
// bytes that are not UTF-8, so each becomes U+FFFD; [EncodeMessage] refuses them.
func UserMessage(text string) sessionmodel.Message { return textMessage(RoleUser, text) }

// AssistantMessage is [UserMessage] for the assistant's role.
func AssistantMessage(text string) sessionmodel.Message { return textMessage(RoleAssistant, text) }

func textMessage(role Role, text string) sessionmodel.Message {
	quoted, _ := quote(text) // its one error says that it wrote U+FFFD
	return sessionmodel.Message(`{"role":"` + string(role) + `","content":[{"type":"text","text":` + string(quoted) + `}]}`)
}
