//go:build robustness

package robustness

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	ledgerv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/test/robustness/internal/check"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

const (
	leases  = "/aimon.session.lease.v1.LeaseService/"
	records = "/aimon.session.records.v1.RecordStoreService/"
	signals = "/aimon.session.signal.v1.SignalService/"
	ledger  = "/aimon.session.idempotency.v1.LedgerService/"
)

// A bug makes a real service behave as one with that bug would.
type bug struct {
	name   string
	breaks check.Rule
	plant  func(context.Context, *interceptor)
}

var bugs = []bug{
	{"no fence comparison in the write", check.OneWriter, func(ctx context.Context, i *interceptor) { stallWrites(ctx, i, true) }},
	{"a commit is acknowledged before it is stored", check.RecordModel, acknowledgeEarly},
	{"an id > lastSeen reader", check.NoSilentGap, skipLateRows},
	{"an Emit to a closed run is acknowledged", check.NoSilentGap, acknowledgeLateEvents},
	{"a Submit is acknowledged but not stored", check.NothingLost, forgetSubmissions},
	{"the idempotency key is ignored", check.Once, editPuts(func(put *ledgerv1.PutRequest) { put.IdempotencyKey = "" })},
	{"maxAttempts is ignored", check.Once, ignoreMaxAttempts},
	{"priorities are ignored", check.Order, editPuts(func(put *ledgerv1.PutRequest) { put.Priority = v1.Priority_PRIORITY_NEXT })},
	{"messages are stored as jsonb would", check.Exact, normaliseMessages},
	{"an interrupt is only a signal", check.InterruptsLand, forgetInterrupts},
	{"a query forgets the tenant", check.Tenants, forgetTheTenant},
	{"a live lease is given away", check.LeaseModel, stealLeases},
	{"a heartbeat is acknowledged but not stored", check.LeaseModel, forgetHeartbeats},
}

// The bugs of a group share a run, since none of them can break another's rule.
var bugGroups = [][]bug{
	{
		{"a step is acknowledged but not stored", check.Steps, forgetSteps},
		{"steering that was used stays queued", check.Steering, editEnds(func(end *ledgerv1.EndRequest) { end.UsedTurnIds = nil })},
		{"notBefore is ignored", check.Timers, editPuts(func(put *ledgerv1.PutRequest) { put.NotBefore = nil })},
	},
	{
		{"what a failed turn streamed is dropped", check.Kept, editEnds(func(end *ledgerv1.EndRequest) { end.Attempt.Events = nil })},
		{"a second answer is acknowledged", check.AnsweredOnce, acknowledgeRivalAnswers},
	},
}

// TestPlantedBugs shows that the checks can fail, and that the workload gives them cause to.
func TestPlantedBugs(t *testing.T) {
	row := newTable(t, "planted bug", "caught by", "violations", "turns")
	t.Run("none but stalled writes", func(t *testing.T) {
		t.Parallel()
		report, dir := runIntercepted(t, 200, func(ctx context.Context, i *interceptor) { stallWrites(ctx, i, false) })
		requireClean(t, report, dir)
		row("none, but writes stall", "nothing", 0, report.Turns)
	})
	for _, group := range slices.AppendSeq(bugGroups, slices.Chunk(bugs, 1)) {
		t.Run(group[0].name, func(t *testing.T) {
			t.Parallel()
			// Chance has to bring a bug about, so a run that does not show it is followed by a longer one.
			missed := slices.Clone(group)
			for _, turns := range []int{120, 500, 2000} {
				if len(missed) == 0 || t.Failed() {
					break
				}
				t.Run("", func(t *testing.T) {
					report, _ := runIntercepted(t, turns, func(ctx context.Context, i *interceptor) {
						for _, bug := range missed {
							bug.plant(ctx, i)
						}
					})
					missed = slices.DeleteFunc(missed, func(bug bug) (caught bool) {
						if caught = report.Count(bug.breaks) > 0; caught {
							row(bug.name, bug.breaks, report.Count(bug.breaks), report.Turns)
						}
						return caught
					})
				})
			}
			for _, bug := range missed {
				t.Errorf("the check %q missed that %s", bug.breaks, bug.name)
			}
		})
	}
}

func runIntercepted(t *testing.T, turns int, plant func(context.Context, *interceptor)) (*check.Report, string) {
	c, dir := newCluster(t, "sqlite", append(hurried, "--event-retention=24h")...)
	c.StartIntercepted(func(services string) string {
		i, address := startInterceptor(t, services)
		plant(t.Context(), i)
		return address
	})
	startWorkers(c, dir, 2, 1)
	callers := workload.StartCallers(t.Context(), workload.CallersConfig{Access: c.Access, Seed: *seed, Count: *callerCount}, newRecorder(t, dir))
	awaitTurns(whileTurnsFlow(t, callers), callers, turns)
	return finish(t, c, callers, dir, nil, drainLimit), dir
}

