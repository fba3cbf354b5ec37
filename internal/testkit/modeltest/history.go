package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// validate requires that each call has one result, straight after the message that made it.
func validate(messages []Message) error {
	if len(messages) == 0 {
		return errors.New("there are no messages")
	}
	var open []string
	for i, message := range messages {
		switch message.Role {
		case ToolResult:
			at := slices.Index(open, message.CallID)
			if at < 0 {
				return fmt.Errorf("message %d is a result for %q, which is not an open call", i, message.CallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		case System, User, Assistant:
		default:
			return fmt.Errorf("message %d has the role %q", i, message.Role)
		}
		if len(open) > 0 {
			break
		}
		for _, call := range message.Calls {
			if call.ID == "" || slices.Contains(open, call.ID) || !json.Valid([]byte(call.Arguments)) {
				return fmt.Errorf("message %d has a call without an id of its own, or whose arguments are not JSON: %q", i, call)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q are not followed by their results", open)
	}
	return nil
}

// joinAssistant appends a message. Pieces of the assistant's that follow each other become one message.
func joinAssistant(messages []Message, next Message) []Message {
	if len(messages) == 0 || next.Role != Assistant || messages[len(messages)-1].Role != Assistant {
		return append(messages, next)
	}
	last := &messages[len(messages)-1]
	last.Text += next.Text
	last.Calls = append(last.Calls, next.Calls...)
	return messages
}

// content is a string or a list of parts, in all three APIs.
type content []part

type part struct {
	Type, Text string
	ImageURL   imageURL `json:"image_url"`

	// The rest is Anthropic's.
	ID, Name  string
	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	Content   content
	Source    struct {
		MediaType string `json:"media_type"`
		Data      string
	}
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) message(role string) Message {
	message := Message{Role: role}
	if role == "developer" {
		message.Role = System
	}
	for _, part := range c {
		message.Text += part.Text
		if part.ImageURL.URL != "" {
			message.Images = append(message.Images, part.ImageURL.URL)
		}
		if part.Type == "image" {
			message.Images = append(message.Images, "data:"+part.Source.MediaType+";base64,"+part.Source.Data)
		}
	}
	return message
}

// An imageURL is an object in chat completions, and a string in Responses.
type imageURL struct{ URL string }

func (u *imageURL) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &u.URL)
	}
	return json.Unmarshal(data, (*struct{ URL string })(u))
}
