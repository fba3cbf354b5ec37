package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"aimon.example/sessiond.git/client"
	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// In these scenarios the two peers have the same session and agent, in deployments on different backends.
var moveScenarios = []scenario{
	moveOfARunningChain, moveOfAFailedChain, moveOfOpenWaits, moveOfTimers, moveOfSteering, moveOfGrants, moveOfTasks, moveOfALargeJournal,
	moveOfATurnPastItsDeadline, moveOfAFamily, subAgentEndsBeforeItsParentComes, parentComesBeforeItsSubAgent, subAgentOfACancelledCall,
	exportStartsAPendingCall, exportKeepsItsMoment, importTakesOverValues, renamedFamilyIsRefused,
	moveOfAnOverwrittenChain, halfImportedSubAgentGoesWithItsParent, moveOfAnswersTakenBack,
}

// eachMove makes each backend the source of one move and the target of another.
func eachMove(t *testing.T, how setup, scenarios ...scenario) {
	for name, stores := range map[string][2]func(testing.TB) string{
		"sqlite to postgres": {testdb.SQLite, testdb.Postgres}, "postgres to mongo": {testdb.Postgres, testdb.Mongo},
		"mongo to redis": {testdb.Mongo, testdb.Redis}, "redis to sqlite": {testdb.Redis, testdb.SQLite},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, target := layout{store: stores[0](t)}.start(t, how), layout{store: stores[1](t)}.start(t, how)
			for _, run := range scenarios {
				t.Run(nameOf(run), func(t *testing.T) {
					t.Parallel()
					from, _ := source.peers(t)
					to, _ := target.peers(t)
					run(t, from, to.like(from))
				})
			}
		})
	}
}

func TestMoves(t *testing.T) {
	t.Parallel()
	eachMove(t, setup{}, moveScenarios...)
}

func TestMovesWithShortRetention(t *testing.T) {
	eachMove(t, setup{flags: []string{"--turn-retention", "3s", "--turn-expiry-interval", "200ms", "--sweep-interval", "300ms", "--old-wait-age", "1s"}},
		moveOfExpiredTurns, subAgentNeverComes)
}

func (p peer) like(other peer) peer { return p.on(other.id).forAgent(other.agent) }

func (p peer) transferring(do func(*client.Client, *transfer.Tally) error) {
	p.t.Helper()
	gateway, err := client.New(p.node.URL, client.WithHTTPClient(p.http))
	p.must.NoError(err)
	p.must.NoError(do(gateway, &transfer.Tally{OnProblem: func(err error) { p.t.Error(err) }}))
}

func (p peer) exportFile(selection transfer.Selection) string {
	p.t.Helper()
	var file strings.Builder
	p.transferring(func(gateway *client.Client, tally *transfer.Tally) error {
		return transfer.Export(p.ctx, gateway, &file, selection, tally)
	})
	return file.String()
}

func (p peer) importFile(file string) {
	p.t.Helper()
	p.transferring(func(gateway *client.Client, tally *transfer.Tally) error {
		return transfer.Import(p.ctx, gateway, strings.NewReader(file), transfer.Options{Overwrite: true}, tally)
	})
}

func (p peer) sessionFile() string {
	return p.exportFile(transfer.Selection{SessionIDs: []string{p.id}})
}

// moveTo also requires the target to have all that the file had. Backends differ in the order of their journals.
func (p peer) moveTo(target peer) {
	p.t.Helper()
	file := p.sessionFile()
	target.importFile(file)
	p.must.Equal(slices.Sorted(strings.Lines(file)), slices.Sorted(strings.Lines(target.sessionFile())))
}

