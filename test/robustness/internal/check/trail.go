package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

const searchLimit = 2 * time.Minute

// A trail is the calls about one session, and what they tell.
type trail struct {
	report     *Report
	tenant, id string
	calls      []*history.Call

	claims map[string]*claim
	// submissions is by submissionKey.
	submissions map[string]*tries
	turns       map[string]*turn
	// deletes is by the generation that they name.
	deletes map[int64]*tries
	// deletedUntil is when the last delete was surely over, or 0 if there was none.
	deletedUntil history.Time
	// audit is the last full list of the turns, or nil if the session was gone by the end.
	audit *history.Call
	// stops are the times that a worker was told to stop one of its turns.
	stops []stop
	// unanswered counts the tenant's claims that may have started a turn, in any session, and that a heartbeat has asked to hand back.
	unanswered int32
	// stepWrites is by turn id.
	stepWrites map[string][]stepWrite
	// caller is set for a sub-agent. children has the sessions that this one's waits name, by id.
	caller   *caller
	children map[string]*trail
	gathered bool
}

func (t *trail) violation(rule Rule, text string, evidence ...*history.Call) {
	t.report.Violations = append(t.report.Violations, Violation{Rule: rule, Text: text, Evidence: evidence, trail: t})
}

// tries are the calls that carried one request, in the order in which they were sent.
type tries struct {
	calls []*history.Call
	// ack is the first to have come back with success.
	ack     *history.Call
	inDoubt bool
}

func note[K comparable](all map[K]*tries, key K, call *history.Call) *tries {
	if all[key] == nil {
		all[key] = new(tries)
	}
	t := all[key]
	t.calls, t.inDoubt = append(t.calls, call), t.inDoubt || call.InDoubt()
	if call.OK() && call.Returned < t.acked() {
		t.ack = call
	}
	return t
}

func (t *tries) sent() history.Time { return t.calls[0].Sent }

func (t *tries) acked() history.Time {
	if t == nil || t.ack == nil {
		return history.Never
	}
	return t.ack.Returned
}

func (t *tries) refused() bool { return t.ack == nil && !t.inDoubt }

// A claim is a token that a worker was given.
type claim struct {
	trail *trail
	// request has all the tries with its request id or number, and grant is the first to have brought this token.
	request *tries
	grant   *history.Call
	record  *v1.SessionRecord
	// calls were made under it.
	calls []*history.Call

	// worker is nil if the claim has a lease of its own. Otherwise heartbeats name it by its number or its id.
	worker     *worker
	number, id int64
}

// allCalls has those that asked for the claim too, since ClaimNext can start a turn.
func (c *claim) allCalls() []*history.Call { return slices.Concat(c.request.calls, c.calls) }

type stop struct {
	turnID, reason string
	at             history.Time
	call           *history.Call
}

type turn struct {
	id string
	// submission is nil for a turn that sessiond made.
	submission *tries
	// terms are those that the turn was given or has inherited.
	terms *v1.SubmitRequest
	// since is a time before which it did not exist.
	since history.Time
	// previous is the turn whose waits this one resumes, or that it retries. first and next follow from that.
	previous, first *turn
	next            []*turn
	isRetry         bool
	// isCalled says that it is the turn that a parent's wait submitted.
	isCalled bool
	// audited is how the audit found it.
	audited   *v1.Turn
	sightings []sighting
	// end is the first sighting of it in a final state.
	end *sighting
	// starts are the sightings with which it was handed to a worker.
	starts []start
	// safe says that no delete could reach it. The guarantees end for the others.
	safe bool
}

type sighting struct {
	*v1.Turn
	call *history.Call
}

type start struct {
	sighting
	claim *claim
}

type (
	claimRequest interface {
		GetRequestId() string
		GetWorker() *v1.WorkerClaim
	}
	claimReply interface {
		GetClaim() string
		GetClaimId() int64
		GetRecord() *v1.SessionRecord
	}
	underClaim   interface{ GetClaim() string }
	aboutSession interface{ GetSessionId() string }
)

// scoped is a name within a tenant.
type scoped struct{ tenant, name string }

// split sorts the calls by session.
func (r *Report) split(calls []*history.Call, workers map[scoped]*worker) (trails []*trail) {
	byID, claims, requests := map[scoped]*trail{}, map[scoped]*claim{}, map[scoped]*tries{}
	unanswered := map[string]int32{}
	trailOf := func(tenant, id string) *trail {
		key := scoped{tenant, id}
		if byID[key] == nil {
			byID[key] = &trail{
				report: r, tenant: tenant, id: id,
				claims: map[string]*claim{}, submissions: map[string]*tries{}, turns: map[string]*turn{}, deletes: map[int64]*tries{},
				stepWrites: map[string][]stepWrite{}, children: map[string]*trail{},
			}
			trails = append(trails, byID[key])
		}
		return byID[key]
	}
	for _, call := range calls {
		var t *trail
		if request, ok := call.Request.(aboutSession); ok {
			t = trailOf(call.Tenant, request.GetSessionId())
		}
		switch request := call.Request.(type) {
		case claimRequest:
			under := request.GetWorker()
			w := workers[scoped{call.Tenant, under.GetWorker()}]
			all := note(requests, scoped{call.Tenant, fmt.Sprint(request.GetRequestId(), under.GetWorker(), under.GetNumber())}, call)
			if reply, ok := call.Reply().(claimReply); ok && reply.GetClaim() != "" {
				t = trailOf(call.Tenant, reply.GetRecord().GetSessionId())
				c := t.granted(all, call, reply)
				c.worker, c.number, c.id = w, under.GetNumber(), reply.GetClaimId()
				claims[scoped{call.Tenant, reply.GetClaim()}] = c
			} else if w != nil && w.unanswered[under.GetNumber()] && mayStart(call) && !call.OK() {
				unanswered[call.Tenant]++
			}
		case underClaim:
			if c := claims[scoped{call.Tenant, request.GetClaim()}]; c != nil {
				t, c.calls = c.trail, append(c.calls, call)
			} else if call.OK() {
				r.add(Tenants, "a claim that the tenant was never given was honoured", call)
			}
		}
		if t != nil {
			t.calls = append(t.calls, call)
		}
		for i, reply := range call.Replies {
			switch reply := reply.(type) {
			case *v1.RenewResponse:
				if t != nil && reply.GetInterruptTurnId() != "" {
					t.stops = append(t.stops, stop{reply.GetInterruptTurnId(), reply.GetInterruptReason(), call.Returned, call})
				}
			case interface{ GetHints() []*v1.Hint }:
				for _, hint := range reply.GetHints() {
					if hint.GetKind() == v1.HintKind_HINT_KIND_INTERRUPT {
						told := trailOf(call.Tenant, hint.GetSessionId())
						told.stops = append(told.stops, stop{hint.GetTurnId(), hint.GetReason(), call.Received[i], call})
					}
				}
			}
		}
	}
	for _, t := range trails {
		findCallers(t, trailOf)
	}
	for _, t := range trails {
		t.unanswered = unanswered[t.tenant]
		t.gather()
	}
	return trails
}

