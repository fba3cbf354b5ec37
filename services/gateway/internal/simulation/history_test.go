package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// A reply is checked where the gateway makes it, so one that is lost or comes second counts too.

type rule string

const (
	oneWriter      rule = "G1, one writer"
	nothingLost    rule = "G2, nothing lost"
	once           rule = "G3, once"
	order          rule = "G4, order"
	exact          rule = "G5, exact"
	noSilentGap    rule = "G6, no silent gap"
	interruptsLand rule = "G7, interrupts land"
	tenants        rule = "G8, tenants"
	stepsOnce      rule = "G9, steps"
	turnsKept      rule = "G10, kept"
	answeredOnce   rule = "G11, answered once"

	writesStay   rule = "an acknowledged write stays"
	deleteErases rule = "a delete erases"
	oneLease     rule = "a live lease stays its holder's"
	leaseRevoked rule = "a claim that is fenced off loses its lease"
	oneClaim     rule = "an attempt has one claim"
	noHole       rule = "a transcript has no hole"
	usageOnce    rule = "usage is counted once"
	sameBase     rule = "each replay starts from the same base"
	closedChain  rule = "no other turn starts inside a chain"
	steering     rule = "steering input is used or run, once"
	subAgents    rule = "a sub-agent's end answers its call, and a cancelled one stops"
	grants       rule = "a grant answers its own waits, until it is revoked"
	timers       rule = "no timer fires early"
	cleanErrors  rule = "no internal error"
	progress     rule = "progress"
)

const (
	queued      = sessionv1.TurnState_TURN_STATE_QUEUED
	succeeded   = sessionv1.TurnState_TURN_STATE_SUCCEEDED
	failed      = sessionv1.TurnState_TURN_STATE_FAILED
	interrupted = sessionv1.TurnState_TURN_STATE_INTERRUPTED
	suspended   = sessionv1.TurnState_TURN_STATE_SUSPENDED
)

// keptThroughRestores hold even when the records or the ledger have lost writes.
var keptThroughRestores = []rule{oneWriter, exact, tenants, oneLease, oneClaim, noHole, cleanErrors, progress}

func (w *world) restored() bool { return w.recordStore.forgot || w.ledgerStore.forgot }

type violation struct {
	rule rule
	// session is nil if it is not known.
	session *session
	text    string
}

func (w *world) violate(broken rule, s *session, format string, args ...any) {
	excused := w.restored() && !slices.Contains(keptThroughRestores, broken) || w.eventStore.forgot && broken == noSilentGap
	if w.violation == nil && !excused {
		w.violation = &violation{broken, s, fmt.Sprintf(format, args...)}
	}
}

// history is what the clients have sent, by its text, which is unique.
type history struct {
	submissions map[string]*submission
	messages    map[string]*message
	emitted     map[string]*event
	answers     map[string]*answer
	// revoked has the names of the grants that anyone has tried to revoke.
	revoked map[string]bool
	// extendedTo has the time up to which each worker's lease was promised.
	extendedTo map[string]time.Time
	// violation is the first.
	violation *violation
}

func newHistory() history {
	return history{
		submissions: map[string]*submission{}, messages: map[string]*message{}, emitted: map[string]*event{},
		answers: map[string]*answer{}, revoked: map[string]bool{}, extendedTo: map[string]time.Time{},
	}
}

type session struct {
	key, id string
	called
	turns []*turn
	// lastStarted had the run with the number lastRun.
	lastStarted *turn
	lastRun     int64
	cleared     clearing
	// answering counts the answers that have no verdict yet.
	answering int
	// promised has the messages and events that were acknowledged, by generation.
	promised map[int64][]string
	// read has the events that readers have had.
	read []*signalv1.Event
	// newest is the granted claim with the highest fence.
	newest  protocol.Claim
	deleted bool
	probe   *turn
	// These are waiting in collide.
	heldElection, heldWrite *task

	// wonBy last won the lease. fencedBy last raised the fence without a claim, against fencedOff.
	wonBy, fencedBy *request
	fencedOff       string
}

func newSession(key string) *session {
	_, id := keys.Split(key)
	return &session{key: key, id: id, promised: map[int64][]string{}}
}

func (w *world) session(key string) *session {
	if i := slices.IndexFunc(w.sessions, func(s *session) bool { return s.key == key }); i >= 0 {
		return w.sessions[i]
	}
	return nil
}

type submission struct {
	*sessionv1.SubmitRequest
	session *session
	sentAt  int
}