func moveOfARunningChain(t *testing.T, from, to peer) {
	before := from.startDurable()
	before.end(&v1.CompleteTurnRequest{Messages: []string{"1"}, State: new("old state"), SystemPrompt: new("old prompt")})
	from.submit("refund me")
	first := before.next()
	first.endStep("plan", "refund")
	first.beginRefund()
	call(from, from.Rewrite, &v1.RewriteRequest{Claim: first.claim, TurnId: first.GetTurnId(), Keep: new(int32(1)), Messages: []string{"2"}, State: new("new state"), SystemPrompt: new("new prompt")})
	from.emit(first.claim, first.GetTurnId(), "One moment")
	from.submitWith(&v1.SubmitRequest{Input: "bystander", Priority: v1.Priority_PRIORITY_NOW})
	from.moveTo(to)

	moved := to.turnIs(first.GetTurnId(), queued)
	require.Equal(t, []any{[]string{"One moment"}, int32(1), int64(10)}, []any{moved.GetPartial(), moved.GetStepsInDoubt(), moved.GetUsage().GetTotalTokens()})
	second := to.run(to.claim())
	require.Equal(t, first.GetTurnId(), second.GetTurnId())
	require.Equal(t, []string{"HOLDER_LOST"}, each(second.GetEarlierAttempts(), (*v1.Attempt).GetReason))
	require.Equal(t, []string{"plan=refund", "refund STEP_STATE_IN_DOUBT"}, outlineSteps(second.GetJournal().GetSteps()))
	require.Equal(t, stepInDoubt, second.beginRefund().GetState())
	to.same(&v1.Base{MessageCount: 1, State: new("old state"), SystemPrompt: new("old prompt")}, second.GetBase())
	require.EqualValues(t, 3, second.kill().GetAttempt())
	require.EqualValues(t, 10, to.record().GetTotals().GetTotalTokens())
}

func moveOfAFailedChain(t *testing.T, from, to peer) {
	first := from.startDurable()
	first.endStep("refund", "paid")
	call(from, from.EndStep, &v1.EndStepRequest{Claim: first.claim, TurnId: first.GetTurnId(), Name: "model", Error: &v1.TurnError{Reason: "MODEL_DOWN"}, Duration: long})
	first.fail()
	call(from, from.Submit, from.retrial(first.GetTurnId()))
	second := first.next()
	second.fail()
	from.moveTo(to)

	refused(to, "NOT_RETRYABLE", to.Submit, to.retrial(first.GetTurnId()))
	to.same(&v1.ListStepsResponse{Steps: from.steps(second.GetTurnId())}, &v1.ListStepsResponse{Steps: to.steps(second.GetTurnId())})
	to.same(long, to.steps(second.GetTurnId())[1].GetDuration())
	call(to, to.Submit, to.retrial(second.GetTurnId()))
	third := to.run(to.claim())
	require.Equal(t, "question", third.GetInput())
	require.Equal(t, []bool{false, true}, each(third.GetJournal().GetSteps(), (*v1.Step).GetMayRunAgain))

	to.delete()
	to.importFile(from.sessionFile())
	to.submit("did it work?")
	told := to.run(to.claim()).GetUnfinished()
	require.Len(t, told, 1)
	require.Equal(t, []string{"refund=paid", "model="}, outlineSteps(told[0].GetSteps()))
}

func moveOfOpenWaits(t *testing.T, from, to peer) {
	asking := from.startDurable()
	asking.waitFor(question("one"), question("two"))
	from.answer(asking.GetTurnId(), "one", "1")
	from.submit("bystander")
	from.moveTo(to)

	claim := to.claim()
	require.Nil(t, to.next(claim))
	refused(to, "ALREADY_ANSWERED", to.Answer, to.answering(asking.GetTurnId(), "one", "other"))
	to.answer(asking.GetTurnId(), "two", "2")
	to.release(claim)

	// It moves back with the resuming turn queued.
	from.release(asking.claim)
	from.importFile(to.sessionFile())
	resumed := from.run(from.claim())
	require.Equal(t, "question", resumed.GetInput())
	require.Equal(t, []string{"one=1", "two=2"}, outlineSteps(resumed.GetJournal().GetSteps()))
	resumed.succeed("")
	require.Equal(t, "bystander", resumed.next().GetInput())
}

func moveOfTimers(t *testing.T, from, to peer) {
	soon, tomorrow := timestamppb.New(time.Now().Add(3*time.Second)), timestamppb.New(time.Now().Add(24*time.Hour))
	asking := from.startDurable()
	from.submitWith(&v1.SubmitRequest{Input: "tomorrow", NotBefore: tomorrow})
	from.submitWith(&v1.SubmitRequest{Input: "soon", NotBefore: soon, Timeout: long})
	asking.waitFor(&v1.Wait{Name: "sleep", Timeout: durationpb.New(2 * time.Second)})
	to.importFile(from.sessionFile())

	woken := to.run(to.claim())
	require.Equal(t, waitTimedOut, woken.GetAnswers()[0].GetState())
	woken.succeed("")
	due := woken.next()
	require.Equal(t, "soon", due.GetInput())
	to.same(long, due.GetTimeout())
	require.False(t, due.GetStartedAt().AsTime().Before(soon.AsTime()))
	due.succeed("")
	require.Nil(t, to.next(due.claim))
	require.EqualValues(t, 1, to.status().GetScheduled())
}

