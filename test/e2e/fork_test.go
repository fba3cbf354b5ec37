package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestForks(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		layout{store: store}.start(t, setup{}).run(t, []scenario{
			regenerate, forkCopiesAllButTheTurns, forkCutsEitherView, forkRepeats, forksAtOnceGiveOne, forkOutlastsItsCaller,
			forkStartsAgainIfItsSourceChanges, badForks,
		})
	})
}

// A conversation is what a fork can copy.
type conversation struct {
	All, Context []string
	Values       map[string]string
	Files        map[string][]byte
}

func (p peer) conversation() conversation {
	p.t.Helper()
	c := conversation{All: p.wholeEntries(v1.View_VIEW_ALL), Context: p.wholeEntries(v1.View_VIEW_CONTEXT), Values: map[string]string{}, Files: map[string][]byte{}}
	for _, value := range call(p, p.ListValues, &v1.ListValuesRequest{SessionId: p.id}).GetValues() {
		c.Values[value.GetKey()] = string(value.GetValue())
	}
	for _, file := range call(p, p.ListFiles, &v1.ListFilesRequest{SessionId: p.id}).GetFiles() {
		c.Files[fmt.Sprint(file.GetName(), file.GetContentType(), file.GetSha256(), file.GetCreatedAt().AsTime())] = p.fileCall(http.MethodGet, file.GetName(), nil)
	}
	return c
}

func (p peer) wholeEntries(view v1.View) (entries []string) {
	p.t.Helper()
	for request := (&v1.ReadTranscriptRequest{SessionId: p.id, View: view}); ; {
		page := call(p, p.ReadTranscript, request)
		for _, entry := range page.GetEntries() {
			entries = append(entries, fmt.Sprint(entry.GetMessage(), " ", entry.GetId(), " ", entry.GetTurnId(), " ", entry.GetCreatedAt().AsTime()))
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return entries
		}
	}
}

func (p peer) fileCall(method, name string, content []byte) []byte {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.ctx, method, p.node.URL+"/v1/sessions/"+url.PathEscape(p.id)+"/files/"+url.PathEscape(name), bytes.NewReader(content))
	p.must.NoError(err)
	request.Header.Set("Content-Type", "image/jpeg")
	response, err := p.http.Do(request)
	p.must.NoError(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must.NoError(err)
	p.must.Less(response.StatusCode, http.StatusMultipleChoices, "%.200s", body)
	return body
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	return content
}

// fillConversation leaves five messages, of which a summary of two stands for three, a value and a file. Its owner is named as its agent is.
func (p peer) fillConversation() (claim string) {
	p.t.Helper()
	turnID := p.submitWith(&v1.SubmitRequest{Input: "hi", Owner: p.agent, Title: "Trip", Labels: map[string]string{"team": "a"}})
	claim = p.claim()
	p.nextIs(claim, turnID)
	call(p, p.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Messages: []string{"1", "2", "3", "4", "5"}, State: new("state"), SystemPrompt: new("prompt"), Usage: &v1.Usage{PromptTokens: 7},
		Compaction: &v1.Compaction{ThroughSeq: 3, Messages: []string{`"s1"`, `"s2"`}}, Values: map[string][]byte{"key": []byte("value")},
	})
	p.fileCall(http.MethodPut, "a/photo", noise(100))
	return claim
}

// inSmallPages has the messages of fillConversation take more than one page.
func inSmallPages(then tamper) tamper {
	return func(e exchange) error {
		if read, ok := e.request.(*recordsv1.ReadMessagesRequest); ok {
			read.Limit = 3
		}
		return then(e)
	}
}

func (p peer) forkAs(request *v1.ForkRecordRequest) peer {
	p.t.Helper()
	request.SessionId = p.id
	return p.on(call(p, p.ForkRecord, request).GetRecord().GetSessionId())
}

// isFree reports whether nothing is left under the id.
func (p peer) isFree() bool {
	p.t.Helper()
	records, ledger := recordsv1.NewRecordStoreServiceClient(p.inner("records")), idempotencyv1.NewLedgerServiceClient(p.inner("idempotency"))
	record := call(p, records.Load, &recordsv1.LoadRequest{SessionKey: p.id}).GetHead().GetRecord()
	head := call(p, ledger.Find, &idempotencyv1.FindRequest{SessionKey: p.id}).GetView().GetHead()
	return record == nil && head.GetImporting() == nil && head.GetClosedAt() == nil
}

