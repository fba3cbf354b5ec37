package check

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// The fields that carry the clients' own texts.
var textFields = []protoreflect.Name{"input", "answer", "messages", "message", "events", "data", "state", "system_prompt", "description", "result", "question", "partial"}

// checkTexts is G5 and G8. Texts are unique, so each that comes back must be one that the same tenant sent.
func (r *Report) checkTexts(calls []*history.Call) {
	sent, sentByAnyone := map[scoped]bool{}, map[string]bool{}
	for _, call := range calls {
		eachText(call.Request, func(text string) { sent[scoped{call.Tenant, text}], sentByAnyone[text] = true, true })
	}
	for _, call := range calls {
		for _, reply := range call.Replies {
			eachText(reply, func(text string) {
				switch {
				case text == "" || sent[scoped{call.Tenant, text}]:
				case sentByAnyone[text]:
					r.add(Tenants, fmt.Sprintf("tenant %s was shown another's text %q", call.Tenant, text), call)
				default:
					r.add(Exact, fmt.Sprintf("nobody sent the text %q", text), call)
				}
			})
		}
	}
}

func eachText(message proto.Message, visit func(string)) {
	// sessiond writes some of these itself.
	if message.ProtoReflect().Descriptor().Name() == "TurnError" {
		return
	}
	message.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		one := func(value protoreflect.Value) {
			if field.Kind() == protoreflect.MessageKind {
				eachText(value.Message().Interface(), visit)
			} else if field.Kind() == protoreflect.StringKind && slices.Contains(textFields, field.Name()) {
				visit(value.String())
			}
		}
		switch {
		case field.IsList():
			for i := range value.List().Len() {
				one(value.List().Get(i))
			}
		case !field.IsMap():
			one(value)
		}
		return true
	})
}
