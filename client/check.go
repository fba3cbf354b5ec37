package client

import (
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// checkRequest refuses what would fail on the way to the gateway, where it would
// look like a broken connection and be retried.
func checkRequest(request proto.Message) error {
	if size := proto.Size(request); size > limits.RequestBytes {
		return refusal(fault.TooLarge, "the request is %d bytes long, over the limit of %d", size, limits.RequestBytes)
	}
	if name := invalidText(request.ProtoReflect()); name != "" {
		return refusal(fault.InvalidField, "%s is not valid UTF-8", name)
	}
	return nil
}

// invalidText returns the name of a field that holds text which is not UTF-8, or "".
func invalidText(message protoreflect.Message) (name string) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if !isValidText(value) {
			name = field.JSONName()
		}
		return name == ""
	})
	return name
}

func isValidText(value protoreflect.Value) bool {
	valid := true
	switch value := value.Interface().(type) {
	case string:
		valid = utf8.ValidString(value)
	case protoreflect.Message:
		valid = invalidText(value) == ""
	case protoreflect.List:
		for i := 0; valid && i < value.Len(); i++ {
			valid = isValidText(value.Get(i))
		}
	case protoreflect.Map:
		value.Range(func(key protoreflect.MapKey, element protoreflect.Value) bool {
			valid = isValidText(key.Value()) && isValidText(element)
			return valid
		})
	}
	return valid
}
