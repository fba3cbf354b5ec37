package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var ownerScenarios = []scenario{
	sidebar, renameDuringATurn, ownerIsFixed, ownerGetsADerivedID, listShowsActivity, pagingSparesSessionsThatStayStill, tenantsTurnsAreListed, deleteOwner,
}

const recent = v1.Order_ORDER_RECENT

// owner is the end user of the peer's agent, and so one scenario's alone.
func (p peer) owner() string { return "owner of " + p.agent }

// converse gives the session a turn, and the owner if it is new.
func (p peer) converse() {
	p.t.Helper()
	p.submitWith(&v1.SubmitRequest{Owner: p.owner(), Input: "input"})
}

// sibling is another session of the same agent and owner.
func (p peer) sibling(name string) peer { return p.on(p.id + "-" + name) }

func idsOf(records []*v1.SessionRecord) []string {
	return each(records, (*v1.SessionRecord).GetSessionId)
}

// byRecency lists the first page of the owner's sessions.
func (p peer) byRecency() []*v1.SessionRecord {
	p.t.Helper()
	return call(p, p.ListRecords, &v1.ListRecordsRequest{Owner: p.owner(), Order: recent}).GetRecords()
}

func sidebar(t *testing.T, p, other peer) {
	a, b, c := p.sibling("a"), p.sibling("b"), p.sibling("c")
	for _, session := range []peer{a, b, c, a} {
		session.converse()
	}
	p.forAgent(unique("another's")).converse()

	request := &v1.ListRecordsRequest{Owner: p.owner(), Order: recent, PageSize: 2}
	first := call(other, other.ListRecords, request)
	require.Equal(t, []string{a.id, c.id}, idsOf(first.GetRecords()))
	request.PageToken = first.GetNextPageToken()
	second := call(p, p.ListRecords, request)
	require.Equal(t, []string{b.id}, idsOf(second.GetRecords()))
	require.Empty(t, second.GetNextPageToken())
	refused(p, "INVALID_FIELD", p.ListRecords, &v1.ListRecordsRequest{Owner: p.owner(), PageToken: request.GetPageToken()})
	require.Equal(t, []string{a.id, b.id, c.id}, idsOf(call(p, p.ListRecords, &v1.ListRecordsRequest{Owner: p.owner()}).GetRecords()))

	claim := b.claim()
	turnID := b.next(claim).GetTurnId()
	refused(c, "BUSY", c.Submit, c.submission(&v1.SubmitRequest{OnBusy: v1.OnBusy_ON_BUSY_REJECT}))
	require.Equal(t, []string{a.id, c.id, b.id}, idsOf(p.byRecency()), "a claim, a start and a refusal move nothing")
	b.complete(claim, turnID)
	require.Equal(t, []string{b.id, a.id, c.id}, idsOf(p.byRecency()))

	once := &v1.SubmitRequest{Input: "input", IdempotencyKey: "key"}
	c.submitWith(once)
	a.converse()
	c.submitWith(once)
	require.Equal(t, []string{a.id, c.id, b.id}, idsOf(p.byRecency()), "a repeat moves nothing")
}

func renameDuringATurn(t *testing.T, a, b peer) {
	a.submitWith(&v1.SubmitRequest{Owner: a.owner(), Title: "first", Labels: map[string]string{"stays": "1", "goes": "1"}})
	running := a.run(a.claim())
	later := a.sibling("later")
	later.converse()
	before := a.record()
	require.Equal(t, "first", before.GetTitle())

	const title = "Trip to 서울 \"$2\" <b>\x00\n"
	renamed := call(b, b.UpdateRecord, &v1.UpdateRecordRequest{
		SessionId: a.id, Title: new(title), Labels: map[string]string{"new": "1"}, RemoveLabels: []string{"goes", "missing"},
	}).GetRecord()
	require.Equal(t, map[string]string{"stays": "1", "new": "1"}, renamed.GetLabels())
	require.Equal(t, before.GetVersion(), renamed.GetVersion())
	require.Equal(t, []string{later.id, a.id}, idsOf(a.byRecency()))
	require.Equal(t, title, a.byRecency()[1].GetTitle())

	require.Equal(t, succeeded, running.succeed("answer").GetState())
	a.submitWith(&v1.SubmitRequest{Title: "only for a new session"})
	call(a, a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: a.id, RemoveLabels: []string{"stays", "new"}})
	require.Equal(t, title, a.record().GetTitle())
	require.Empty(t, a.record().GetLabels())
	require.Empty(t, call(a, a.ListRecords, &v1.ListRecordsRequest{Owner: a.owner(), Labels: map[string]string{"stays": "1"}}).GetRecords())

	refused(a, "TOO_LARGE", a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: a.id, Title: new(strings.Repeat("x", 1025))})
	refused(a, "INVALID_FIELD", a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: a.id, Labels: map[string]string{"x": ""}, RemoveLabels: []string{"x"}})
	refused(a, "SESSION_NOT_FOUND", a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: unique("missing"), Title: new("title")})
}

