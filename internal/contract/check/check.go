// Package check validates the fields of requests. Each error names its field.
// It runs above the transport, so a limit is the same whichever one a request came by.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// ID checks a required id or name.
func ID(field, id string) error {
	if err := sessionmodel.ValidateID(id); err != nil {
		return fault.InvalidField.Errorf("%s %v", field, err)
	}
	return nil
}

// OptionalID checks an id that may be empty.
func OptionalID(field, id string) error {
	if id == "" {
		return nil
	}
	return ID(field, id)
}

// Text checks the size of a user's text. Decoding the request has checked that it is UTF-8.
func Text(field, text string) error { return sized(field, text, limits.TextBytes) }

// Result checks the size of a step's result.
func Result(field, result string) error { return sized(field, result, limits.MessageBytes) }

// Note checks a text that is meant to be short.
func Note(field, text string) error { return sized(field, text, limits.NoteBytes) }

func sized(field, text string, limit size.Bytes) error {
	if len(text) > int(limit) {
		return fault.TooLarge.Errorf("%s is %d bytes, over the limit of %s", field, len(text), limit)
	}
	return nil
}

// Texts checks a list of texts.
func Texts(field string, texts []string) error { return eachSized(field, texts, limits.TextBytes) }

func eachSized(field string, texts []string, limit size.Bytes) error {
	if len(texts) > limits.ItemsPerRequest {
		return fault.TooLarge.Errorf("%s has %d items, over the limit of %d a request", field, len(texts), limits.ItemsPerRequest)
	}
	for i, text := range texts {
		if len(text) > int(limit) {
			return sized(fmt.Sprintf("%s[%d]", field, i), text, limit)
		}
	}
	return nil
}

// Messages checks that each message is one JSON value within the limits.
func Messages(messages []string) error {
	if err := eachSized("messages", messages, limits.MessageBytes); err != nil {
		return err
	}
	for i, text := range messages {
		if err := message(fmt.Sprintf("messages[%d]", i), text); err != nil {
			return err
		}
	}
	return nil
}

func message(field, text string) error {
	switch err := sessionmodel.Message(text).Validate(); {
	case errors.Is(err, sessionmodel.ErrTooDeep):
		return fault.TooLarge.Errorf("%s %v", field, err)
	case err != nil:
		return fault.InvalidField.Errorf("%s %v", field, err)
	}
	return nil
}

// Labels checks that names and values follow the rule for ids, though a value may be empty.
func Labels(labels map[string]string) error {
	if len(labels) > limits.Labels {
		return fault.TooLarge.Errorf("labels has %d items, over the limit of %d", len(labels), limits.Labels)
	}
	for name, value := range labels {
		if err := cmp.Or(ID("a name in labels", name), OptionalID(fmt.Sprintf("labels[%q]", name), value)); err != nil {
			return err
		}
	}
	return nil
}

// Enum refuses a number that the enum does not define.
func Enum(field string, value protoreflect.Enum) error {
	if value.Descriptor().Values().ByNumber(value.Number()) == nil {
		return fault.InvalidField.Errorf("%s has the unknown value %d", field, value.Number())
	}
	return nil
}

// Count refuses a negative number.
func Count[N int32 | int64](field string, n N) error {
	return That(n >= 0, "%s is negative", field)
}

// That refuses a request unless a condition holds.
func That(holds bool, complaint string, args ...any) error {
	if holds {
		return nil
	}
	return fault.InvalidField.Errorf(complaint, args...)
}

// Duration checks an optional duration that cannot be negative.
func Duration(field string, d *durationpb.Duration) error {
	return That(d == nil || (d.IsValid() && d.AsDuration() >= 0), "%s is negative or out of range", field)
}

// Lease checks an optional lease length.
func Lease(lease *durationpb.Duration) error {
	d := lease.AsDuration()
	return That(lease == nil || (d >= limits.MinLease && d <= limits.MaxLease),
		"lease must be from %s to %d minutes", limits.MinLease, limits.MaxLease/time.Minute)
}

// Time checks an optional timestamp.
func Time(field string, t *timestamppb.Timestamp) error {
	return That(t == nil || t.IsValid(), "%s is out of range", field)
}