func regenerate(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	a.complete(claim, first, `"q1"`, `"a1"`)
	second := a.nextIs(claim, a.submit("q2")).GetTurnId()
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: second, Messages: []string{`"q2"`, `"discarded"`}, Answer: "discarded", State: new("discarded"), Values: map[string][]byte{"discarded": nil},
	})
	a.fileCall(http.MethodPut, "photo", noise(limits.FileChunkBytes+1))
	before := a.conversation()

	fork := b.forkAs(&v1.ForkRecordRequest{ThroughSeq: new(int32(3))})
	claim, turnID := fork.startTurn()
	fork.complete(claim, turnID, `"a2"`)
	a.delete()

	require.Equal(t, []string{`"q1"`, `"a1"`, `"q2"`, `"a2"`}, fork.transcript())
	after := fork.conversation()
	require.Equal(t, before.All[:3], after.All[:3])
	require.Equal(t, before.Files, after.Files)
	require.NotContains(t, fork.export().String(), "discarded")
}

func forkCopiesAllButTheTurns(t *testing.T, a, b peer) {
	claim := a.fillConversation()
	a.fileCall(http.MethodPut, "empty", nil)
	a.fileCall(http.MethodPut, "large", noise(5<<20))
	call(a, a.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{Claim: claim, BudgetOverride: &v1.ExecutionBudget{MaxTokens: new(int32(5))}})
	// The chain has a grant, a step and a base, and its second turn is running.
	waiting := a.submit("refund")
	call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Durable: true})
	call(a, a.EndStep, &v1.EndStepRequest{Claim: claim, TurnId: waiting, Name: "plan"})
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: waiting, Outcome: v1.TurnState_TURN_STATE_SUSPENDED, State: new("during"), Waits: []*v1.Wait{{Name: "ok", Grant: "refunds"}},
	})
	call(a, a.Answer, &v1.AnswerRequest{SessionId: a.id, TurnId: waiting, Name: "ok", Answer: "yes", Remember: v1.Scope_SCOPE_SESSION})
	running := call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Durable: true}).GetTurn().GetTurnId()
	source, want := a.record(), a.conversation()

	fork := b.forkAs(&v1.ForkRecordRequest{NewSessionId: unique("fork")})
	require.Equal(t, want, fork.conversation())
	got := fork.record()
	a.same(&v1.SessionRecord{
		SessionId: fork.id, Agent: a.agent, Owner: a.agent, Title: "Trip", Labels: source.GetLabels(), SystemPrompt: "prompt", State: "during",
		BudgetOverride: source.GetBudgetOverride(), Totals: new(v1.SessionTotals), FileBytes: source.GetFileBytes(), Version: source.GetVersion(),
		MessageCount: source.GetMessageCount(), SummaryCount: 2, CompactedCount: 3, CreatedAt: got.GetCreatedAt(), UpdatedAt: got.GetUpdatedAt(), ActiveAt: got.GetActiveAt(),
	}, got)
	require.False(t, got.GetCreatedAt().AsTime().Before(source.GetUpdatedAt().AsTime()))
	recent := call(a, a.ListRecords, &v1.ListRecordsRequest{Owner: a.agent, Order: v1.Order_ORDER_RECENT}).GetRecords()
	require.Equal(t, []string{fork.id, a.id}, each(recent, (*v1.SessionRecord).GetSessionId))
	require.Empty(t, fork.turns())
	require.Empty(t, call(b, b.ListGrants, &v1.ListGrantsRequest{SessionId: fork.id}).GetGrants())
	require.Nil(t, call(b, b.ExportRecord, &v1.ExportRecordRequest{SessionId: fork.id}).GetChains())

	fork.append(fork.claim(), "6")
	fork.delete()
	require.Equal(t, want, a.conversation())
	a.complete(claim, running)
}

