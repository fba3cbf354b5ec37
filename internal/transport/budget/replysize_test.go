package budget

import (
	"testing"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

func TestRoomIsKeptForTheRepliesThatCanBeLarge(t *testing.T) {
	const page = 2 * limits.TextBytes
	for _, call := range []struct {
		method  protoreflect.Name
		request proto.Message
		want    int64
	}{
		{"ListValues", new(recordsv1.ListValuesRequest), page},
		{"ReadMessages", new(recordsv1.ReadMessagesRequest), limits.TextBytes + limits.MessageBytes},
		{"ReadChunk", new(recordsv1.ReadChunkRequest), limits.FileChunkBytes},
		{"Load", new(recordsv1.LoadRequest), limits.TextBytes},
		{"Load", &recordsv1.LoadRequest{Brief: true}, 0},
		{"Update", new(recordsv1.UpdateRequest), 0},
		{"ListTenant", &idempotencyv1.ListTenantRequest{Brief: true}, page},
	} {
		service := call.request.ProtoReflect().Descriptor().ParentFile().Services().Get(0)
		spec := connect.Spec{Schema: service.Methods().ByName(call.method)}
		assert.Equal(t, call.want, largeReplyBytes(spec, call.request), call.method)
	}
}
