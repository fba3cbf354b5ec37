package check

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// OpensChain reports whether a turn holds all others back. A session has at most one such turn.
func OpensChain(exported *sessionv1.ExportedTurn) bool {
	return exported.GetGoesFirst() || slices.ContainsFunc(exported.GetTurn().GetWaits(), isOpen)
}

func isOpen(wait *sessionv1.Wait) bool { return wait.GetState() == sessionv1.WaitState_WAIT_STATE_OPEN }

func importedParent(record *sessionv1.SessionRecord) error {
	parent := record.GetParent()
	if parent == nil {
		return nil
	}
	return cmp.Or(
		ID("record.parent.sessionId", parent.GetSessionId()),
		ID("record.parent.turnId", parent.GetTurnId()),
		ID("record.parent.wait", parent.GetWait()),
		ID("record.parent.rootSessionId", parent.GetRootSessionId()),
		That(parent.GetSessionId() != record.GetSessionId(), "record.parent names the session itself"),
		That(parent.GetDepth() >= 1 && parent.GetDepth() <= limits.Depth, "record.parent.depth must be from 1 to %d", limits.Depth),
	)
}

func importedChains(chains *sessionv1.ExportedChains, record *sessionv1.SessionRecord) error {
	err := cmp.Or(
		OptionalID("chains.latestTurnId", chains.GetLatestTurnId()),
		OptionalID("chains.journalChainId", chains.GetJournalChainId()),
		OptionalID("chains.overwrittenTurnId", chains.GetOverwrittenTurnId()),
		OptionalID("chains.baseTurnId", chains.GetBaseTurnId()),
		That(chains.GetBaseMessageCount() >= 0 && chains.GetBaseMessageCount() <= record.GetMessageCount(),
			"chains.baseMessageCount must be from 0 to the record's messageCount"),
		OptionalID("chains.call.chainId", chains.GetCall().GetChainId()),
		OptionalID("chains.call.turnId", chains.GetCall().GetTurnId()),
		That(chains.GetCall() == nil || record.GetParent() != nil, "chains.call needs a record.parent"),
		That(len(chains.GetUnfinished()) <= limits.UnfinishedTurns, "chains.unfinished has more than %d items", limits.UnfinishedTurns),
	)
	for _, each := range chains.GetUnfinished() {
		err = cmp.Or(err, ID("chains.unfinished.chainId", each.GetChainId()), ID("chains.unfinished.turnId", each.GetTurnId()))
	}
	return err
}

func chainFields(prefix string, exported *sessionv1.ExportedTurn) error {
	field, turn, partialBytes := prefix+"turn", exported.GetTurn(), 0
	for _, event := range turn.GetPartial() {
		partialBytes += len(event)
	}
	onlyAtStart := &sessionv1.Turn{Journal: turn.GetJournal(), Base: turn.GetBase(), Answers: turn.GetAnswers(), Unfinished: turn.GetUnfinished()}
	return cmp.Or(
		OptionalID(field+".chainId", turn.GetChainId()),
		OptionalID(field+".continuedBy", turn.GetContinuedBy()),
		OptionalID(field+".retries", turn.GetRetries()),
		OptionalID(field+".joined", turn.GetJoined()),
		Counts(field+".usage", turn.GetUsage()),
		Count(field+".stepsInDoubt", turn.GetStepsInDoubt()),
		earlierAttempts(field+".earlierAttempts", turn),
		Time(field+".notBefore", turn.GetNotBefore()),
		Timeout(field+".timeout", turn.GetTimeout()),
		That(len(turn.GetPartial()) <= limits.PartialEvents && partialBytes <= limits.TextBytes,
			"%s.partial is over the limit of %d events or %d bytes", field, limits.PartialEvents, limits.TextBytes),
		That(proto.Size(onlyAtStart) == 0, "%s must have no journal, base, answers or unfinished", field),
		OptionalID(prefix+"firstTurnId", exported.GetFirstTurnId()),
		Count(prefix+"retry", exported.GetRetry()),
		That(exported.GetRan() == nil || exported.GetRan().IsValid(), "%sran is not a valid duration", prefix),
		That(turn.GetEndedAt() == nil || !exported.GetSteers() && !exported.GetGoesFirst(), "%s has ended, so it can neither steer nor go first", field),
		That(exported.GetSteers() || !exported.GetReserved(), "%sreserved needs steers", prefix),
		That(exported.GetReserved() || !exported.GetWithdrawn(), "%swithdrawn needs reserved", prefix),
	)
}

func earlierAttempts(field string, turn *sessionv1.Turn) error {
	err := That(len(turn.GetEarlierAttempts()) <= limits.EarlierAttempts, "%s has more than %d items", field, limits.EarlierAttempts)
	for _, attempt := range turn.GetEarlierAttempts() {
		err = cmp.Or(err,
			That(attempt.GetNumber() >= 1 && attempt.GetNumber() <= turn.GetAttempt(), "%s.number must be from 1 to the turn's attempt", field),
			Time(field+".startedAt", attempt.GetStartedAt()),
			Time(field+".endedAt", attempt.GetEndedAt()),
			OptionalID(field+".holder", attempt.GetHolder()),
			ID(field+".reason", attempt.GetReason()))
	}
	return err
}

