//go:build scenarios

package frameworks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

// A world is all that an agent can reach: the model and the tools. Each question and each tool's argument names
// its conversation, which is how one world serves many at once.
type world struct {
	model    *modeltest.Server
	toolsURL string
	scripts  sync.Map // by the conversation's id
}

var (
	questionPattern = regexp.MustCompile(`Question (\w+) of (\w+)\.`)
	argumentPattern = regexp.MustCompile(`(\w+)@(\w+)`)
	resultPattern   = regexp.MustCompile(`^"?(\w+ gave \w+)"?$`)
	doubtPattern    = regexp.MustCompile(`(?i)may or may not|in doubt|may have|not known|unknown`)
)

// Claude Code puts this reply at the end of a conversation that was cut short.
const claudeFiller = "No response requested."

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func startWorld(t *testing.T) *world {
	w := new(world)
	w.model = modeltest.Start(t, w.reply)
	tools := httptest.NewServer(http.HandlerFunc(w.serveTool))
	t.Cleanup(func() {
		tools.CloseClientConnections()
		tools.Close()
	})
	w.toolsURL = tools.URL
	return w
}

func (w *world) env() []string {
	return append(w.model.Env(), "MODEL=scripted", "TOOLS_URL="+w.toolsURL)
}

// A script is what the model and the tools do in one conversation, and what they were asked.
type script struct {
	id string

	mu sync.Mutex
	// replies are those still to give, and requests those made, by the question that the history ends in.
	replies  map[string][]modeltest.Reply
	requests map[string][]modeltest.Request
	// onTool runs inside the tool that has that argument. Its error is the tool's.
	onTool   map[string]func(context.Context) error
	toolRuns []toolRun
}

type toolRun struct {
	name, argument string
	// startedMs is by the driver's clock, which is also ours.
	startedMs int64
}

func (w *world) newScript(id string) *script {
	s := &script{
		id: id, replies: map[string][]modeltest.Reply{}, requests: map[string][]modeltest.Request{},
		onTool: map[string]func(context.Context) error{},
	}
	w.scripts.Store(s.id, s)
	return s
}

// lastQuestion returns the name of the history's last question, and its conversation's id.
func lastQuestion(request modeltest.Request) (name, id string) {
	for _, message := range request.Messages {
		if found := questionPattern.FindAllStringSubmatch(message.Text, -1); found != nil && message.Role == modeltest.User {
			name, id = found[len(found)-1][1], found[len(found)-1][2]
		}
	}
	return name, id
}

func (w *world) reply(_ context.Context, request modeltest.Request) modeltest.Reply {
	question, id := lastQuestion(request)
	found, ok := w.scripts.Load(id)
	if !ok {
		return modeltest.Reply{Error: "the history has no question"}
	}
	s := found.(*script)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[question] = append(s.requests[question], request)
	if len(s.replies[question]) == 0 {
		return modeltest.Reply{Error: "the model was called more often than the scenario expects"}
	}
	reply := s.replies[question][0]
	if reply.Error == "" { // A failure lasts until the scenario ends it, since a framework may try again by itself.
		s.replies[question] = s.replies[question][1:]
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		for _, tool := range request.Tools {
			if strings.HasSuffix(tool.Name, call.Name) { // A framework may put a prefix before the names.
				reply.Calls[i].Name = tool.Name
			}
		}
	}
	return reply
}

func (w *world) serveTool(response http.ResponseWriter, request *http.Request) {
	var call struct {
		Name      string
		Arguments json.RawMessage
		StartedMs int64
	}
	body, _ := io.ReadAll(request.Body) // The context ends with the connection only once the body is read.
	_ = json.Unmarshal(body, &call)
	argument, id := argumentOf(string(call.Arguments))
	found, ok := w.scripts.Load(id)
	if !ok {
		http.Error(response, "the model made no such call: "+string(body), http.StatusBadRequest)
		return
	}
	s := found.(*script)
	s.mu.Lock()
	s.toolRuns = append(s.toolRuns, toolRun{call.Name, argument, call.StartedMs})
	inside := s.onTool[argument]
	s.mu.Unlock()
	if inside != nil {
		if err := inside(request.Context()); err != nil {
			http.Error(response, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	_, _ = fmt.Fprintf(response, "%s gave %s", call.Name, argument)
}

func argumentOf(arguments string) (argument, id string) {
	if found := argumentPattern.FindStringSubmatch(arguments); found != nil {
		return found[1], found[2]
	}
	return "", ""
}

// outline gives a history in a form that is the same for every framework. Each call is followed by its result,
// which is the tool's own, or "in doubt", or "no result" for whatever else the model is told.
func outline(request modeltest.Request) (lines []string) {
	for i, message := range request.Messages {
		switch message.Role {
		case modeltest.User:
			for _, found := range questionPattern.FindAllStringSubmatch(message.Text, -1) {
				lines = append(lines, "user: "+found[1])
			}
		case modeltest.Assistant:
			if text := strings.TrimSpace(message.Text); text != "" && text != claudeFiller {
				lines = append(lines, "model: "+text)
			}
			for _, call := range message.Calls {
				argument, _ := argumentOf(call.Arguments)
				lines = append(lines, "call "+argument+": "+resultOf(call, request.Messages[i:]))
			}
		}
	}
	return lines
}

func resultOf(call modeltest.Call, later []modeltest.Message) string {
	at := slices.IndexFunc(later, func(message modeltest.Message) bool { return message.CallID == call.ID })
	if at < 0 {
		return "unanswered"
	}
	if found := resultPattern.FindStringSubmatch(strings.TrimSpace(later[at].Text)); found != nil {
		return found[1]
	}
	if doubtPattern.MatchString(later[at].Text) {
		return "in doubt"
	}
	return "no result"
}