func oneIn(n int) bool { return rand.IntN(n) == 0 }

func (i *interceptor) head(ctx context.Context, key string) *recordsv1.Head {
	loaded, _ := recordsv1.NewRecordStoreServiceClient(i.services).Load(ctx, &recordsv1.LoadRequest{SessionKey: key})
	return loaded.GetHead()
}

// stallWrites holds appends up after the gateway has proved their lease. Then only the fence can stop them.
func stallWrites(ctx context.Context, i *interceptor, ignoreFence bool) {
	on(i, records+"Write", func(write *recordsv1.WriteRequest, forward func() *recordsv1.WriteResponse) *recordsv1.WriteResponse {
		if write.GetChange().GetCommit() == nil && write.IfVersion == nil {
			time.Sleep(rand.N(800 * time.Millisecond))
		}
		if ignoreFence {
			head := i.head(ctx, write.GetSessionKey())
			write.Fence, write.HolderId = head.GetFence(), head.GetHolderId()
		}
		return forward()
	})
}

// acknowledgeEarly shows what a crash between the reply and the write leaves.
func acknowledgeEarly(ctx context.Context, i *interceptor) {
	on(i, records+"Write", func(write *recordsv1.WriteRequest, forward func() *recordsv1.WriteResponse) *recordsv1.WriteResponse {
		change := write.GetChange()
		if change.GetCommit() == nil || change.Keep != nil || len(change.GetCommit().GetWaits()) > 0 || !oneIn(20) {
			return forward()
		}
		head, commit := i.head(ctx, write.GetSessionKey()), change.GetCommit()
		record := head.GetRecord()
		if record == nil {
			return forward()
		}
		head.LastTurn = &recordsv1.CommittedTurn{TurnId: change.GetTurnId(), State: commit.GetState(), Answer: commit.GetAnswer(), Fence: write.GetFence()}
		record.Version, record.State, record.LastTurnId = record.GetVersion()+1, change.GetState(), change.GetTurnId()
		record.MessageCount += int32(len(change.GetMessages()))
		record.Totals = &v1.SessionTotals{
			TurnCount: record.GetTotals().GetTurnCount() + 1, TotalTokens: record.GetTotals().GetTotalTokens() + commit.GetUsage().GetTotalTokens(),
		}
		return &recordsv1.WriteResponse{Head: head}
	})
}

// skipLateRows hides a row from a reader that is tailing, as if it had committed after one with a higher id.
func skipLateRows(_ context.Context, i *interceptor) {
	on(i, signals+"ReadMany", func(read *signalv1.ReadManyRequest, forward func() *signalv1.ReadManyResponse) *signalv1.ReadManyResponse {
		reply := forward()
		for n, page := range reply.GetPages() {
			if events := page.GetEvents(); read.GetReads()[n].GetAfter() != nil && len(events) > 1 && events[0].GetKind() == v1.EventKind_EVENT_KIND_DATA && oneIn(10) {
				page.Events = events[1:]
			}
		}
		return reply
	})
}

func acknowledgeLateEvents(_ context.Context, i *interceptor) {
	on(i, signals+"Publish", func(_ *signalv1.PublishRequest, forward func() *signalv1.PublishResponse) *signalv1.PublishResponse {
		reply := forward()
		clear(reply.GetRefusals())
		return reply
	})
}

// The bugs spare the turns that would then never end, or each run would wait out its drain limit.
func spared(put *ledgerv1.PutRequest) bool {
	return workload.NeedsItsCaller(put.GetInput()) || put.GetRetries() != ""
}

func editPuts(edit func(*ledgerv1.PutRequest)) func(context.Context, *interceptor) {
	return func(_ context.Context, i *interceptor) {
		on(i, ledger+"Put", func(put *ledgerv1.PutRequest, forward func() *ledgerv1.PutResponse) *ledgerv1.PutResponse {
			if !spared(put) {
				edit(put)
			}
			return forward()
		})
	}
}

// ignoreMaxAttempts also ends leases in the middle of turns, which few workers would do by themselves.
func ignoreMaxAttempts(ctx context.Context, i *interceptor) {
	editPuts(func(put *ledgerv1.PutRequest) { put.MaxAttempts = 100 })(ctx, i)
	on(i, signals+"Publish", func(publish *signalv1.PublishRequest, forward func() *signalv1.PublishResponse) *signalv1.PublishResponse {
		for _, publication := range publish.GetPublications() {
			if oneIn(10) {
				i.endLease(ctx, publication.GetSessionKey())
			}
		}
		return forward()
	})
}