func importedWaits(field string, turn *sessionv1.Turn) error {
	waits, answerBytes := turn.GetWaits(), 0
	err := cmp.Or(
		Waits(field, waits),
		That(len(waits) == 0 || turn.GetState() == sessionv1.TurnState_TURN_STATE_SUSPENDED, "%s need the state SUSPENDED", field),
		That(turn.GetContinuedBy() == "" || !slices.ContainsFunc(waits, isOpen), "%s cannot be open, since the turn has been continued", field),
	)
	for i, wait := range waits {
		field := fmt.Sprintf("%s[%d]", field, i)
		if err = cmp.Or(err, waitOutcome(field, wait)); wait.GetCall() != nil {
			err = cmp.Or(err, ID(field+".call.sessionId", wait.GetCall().GetSessionId()))
		}
		answerBytes += len(wait.GetAnswer()) + len(wait.GetError().GetMessage())
	}
	return cmp.Or(err, That(answerBytes <= limits.AnswerBytes, "the answers of %s are over the limit of %d bytes", field, limits.AnswerBytes))
}

func waitOutcome(field string, wait *sessionv1.Wait) error {
	return cmp.Or(
		That(wait.GetState() != sessionv1.WaitState_WAIT_STATE_UNSPECIFIED, "%s.state is required", field),
		Enum(field+".state", wait.GetState()),
		TurnError(wait.GetError()),
		Note(field+".answeredBy", wait.GetAnsweredBy()),
		OptionalID(field+".onBehalfOf", wait.GetOnBehalfOf()),
		Time(field+".endedAt", wait.GetEndedAt()),
		Enum(field+".remember", wait.GetRemember()),
		Enum(field+".grantedIn", wait.GetGrantedIn()),
	)
}

// ImportedValue checks a value by itself.
func ImportedValue(field string, value *sessionv1.ExportedValue) error {
	switch kind := value.GetKind().(type) {
	case *sessionv1.ExportedValue_Step:
		return cmp.Or(
			ID(field+".step.chainId", kind.Step.GetChainId()),
			Count(field+".step.retry", kind.Step.GetRetry()),
			importedStep(field+".step.step", kind.Step.GetStep()))
	case *sessionv1.ExportedValue_JournalExpiry:
		return cmp.Or(
			ID(field+".journalExpiry.chainId", kind.JournalExpiry.GetChainId()),
			That(kind.JournalExpiry.GetExpiresAt() != nil, "%s.journalExpiry.expiresAt is required", field),
			Time(field+".journalExpiry.expiresAt", kind.JournalExpiry.GetExpiresAt()))
	case *sessionv1.ExportedValue_Grant:
		return ImportedGrant(field+".grant", kind.Grant)
	case *sessionv1.ExportedValue_TaskUsage:
		return cmp.Or(
			ID(field+".taskUsage.task", kind.TaskUsage.GetTask()),
			That(kind.TaskUsage.GetUsage() != nil, "%s.taskUsage.usage is required", field),
			Counts(field+".taskUsage.usage", kind.TaskUsage.GetUsage()))
	case *sessionv1.ExportedValue_BaseState:
		return Text(field+".baseState", kind.BaseState)
	case *sessionv1.ExportedValue_BaseSystemPrompt:
		return Text(field+".baseSystemPrompt", kind.BaseSystemPrompt)
	case *sessionv1.ExportedValue_Summary:
		return cmp.Or(ImportedEntry(field+".summary", kind.Summary, kind.Summary.GetSeq()), ID(field+".summary.id", kind.Summary.GetId()))
	case *sessionv1.ExportedValue_Value:
		return Value(kind.Value.GetKey(), kind.Value.GetValue())
	case *sessionv1.ExportedValue_File:
		return importedFile(field+".file", kind.File)
	case *sessionv1.ExportedValue_FileContent:
		return nil // Only its file tells what it must be.
	}
	return fault.InvalidField.Errorf("%s is empty", field)
}

func importedStep(field string, step *sessionv1.Step) error {
	state := sessionv1.StepState_STEP_STATE_ENDED
	if step.GetEndedAt() == nil {
		state = sessionv1.StepState_STEP_STATE_IN_DOUBT
	}
	err := cmp.Or(
		ID(field+".name", step.GetName()),
		That(step.GetState() == state, "%s.state must be ENDED if it has an endedAt, and IN_DOUBT if not", field),
		Result(field+".result", step.GetResult()),
		TurnError(step.GetError()),
		Counts(field+".usage", step.GetUsage()),
		OptionalID(field+".turnId", step.GetTurnId()),
		Time(field+".beganAt", step.GetBeganAt()),
		Time(field+".endedAt", step.GetEndedAt()),
		Elapsed(field+".duration", step.GetDuration()),
	)
	if wait := step.GetWait(); wait != nil {
		err = cmp.Or(err, waitOutcome(field+".wait", wait), That(proto.Size(wait) <= 2*limits.NoteBytes, "%s.wait must leave its texts out", field))
	}
	return err
}

// ImportedGrant checks a session's or an agent's grant.
func ImportedGrant(field string, grant *sessionv1.Grant) error {
	return cmp.Or(
		ID(field+".name", grant.GetName()),
		sized(field+".answer", grant.GetAnswer(), limits.GrantBytes),
		Note(field+".answeredBy", grant.GetAnsweredBy()),
		OptionalID(field+".onBehalfOf", grant.GetOnBehalfOf()),
		That(grant.GetCreatedAt() != nil, "%s.createdAt is required", field),
		Time(field+".createdAt", grant.GetCreatedAt()),
	)
}
