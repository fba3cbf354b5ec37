package protocol

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// This file gathers what a handler is told of earlier attempts and turns.

// addChain gives a turn that has started its answers, journal and base, and returns where the journal goes on, or 0.
// It makes no call for the first attempt of a handler that is not durable.
func (p *Protocol) addChain(ctx context.Context, c Claim, view *idempotencyv1.View, record *recordsv1.Head) (journalNext int64, err error) {
	entry, turn, durable := view.GetEntry(), view.GetEntry().GetTurn(), view.GetHead().GetRunning().GetDurable()
	var earlier *idempotencyv1.View
	if turn.GetResumes() != "" {
		if earlier, err = p.ledgerView(ctx, c.SessionKey, turn.GetResumes()); err != nil {
			return 0, err
		}
		turn.Answers = earlier.GetEntry().GetTurn().GetWaits()
	}
	if durable {
		if turn.Input, err = p.firstInput(ctx, c.SessionKey, entry, earlier.GetEntry()); err != nil {
			return 0, err
		}
	}
	begun := durable || len(turn.GetAnswers()) > 0
	if begun {
		if turn.Base, err = p.beginRun(ctx, c, view, record, turn.GetAnswers()); err != nil {
			return 0, err
		}
	}
	if isFirst := turn.GetAttempt() == 1 && turn.GetChainId() == ""; isFirst || !begun && !record.GetHasValues() {
		return 0, nil
	}
	page, err := p.stepsOf(ctx, c.SessionKey, entry, 0, 0)
	if len(page.GetSteps()) == 0 {
		return 0, err
	}
	if turn.Journal = (&sessionv1.StepPage{Steps: page.GetSteps()}); !begun {
		_, err = p.beginRun(ctx, c, view, record, nil) // Only the commit of a run that has begun makes the journal expire.
	}
	return page.GetNext(), err
}

// firstInput returns the input that a turn's chain began with. inHand is an entry that may spare the read.
func (p *Protocol) firstInput(ctx context.Context, key string, entry, inHand *idempotencyv1.Entry) (string, error) {
	switch entry.GetFirstTurnId() {
	case "":
		return entry.GetTurn().GetInput(), nil
	case inHand.GetTurn().GetTurnId():
		return inHand.GetTurn().GetInput(), nil
	}
	first, err := p.ledgerView(ctx, key, entry.GetFirstTurnId())
	return first.GetEntry().GetTurn().GetInput(), err
}

// unfinishedBefore describes the turns of other chains that have not succeeded. The newest have the first claim on the room.
func (p *Protocol) unfinishedBefore(ctx context.Context, key string, view *idempotencyv1.View, hasSteps bool) ([]*sessionv1.UnfinishedTurn, error) {
	var all []*sessionv1.UnfinishedTurn
	submitted, room, turn := map[string]int64{}, limits.TextBytes, view.GetEntry().GetTurn()
	// Only a durable handler's journal has the steering input that the turn which it retries had taken.
	lacksSteering := turn.GetRetries() != "" && !view.GetHead().GetRunning().GetDurable()
	for _, listed := range slices.Backward(view.GetHead().GetUnfinished()) {
		if listed.GetChainId() == modelproto.ChainID(turn) && !lacksSteering {
			continue
		}
		found, err := p.ledgerView(ctx, key, listed.GetTurnId())
		if entry := found.GetEntry(); entry != nil {
			var described *sessionv1.UnfinishedTurn
			described, err = p.describeUnfinished(ctx, key, entry, hasSteps, &room)
			all, submitted[listed.GetTurnId()] = append(all, described), turnid.Number(modelproto.ChainID(entry.GetTurn()))
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b *sessionv1.UnfinishedTurn) int {
		return cmp.Compare(submitted[a.GetTurnId()], submitted[b.GetTurnId()])
	})
	return all, nil
}

func (p *Protocol) describeUnfinished(ctx context.Context, key string, entry *idempotencyv1.Entry, hasSteps bool, room *int) (*sessionv1.UnfinishedTurn, error) {
	turn := entry.GetTurn()
	described := &sessionv1.UnfinishedTurn{TurnId: turn.GetTurnId(), State: turn.GetState(), Error: turn.GetError()}
	fits := func(size int) bool {
		if size > *room {
			described.Truncated = true
			return false
		}
		*room -= size
		return true
	}
	input, err := p.firstInput(ctx, key, entry, nil)
	if fits(len(input)) {
		described.Input = input
	}
	// A model must above all hear which tools ran, so the steps come before the streamed text.
	for after, more := int64(0), hasSteps && turn.GetJoined() == ""; more && err == nil; {
		var page *recordsv1.ListStepsResponse
		page, err = p.stepsOf(ctx, key, entry, after, 0)
		for _, step := range page.GetSteps() {
			if fits(proto.Size(step)) {
				described.Steps = append(described.Steps, step)
			}
		}
		after, more = page.GetNext(), page.GetNext() != 0 && !described.GetTruncated()
	}
	if err == nil && turn.GetJoined() == "" {
		err = p.addEndedWaits(ctx, key, turn, described, fits)
	}
	for _, event := range turn.GetPartial() {
		if !fits(len(event)) {
			break
		}
		described.Partial = append(described.Partial, event)
	}
	return described, err
}

// addEndedWaits adds the answers that never reached the journal, because no turn began to resume with them. A sub-agent may have acted.
func (p *Protocol) addEndedWaits(ctx context.Context, key string, turn *sessionv1.Turn, described *sessionv1.UnfinishedTurn, fits func(size int) bool) error {
	if len(turn.GetWaits()) == 0 && turn.GetResumes() != "" {
		view, err := p.ledgerView(ctx, key, turn.GetResumes())
		if turn = view.GetEntry().GetTurn(); err != nil {
			return err
		}
	}
	for _, wait := range turn.GetWaits() {
		listed := slices.ContainsFunc(described.GetSteps(), func(step *sessionv1.Step) bool { return step.GetName() == wait.GetName() })
		if listed || wait.GetState() == sessionv1.WaitState_WAIT_STATE_CANCELLED {
			continue
		}
		step := modelproto.StepOf(wait, turn.GetTurnId())
		if step.Name, step.State = wait.GetName(), sessionv1.StepState_STEP_STATE_ENDED; fits(proto.Size(step)) {
			described.Steps = append(described.Steps, step)
		}
	}
	return nil
}