func ownerIsFixed(t *testing.T, a, _ peer) {
	a.converse()
	a.submit("from a backend that names no owner")
	refused(a, "OWNER_MISMATCH", a.Submit, a.submission(&v1.SubmitRequest{Owner: "another"}))
	refused(a, "OWNER_MISMATCH", a.CreateRecord, &v1.CreateRecordRequest{SessionId: a.id, Agent: a.agent, Owner: "another"})
	claiming := a.claimRequest()
	claiming.Owner = "another"
	refused(a, "OWNER_MISMATCH", a.Claim, claiming)
	require.Len(t, a.turns(), 2)
	require.Equal(t, a.owner(), a.record().GetOwner())

	nobodys := a.sibling("nobody's")
	nobodys.submit("input")
	refused(a, "OWNER_MISMATCH", a.Submit, nobodys.submission(&v1.SubmitRequest{Owner: a.owner()}))

	a.delete()
	call(a, a.Claim, claiming)
	require.Equal(t, "another", a.record().GetOwner())
	require.Empty(t, a.byRecency())
}

func ownerGetsADerivedID(t *testing.T, a, b peer) {
	start := func(p peer, owner, key string) *v1.Turn {
		return call(p, p.Submit, &v1.SubmitRequest{Agent: a.agent, Owner: owner, IdempotencyKey: key}).GetTurn()
	}
	first := start(a, a.owner(), "key")
	a.same(first, start(b, a.owner(), "key"))
	ids := []string{first.GetSessionId(), start(a, a.id, "key").GetSessionId(), start(a, a.owner(), "").GetSessionId(), start(a, a.owner(), "").GetSessionId()}
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), 4)

	creation := &v1.CreateRecordRequest{Agent: a.agent, Owner: a.owner(), Title: "title", IdempotencyKey: "empty"}
	empty := call(a, a.CreateRecord, creation).GetRecord()
	a.same(empty, call(b, b.CreateRecord, creation).GetRecord())
	require.Empty(t, a.on(empty.GetSessionId()).turns())
	require.Equal(t, "title", a.byRecency()[0].GetTitle())
	require.Contains(t, refused(a, "INVALID_FIELD", a.Submit, &v1.SubmitRequest{Agent: a.agent}), "sessionId")
}

func listShowsActivity(t *testing.T, a, _ peer) {
	is := func(want v1.Activity) {
		t.Helper()
		require.Equal(t, []v1.Activity{want}, each(a.byRecency(), (*v1.SessionRecord).GetActivity), "a sub-agent is not listed")
	}
	a.converse()
	is(v1.Activity_ACTIVITY_QUEUED)
	first := a.run(a.claim())
	is(v1.Activity_ACTIVITY_RUNNING)
	child := a.child(first.waitFor(a.calling("research")), 0)
	is(v1.Activity_ACTIVITY_WAITING)
	require.Equal(t, a.owner(), child.record().GetOwner())
	require.Len(t, call(a.tampered(losingAll("idempotency.FindActivity")), a.ListRecords, &v1.ListRecordsRequest{Owner: a.owner()}).GetRecords(), 1)
	a.interrupt("")
	is(v1.Activity_ACTIVITY_IDLE)
}

func pagingSparesSessionsThatStayStill(t *testing.T, a, b peer) {
	var still, moving []string
	for i := range 12 {
		session := a.sibling(fmt.Sprint(i))
		if session.converse(); i%3 == 0 {
			moving = append(moving, session.id)
		} else {
			still = append(still, session.id)
		}
	}
	var seen []string
	request := &v1.ListRecordsRequest{Owner: a.owner(), Order: recent, PageSize: 3}
	for i, more := 0, true; more; i, more = i+1, request.GetPageToken() != "" {
		page := call(a, a.ListRecords, request)
		seen, request.PageToken = append(seen, idsOf(page.GetRecords())...), page.GetNextPageToken()
		b.on(moving[i%len(moving)]).converse()
		b.on(moving[(i+3)%len(moving)]).converse()
	}
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(seen))), len(seen))
	slices.Reverse(still)
	require.Equal(t, still, slices.DeleteFunc(seen, func(id string) bool { return slices.Contains(moving, id) }))
}

