// Package modeltest serves a scripted language model on loopback, through OpenAI's chat completions and Responses
// APIs and Anthropic's Messages API. Like those, it refuses a history in which calls and results do not pair up.
package modeltest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Each reply reports this usage.
const (
	PromptTokens     = 100
	CompletionTokens = 10
)

// The roles of a [Message].
const (
	System     = "system"
	User       = "user"
	Assistant  = "assistant"
	ToolResult = "tool"
)

// A Request is a call of the model, in the same form for every API.
type Request struct {
	Messages []Message
	Tools    []Tool

	model              string
	streamed, hasUsage bool
}

// A Message is one of the history's. Each result of a tool is a message of its own.
type Message struct {
	Role, Text string
	// Images holds data URLs.
	Images []string
	Calls  []Call
	// CallID names the call that a result is for.
	CallID string
}

// A Call asks for a tool. Its Arguments are JSON. In a [Reply], a call without an ID gets a new one.
type Call struct{ ID, Name, Arguments string }

// A Tool is offered to the model.
type Tool struct {
	Name       string
	Parameters Schema
}

// A Schema is as much of a tool's JSON schema as a script needs.
type Schema struct {
	Properties map[string]struct{ Type any }
}

// A Reply is what the model does. Its text is streamed word by word, before its calls.
type Reply struct {
	Text  string
	Calls []Call
	// Error refuses the request with this message, and a status that no provider retries.
	Error string
	// Midway is called when half of the words are sent, or before a reply that is not streamed.
	// If it returns an error, the connection is broken.
	Midway func(context.Context) error
}

// A Script decides each reply. It is called concurrently, and its context ends when the caller hangs up.
type Script func(context.Context, Request) Reply

// Default calls the first tool, with "7" for each string argument, and then answers with that tool's result.
// Without tools it repeats all that the user has said.
func Default(_ context.Context, request Request) Reply {
	var said []string
	var last Message
	for _, message := range request.Messages {
		if message.Role == User {
			said = append(said, message.Text)
		}
		// Claude Code says this after the result of a call that has waited for its approval.
		goesOn := last.Role == ToolResult && strings.TrimSpace(message.Text) == "Continue from where you left off."
		if message.Role != System && !goesOn {
			last = message
		}
	}
	if last.Role == ToolResult {
		return Reply{Text: last.Text}
	}
	if len(request.Tools) == 0 {
		return Reply{Text: "You said: " + strings.Join(said, " ")}
	}
	arguments := object{}
	for name, property := range request.Tools[0].Parameters.Properties {
		if property.Type == "string" {
			arguments[name] = "7"
		}
	}
	return Reply{Calls: []Call{{Name: request.Tools[0].Name, Arguments: encode(arguments)}}}
}

// A Server serves one script.
type Server struct {
	// URL has no path. The base URL of an OpenAI client is this and "/v1".
	URL string

	http     *httptest.Server
	script   Script
	mu       sync.Mutex
	refusals []Refusal
}

// A Refusal is a request that was invalid, and did not reach the script.
type Refusal struct {
	Request Request
	Err     error
}

// An api translates between one wire format and the script.
type api interface {
	parse(body []byte) (Request, error)
	whole(Request, Reply) object
	stream(*stream, Request, Reply)
}

// Start serves the script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := Listen(script)
	t.Cleanup(s.Close)
	return s
}

// Listen serves the script until [Server.Close].
func Listen(script Script) *Server {
	s := &Server{script: script}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler(chatAPI{}))
	mux.Handle("POST /v1/responses", s.handler(new(responsesAPI)))
	mux.Handle("POST /v1/messages", s.handler(messagesAPI{}))
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close breaks the calls under way, and stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Env returns the variables that point the providers' clients at the server, and turn off all else that they
// and the agent frameworks would send.
func (s *Server) Env() []string {
	return []string{
		"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=test", "ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=test",
		"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false",
		"PYDANTIC_AI_NO_VERSION_CHECK=1", "PYDANTIC_AI_NO_BANNER=1",
		"LOGFIRE_SEND_TO_LOGFIRE=false", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1",
		"DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
	}
}

// Refusals returns the invalid requests so far.
func (s *Server) Refusals() []Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) handler(api api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		request, err := api.parse(body)
		if err = cmp.Or(err, validate(request.Messages)); err != nil {
			s.mu.Lock()
			s.refusals = append(s.refusals, Refusal{request, err})
			s.mu.Unlock()
			refuse(w, err.Error())
			return
		}
		reply := s.script(r.Context(), request)
		reply.Calls = slices.Clone(reply.Calls)
		for i, call := range reply.Calls {
			reply.Calls[i].ID = cmp.Or(call.ID, newID("call"))
		}
		switch {
		case reply.Error != "":
			refuse(w, reply.Error)
		case request.streamed:
			w.Header().Set("Content-Type", "text/event-stream")
			api.stream(&stream{r.Context(), w}, request, reply)
		default:
			reply.pause(r.Context())
			respond(w, http.StatusOK, api.whole(request, reply))
		}
	}
}

func (r Reply) pause(ctx context.Context) {
	if r.Midway != nil && r.Midway(ctx) != nil {
		panic(http.ErrAbortHandler)
	}
}

type object = map[string]any

func newID(prefix string) string { return prefix + "_" + rand.Text() }

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func respond(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body))
}

// refuse writes an error that the clients of all three APIs can read.
func refuse(w http.ResponseWriter, message string) {
	respond(w, http.StatusBadRequest, object{"type": "error", "error": object{"type": "invalid_request_error", "message": message}})
}