// opening returns the request that began a turn's chain. It is nil if a restored ledger has hidden that.
func (t *turn) opening() *sessionv1.SubmitRequest {
	if t.chain.first.submission == nil {
		return nil
	}
	return t.chain.first.submission.SubmitRequest
}

// The times of a turn are steps of the scheduler, or 0.
type turn struct {
	id string
	// submission is nil until a reply has shown the input.
	submission              *submission
	generation              int64
	acknowledgedAt, endedAt int
	final                   *sessionv1.Turn
	// handlers counts those that have begun it.
	handlers int
	// claims has the claim of each attempt, by its start, since a restored ledger repeats its number.
	claims      map[int64]protocol.Claim
	recoveredAt map[int32]int
	// mustStop means that a caller is interrupting it.
	mustStop bool

	// chain is its own until a reply has placed it. retry counts the chain's retries up to it.
	chain  *chain
	placed bool
	retry  int
	// firstStarted is the scheduler's time. startedAt is the latest attempt's in nanoseconds, and startedIn its generation.
	firstStarted         time.Duration
	startedAt, startedIn int64
	// after is the turn before it, if that did not succeed. usedBy has taken its input.
	after, usedBy *turn
	commit        *recordsv1.Commit
	// reopens is the turn whose waits it asks again, without having run.
	reopens *turn
	// tokens sums the usage that the records have acknowledged.
	tokens int64
	// answers has those that were acknowledged, by the wait's name.
	answers map[string]string
}

func (s *session) turn(id string) *turn {
	if i := slices.IndexFunc(s.turns, func(t *turn) bool { return t.id == id }); i >= 0 {
		return s.turns[i]
	}
	t := &turn{id: id, claims: map[int64]protocol.Claim{}, recoveredAt: map[int32]int{}, answers: map[string]string{}}
	t.chain = &chain{first: t, steps: map[string]*step{}, messages: map[string]string{}}
	s.turns = append(s.turns, t)
	return t
}

type message struct {
	session *session
	// after is the message that its writer had before it.
	text, after string

	// These are set in a commit's answer, which stays if it is a message too.
	commitOf string
	stays    bool
	usage    *sessionv1.Usage
	sentAt   int
}

// newMessage has what a database that parses JSON would change.
func (w *world) newMessage(s *session, after []string) string {
	m := &message{session: s, text: fmt.Sprintf(`{"%s":1,"k":1,"k":2}`, w.name("m")), after: lastOf(after)}
	w.messages[m.text] = m
	return m.text
}

type event struct {
	turn    *turn
	attempt int32
	number  int64
	sentAt  int
}

func (w *world) noteSubmission(s *session, req *sessionv1.SubmitRequest) {
	w.submissions[req.GetInput()] = &submission{req, s, w.step}
}

func (w *world) newEvent(s *session, of *sessionv1.Turn, number int64) string {
	text := w.name("e") + "\x00"
	w.emitted[text] = &event{s.turn(of.GetTurnId()), of.GetAttempt(), number, w.step}
	return text
}

func (w *world) promise(c protocol.Claim, texts ...string) {
	s := w.session(c.SessionKey)
	s.promised[c.Generation] = append(s.promised[c.Generation], texts...)
}

// saw checks a turn, if any, that was read after a step.
func (w *world) saw(since int, s *session, shown *sessionv1.Turn) *turn {
	if shown == nil {
		return nil
	}
	t := s.turn(shown.GetTurnId())
	s.place(t, shown)
	// After a restore, a call may be made twice.
	if input := shown.GetInput(); s.call != nil && input == s.call.GetInput() {
		t.submission = s.call
	} else if input != "" {
		if t.submission = w.submissions[input]; t.submission == nil || t.submission.session != s {
			w.violate(exact, s, "%s has the input %q, which nobody sent", t.id, input)
		}
	}
	switch {
	case !protocol.HasEnded(shown):
		if t.final != nil && t.endedAt < since {
			w.violate(nothingLost, s, "%s had ended, and is %v", t.id, shown.GetState())
		}
	case t.final == nil:
		t.final, t.endedAt = shown, w.step
	case t.final.GetState() != shown.GetState() || t.final.GetAnswer() != shown.GetAnswer() && shown.GetJoined() == "":
		w.violate(nothingLost, s, "%s ended as %s, and then as %s", t.id, show(t.final), show(shown))
	}
	w.checkEnding(s, t, shown)
	return t
}

