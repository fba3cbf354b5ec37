package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// explainMediaTypes gives a body to Connect's 415, which is the only reply that has Accept-Post.
func explainMediaTypes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		switch {
		case w.Header().Get("Accept-Post") == "":
		case r.URL.Path == sessionv1.TurnServiceEventsProcedure:
			_, _ = io.WriteString(w, "Events is a stream, which plain JSON cannot call: use GET /v1/sessions/{sessionId}/events, or a Connect or gRPC client\n")
		default:
			_, _ = io.WriteString(w, "send the request as JSON, with the header Content-Type: application/json\n")
		}
	})
}

// explainJSON adds the field and its right form to a decoding error, which has only a position.
func explainJSON(err error, body []byte, request any) error {
	if message, ok := request.(proto.Message); ok && err != nil {
		if advice := adviseOn(body, message.ProtoReflect()); advice != "" {
			return fmt.Errorf("%s: %w", advice, err)
		}
	}
	return err
}

// adviseOn decodes an object's members one at a time, and says what the first that fails should be.
// It says nothing of bad syntax, or of an unknown or repeated field, which the decoder's error names.
func adviseOn(object []byte, message protoreflect.Message) string {
	decoder, fields := json.NewDecoder(bytes.NewReader(object)), message.Descriptor().Fields()
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return ""
	}
	for range fields.Len() {
		key, _ := decoder.Token()
		name, _ := key.(string)
		field := cmp.Or(fields.ByJSONName(name), fields.ByTextName(name))
		var value json.RawMessage
		if field == nil || decoder.Decode(&value) != nil {
			break
		}
		if protojson.Unmarshal(fmt.Appendf(nil, "{%q:%s}", name, value), message.New().Interface()) == nil {
			continue
		}
		form := formOf(field)
		switch {
		case field.IsMap():
			form = "an object in which each value is " + formOf(field.MapValue())
		case field.IsList():
			form = "a list in which each item is " + form
		case form == objectForm && value[0] == '{':
			if advice := adviseOn(value, message.NewField(field).Message()); advice != "" {
				return name + "." + advice
			}
			return ""
		}
		return name + " must be " + form
	}
	return ""
}

const objectForm = "an object"

func formOf(field protoreflect.FieldDescriptor) string {
	switch kind := field.Kind(); {
	case kind == protoreflect.StringKind:
		return "a string of valid Unicode"
	case kind == protoreflect.BoolKind:
		return "true or false"
	case kind == protoreflect.EnumKind:
		var names []string
		// The first is UNSPECIFIED, which is the same as leaving the field out.
		for i, values := 1, field.Enum().Values(); i < values.Len(); i++ {
			names = append(names, string(values.Get(i).Name()))
		}
		return "one of " + strings.Join(names, ", ")
	case kind != protoreflect.MessageKind:
		return "a whole number that fits in an " + kind.String()
	case field.Message().FullName() == "google.protobuf.Duration":
		return `seconds in a string, such as "30s" or "0.5s"`
	case field.Message().FullName() == "google.protobuf.Timestamp":
		return `a time in a string, such as "2026-01-31T12:00:00Z"`
	default:
		return objectForm
	}
}
