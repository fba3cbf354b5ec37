package simulation

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// An execution is one run of a handler.
type execution struct {
	*holding
	started *protocol.Started
	turn    *turn
	emitted int64
	journal map[string]*sessionv1.Step
	// messages is the transcript as the handler has it. A durable one starts from its chain's base.
	messages []string
	// These go with the commit.
	used  []string
	waits []*sessionv1.Wait
}

var (
	errGaveUp  = errors.New("the worker gives the session up")
	errFailed  = errors.New("the handler fails")
	errStopped = errors.New("the handler is told to stop")
)

// run is the turn's handler. It reports whether it has committed.
func (h *holding) run(started *protocol.Started) bool {
	w := h.w
	e := &execution{holding: h, started: started, turn: w.begun(h.session, started.Turn), journal: map[string]*sessionv1.Step{}, messages: h.transcript}
	w.logf(h.session, "%s begins %s under %s", h.name, e.turn.id, h.claim.HolderID)
	for _, step := range started.Turn.GetJournal().GetSteps() {
		e.journal[step.GetName()] = step
	}
	if base := started.Turn.GetBase(); base != nil {
		if int(base.GetMessageCount()) > len(h.transcript) {
			return false
		}
		e.messages = h.transcript[:base.GetMessageCount()]
	}
	err := e.handle()
	state := succeeded
	switch {
	case errors.Is(err, errGaveUp) || fault.LeaseLost.Is(err):
		return false
	case e.waits != nil:
		state = suspended
	case e.isStopped():
		state = interrupted
	case errors.Is(err, errFailed) || err != nil && w.mix.durable:
		state = failed
	case h.session.parent == nil && w.mishap(0.15):
		state = suspended
	}
	last := protocol.Emission{Claim: h.claim, TurnID: e.turn.id, Seq: &e.emitted}
	if w.chance(0.5) {
		last.Events = []string{w.newEvent(h.session, started.Turn, e.emitted)}
	}
	err = e.complete(last, state, h.version >= 0)
	if fault.InvalidField.Is(err) || fault.VersionMismatch.Is(err) {
		// The record has lost a checkpoint.
		h.version, e.waits = -1, nil
		err = e.complete(last, failed, false)
	}
	return err == nil
}

func (e *execution) isStopped() bool { return slices.Contains(e.stopped, e.turn.id) }

func (e *execution) handle() error {
	w := e.w
	for _, a := range w.planOf(e.session, e.turn.chain) {
		if err := e.do(a); err != nil || e.waits != nil {
			return e.ignoreIfDeaf(err)
		}
	}
	// It goes on until it hears of a stop that is sure to come. A ledger that has lost writes may have lost the interrupt.
	outlasts := e.turn.opening().GetTimeout() != nil && w.chance(0.5)
	for (outlasts || e.turn.mustStop || e.turn.chain.interrupted) && !w.restored() {
		if err := e.do(action{kind: emitting}); err != nil {
			return e.ignoreIfDeaf(err)
		}
	}
	return nil
}

// ignoreIfDeaf may go on writing steps after a stop, until the session is taken away.
func (e *execution) ignoreIfDeaf(err error) error {
	w := e.w
	if !errors.Is(err, errStopped) || !w.mishap(w.mix.deaf) {
		return err
	}
	w.logf(e.session, "%s ignores the stop of %s", e.name, e.turn.id)
	for err = nil; err == nil && !w.restored(); {
		w.sleep(w.upTo(lease / 2))
		err = e.step(w.name("s"), true)
	}
	return err
}

func (e *execution) do(a action) error {
	w := e.w
	if e.isStopped() {
		return errStopped
	}
	if e.journal[a.name] == nil {
		if err := e.think(); err != nil {
			return err
		}
	}
	if w.mishap(w.mix.retry / 4) {
		return errFailed
	}
	switch a.kind {
	case emitting:
		return e.emit(e.started.Turn, &e.emitted)
	case checkpointing:
		return e.checkpoint(a.name)
	case takingInput:
		return e.takeInput(a.name)
	case waiting:
		e.waitFor(a.waits)
		return nil
	default:
		return e.step(a.name, a.kind == repeatableStepping)
	}
}

func (e *execution) think() error {
	w := e.w
	longest := pick(w, 10*time.Millisecond, 200*time.Millisecond, lease/2)
	if w.mix.chains && w.chance(0.7) {
		longest = 30 * time.Millisecond
	}
	if w.await(w.upTo(longest), func() bool { return e.lost }) && !e.reclaim() || w.mishap(w.mix.mischief/w.mix.patience()) {
		return errGaveUp
	}
	return nil
}

func (e *execution) step(name string, repeatable bool) error {
	known := e.journal[name]
	if !repeatable && known == nil {
		var err error
		if known, err = e.writeStep(&recordsv1.WriteStepRequest{Name: name}); err != nil {
			return err
		}
	}
	if known.GetState() == stepEnded && (!repeatable || !known.GetMayRunAgain()) || !repeatable && known.GetState() == stepInDoubt {
		e.w.checkReplayed(e.session, e.turn, known)
		return nil
	}
	e.w.checkEffect(e.session, e.turn, e.started.Turn, name, repeatable)
	if err := e.think(); err != nil {
		return err
	}
	end := &recordsv1.WriteStepRequest{Name: name, End: true, Result: e.w.name("r"), Usage: e.w.newUsage()}
	if e.w.chance(0.2) {
		end.Result, end.Error = "", &sessionv1.TurnError{Message: end.GetResult()}
	}
	_, err := e.writeStep(end)
	return err
}

