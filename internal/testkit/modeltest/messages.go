package modeltest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// messagesAPI is Anthropic's Messages.
type messagesAPI struct{}

func (messagesAPI) parse(body []byte) (Request, error) {
	var wire struct {
		Model  string
		Stream bool
		System content
		Tools  []struct {
			Name   string
			Schema Schema `json:"input_schema"`
			// A deferred tool is hidden from the model until it searches for it.
			Deferred bool `json:"defer_loading"`
		}
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &wire)
	request := Request{model: wire.Model, streamed: wire.Stream}
	for _, tool := range wire.Tools {
		if !tool.Deferred {
			request.Tools = append(request.Tools, Tool{tool.Name, tool.Schema})
		}
	}
	if wire.System != nil {
		request.Messages = []Message{wire.System.message(System)}
	}
	ids := map[string]bool{}
	for i, given := range wire.Messages {
		for _, block := range given.Content {
			if block.Type == "text" && block.Text == "" || block.Type == "tool_use" && ids[block.ID] {
				err = fmt.Errorf("message %d has an empty text, or repeats the id of a call", i)
			}
			ids[block.ID] = true
			request.Messages = joinAssistant(request.Messages, messageOfBlock(given.Role, block))
		}
	}
	return request, err
}

func messageOfBlock(role string, block part) Message {
	switch {
	case block.Type == "tool_use":
		return Message{Role: role, Calls: []Call{{block.ID, block.Name, string(block.Input)}}}
	case block.Type == "tool_result":
		message := block.Content.message(ToolResult)
		message.CallID = block.ToolUseID
		return message
	case strings.HasPrefix(block.Text, "<system-reminder>"): // Claude Code sends these with the user's role.
		role = System
	}
	return content{block}.message(role)
}

func (messagesAPI) whole(request Request, reply Reply) object {
	blocks, stopReason := []object{}, "end_turn"
	if reply.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)})
		stopReason = "tool_use"
	}
	return object{
		"id": newID("msg"), "type": "message", "role": Assistant, "model": request.model, "content": blocks,
		"stop_reason": stopReason, "stop_sequence": nil,
		"usage": object{"input_tokens": PromptTokens, "output_tokens": CompletionTokens},
	}
}

func (a messagesAPI) stream(s *stream, request Request, reply Reply) {
	message := a.whole(request, reply)
	s.event("message_start", object{"message": with(message, object{
		"content": []object{}, "stop_reason": nil, "usage": object{"input_tokens": PromptTokens, "output_tokens": 1},
	})})
	if reply.Text == "" {
		reply.pause(s.ctx)
	}
	for i, block := range message["content"].([]object) {
		begin := func(empty object) {
			s.event("content_block_start", object{"index": i, "content_block": with(block, empty)})
		}
		send := func(delta object) { s.event("content_block_delta", object{"index": i, "delta": delta}) }
		if block["type"] == "text" {
			begin(object{"text": ""})
			s.words(reply, func(word string) { send(object{"type": "text_delta", "text": word}) })
		} else {
			begin(object{"input": object{}})
			send(object{"type": "input_json_delta", "partial_json": encode(block["input"])})
		}
		s.event("content_block_stop", object{"index": i})
	}
	s.event("message_delta", object{
		"delta": object{"stop_reason": message["stop_reason"], "stop_sequence": nil},
		"usage": object{"output_tokens": CompletionTokens},
	})
	s.event("message_stop", object{})
}