func (w *world) acknowledged(r *request, s *session, shown *sessionv1.Turn, generation int64) *turn {
	t := w.saw(r.began, s, shown)
	if t.acknowledgedAt == 0 {
		t.acknowledgedAt, t.generation = w.step, generation
	}
	return t
}

func (w *world) granted(got protocol.Grant) {
	c, s := got.Claim, w.session(got.Claim.SessionKey)
	if got.Record == nil {
		return
	}
	if c.Fence == s.newest.Fence && c.HolderID != s.newest.HolderID && !w.recordStore.forgot {
		w.violate(oneWriter, s, "%s and %s both have fence %d", s.newest.HolderID, c.HolderID, c.Fence)
	}
	if c.Fence > s.newest.Fence || w.recordStore.forgot {
		s.newest = c
	}
}

func (w *world) handedOut(r *request, c protocol.Claim, started *protocol.Started) {
	if started == nil {
		return
	}
	s, start := w.session(c.SessionKey), started.Turn.GetStartedAt().AsTime().UnixNano()
	t := w.saw(r.began, s, started.Turn)
	if other, known := t.claims[start]; known && other != c {
		w.violate(oneClaim, s, "attempt %d of %s went to %s, and to %s", started.Turn.GetAttempt(), t.id, other.HolderID, c.HolderID)
	}
	t.claims[start] = c
	w.checkTold(s, t, started.Turn)
}

func (w *world) begun(s *session, shown *sessionv1.Turn) *turn {
	t := s.turn(shown.GetTurnId())
	most := int32(1)
	if w.mix.durable {
		most = limits.DurableAttempts
	}
	if most = cmp.Or(t.opening().GetMaxAttempts(), most); t.handlers >= int(most) {
		w.violate(once, s, "more than %d handlers have begun %s", most, t.id)
	}
	t.handlers++
	return t
}

func (w *world) committed(r *request, c protocol.Claim, shown *sessionv1.Turn, answer string) {
	s := w.session(c.SessionKey)
	w.saw(r.began, s, shown)
	// A delete may erase the commit before the ledger has heard of it.
	if (!protocol.HasEnded(shown) || shown.GetAnswer() != answer) && w.record(s).GetGeneration() == c.Generation {
		w.violate(nothingLost, s, "the commit of %s is acknowledged with %s", answer, show(shown))
	}
	if w.messages[answer].stays {
		w.promise(c, answer)
	}
}

// checkTranscript returns the messages.
func (w *world) checkTranscript(s *session, page *recordsv1.ReadMessagesResponse) (texts []string) {
	var before string
	for _, entry := range page.GetEntries() {
		switch m := w.messages[entry.GetMessage()]; {
		case m == nil:
			w.violate(exact, s, "nobody wrote the message %s", entry.GetMessage())
		case m.session != s:
			w.violate(tenants, s, "the message %s is another session's", m.text)
		case slices.Contains(texts, m.text):
			w.violate(once, s, "the message %s is stored twice", m.text)
		case m.after != before:
			w.violate(noHole, s, "the message %s was written after %q, and is stored after %q", m.text, m.after, before)
		}
		before, texts = entry.GetMessage(), append(texts, entry.GetMessage())
	}
	return texts
}

func (w *world) checkPage(s *session, after *signalv1.Position, page *signalv1.ReadResponse) {
	last := after.GetSeq()
	for i, e := range page.GetEvents() {
		if e.GetSeq() != last+1 && (after != nil || i > 0) {
			w.violate(noSilentGap, s, "a reader gets event %d after event %d", e.GetSeq(), last)
		}
		last, s.read = e.GetSeq(), append(s.read, e)
	}
}

// checkError allows an invalid field only for a commit that counts on lost messages.
func (w *world) checkError(s *session, in string, err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	if reason := fault.ReasonOf(err); reason == "" || reason == fault.Internal.Name || reason == fault.InvalidField.Name && !w.recordStore.forgot {
		w.violate(cleanErrors, s, "%s fails with: %v", in, err)
	}
}

func (w *world) countInnerCall(r *request) {
	w.innerCalls++
	if r.innerCalls++; r.innerCalls > 500 {
		w.violate(progress, nil, "%s goes round in circles", r)
	}
}

// sessionOf returns nil for a request that names no session.
func (w *world) sessionOf(req proto.Message) *session {
	if named, ok := req.(interface{ GetSessionKey() string }); ok {
		return w.session(named.GetSessionKey())
	}
	return nil
}
