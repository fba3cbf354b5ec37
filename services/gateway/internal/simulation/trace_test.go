package simulation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// A trace is kept only in a replay. Keeping it changes nothing in the run.
type trace struct {
	traced bool
	lines  []line
}

type line struct {
	// session is nil in a line that may matter to any.
	session *session
	text    string
}

func (w *world) logf(s *session, format string, args ...any) {
	if w.traced {
		w.lines = append(w.lines, line{s, fmt.Sprintf("%8.4f ", w.now.Seconds()) + fmt.Sprintf(format, args...)})
	}
}

var digests = regexp.MustCompile(`#[0-9a-f]{32}|(sub-[0-9a-f]{4})[0-9a-f]{28}`)

// report returns up to limit lines of the trace that lead to the violation, and the violation.
func (w *world) report(limit int) string {
	end := *cmp.Or(w.violation, &violation{rule: "none", text: "the run has finished"})
	var lines []string
	for _, l := range w.lines {
		if l.session == nil || end.session == nil || l.session.root() == end.session.root() {
			lines = append(lines, l.text)
		}
	}
	text := strings.Join(append(lines, fmt.Sprintf("VIOLATION of %s: %s", end.rule, end.text)), "\n")
	lines = strings.Split(digests.ReplaceAllString(text, "$1"), "\n")
	return strings.Join(lines[max(len(lines)-limit, 0):], "\n")
}

func outcome(reply string, err error) string {
	if err != nil {
		return cmp.Or(fault.ReasonOf(err), err.Error())
	}
	return reply
}

// hidden are the fields that are random, or that say nothing new.
var hidden = []protoreflect.Name{"receipt", "epoch", "run_key", "agent", "session_id", "totals", "knows_labels", "labels_if_new", "brief", "limit", "queue"}

// show is like the text format, but short and stable.
func show(m proto.Message) string {
	if m == nil {
		return "{}"
	}
	var parts []string
	message := m.ProtoReflect()
	for i, fields := 0, message.Descriptor().Fields(); i < fields.Len(); i++ {
		field := fields.Get(i)
		isTime := field.Message() != nil && field.Message().ParentFile().Package() == "google.protobuf" && field.Name() != "closed_at"
		if message.Has(field) && !isTime && !slices.Contains(hidden, field.Name()) {
			parts = append(parts, string(field.Name())+":"+showField(field, message.Get(field)))
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func showField(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	var items []string
	switch v := value.Interface().(type) {
	case protoreflect.List:
		for i := range v.Len() {
			items = append(items, showField(field, v.Get(i)))
		}
	case protoreflect.Map:
		for key, item := range v.Range {
			items = append(items, key.String()+":"+showField(field.MapValue(), item))
		}
		slices.Sort(items)
	case protoreflect.Message:
		return show(v.Interface())
	case protoreflect.EnumNumber:
		name := string(field.Enum().Values().ByNumber(v).Name())
		return name[strings.LastIndex(name, "_")+1:]
	default:
		return strings.NewReplacer("\x00", "", "\x1f", "/").Replace(value.String())
	}
	return "[" + strings.Join(items, " ") + "]"
}
