package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

// responsesAPI is OpenAI's Responses.
type responsesAPI struct {
	// sent holds each output item as a Message, by its id, since a client may send only a reference to it.
	sent sync.Map
}

type inputItem struct {
	Type, ID, Role  string
	Content, Output content
	CallID          string `json:"call_id"`
	Name, Arguments string
}

type inputItems []inputItem

func (items *inputItems) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]inputItem)(items))
	}
	*items = inputItems{{Role: User}}
	return json.Unmarshal(data, &(*items)[0].Content)
}

func (a *responsesAPI) parse(body []byte) (Request, error) {
	var wire struct {
		Model, Instructions string
		Stream              bool
		Previous            string `json:"previous_response_id"`
		Tools               []Tool
		Input               inputItems
	}
	err := json.Unmarshal(body, &wire)
	request := Request{Tools: wire.Tools, model: wire.Model, streamed: wire.Stream}
	if wire.Previous != "" {
		err = errors.New("this model keeps no conversations, so previous_response_id names none")
	}
	if wire.Instructions != "" {
		request.Messages = []Message{{Role: System, Text: wire.Instructions}}
	}
	ids, afterReasoning := map[string]bool{}, false
	for i, item := range wire.Input {
		message, invalid := a.messageOf(item)
		if ids[item.ID] || afterReasoning && message.Role != Assistant {
			invalid = errors.New("it repeats an id, or parts a reasoning item from what followed it")
		}
		if invalid != nil {
			err = fmt.Errorf("item %d: %w", i, invalid)
		}
		ids[item.ID], afterReasoning = item.ID != "", item.Type == "reasoning"
		request.Messages = joinAssistant(request.Messages, message)
	}
	if afterReasoning {
		err = errors.New("the input ends with a reasoning item")
	}
	return request, err
}

func (a *responsesAPI) messageOf(item inputItem) (Message, error) {
	switch item.Type {
	case "", "message":
		return item.Content.message(item.Role), nil
	case "reasoning":
		return Message{Role: Assistant}, nil
	case "function_call":
		return Message{Role: Assistant, Calls: []Call{{item.CallID, item.Name, item.Arguments}}}, nil
	case "function_call_output":
		message := item.Output.message(ToolResult)
		message.CallID = item.CallID
		return message, nil
	case "item_reference":
		if message, ok := a.sent.Load(item.ID); ok {
			return message.(Message), nil
		}
	}
	return Message{}, fmt.Errorf("there is no item of the type %q with the id %q", item.Type, item.ID)
}

func (a *responsesAPI) whole(request Request, reply Reply) object {
	output := []object{}
	add := func(item object, message Message) {
		item["id"], item["status"] = newID("item"), "completed"
		a.sent.Store(item["id"], message)
		output = append(output, item)
	}
	if reply.Text != "" {
		add(object{"type": "message", "role": Assistant, "content": []object{outputText(reply.Text)}}, Message{Role: Assistant, Text: reply.Text})
	}
	for _, call := range reply.Calls {
		add(object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments}, Message{Role: Assistant, Calls: []Call{call}})
	}
	return object{
		"id": newID("resp"), "object": "response", "created_at": time.Now().Unix(), "model": request.model,
		"status": "completed", "output": output, "parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
		"usage": object{
			"input_tokens": PromptTokens, "output_tokens": CompletionTokens, "total_tokens": PromptTokens + CompletionTokens,
			"input_tokens_details":  object{"cached_tokens": 0, "cache_write_tokens": 0},
			"output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
}

func (a *responsesAPI) stream(s *stream, request Request, reply Reply) {
	number := 0
	send := func(name string, fields object) {
		s.event("response."+name, with(fields, object{"sequence_number": number}))
		number++
	}
	response := a.whole(request, reply)
	send("created", object{"response": with(response, object{"status": "in_progress", "output": []object{}, "usage": nil})})
	if reply.Text == "" {
		reply.pause(s.ctx)
	}
	for i, item := range response["output"].([]object) {
		at := object{"output_index": i, "item_id": item["id"]}
		begin := func(empty object) {
			empty["status"] = "in_progress"
			send("output_item.added", object{"output_index": i, "item": with(item, empty)})
		}
		if item["type"] == "message" {
			begin(object{"content": []object{}})
			at["content_index"] = 0
			send("content_part.added", with(at, object{"part": outputText("")}))
			s.words(reply, func(word string) { send("output_text.delta", with(at, object{"delta": word, "logprobs": []object{}})) })
			send("output_text.done", with(at, object{"text": reply.Text, "logprobs": []object{}}))
			send("content_part.done", with(at, object{"part": outputText(reply.Text)}))
		} else {
			begin(object{"arguments": ""})
			send("function_call_arguments.delta", with(at, object{"delta": item["arguments"]}))
			send("function_call_arguments.done", with(at, object{"name": item["name"], "arguments": item["arguments"]}))
		}
		send("output_item.done", object{"output_index": i, "item": item})
	}
	send("completed", object{"response": response})
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func with(base, changes object) object {
	changed := maps.Clone(base)
	maps.Copy(changed, changes)
	return changed
}
