package signal

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func checkRun(run *signalv1.Run) error {
	return cmp.Or(
		check.ID("run.turnId", run.GetTurnId()),
		checkAtLeast("run.generation", run.GetGeneration(), 0),
		checkAtLeast("run.number", run.GetNumber(), 1),
	)
}

func checkAtLeast(field string, value, least int64) error {
	if value < least {
		return fault.InvalidField.Errorf("%s is less than %d", field, least)
	}
	return nil
}

// checkPublication's error starts with a field's name, for the caller to put its path before.
func checkPublication(publication *signalv1.Publication) error {
	if err := keys.Validate(publication.GetSessionKey()); err != nil {
		return fmt.Errorf("sessionKey %w", err)
	}
	if publication.GetSeq() < 0 {
		return errors.New("seq is less than 0")
	}
	for i, text := range publication.GetEvents() {
		// An in-process call is not checked by the wire, and no remote reader could get past such an event.
		if !utf8.ValidString(text) {
			return fmt.Errorf("events[%d] is not valid UTF-8", i)
		}
	}
	return nil
}

// checkRead's error is like checkPublication's.
func checkRead(read *signalv1.ReadRequest) error {
	if err := keys.Validate(read.GetSessionKey()); err != nil {
		return fmt.Errorf("sessionKey %w", err)
	}
	if read.GetTurnId() == "" {
		return nil
	}
	if err := sessionmodel.ValidateID(read.GetTurnId()); err != nil {
		return fmt.Errorf("turnId %w", err)
	}
	return nil
}
