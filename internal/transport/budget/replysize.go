package budget

import (
	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/reflect/protoreflect"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/telemetry"
)

// largeReplyBytes returns the room to keep for a large reply to an inner call, or 0 if it is sure to be small.
func largeReplyBytes(spec connect.Spec, request any) int64 {
	method, ok := spec.Schema.(protoreflect.MethodDescriptor)
	if !ok || method.Name() == "Provision" || method.Name() == "Update" {
		return 0
	}
	switch request := request.(type) {
	case *idempotencyv1.ListTenantRequest: // Brief turns keep their labels, which can fill a page.
	case interface{ GetBrief() bool }:
		if request.GetBrief() {
			return 0
		}
	case *idempotencyv1.FindRequest:
		if request.GetTurnId() == "" {
			return 0
		}
	}
	return textBytesOf(method.Output())
}

var textBytesOf = telemetry.Memo(textBytes)

// textBytes goes by a reply's type, so that a new RPC is covered without being listed. No reply's type contains itself.
func textBytes(message protoreflect.MessageDescriptor) (bytes int64) {
	switch message.FullName() {
	case "aimon.session.v1.Turn", "aimon.session.v1.SessionRecord", "aimon.session.v1.TranscriptEntry", "aimon.session.v1.Task",
		"aimon.session.v1.Step", "aimon.session.v1.Base", "aimon.session.v1.Grant", "aimon.session.v1.Value":
		return limits.TextBytes
	case "aimon.session.records.v1.ReadChunkResponse":
		return limits.FileChunkBytes
	case "aimon.session.records.v1.ListFilesResponse":
		return limits.PageSize << 10 // A file's description is under 1 KiB.
	}
	for i, fields := 0, message.Fields(); i < fields.Len(); i++ {
		if field := fields.Get(i); field.Message() != nil {
			within := textBytes(field.Message())
			// A page that is nearly full takes one more item.
			switch name := field.Message().Name(); {
			case field.IsList() && (name == "TranscriptEntry" || name == "Step"):
				return limits.TextBytes + limits.MessageBytes
			case field.IsList() && within > 0:
				return 2 * limits.TextBytes
			}
			bytes = max(bytes, within)
		}
	}
	return bytes
}