func tenantsTurnsAreListed(t *testing.T, a, b peer) {
	list := func(request *v1.ListTurnsRequest) (turns []*v1.Turn) {
		request.Agent, request.PageSize = a.agent, 2
		for more := true; more; more = request.GetPageToken() != "" {
			page := call(b, b.ListTurns, request)
			turns, request.PageToken = append(turns, page.GetTurns()...), page.GetNextPageToken()
		}
		return turns
	}
	ids := func(request *v1.ListTurnsRequest) []string { return each(list(request), (*v1.Turn).GetTurnId) }
	broken := a.sibling("broken").startDurable().fail()
	a.converse()
	asking := a.run(a.claim()).waitFor(question("approve"))
	last := a.sibling("last").submit("input")

	require.Equal(t, []string{last, asking.GetTurnId(), broken.GetTurnId()}, ids(new(v1.ListTurnsRequest)))
	require.Equal(t, []string{broken.GetTurnId()}, ids(&v1.ListTurnsRequest{State: failed}))
	require.Equal(t, []string{last, asking.GetTurnId()}, ids(&v1.ListTurnsRequest{Since: asking.GetCreatedAt()}))
	require.Equal(t, []string{asking.GetTurnId()}, ids(&v1.ListTurnsRequest{Owner: a.owner()}))
	asking.Agent, asking.Owner = a.agent, a.owner()
	a.same(asking, list(&v1.ListTurnsRequest{Waiting: true})[0])

	a.answer(asking.GetTurnId(), "approve", "yes")
	require.Empty(t, list(&v1.ListTurnsRequest{Waiting: true}))
	a.delete()
	require.Equal(t, []string{last, broken.GetTurnId()}, ids(new(v1.ListTurnsRequest)))
	refused(a, "INVALID_FIELD", a.ListTurns, &v1.ListTurnsRequest{SessionId: a.id, Waiting: true})
}

// fillOwner gives the owner a session with something in every service, a fork and a sub-agent, and returns the check that all is gone.
func (p peer) fillOwner() (allIsGone func()) {
	p.t.Helper()
	p.converse()
	first := p.run(p.claim())
	call(p, p.PutValues, &v1.PutValuesRequest{Claim: first.claim, Values: map[string][]byte{"key": []byte("old")}})
	child := p.child(first.waitFor(&v1.Wait{Name: "approve", Grant: "refund"}, p.calling("research")), 1)
	call(p, p.Answer, &v1.AnswerRequest{SessionId: p.id, TurnId: first.GetTurnId(), Name: "approve", Answer: "yes", Remember: v1.Scope_SCOPE_SESSION})
	childClaim := child.run(child.claim()).claim
	fork := p.on(call(p, p.ForkRecord, &v1.ForkRecordRequest{SessionId: p.id}).GetRecord().GetSessionId())
	forkContent := fork.fill()

	return func() {
		p.t.Helper()
		p.nothingIsLeft(content{claim: first.claim})
		child.nothingIsLeft(content{claim: childClaim})
		fork.nothingIsLeft(forkContent)
		p.must.Empty(p.byRecency())
		p.must.Empty(call(p, p.ListTurns, &v1.ListTurnsRequest{Owner: p.owner()}).GetTurns())
		call(p, p.CreateRecord, &v1.CreateRecordRequest{SessionId: p.id, Agent: p.agent})
		p.must.Empty(call(p, p.ListValues, &v1.ListValuesRequest{SessionId: p.id}).GetValues())
		p.must.Empty(call(p, p.ListGrants, &v1.ListGrantsRequest{SessionId: p.id}).GetGrants())
	}
}

func (p peer) deleteOwner() (deleted int32, _ error) {
	for {
		res, err := p.DeleteOwner(p.ctx, &v1.DeleteOwnerRequest{Owner: p.owner()})
		if deleted += res.GetDeleted(); err != nil || res.GetDone() {
			return deleted, err
		}
	}
}

func deleteOwner(t *testing.T, a, b peer) {
	allIsGone, bystander := a.fillOwner(), a.sibling("bystander").forAgent(unique("agent"))
	bystander.converse()
	deleted, err := b.deleteOwner()
	require.NoError(t, err)
	require.EqualValues(t, 2, deleted)
	allIsGone()
	require.Len(t, bystander.byRecency(), 1)
	require.Len(t, bystander.turns(), 1)
}

func TestDeleteOwnerCanBeRepeatedAfterACrash(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		p := alone(t, t.Output(), store)
		for _, step := range []string{"idempotency.Close", "inbox.Purge", "records.Erase", "tasks.Erase", "signal.Evict", "idempotency.Reopen"} {
			p.subtest(step, func(t *testing.T, a, _ peer) {
				allIsGone := a.fillOwner()
				_, err := a.dyingAt(step).deleteOwner()
				a.hasReason(err, "SERVICE_UNAVAILABLE")
				_, err = a.deleteOwner()
				require.NoError(t, err)
				allIsGone()
			})
		}
	})
}

func TestDeleteOwnerErasesARecordThatCannotBeRead(t *testing.T) {
	a := onOwnPostgres(t)
	a.converse()
	a.delete()
	a.converse()
	_, err := connectPostgres(t, a.deployment.store).Exec(t.Context(), `UPDATE session_record SET session_totals = '[]'`)
	require.NoError(t, err)
	_, err = a.GetRecord(a.ctx, &v1.GetRecordRequest{SessionId: a.id})
	require.ErrorContains(t, err, "cannot read")

	request := &v1.DeleteOwnerRequest{Owner: a.owner()}
	require.EqualValues(t, 1, call(a, a.DeleteOwner, request).GetDeleted())
	require.True(t, call(a, a.DeleteOwner, request).GetDone())
	require.Empty(t, call(a, a.ListTurns, &v1.ListTurnsRequest{Owner: a.owner()}).GetTurns())
}
