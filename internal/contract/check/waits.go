package check

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

const daysAhead = limits.Ahead / (24 * time.Hour)

// Timeout checks an optional timeout.
func Timeout(field string, d *durationpb.Duration) error {
	return That(d == nil || d.IsValid() && d.AsDuration() > 0 && d.AsDuration() <= limits.Ahead,
		"%s must be more than 0, and at most %d days", field, daysAhead)
}

// Elapsed checks an optional time that something has taken.
func Elapsed(field string, d *durationpb.Duration) error {
	return That(d == nil || d.IsValid() && d.AsDuration() >= 0 && d.AsDuration() <= limits.Ahead, "%s must be from 0 to %d days", field, daysAhead)
}

// NotBefore checks an optional time to start at.
func NotBefore(t *timestamppb.Timestamp, now time.Time) error {
	return cmp.Or(Time("notBefore", t), That(t.AsTime().Sub(now) <= limits.Ahead, "notBefore is more than %d days ahead, which is the limit", daysAhead))
}

// Attempts checks a maxAttempts, which may be left out.
func Attempts(field string, attempts int32) error {
	return That(attempts >= 0 && attempts <= limits.Attempts, "%s must be from 1 to %d", field, limits.Attempts)
}

// Waits checks what a worker sets in the waits of one suspension.
func Waits(field string, waits []*sessionv1.Wait) error {
	if len(waits) > limits.Waits {
		return fault.TooLarge.Errorf("%s has %d items, over the limit of %d", field, len(waits), limits.Waits)
	}
	named, bytes := map[string]bool{}, 0
	for i, wait := range waits {
		field := fmt.Sprintf("%s[%d]", field, i)
		err := cmp.Or(
			ID(field+".name", wait.GetName()),
			That(!named[wait.GetName()], "%s has the name of an earlier wait", field),
			Timeout(field+".timeout", wait.GetTimeout()),
			OptionalID(field+".grant", wait.GetGrant()))
		if call := wait.GetCall(); call != nil {
			err = cmp.Or(err,
				ID(field+".call.agent", call.GetAgent()),
				Attempts(field+".call.maxAttempts", call.GetMaxAttempts()),
				That(wait.GetGrant() == "" && !wait.GetForOwner(), "%s.call cannot go with grant or forOwner, since only the sub-agent answers it", field))
		}
		if err != nil {
			return err
		}
		named[wait.GetName()], bytes = true, bytes+len(wait.GetQuestion())+len(wait.GetCall().GetInput())
	}
	if bytes > limits.QuestionBytes {
		return fault.TooLarge.Errorf("the questions and inputs of %s are %d bytes, over the limit of %s", field, bytes, size.Bytes(limits.QuestionBytes))
	}
	return nil
}

// TurnIDs checks a list of ids that sessiond has made.
func TurnIDs(field string, ids []string) error {
	if err := Texts(field, ids); err != nil {
		return err
	}
	for i, id := range ids {
		if turnid.Number(id) == 0 || len(id) > turnid.MaxLength {
			return fault.InvalidField.Errorf("%s[%d] is not the id of a turn", field, i)
		}
	}
	return nil
}
