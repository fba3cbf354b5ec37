package e2e

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"go.uber.org/fx"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/services/gateway"
)

const inMemory = "sqlite::memory:"

// alone starts one process, and returns a peer of it that has no token.
func alone(t *testing.T, log io.Writer, store string, flags ...string) peer {
	n := new(node)
	faults := fx.Decorate(func(inner gateway.Transports) gateway.Transports { return n.withFaults(inner, false) })
	n.Server = apptest.StartLogging(t, log, faults, store, slices.Concat(baseFlags, flags)...)
	p, _ := (&deployment{layout: layout{store: store}, gateways: [2]*node{n, n}}).peers(t)
	return p
}

// secured is alone, with a keys file.
func secured(t *testing.T, flags ...string) (peer, authtest.Keys) {
	keys := authtest.NewKeys(t)
	return alone(t, t.Output(), inMemory, append(flags, keys.Flag())...), keys
}

type withToken struct {
	http.RoundTripper
	token string
}

func (w withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if w.token != "" {
		request.Header.Set("Authorization", "Bearer "+w.token)
	}
	return w.RoundTripper.RoundTrip(request)
}

// as gives a token to a peer that has none.
func (p peer) as(token string) peer {
	p.http = &http.Client{Transport: withToken{p.http.Transport, token}}
	return p.through(p.node)
}

func (p peer) over(transport *http.Transport) peer {
	p.t.Cleanup(transport.CloseIdleConnections)
	p.http = &http.Client{Transport: tamperNamer{transport}}
	return p.through(p.node)
}

func (p peer) forAgent(agent string) peer {
	p.agent = agent
	return p
}

func publicMethods() (methods []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("aimon.session.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for j := range file.Services().Get(i).Methods().Len() {
				methods = append(methods, file.Services().Get(i).Methods().Get(j))
			}
		}
		return true
	})
	return methods
}

// methodsWithFields leaves out those whose request is empty, and so can name nobody's data.
func methodsWithFields() []protoreflect.MethodDescriptor {
	return slices.DeleteFunc(publicMethods(), func(method protoreflect.MethodDescriptor) bool { return method.Input().Fields().Len() == 0 })
}

func procedureOf(method protoreflect.MethodDescriptor) string {
	return "/" + string(method.Parent().FullName()) + "/" + string(method.Name())
}

// A scene names a held session with a running turn and a task, and a worker of its agent.
type scene struct{ session, agent, claim, turn, task, worker string }

// stage sets a scene whose texts are all `text`, and whose key and task id are the same in every tenant.
func (p peer) stage(text string) scene {
	p.t.Helper()
	s := scene{session: p.id, agent: p.agent, task: "task-of-" + p.id, worker: p.register().token}
	s.turn = p.submitWith(&v1.SubmitRequest{Input: text, IdempotencyKey: "key", Labels: map[string]string{"of": text}})
	request := p.claimRequest()
	request.RequestId = "request"
	s.claim = call(p, p.Claim, request).GetClaim()
	p.nextIs(s.claim, s.turn)
	call(p, p.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: s.task, SessionId: p.id, Description: text}})
	return s
}

// fill aims a request at the scene by the names of its fields, so that it serves for methods yet to come.
func (s scene) fill(request protoreflect.Message) {
	values := map[protoreflect.Name]any{
		"session_id": s.session, "agent": s.agent, "claim": s.claim, "turn_id": s.turn, "task_id": s.task, "worker": s.worker,
		"holder": "worker", "import_id": "import", "keep": int32(0), "messages": `"written"`, "events": "emitted", "seq": int64(0),
		"name": "name", "grant": "grant",
	}
	switch request.Descriptor().Name() {
	case "TransitionTaskRequest":
		values["state"] = v1.TaskState_TASK_STATE_KILLED.Number()
	case "CompactRequest":
		values["through_seq"] = int32(1)
	case "DeleteOwnerRequest", "CreateUserTokenRequest":
		values["owner"], values["agents"] = "owner of "+s.session, s.agent
	case "ListGrantsRequest", "RevokeGrantRequest", "ListTurnsRequest":
		delete(values, "agent")
	case "ImportGrantRequest":
		grant := &v1.Grant{Name: "grant", CreatedAt: timestamppb.Now()}
		request.Set(request.Descriptor().Fields().ByName("grant"), protoreflect.ValueOfMessage(grant.ProtoReflect()))
	}
	for i, fields := 0, request.Descriptor().Fields(); i < fields.Len(); i++ {
		switch field := fields.Get(i); {
		case slices.Contains([]protoreflect.Name{"task", "record", "totals", "next_turn"}, field.Name()):
			s.fill(request.Mutable(field).Message())
		case field.Name() == "emits" || field.Name() == "calls":
			s.fill(request.Mutable(field).List().AppendMutable().Message())
		case values[field.Name()] == nil || field.Message() != nil:
		case field.IsList():
			request.Mutable(field).List().Append(protoreflect.ValueOf(values[field.Name()]))
		default:
			request.Set(field, protoreflect.ValueOf(values[field.Name()]))
		}
	}
}

// invoke calls any method on a scene. Of a stream it returns the first message, and of a call with parts the error of its one part.
func (p peer) invoke(method protoreflect.MethodDescriptor, s scene) (proto.Message, error) {
	request, reply := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	s.fill(request)
	client := connect.NewClient(connecthttp.NewTransport(p.http, p.node.URL))
	spec := connect.Spec{Procedure: procedureOf(method), Schema: method}
	if !method.IsStreamingServer() {
		err := client.CallUnary(p.ctx, spec, request, reply)
		return reply, cmp.Or(err, errorIn(reply))
	}
	spec.StreamType = connect.StreamTypeServer
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	stream, err := client.CallServerStream(ctx, spec, request)
	if err != nil {
		return nil, err
	}
	err = stream.Receive(reply)
	cancel()
	_ = stream.Close()
	return reply, cmp.Or(err, errorIn(reply))
}

// errorIn returns the first CallError that a reply has.
func errorIn(reply proto.Message) error {
	return protorange.Range(reply.ProtoReflect(), func(at protopath.Values) error {
		message, ok := at.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok || message.Descriptor().Name() != "CallError" {
			return nil
		}
		failure := new(v1.CallError)
		proto.Merge(failure, message.Interface())
		return asError(failure)
	})
}

// usesEveryRPC calls each method on a fresh scene of the peer's own, and returns the replies.
func (p peer) usesEveryRPC(text string) (replies []proto.Message) {
	p.t.Helper()
	expected := map[protoreflect.Name]string{"Claim": "HELD", "WriteRecord": "HELD", "BeginTurn": "BUSY", "ImportRecord": "SESSION_EXISTS", "Answer": "WAIT_NOT_FOUND"}
	if len(call(p, p.GetIdentity, new(v1.GetIdentityRequest)).GetAgents()) > 0 {
		expected["DeleteOwner"] = "PERMISSION_DENIED"
	}
	for _, method := range publicMethods() {
		s := p.stage(text)
		if method.Name() == "Compact" {
			p.append(s.claim, "1")
		}
		reply, err := p.invoke(method, s)
		if reason := expected[method.Name()]; reason != "" {
			p.must.Equal(reason, fault.ReasonOf(err), "%s: %v", method.Name(), err)
		} else {
			p.must.NoError(err, method.Name())
		}
		replies = append(replies, reply)
		if fork := new(v1.ForkRecordResponse); method.Name() == "ForkRecord" {
			proto.Merge(fork, reply)
			p.on(fork.GetRecord().GetSessionId()).delete()
		}
		p.delete()
	}
	return replies
}