func (t *trail) granted(request *tries, call *history.Call, reply claimReply) *claim {
	c := t.claims[reply.GetClaim()]
	if c == nil {
		c = &claim{trail: t, request: request}
		t.claims[reply.GetClaim()] = c
	}
	if c.grant == nil || call.Returned < c.grant.Returned {
		c.grant, c.record = call, reply.GetRecord()
	}
	return c
}

func (t *trail) gather() {
	if t.gathered {
		return
	}
	if t.gathered = true; t.caller != nil {
		t.inheritDeletes()
	}
	for _, call := range t.calls {
		switch request := call.Request.(type) {
		case interface{ GetInput() string }:
			note(t.submissions, submissionKey(request), call)
		case *v1.DeleteRecordRequest:
			note(t.deletes, request.GetIfGeneration(), call)
		case *v1.ListTurnsRequest:
			if whole := request.GetPageSize() == limits.PageSize; whole && call.OK() {
				t.audit = call
			} else if whole && call.Reason() == "SESSION_NOT_FOUND" {
				t.audit = nil
			}
		}
	}
	for _, deletion := range t.deletes {
		t.deletedUntil = max(t.deletedUntil, deletion.acked())
	}
	for _, c := range t.claims {
		for _, write := range c.stepWrites() {
			t.stepWrites[write.turnID] = append(t.stepWrites[write.turnID], write)
		}
	}
	for _, call := range t.calls {
		for _, seen := range turnsIn(call) {
			t.sight(sighting{seen, call})
		}
	}
	for _, u := range t.turns {
		if t.trace(u); u.safe && (u.submission == nil || u.submission.ack != nil) {
			t.report.Turns++
		}
	}
}

func turnsIn(call *history.Call) (turns []*v1.Turn) {
	for _, reply := range call.Replies {
		if one, ok := reply.(interface{ GetTurn() *v1.Turn }); ok && one.GetTurn() != nil {
			turns = append(turns, one.GetTurn())
		}
		if many, ok := reply.(interface{ GetTurns() []*v1.Turn }); ok {
			turns = append(turns, many.GetTurns()...)
		}
		if commit, _ := reply.(*v1.CompleteTurnResponse); commit.GetNextTurn() != nil {
			turns = append(turns, commit.GetNextTurn())
		}
	}
	return turns
}

func (t *trail) sight(s sighting) {
	u := t.turns[s.GetTurnId()]
	if u == nil {
		u = &turn{id: s.GetTurnId()}
		t.turns[u.id] = u
	}
	if s.call == t.audit {
		u.audited = s.Turn
	}
	u.sightings = append(u.sightings, s)
	under, byWorker := s.call.Request.(underClaim)
	if !byWorker {
		under, byWorker = s.call.Reply().(*v1.ClaimNextResponse)
	}
	switch {
	case s.GetError().GetReason() == "SESSION_DELETED": // It is made up for a caller who was waiting.
	case hasEnded(s.Turn) && (u.end == nil || s.call.Returned < u.end.call.Returned):
		u.end = &s
	case byWorker && s.GetState() == v1.TurnState_TURN_STATE_RUNNING:
		u.starts = append(u.starts, start{s, t.claims[under.GetClaim()]})
	}
}

func hasEnded(turn *v1.Turn) bool { return turn.GetState() > v1.TurnState_TURN_STATE_RUNNING }

// priority is lower for a turn that goes earlier.
func (u *turn) priority() v1.Priority {
	return cmp.Or(u.terms.GetPriority(), v1.Priority_PRIORITY_NEXT)
}

func (u *turn) maxAttempts(durable bool) int32 {
	if durable {
		return cmp.Or(u.terms.GetMaxAttempts(), limits.DurableAttempts)
	}
	return cmp.Or(u.terms.GetMaxAttempts(), 1)
}

// mayStart reports whether the call could have started a turn.
func mayStart(call *history.Call) bool {
	commit, _ := call.Request.(*v1.CompleteTurnRequest)
	claimNext, _ := call.Request.(*v1.ClaimNextRequest)
	return call.Method == "NextTurn" || call.Method == "BeginTurn" || commit.GetNextTurnWait() != nil || claimNext.GetStart()
}
