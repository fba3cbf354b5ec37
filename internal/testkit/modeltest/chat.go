package modeltest

import (
	"encoding/json"
	"fmt"
	"time"
)

// chatAPI is OpenAI's chat completions.
type chatAPI struct{}

var chatUsage = object{
	"prompt_tokens": PromptTokens, "completion_tokens": CompletionTokens, "total_tokens": PromptTokens + CompletionTokens,
}

func (chatAPI) parse(body []byte) (Request, error) {
	var wire struct {
		Model         string
		Stream        bool
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		Tools    []struct{ Function Tool }
		Messages []struct {
			Role      string
			Content   content
			CallID    string `json:"tool_call_id"`
			ToolCalls []struct {
				ID       string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	err := json.Unmarshal(body, &wire)
	request := Request{model: wire.Model, streamed: wire.Stream, hasUsage: wire.StreamOptions.IncludeUsage}
	for _, tool := range wire.Tools {
		request.Tools = append(request.Tools, tool.Function)
	}
	for i, given := range wire.Messages {
		if given.Content == nil && len(given.ToolCalls) == 0 {
			err = fmt.Errorf("message %d has neither content nor calls", i)
		}
		message := given.Content.message(given.Role)
		message.CallID = given.CallID
		for _, call := range given.ToolCalls {
			message.Calls = append(message.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
		}
		request.Messages = append(request.Messages, message)
	}
	return request, err
}

func (chatAPI) whole(request Request, reply Reply) object {
	message := object{"role": Assistant, "content": reply.Text}
	var calls []object
	for _, call := range reply.Calls {
		calls = append(calls, chatCall(call))
	}
	if calls != nil {
		message["tool_calls"] = calls
		if reply.Text == "" {
			message["content"] = nil
		}
	}
	completion := newCompletion(request, "chat.completion")
	completion["choices"] = []object{{"index": 0, "message": message, "finish_reason": finishReason(reply)}}
	completion["usage"] = chatUsage
	return completion
}

func (chatAPI) stream(s *stream, request Request, reply Reply) {
	chunk := newCompletion(request, "chat.completion.chunk")
	send := func(delta object, finishReason any) {
		chunk["choices"] = []object{{"index": 0, "delta": delta, "finish_reason": finishReason}}
		s.data(encode(chunk))
	}
	send(object{"role": Assistant, "content": ""}, nil)
	s.words(reply, func(word string) { send(object{"content": word}, nil) })
	for i, call := range reply.Calls {
		opening := chatCall(Call{ID: call.ID, Name: call.Name})
		opening["index"] = i
		send(object{"tool_calls": []object{opening}}, nil)
		send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": call.Arguments}}}}, nil)
	}
	send(object{}, finishReason(reply))
	if request.hasUsage {
		chunk["choices"], chunk["usage"] = []object{}, chatUsage
		s.data(encode(chunk))
	}
	s.data("[DONE]")
}

func newCompletion(request Request, kind string) object {
	return object{"id": newID("chatcmpl"), "object": kind, "created": time.Now().Unix(), "model": request.model}
}

func chatCall(call Call) object {
	return object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
}

func finishReason(reply Reply) string {
	if len(reply.Calls) > 0 {
		return "tool_calls"
	}
	return "stop"
}