func forkCutsEitherView(t *testing.T, a, b peer) {
	a.fillConversation()
	whole := a.conversation()
	for _, c := range []struct {
		view         v1.View
		through, all int32
		context      []string
	}{
		{v1.View_VIEW_ALL, 0, 0, nil},
		{v1.View_VIEW_ALL, 2, 2, []string{"1", "2"}},
		{v1.View_VIEW_ALL, 3, 3, []string{`"s1"`, `"s2"`}},
		{v1.View_VIEW_ALL, 5, 5, []string{`"s1"`, `"s2"`, "4", "5"}},
		{v1.View_VIEW_UNSPECIFIED, 0, 0, nil},
		{v1.View_VIEW_CONTEXT, 1, 3, []string{`"s1"`}},
		{v1.View_VIEW_UNSPECIFIED, 3, 4, []string{`"s1"`, `"s2"`, "4"}},
	} {
		fork := b.forkAs(&v1.ForkRecordRequest{View: c.view, ThroughSeq: &c.through, Title: new("")})
		got := fork.conversation()
		require.Equal(t, c.context, fork.transcript(), c)
		require.True(t, slices.Equal(whole.All[:c.all], got.All), "%v: %v", c, got.All)
		require.Equal(t, whole.Files, got.Files)
		require.Empty(t, got.Values)
		require.Equal(t, []string{"", "", "prompt"}, []string{fork.record().GetTitle(), fork.record().GetState(), fork.record().GetSystemPrompt()})
	}
	for view, past := range map[v1.View]int32{v1.View_VIEW_ALL: 6, v1.View_VIEW_CONTEXT: 5} {
		id := unique("fork")
		refused(b, "INVALID_FIELD", b.ForkRecord, &v1.ForkRecordRequest{SessionId: a.id, NewSessionId: id, View: view, ThroughSeq: &past})
		require.True(t, b.on(id).isFree())
	}
}

func forkRepeats(t *testing.T, a, b peer) {
	claim := a.fillConversation()
	byKey, byID := &v1.ForkRecordRequest{IdempotencyKey: "key"}, &v1.ForkRecordRequest{NewSessionId: unique("fork"), IdempotencyKey: "first"}
	keyed, named, want := a.forkAs(byKey), a.forkAs(byID), a.conversation()
	require.NotEqual(t, a.forkAs(new(v1.ForkRecordRequest)).id, a.forkAs(new(v1.ForkRecordRequest)).id)
	named.claim()
	a.append(claim, "6")

	for _, change := range []*v1.ForkRecordRequest{{ThroughSeq: new(int32(0))}, {Title: new("")}} {
		for reason, request := range map[string]*v1.ForkRecordRequest{"KEY_REUSED": byKey, "SESSION_EXISTS": byID} {
			other := proto.CloneOf(request)
			proto.Merge(other, change)
			refused(b, reason, b.ForkRecord, other)
		}
	}
	refused(b, "SESSION_EXISTS", b.ForkRecord, &v1.ForkRecordRequest{SessionId: keyed.id, NewSessionId: named.id})
	a.delete()
	byID.IdempotencyKey = "second"
	require.Equal(t, []string{keyed.id, named.id}, []string{b.forkAs(byKey).id, b.forkAs(byID).id})
	require.Equal(t, want, keyed.conversation())
	require.Equal(t, want, named.conversation())
}

func forksAtOnceGiveOne(t *testing.T, a, b peer) {
	a.fillConversation()
	request := &v1.ForkRecordRequest{SessionId: a.id, IdempotencyKey: "key"}
	first, resume := stall(a, "records.Write", a.ForkRecord, request)
	second := park(b, claimLastCall, b.ForkRecord, request)
	resume()
	a.same(first.get(), second.get())
	require.Empty(t, first.get().GetRecord().GetSystemPrompt())
	require.Equal(t, a.conversation(), a.on(first.get().GetRecord().GetSessionId()).conversation())
}

func forkOutlastsItsCaller(t *testing.T, a, b peer) {
	request, fork := forkCase(b)
	ctx, hangUp := context.WithCancel(a.ctx)
	a.ctx = ctx
	forking, resume := stall(a, "records.Provision", a.ForkRecord, request)
	hangUp()
	_, err := forking.outcome()
	require.Error(t, err)
	resume()
	fork.eventually("the fork is served", func() bool {
		_, err := fork.GetRecord(fork.ctx, &v1.GetRecordRequest{SessionId: fork.id})
		return err == nil
	})
	require.Equal(t, b.conversation(), fork.conversation())
}

func forkStartsAgainIfItsSourceChanges(t *testing.T, a, b peer) {
	claim := a.fillConversation()
	for name, change := range map[string]func(){
		"message": func() {
			call(b, b.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(3)), Messages: []string{"7"}})
		},
		"summary": func() {
			call(b, b.Compact, &v1.CompactRequest{Claim: claim, ThroughSeq: 1, Messages: []string{`"new"`}})
		},
		"value": func() {
			call(b, b.PutValues, &v1.PutValuesRequest{Claim: claim, Values: map[string][]byte{"key": []byte("new")}})
		},
		"file": func() { b.fileCall(http.MethodPut, "a/photo", noise(200)) },
	} {
		reached, gate := make(chan struct{}), make(chan struct{})
		reach := sync.OnceFunc(func() { close(reached) })
		fork := begin(a.tampered(inSmallPages(func(e exchange) error {
			if e.name == "records.Write" {
				reach()
				<-gate
			}
			return e.forward()
		})), a.ForkRecord, &v1.ForkRecordRequest{SessionId: a.id})
		fork.runningAt(reached, "records.Write")
		func() {
			defer close(gate)
			change()
		}()
		require.Equal(t, a.conversation(), a.on(fork.get().GetRecord().GetSessionId()).conversation(), name)
	}
}

