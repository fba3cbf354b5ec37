package history

import (
	"cmp"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// parts returns the calls that a request carried. Those of WorkerService's Batch and Emit are made to look like plain ones.
func (c *Call) parts() (parts []*Call) {
	switch request := c.Request.(type) {
	case *v1.BatchRequest:
		for _, call := range request.GetCalls() {
			parts = append(parts, c.part(chosen(call)))
		}
		for i, reply := range c.Replies {
			for _, result := range reply.(*v1.BatchResponse).GetResults() {
				parts[result.GetIndex()].answer(c.Received[i], chosen(result), result.GetError())
			}
		}
	case *v1.WorkerServiceEmitRequest:
		for i, emit := range request.GetEmits() {
			parts = append(parts, c.part(emit))
			if reply, ok := c.Reply().(*v1.WorkerServiceEmitResponse); ok {
				parts[i].answer(c.Returned, new(v1.EmitResponse), reply.GetErrors()[int32(i)])
			}
		}
	default:
		return []*Call{c}
	}
	return parts
}

// part returns a call that has failed as the whole request did, until it is answered.
func (c *Call) part(request proto.Message) *Call {
	name := string(request.ProtoReflect().Descriptor().Name())
	return &Call{
		Process: c.Process, Tenant: c.Tenant, Method: name[:len(name)-len("Request")], Sent: c.Sent, Returned: c.Returned,
		Request: request, Failure: cmp.Or(c.Failure, &Failure{Message: "no result"}),
	}
}

func (c *Call) answer(at Time, reply proto.Message, refusal *v1.CallError) {
	if c.Returned = at; refusal != nil {
		c.Failure = &Failure{Code: connect.Code(refusal.GetCode()).String(), Reason: refusal.GetReason(), Message: refusal.GetMessage()}
	} else {
		c.Failure, c.Replies, c.Received = nil, []proto.Message{reply}, []Time{at}
	}
}

// chosen returns the message in a oneof.
func chosen(message proto.Message) proto.Message {
	fields := message.ProtoReflect()
	return fields.Get(fields.WhichOneof(fields.Descriptor().Oneofs().Get(0))).Message().Interface()
}