func moveOfATurnPastItsDeadline(t *testing.T, from, to peer) {
	turnID := from.submitWith(&v1.SubmitRequest{Timeout: brief})
	deaf := from.run(from.claim())
	from.eventually("the turn's time is up", func() bool { return from.news(deaf.claim).GetInterruptTurnId() == turnID })
	to.importFile(from.sessionFile())
	require.Equal(t, "DEADLINE_EXCEEDED", to.turnIs(turnID, failed).GetError().GetReason())
	require.Equal(t, failed, to.record().GetLastTurnState())
}

func moveOfSteering(t *testing.T, from, to peer) {
	taker := from.startDurable()
	kept, withdrawn := from.steer("in French"), from.steer("no, wait")
	taker.takeInput()
	from.interrupt(withdrawn)
	from.moveTo(to)

	again := to.run(to.claim())
	require.Equal(t, []string{kept}, again.takeInput())
	again.end(&v1.CompleteTurnRequest{Answer: "bonjour", UsedTurnIds: []string{kept}})
	to.turnIs(withdrawn, interrupted)
	from.release(taker.claim)
	from.importFile(to.sessionFile())
	require.Equal(t, "bonjour", from.turnIs(kept, succeeded).GetAnswer())
}

func moveOfGrants(t *testing.T, from, to peer) {
	asking := from.startDurable()
	for grant, scope := range map[string]v1.Scope{"mine": v1.Scope_SCOPE_SESSION, "revoked": v1.Scope_SCOPE_SESSION, "shared": v1.Scope_SCOPE_AGENT} {
		asking.waitFor(&v1.Wait{Name: grant, Grant: grant})
		request := from.answering(asking.GetTurnId(), grant, "yes")
		request.Remember = scope
		call(from, from.Answer, request)
		asking = asking.next()
	}
	asking.succeed("")
	call(from, from.RevokeGrant, &v1.RevokeGrantRequest{SessionId: from.id, Grant: "revoked"})
	from.moveTo(to)
	require.Empty(t, call(to, to.ListGrants, &v1.ListGrantsRequest{Agent: to.agent}).GetGrants(), "one session must not approve for all")

	to.importFile(from.exportFile(transfer.Selection{RecordFilter: client.RecordFilter{Agent: from.agent}}))
	waiting := to.startDurable().waitFor(&v1.Wait{Name: "a", Grant: "mine"}, &v1.Wait{Name: "b", Grant: "revoked"}, &v1.Wait{Name: "c", Grant: "shared"})
	require.Equal(t, []v1.Scope{v1.Scope_SCOPE_SESSION, v1.Scope_SCOPE_UNSPECIFIED, v1.Scope_SCOPE_AGENT}, each(waiting.GetWaits(), (*v1.Wait).GetGrantedIn))
}

func moveOfTasks(t *testing.T, from, to peer) {
	from.submit("question")
	taskID := from.putTask(&v1.Task{State: taskRunning, LostInput: "it died"})
	from.report(taskID, 30)
	from.moveTo(to)
	require.Equal(t, "it died", to.task(taskID).GetLostInput())
	to.report(taskID, 50)
	require.EqualValues(t, 50, to.record().GetTotals().GetTotalTokens())
}

// It takes more than one page and one call, by count and by size.
func moveOfALargeJournal(t *testing.T, from, to peer) {
	from.startDurable().endStep("first", "")
	request := from.export()
	template := request.GetValues()[0].GetStep()
	request.Values, request.ValueCount = nil, 1200
	for i, name := range numbers(1, 1200) {
		step := &v1.Step{Name: name, State: stepEnded, EndedAt: template.GetStep().GetEndedAt()}
		if i >= 1196 {
			step.Result = strings.Repeat("x", 2<<20)
		}
		request.Values = append(request.Values, &v1.ExportedValue{Kind: &v1.ExportedValue_Step{Step: &v1.ExportedStep{ChainId: template.GetChainId(), Step: step}}})
	}
	all := request.GetValues()
	from.endLease()
	from.delete()
	request.Values = all[:1000]
	require.False(t, call(from, from.ImportRecord, request).GetComplete())
	rest := &v1.ImportRecordRequest{SessionId: from.id, ImportId: request.GetImportId(), Values: all[1001:1002], ValuesBefore: 1001}
	refused(from, "SEQ_GAP", from.ImportRecord, rest)
	rest.Values, rest.ValuesBefore = all[990:], 990
	require.True(t, call(from, from.ImportRecord, rest).GetComplete())

	to.importFile(from.sessionFile())
	var names []string
	for list := (&v1.ListStepsRequest{SessionId: to.id, TurnId: template.GetChainId()}); len(names) == 0 || list.GetPageToken() != ""; {
		page := call(to, to.ListSteps, list)
		names, list.PageToken = append(names, each(page.GetSteps(), (*v1.Step).GetName)...), page.GetNextPageToken()
	}
	require.Equal(t, numbers(1, 1200), names)
}