func badForks(t *testing.T, a, b peer) {
	fork := b.on(unique("fork"))
	refused(b, "SESSION_NOT_FOUND", b.ForkRecord, &v1.ForkRecordRequest{SessionId: a.id, NewSessionId: fork.id})
	require.True(t, fork.isFree())
	a.fillConversation()
	for field, request := range map[string]*v1.ForkRecordRequest{
		"newSessionId": {NewSessionId: a.id}, "throughSeq": {ThroughSeq: new(int32(-1))}, "view": {View: 9}, "idempotencyKey": {IdempotencyKey: "\n"},
	} {
		request.SessionId = a.id
		require.Contains(t, refused(b, "INVALID_FIELD", b.ForkRecord, request), field)
	}

	// Neither an import nor a fork takes the other over.
	unfinished := &v1.ImportRecordRequest{SessionId: fork.id, ImportId: "i", Record: &v1.SessionRecord{SessionId: fork.id, MessageCount: 1}}
	request := &v1.ForkRecordRequest{SessionId: a.id, NewSessionId: fork.id}
	call(b, b.ImportRecord, unfinished)
	refused(b, "SESSION_EXISTS", b.ForkRecord, request)
	fork.delete()
	forking, resume := stall(a, "records.Write", a.ForkRecord, request)
	refused(b, "SESSION_EXISTS", b.ImportRecord, unfinished)
	resume()
	forking.get()

	parent := a.sibling("parent").forAgent(unique("agent"))
	parent.converse()
	child := parent.run(parent.claim()).delegate().p
	require.Contains(t, refused(a, "INVALID_FIELD", a.ForkRecord, &v1.ForkRecordRequest{SessionId: child.id}), "sub-agent")
}

func TestAForkStaysWithinItsTokensReach(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	admin, narrow := keys.Create("acme", auth.Admin), keys.Create("acme", auth.Caller, "mine")
	p, _ := layout{store: testdb.SQLite(t)}.start(t, setup{flags: []string{keys.Flag()}}).peers(t)
	a, mine := p.as(admin), p.as(narrow)
	create := func(id, agent, owner string) {
		call(a, a.CreateRecord, &v1.CreateRecordRequest{SessionId: id, Agent: agent, Owner: owner})
	}

	// A repeat does not show another agent's fork, even once there is no source to go by.
	create("theirs", "other", "")
	request := &v1.ForkRecordRequest{SessionId: "theirs", NewSessionId: "their fork"}
	call(a, a.ForkRecord, request)
	a.on("theirs").delete()
	refused(mine, "PERMISSION_DENIED", mine.ForkRecord, request)
	create(p.id, "mine", "ann")
	refused(mine, "PERMISSION_DENIED", mine.ForkRecord, &v1.ForkRecordRequest{SessionId: p.id, NewSessionId: "their fork"})

	// The source's id goes to another owner, before the fork reads it and after the gate has.
	user := func(owner string) peer {
		return p.as(call(a, a.CreateUserToken, &v1.CreateUserTokenRequest{Owner: owner, Agents: []string{"mine"}}).GetToken())
	}
	ann, bob := user("ann"), user("bob")
	first := ann.forkAs(&v1.ForkRecordRequest{IdempotencyKey: "key"})
	late, resume := stall(ann, "lease.TryAcquire", ann.ForkRecord, &v1.ForkRecordRequest{SessionId: p.id})
	a.delete()
	create(p.id, "mine", "bob")
	resume()
	late.refused("SESSION_NOT_FOUND")
	require.NotEqual(t, first.id, bob.forkAs(&v1.ForkRecordRequest{IdempotencyKey: "key"}).id)
}

func TestAForkPastAQuotaIsRefusedBeforeItCopies(t *testing.T) {
	t.Parallel()
	a, _ := layout{store: testdb.SQLite(t)}.start(t, setup{flags: []string{"--max-owner-file-bytes", "250"}}).peers(t)
	a.fillConversation()
	first, second := a.forkAs(new(v1.ForkRecordRequest)), a.on(unique("fork"))
	_, err := a.ForkRecord(a.tampered(losingAll("records.ReadMessages")).ctx, &v1.ForkRecordRequest{SessionId: a.id, NewSessionId: second.id})
	require.True(t, fault.QuotaExceeded.Is(err), err)
	require.True(t, second.isFree())
	first.delete()
	a.forkAs(&v1.ForkRecordRequest{NewSessionId: second.id})
}

