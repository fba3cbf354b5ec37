//go:build scenarios

package scenarios

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

// A course is the way of one session and its sub-agents, as the proxy sees it.
type course struct {
	// stopAt is a boundary, such as "after EndStep refund". Without one the course is never stopped.
	stopAt string
	// boundaries are those that it has come to, in order.
	boundaries []string
	// Once it is stopping, no later write passes. It has stopped once the write at its boundary is held.
	stopping, stopped bool
	// stored has the writes that have been acknowledged.
	stored map[string]bool
	// seen numbers the writes that have no name. A retry gets the same number.
	seen map[string][]string
}

// A stopper is a proxy that stops each course at its boundary, so that one kill finds them all there.
type stopper struct {
	*scene
	// stopped gets a value for each course that has stopped. Once killed is closed, afterKill says what becomes of a held write.
	stopped, killed chan struct{}
	afterKill       func(send wiretest.Sender, reply *http.Response) (*http.Response, error)
	workerIsKilled  bool

	mu      sync.Mutex
	courses map[string]*course // by session id
	claims  map[string]*sessionv1.SessionRecord
}

func (s *scene) behindStopper() *stopper {
	p := &stopper{
		scene: s, stopped: make(chan struct{}, 1000), killed: make(chan struct{}),
		courses: map[string]*course{}, claims: map[string]*sessionv1.SessionRecord{},
	}
	wire := s.behindWire()
	// A client gives up on a batch for the call that is held in it, and the proxy must still learn what became of the others.
	wire.SendUntil(s.Context())
	wire.OnOthers(p.hookFor)
	return p
}

func (p *stopper) add(sessionID, stopAt string) *course {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.courses[sessionID] = &course{stopAt: stopAt, stored: map[string]bool{}, seen: map[string][]string{}}
	return p.courses[sessionID]
}

// unreached lists the boundaries at which no course has stopped yet.
func (p *stopper) unreached() (boundaries []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range maps.Values(p.courses) {
		if c.stopAt != "" && !c.stopped {
			boundaries = append(boundaries, c.stopAt)
		}
	}
	return boundaries
}

// hookFor takes each unary method of callers and holders for a write, unless the API says that it has no side effects.
func (p *stopper) hookFor(name string) wiretest.Hook {
	var method protoreflect.MethodDescriptor
	for _, file := range []protoreflect.FileDescriptor{sessionv1.File_aimon_session_v1_turn_proto, sessionv1.File_aimon_session_v1_holder_proto} {
		method = cmp.Or(method, file.Services().Get(0).Methods().ByName(protoreflect.Name(name)))
	}
	select {
	case <-p.killed:
		// A retry that the worker sent just before it died may still arrive. Its successor does not use the proxy.
		if p.workerIsKilled && method != nil && method.Parent().Name() == "HolderService" {
			return func(*http.Request, wiretest.Sender) (*http.Response, error) { return nil, wiretest.ErrCut }
		}
		return nil
	default:
	}
	switch {
	case method == nil || method.IsStreamingServer():
		return nil
	case method.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS:
		return nil
	case name == "ClaimNext":
		return p.claim
	case name == "NextTurn":
		return p.start
	case name == "Release": // When it comes depends on the worker's other sessions.
		return nil
	}
	return func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		return p.write(name, wiretest.Decode(p, request, dynamicpb.NewMessage(method.Input())), request, send)
	}
}

func (p *stopper) write(method string, message proto.Message, request *http.Request, send wiretest.Sender) (*http.Response, error) {
	p.mu.Lock()
	c, write := p.place(method, message)
	before := c.comeTo("before " + write)
	hold := c.stopping
	after := !hold && c.comeTo("after "+write)
	p.mu.Unlock()
	if hold {
		return p.hold(c, before, request, send, nil)
	}
	reply, err := send()
	if err != nil {
		p.Errorf("%s failed before the kill: %v", write, err)
		return nil, err
	} else if reply.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(reply.Body)
		p.Errorf("%s was refused before the kill: %q", write, refusal)
		return nil, wiretest.ErrCut
	}
	p.mu.Lock()
	c.stored[write] = true
	p.mu.Unlock()
	if after {
		return p.hold(c, true, request, send, reply)
	}
	return reply, nil
}

// start has only a boundary after it, since only its reply tells a start from a poll.
func (p *stopper) start(request *http.Request, send wiretest.Sender) (*http.Response, error) {
	reply, err := send()
	if err != nil {
		return nil, err
	}
	if started, ok := wiretest.DecodeReply(reply, new(sessionv1.NextTurnResponse)); ok && started.Turn != nil {
		if c, there := p.started(wiretest.Decode(p, request, new(sessionv1.NextTurnRequest)).Claim, started.Turn); there {
			return p.hold(c, true, request, send, reply)
		}
	}
	return reply, nil
}

// claim holds no reply, which would keep the worker from claiming the other sessions. The course waits at its next write.
func (p *stopper) claim(_ *http.Request, send wiretest.Sender) (*http.Response, error) {
	reply, err := send()
	if err != nil {
		return nil, err
	}
	if claimed, ok := wiretest.DecodeReply(reply, new(sessionv1.ClaimNextResponse)); ok && claimed.Claim != "" {
		p.mu.Lock()
		p.claims[claimed.Claim] = claimed.Record
		p.mu.Unlock()
		if claimed.Turn != nil {
			if c, there := p.started(claimed.Claim, claimed.Turn); there {
				p.noteStopped(c)
			}
		}
	}
	return reply, nil
}

func (p *stopper) started(claim string, turn *sessionv1.Turn) (c *course, atBoundary bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c, write := p.place("start", &sessionv1.EmitRequest{Claim: claim, TurnId: turn.TurnId})
	return c, c.comeTo("after " + write)
}

// place finds a write's course, and gives the write a name that it has in every course.
func (p *stopper) place(method string, message proto.Message) (*course, string) {
	record := p.claims[textOf(message, "claim")]
	c := p.courses[cmp.Or(textOf(message, "session_id"), record.GetParent().GetRootSessionId(), record.GetSessionId())]
	if name := textOf(message, "name"); name != "" {
		return c, method + " " + name
	}
	if subAgent := record.GetParent().GetWait(); subAgent != "" {
		method += " of " + subAgent
	}
	id := textOf(message, "turn_id") + textOf(message, "write_id")
	if !slices.Contains(c.seen[method], id) {
		c.seen[method] = append(c.seen[method], id)
	}
	return c, fmt.Sprint(method, " ", slices.Index(c.seen[method], id)+1)
}

// comeTo reports whether the course has just come to its own boundary.
func (c *course) comeTo(boundary string) bool {
	if c.stopping || slices.Contains(c.boundaries, boundary) {
		return false
	}
	c.boundaries, c.stopping = append(c.boundaries, boundary), boundary == c.stopAt
	return c.stopping
}

func (p *stopper) noteStopped(c *course) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.stopped = true
	p.stopped <- struct{}{}
}

// hold keeps a request, or its reply if there is one, until the kill.
func (p *stopper) hold(c *course, atBoundary bool, request *http.Request, send wiretest.Sender, reply *http.Response) (*http.Response, error) {
	if atBoundary {
		p.noteStopped(c)
	}
	select {
	case <-p.killed:
		return p.afterKill(send, reply)
	case <-request.Context().Done():
		return nil, wiretest.ErrCut
	}
}

// textOf returns a string field, or "" if the message has none of that name.
func textOf(message proto.Message, name protoreflect.Name) string {
	if field := message.ProtoReflect().Descriptor().Fields().ByName(name); field != nil {
		return message.ProtoReflect().Get(field).String()
	}
	return ""
}