func moveOfExpiredTurns(t *testing.T, from, to peer) {
	from.submitWith(&v1.SubmitRequest{Input: "done", IdempotencyKey: "key"})
	done := from.run(from.claim())
	done.succeed("answer")
	from.submit("kept")
	kept := done.next()
	kept.endStep("refund", "paid")
	kept.fail()
	from.eventually("both have expired", func() bool {
		return from.turn(kept.GetTurnId()).GetExpired() && from.turn(done.GetTurnId()).GetExpired()
	})
	from.moveTo(to)
	require.Equal(t, "kept", to.turn(kept.GetTurnId()).GetInput())
	require.Equal(t, []string{"refund=paid"}, outlineSteps(to.steps(kept.GetTurnId())))
	require.NotEqual(t, done.GetTurnId(), to.submitWith(&v1.SubmitRequest{Input: "other", IdempotencyKey: "key"}))

	// A journal and a key that have yet to expire do so in the target.
	from.submit("recent")
	recent := kept.next()
	recent.endStep("plan", "")
	recent.succeed("")
	to.importFile(from.sessionFile())
	to.eventually("the recent turn has expired", func() bool { return to.turn(recent.GetTurnId()).GetExpired() && len(to.steps(recent.GetTurnId())) == 0 })
}

func exportKeepsItsMoment(t *testing.T, from, to peer) {
	asking := from.ask()
	steering := from.steer("in French")
	export, resume := stall(from, "idempotency.Export", from.ExportRecord, &v1.ExportRecordRequest{SessionId: from.id})
	from.answer(asking.GetTurnId(), "approve", "yes")
	resumed := asking.next()
	resumed.end(&v1.CompleteTurnRequest{UsedTurnIds: resumed.takeInput()})
	resume()
	call(to, to.ImportRecord, to.importOf(export.get()))

	require.Len(t, to.turns(), 2)
	to.answer(asking.GetTurnId(), "approve", "no")
	again := to.run(to.claim())
	require.Equal(t, []string{"approve=no"}, outlineSteps(again.GetJournal().GetSteps()))
	require.Equal(t, []string{steering}, again.takeInput())
}

func importTakesOverValues(t *testing.T, from, to peer) {
	run := from.startDurable()
	run.endStep("one", "1")
	request := from.export()
	run.endStep("two", "2")
	run.succeed("")
	abandoned := from.export()
	abandoned.ValueCount++
	require.False(t, call(to, to.ImportRecord, abandoned).GetComplete())
	require.True(t, call(to, to.ImportRecord, request).GetComplete())
	require.Equal(t, []string{"one=1"}, outlineSteps(to.steps(run.GetTurnId())))
	require.Len(t, to.export().GetValues(), 1)
}

func moveOfAFamily(t *testing.T, from, to peer) {
	parent := from.startDurable()
	child := parent.delegate()
	grandchild := child.delegate()
	grandchild.beginRefund()
	file := from.exportFile(transfer.Selection{SessionIDs: []string{from.id, grandchild.p.id}})
	require.Equal(t, 3, strings.Count(file, `"record":`))
	to.importFile(file)
	to.importFile(file) // Overwriting the parent deletes the others.

	newChild, newGrandchild := to.like(child.p), to.like(grandchild.p)
	again := newGrandchild.run(newGrandchild.claim())
	require.Equal(t, stepInDoubt, again.beginRefund().GetState())
	again.succeed("deep")
	resumed := newChild.run(newChild.claim())
	resumed.succeed(resumed.GetAnswers()[0].GetAnswer() + "er")
	require.Equal(t, "deeper", to.run(to.claim()).GetAnswers()[0].GetAnswer())
	require.Len(t, newGrandchild.turns(), 1)
	to.delete()
	refused(to, "SESSION_NOT_FOUND", to.GetRecord, &v1.GetRecordRequest{SessionId: newGrandchild.id})
}