func (e *execution) writeStep(write *recordsv1.WriteStepRequest) (*sessionv1.Step, error) {
	method := "BeginStep"
	if write.GetEnd() {
		method = "EndStep"
	}
	return persist(e.holding, method, func(r *request) (*sessionv1.Step, error) {
		if e.sdk == nil || !write.GetEnd() {
			if err := r.Prove(r, e.claim); err != nil {
				return nil, err
			}
		}
		return r.WriteStep(r, e.claim, &recordsv1.WriteStepRequest{
			TurnId: e.turn.id, Name: write.GetName(), End: write.GetEnd(), Result: write.GetResult(), Error: write.GetError(), Usage: write.GetUsage(),
		})
	})
}

// takeInput is a step in a durable handler. Any other may leave what it has reserved unused.
func (e *execution) takeInput(name string) error {
	taken := strings.Fields(e.journal[name].GetResult())
	if e.journal[name] == nil {
		turns, err := persist(e.holding, "TakeInput", func(r *request) ([]*sessionv1.Turn, error) { return r.TakeInput(r, e.claim, e.turn.id) })
		for _, shown := range turns {
			if e.w.mix.durable || e.w.chance(0.8) {
				taken = append(taken, shown.GetTurnId())
			}
		}
		if err == nil && e.w.mix.durable {
			_, err = e.writeStep(&recordsv1.WriteStepRequest{Name: name, End: true, Result: strings.Join(taken, " ")})
		}
		if err != nil {
			return err
		}
	}
	for _, id := range taken {
		if !slices.Contains(e.used, id) {
			e.used = append(e.used, id)
		}
	}
	return nil
}

func (e *execution) waitFor(waits []*sessionv1.Wait) {
	for _, wait := range waits {
		known := e.journal[wait.GetName()]
		if e.w.checkAnswerGiven(e.session, e.turn, wait.GetName(), known); known == nil {
			e.waits = append(e.waits, wait)
		}
	}
}

// checkpoint adds a message. A durable handler usually makes the same one in each replay.
func (e *execution) checkpoint(name string) error {
	w, key := e.w, name+lastOf(e.messages)
	text := e.turn.chain.messages[key]
	if text == "" || !w.mix.durable || w.chance(0.2) {
		text = w.newMessage(e.session, e.messages)
		e.turn.chain.messages[key] = text
	}
	e.messages = append(slices.Clip(e.messages), text)
	if len(e.transcript) >= len(e.messages) && slices.Equal(e.transcript[:len(e.messages)], e.messages) {
		return nil
	}
	change := e.change(e.turn.id)
	if w.mix.chains && w.chance(0.5) {
		change.State = &text
	}
	return e.write(change, e.messages, !w.mix.durable)
}

// change replaces the stored messages with the handler's. It keeps the prefix that is the same, or only the base.
func (e *execution) change(turnID string) *recordsv1.Change {
	var keep int32
	for int(keep) < min(len(e.messages), len(e.transcript)) && e.messages[keep] == e.transcript[keep] {
		keep++
	}
	if base := e.started.Turn.GetBase(); base != nil && e.w.chance(0.3) {
		keep = base.GetMessageCount()
	}
	return &recordsv1.Change{TurnId: turnID, Keep: &keep, Messages: e.messages[keep:], Link: e.link()}
}

// complete answers with a text of its own, so that the checks can tell whose commit a turn has.
func (e *execution) complete(last protocol.Emission, state sessionv1.TurnState, withMessages bool) error {
	w, h := e.w, e.holding
	text, run, release := w.newMessage(h.session, e.messages), pick(w, &e.started.Run, nil), h.yield
	m := w.messages[text]
	m.commitOf, m.usage, m.sentAt = e.turn.id, w.newUsage(), w.step
	// The text is also the last message, unless a replay could replace that.
	if m.stays = withMessages && (!w.mix.durable || state == succeeded || state == suspended && e.waits == nil); m.stays {
		e.messages = append(slices.Clip(e.messages), text)
	}
	var edit *recordsv1.Change
	if withMessages {
		edit = e.change(e.turn.id)
	}
	waits := e.waits
	type reply struct {
		record       *recordsv1.Head
		inputWaiting bool
	}
	res, err := persist(h, "CompleteTurn", func(r *request) (reply, error) {
		commit := &recordsv1.Commit{State: state, Answer: text, Usage: m.usage, Waits: waits, UsedTurnIds: e.used}
		change := &recordsv1.Change{TurnId: e.turn.id, Side: &recordsv1.Change_Commit{Commit: commit}}
		if edit != nil {
			change.Keep, change.Messages, change.Link = edit.Keep, edit.GetMessages(), edit.GetLink()
		}
		record, view, err := r.Complete(r, last, change, run)
		if err != nil {
			return reply{}, err
		}
		w.promise(h.claim, last.Events...)
		if w.committed(r, h.claim, view.GetEntry().GetTurn(), text); release {
			err = r.Release(r, h.claim, protocol.HandBack{})
		}
		return reply{record, protocol.HasStartable(view.GetHead())}, err
	})
	if h.inputWaiting = cmp.Or(h.inputWaiting, res.inputWaiting); withMessages {
		h.wrote(res.record, edit, e.messages)
	}
	return err
}

func lastOf(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return texts[len(texts)-1]
}