func forgetSubmissions(_ context.Context, i *interceptor) {
	on(i, ledger+"Put", func(put *ledgerv1.PutRequest, forward func() *ledgerv1.PutResponse) *ledgerv1.PutResponse {
		if spared(put) || !oneIn(30) {
			return forward()
		}
		return &ledgerv1.PutResponse{Inserted: true, View: &ledgerv1.View{
			Head: &ledgerv1.Head{Generation: put.GetGeneration(), Agent: put.GetAgent()},
			Entry: &ledgerv1.Entry{Seq: 1, Turn: &v1.Turn{
				TurnId: put.GetIdempotencyKey(), Input: put.GetInput(), State: v1.TurnState_TURN_STATE_QUEUED, Priority: v1.Priority_PRIORITY_NEXT,
			}},
		}}
	})
}

func normaliseMessages(_ context.Context, i *interceptor) {
	on(i, records+"Write", func(write *recordsv1.WriteRequest, forward func() *recordsv1.WriteResponse) *recordsv1.WriteResponse {
		for n, message := range write.GetChange().GetMessages() {
			write.Change.Messages[n] = strings.Replace(message, `{"k":1,"k":2}`, `{"k": 2}`, 1)
		}
		return forward()
	})
}

func forgetInterrupts(ctx context.Context, i *interceptor) {
	on(i, ledger+"Interrupt", func(interrupt *ledgerv1.InterruptRequest, forward func() *ledgerv1.InterruptResponse) *ledgerv1.InterruptResponse {
		found, err := ledgerv1.NewLedgerServiceClient(i.services).Find(ctx, &ledgerv1.FindRequest{SessionKey: interrupt.GetSessionKey(), TurnId: interrupt.GetTurnId()})
		if err != nil || strings.HasPrefix(found.GetView().GetEntry().GetTurn().GetInput(), workload.EndlessInput) {
			return forward()
		}
		return &ledgerv1.InterruptResponse{View: found.GetView()}
	})
}

func forgetTheTenant(_ context.Context, i *interceptor) {
	on(i, records+"ReadMessages", func(read *recordsv1.ReadMessagesRequest, forward func() *recordsv1.ReadMessagesResponse) *recordsv1.ReadMessagesResponse {
		// Not always, or a worker that checks the version would load for ever.
		if _, sessionID := keys.Split(read.GetSessionKey()); oneIn(2) {
			read.SessionKey = keys.Scope(workload.Tenants[0], sessionID)
		}
		return forward()
	})
}

func stealLeases(ctx context.Context, i *interceptor) {
	on(i, leases+"TryAcquire", func(acquire *leasev1.TryAcquireRequest, forward func() *leasev1.TryAcquireResponse) *leasev1.TryAcquireResponse {
		i.endLease(ctx, acquire.GetSessionKey())
		return forward()
	})
}

// forgetHeartbeats does so for longer than a lease at a time.
func forgetHeartbeats(_ context.Context, i *interceptor) {
	on(i, leases+"ExtendWorker", func(_ *leasev1.ExtendWorkerRequest, forward func() *leasev1.ExtendWorkerResponse) *leasev1.ExtendWorkerResponse {
		if time.Duration(time.Now().UnixNano())%(2*workload.LongestLease) < workload.LongestLease*3/2 {
			return &leasev1.ExtendWorkerResponse{Extended: true}
		}
		return forward()
	})
}

func forgetSteps(_ context.Context, i *interceptor) {
	on(i, records+"WriteStep", func(write *recordsv1.WriteStepRequest, forward func() *recordsv1.WriteStepResponse) *recordsv1.WriteStepResponse {
		if write.GetEnd() && oneIn(4) {
			return new(recordsv1.WriteStepResponse)
		}
		return forward()
	})
}

func editEnds(edit func(*ledgerv1.EndRequest)) func(context.Context, *interceptor) {
	return func(_ context.Context, i *interceptor) {
		on(i, ledger+"End", func(end *ledgerv1.EndRequest, forward func() *ledgerv1.EndResponse) *ledgerv1.EndResponse {
			edit(end)
			return forward()
		})
	}
}

func acknowledgeRivalAnswers(_ context.Context, i *interceptor) {
	on(i, ledger+"Answer", func(answer *ledgerv1.AnswerRequest, forward func() *ledgerv1.AnswerResponse) *ledgerv1.AnswerResponse {
		reply := forward()
		if reply == nil && !answer.GetFromCall() {
			return new(ledgerv1.AnswerResponse)
		}
		return reply
	})
}

func (i *interceptor) endLease(ctx context.Context, key string) {
	direct := leasev1.NewLeaseServiceClient(i.services)
	if held, _ := direct.FindHolder(ctx, &leasev1.FindHolderRequest{SessionKey: key}); held.GetLease() != nil {
		_, _ = direct.Release(ctx, &leasev1.ReleaseRequest{SessionKey: key, HolderId: held.GetLease().GetHolderId()})
	}
}