func subAgentEndsBeforeItsParentComes(t *testing.T, from, to peer) {
	child := from.startDurable().delegate()
	moved := to.like(child.p)
	call(to, to.ImportRecord, child.p.export())
	moved.run(moved.claim()).succeed("found it")
	call(to, to.ImportRecord, from.export())
	require.Equal(t, "found it", to.run(to.claim()).GetAnswers()[0].GetAnswer())
	require.Len(t, moved.turns(), 1)
}

func parentComesBeforeItsSubAgent(t *testing.T, from, to peer) {
	child := from.startDurable().delegate()
	call(to, to.ImportRecord, from.export())
	refused(to, "SESSION_NOT_FOUND", to.GetRecord, &v1.GetRecordRequest{SessionId: child.p.id})
	child.succeed("found it")
	call(to, to.ImportRecord, child.p.export())
	require.Equal(t, "found it", to.run(to.claim()).GetAnswers()[0].GetAnswer())
	require.Len(t, to.like(child.p).turns(), 1)
}

func subAgentOfACancelledCall(t *testing.T, from, to peer) {
	for _, parentFirst := range []bool{true, false} {
		from := from.on(unique("session"))
		child := from.startDurable().delegate()
		requests := []*v1.ImportRecordRequest{child.p.export()}
		from.interrupt("")
		if requests = append(requests, from.export()); parentFirst {
			slices.Reverse(requests)
		}
		for _, request := range requests {
			call(to, to.ImportRecord, request)
		}
		require.Equal(t, interrupted, to.like(child.p).turn(child.GetTurnId()).GetState())
	}
}

func subAgentNeverComes(t *testing.T, from, to peer) {
	child := from.startDurable().delegate()
	call(to, to.ImportRecord, from.export())
	require.Equal(t, "SESSION_NOT_FOUND", to.run(to.claim()).GetAnswers()[0].GetError().GetReason())
	refused(to, "SESSION_NOT_FOUND", to.GetRecord, &v1.GetRecordRequest{SessionId: child.p.id})
}

func exportStartsAPendingCall(t *testing.T, from, to peer) {
	parent := from.startDurable()
	parent.p = from.dyingAt("records.Provision")
	child := to.child(parent.waitFor(from.calling("research")), 0)
	ledger := idempotencyv1.NewLedgerServiceClient(from.inner("idempotency"))
	require.NotEmpty(t, call(from, ledger.Find, &idempotencyv1.FindRequest{SessionKey: from.id}).GetView().GetHead().GetOutbox())
	from.moveTo(to)
	child.run(child.claim()).succeed("found it")
	require.Equal(t, "found it", to.run(to.claim()).GetAnswers()[0].GetAnswer())
}

func renamedFamilyIsRefused(t *testing.T, from, to peer) {
	child := from.startDurable().delegate()
	for _, request := range []*v1.ImportRecordRequest{from.export(), child.p.export()} {
		request.SessionId = unique("copy")
		request.Record.SessionId = request.GetSessionId()
		require.Contains(t, refused(to, "INVALID_FIELD", to.ImportRecord, request), "renamed")
	}
}

func moveOfAnOverwrittenChain(_ *testing.T, from, to peer) {
	first := from.startDurable()
	first.end(&v1.CompleteTurnRequest{Outcome: failed, Messages: []string{"1"}})
	from.append(first.claim, "2")
	from.moveTo(to)
	refused(to, "NOT_RETRYABLE", to.Submit, to.retrial(first.GetTurnId()))
}

// firstImportCall lacks the session's turns, so it leaves the import unfinished.
func (p peer) firstImportCall() *v1.ImportRecordRequest {
	return &v1.ImportRecordRequest{SessionId: p.id, ImportId: "import", Record: p.record(), TurnCount: 1}
}

func halfImportedSubAgentGoesWithItsParent(t *testing.T, from, to peer) {
	source := from.startDurable().delegate().p
	from.moveTo(to)
	child := to.like(source)
	child.delete()
	require.False(t, call(child, child.ImportRecord, source.firstImportCall()).GetComplete())
	to.delete()
	refused(child, "SESSION_NOT_FOUND", child.GetRecord, &v1.GetRecordRequest{SessionId: child.id})
}