// forkCase makes a source, and returns the request to fork it.
func forkCase(source peer) (request *v1.ForkRecordRequest, fork peer) {
	source.fillConversation()
	fork = source.on(unique("fork"))
	return &v1.ForkRecordRequest{SessionId: source.id, NewSessionId: fork.id}, fork
}

// Each inner call is lost once, or its reply is. The gateway then lives, or dies and leaves the rest to a repeat or to the sweeper.
func TestAForkIsWholeOrGoneAfterAnyLostCall(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"lives": nil, "repeat": nil, "sweeper": {"--sweep-interval", "100ms"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := layout{store: testdb.SQLite(t)}.start(t, setup{flags: flags}).peers(t)
			request, _ := forkCase(a)
			want, forks := a.conversation(), map[string]string{}
			for nth, reached := int32(1), true; reached; nth++ {
				for _, replyOnly := range []bool{false, true} {
					c, fork := &cut{nth: nth, replyOnly: replyOnly, fatal: name != "lives"}, b.on(unique("fork"))
					request.NewSessionId = fork.id
					_, err := a.ForkRecord(a.tampered(inSmallPages(c.tamper)).ctx, request)
					if reached = c.lost.Load() != nil; !reached {
						require.NoError(t, err)
						break
					}
					forks[fork.id] = fmt.Sprint("call ", nth, ", ", *c.lost.Load(), ", reply only: ", replyOnly)
					if name != "lives" {
						fork.endLease()
					}
					if name == "repeat" {
						call(b, b.ForkRecord, request)
					}
				}
			}
			require.Greater(t, len(forks), 20)
			for id, lost := range forks {
				fork := b.on(id)
				served := func() bool {
					_, err := fork.GetRecord(fork.ctx, &v1.GetRecordRequest{SessionId: id})
					return err == nil
				}
				if name == "sweeper" {
					fork.eventually("the fork is whole or gone after "+lost, func() bool {
						_, err := fork.ListTurns(fork.ctx, &v1.ListTurnsRequest{SessionId: id})
						return err == nil && served() || fork.isFree()
					})
				}
				if served() {
					require.Equal(t, want, fork.conversation(), lost)
				} else {
					require.True(t, name != "repeat" && fork.isFree(), lost)
				}
				if name != "lives" {
					fork.submit("hi")
				}
			}
		})
	}
}

func gapInFork(t *testing.T, b peer) (func(peer), func(), func()) {
	request, fork := forkCase(b)
	var want conversation
	return func(a peer) { _, _ = a.ForkRecord(a.ctx, request) },
		func() {
			fork.endLease()
			call(b, b.ForkRecord, request)
			claim, turnID := fork.startTurn()
			fork.complete(claim, turnID, `"new"`)
			fork.release(claim)
			want = fork.conversation()
		},
		func() {
			require.Equal(t, want, fork.conversation())
			require.Len(t, fork.turns(), 1)
		}
}

func gapInForkRacedByDeleteOwner(_ *testing.T, b peer) (func(peer), func(), func()) {
	request, fork := forkCase(b)
	return func(a peer) { _, _ = a.ForkRecord(a.ctx, request) },
		func() {
			for done := false; !done; {
				done = call(b, b.DeleteOwner, &v1.DeleteOwnerRequest{Owner: b.agent}).GetDone()
			}
		},
		func() { refused(b, "SESSION_NOT_FOUND", b.GetRecord, &v1.GetRecordRequest{SessionId: fork.id}) }
}

// The Submit comes first and keeps the id, is refused, or comes after the fork.
func gapInForkRacedBySubmit(t *testing.T, b peer) (func(peer), func(), func()) {
	request, fork := forkCase(b)
	var forked error
	submit := fork.submission(&v1.SubmitRequest{Input: "new", IdempotencyKey: "key"})
	return func(a peer) { _, forked = a.ForkRecord(a.ctx, request) },
		func() {
			_, err := b.Submit(b.ctx, submit)
			require.True(t, err == nil || fault.Importing.Is(err), err)
		},
		func() {
			if fault.IsUnavailable(forked) {
				return // The sweeper has its own test.
			}
			call(b, b.Submit, submit)
			require.Len(t, fork.turns(), 1)
			require.Equal(t, forked == nil, fork.record().GetMessageCount() > 0, forked)
		}
}
