package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var transferScenarios = []scenario{exportThenImportOverATombstone, exportEndsATurnThatHasCommitted}

// export returns the one call that would import a small session.
func (p peer) export() *v1.ImportRecordRequest {
	p.t.Helper()
	return p.importOf(call(p, p.ExportRecord, &v1.ExportRecordRequest{SessionId: p.id}))
}

func (p peer) importOf(page *v1.ExportRecordResponse) *v1.ImportRecordRequest {
	p.must.Empty(page.GetNextPageToken())
	return &v1.ImportRecordRequest{
		SessionId: p.id, ImportId: unique("import"), Record: page.GetRecord(), LastTurn: page.GetLastTurn(), LostTurn: page.GetLostTurn(),
		ResumedTurnId: page.GetResumedTurnId(), Entries: page.GetEntries(), Turns: page.GetTurns(), TurnCount: int32(len(page.GetTurns())),
		Chains: page.GetChains(), Values: page.GetValues(), ValueCount: int32(len(page.GetValues())),
	}
}

// exportAndDelete makes a session with an ended turn and two queued ones, and leaves only its tombstone.
func (p peer) exportAndDelete() (request *v1.ImportRecordRequest, turns []*v1.Turn) {
	claim, first := p.startTurn()
	p.complete(claim, first, "1")
	p.submit("second")
	p.submitWith(&v1.SubmitRequest{Input: "third", IdempotencyKey: "key"})
	request, turns = p.export(), p.turns()
	p.delete()
	return request, turns
}

// isImported checks the session of exportAndDelete, and runs its turns.
func (p peer) isImported(turns []*v1.Turn, laterInputs ...string) {
	p.t.Helper()
	p.same(&v1.ListTurnsResponse{Turns: turns}, &v1.ListTurnsResponse{Turns: p.turns()[:len(p.turns())-len(laterInputs)]})
	p.must.Equal(turns[2].GetTurnId(), p.submitWith(&v1.SubmitRequest{Input: "third", IdempotencyKey: "key"}))
	p.must.Equal([]string{"1"}, p.transcript())
	p.must.Equal(append([]string{"second", "third"}, laterInputs...), p.runAll(p.takeOver()))
}

func exportThenImportOverATombstone(t *testing.T, a, b peer) {
	request, turns := a.exportAndDelete()
	worker := park(b, claimNextLastCall, b.ClaimNext, b.claimNextRequest(long))
	require.True(t, call(a, a.ImportRecord, request).GetComplete())
	require.NotEmpty(t, worker.get().GetClaim())
	b.isImported(turns)
}

func exportEndsATurnThatHasCommitted(t *testing.T, a, b peer) {
	turnID, claim := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2}), a.claim()
	a.nextIs(claim, turnID)
	refused(a.dyingAt("idempotency.End"), "SERVICE_UNAVAILABLE", a.CompleteTurn,
		&v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Answer: "answer", Messages: []string{"1"}})
	request := b.export()
	b.delete()
	call(b, b.ImportRecord, request)
	require.Equal(t, "answer", b.turnIs(turnID, succeeded).GetAnswer())
	require.Nil(t, b.next(b.claim()))
}

func sweeperFinishesAnImport(t *testing.T, a, b peer) {
	request, turns := a.exportAndDelete()
	// The call ends with the record's write. A later step could find that the sweeper has left it nothing to do.
	cut := a.tampered(func(e exchange) error {
		if err := e.forward(); err != nil || e.name != "records.Write" {
			return err
		}
		return errDropped
	})
	refused(cut, "SERVICE_UNAVAILABLE", cut.ImportRecord, request)
	b.eventually("the turns are served", func() bool {
		_, err := b.ListTurns(b.ctx, &v1.ListTurnsRequest{SessionId: b.id})
		require.True(t, err == nil || fault.Importing.Is(err), err)
		return err == nil
	})
	b.isImported(turns)
}

func sweeperDeliversAnImport(t *testing.T, a, b peer) {
	request, turns := a.exportAndDelete()
	_, _ = a.ImportRecord(a.dyingAt("inbox.Deliver").ctx, request)
	require.NotEmpty(t, call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim())
	b.isImported(turns)
}

// Two turns commit while the export is held up, and it shows either with its message or not as succeeded.
func gapInExport(t *testing.T, b peer) (func(peer), func(), func()) {
	var page *v1.ExportRecordResponse
	claim, earlier := b.startTurn()
	b.complete(claim, earlier, "0")
	first, second := b.submit("first"), b.submit("second")
	b.nextIs(claim, first)
	return func(a peer) { page, _ = a.ExportRecord(a.ctx, &v1.ExportRecordRequest{SessionId: a.id}) },
		func() {
			b.complete(claim, first, "1")
			b.nextIs(claim, second)
			b.complete(claim, second, "2")
		},
		func() {
			if page == nil {
				return
			}
			states := each(page.GetTurns(), func(turn *v1.ExportedTurn) v1.TurnState { return turn.GetTurn().GetState() })
			require.Equal(t, map[int][]v1.TurnState{1: {succeeded, holderLost, queued}, 3: {succeeded, succeeded, succeeded}}[len(page.GetEntries())], states)
		}
}

// endLease ends the session's lease, as its running out would.
func (p peer) endLease() {
	leases := leasev1.NewLeaseServiceClient(p.inner("lease"))
	if held := call(p, leases.FindHolder, &leasev1.FindHolderRequest{SessionKey: p.id}).GetLease(); held != nil {
		call(p, leases.Release, &leasev1.ReleaseRequest{SessionKey: p.id, HolderId: held.GetHolderId()})
	}
}

// importAgain is a second run of the import, which may find that the first got far enough.
func (p peer) importAgain(request *v1.ImportRecordRequest, importID string) {
	p.t.Helper()
	request = proto.CloneOf(request)
	request.ImportId = importID
	if _, err := p.ImportRecord(p.ctx, request); err != nil {
		p.hasReason(err, "SESSION_EXISTS")
	}
}

// The turns have run when the first call goes on, and do not come back.
func gapInImport(retry bool) gapCase {
	return func(t *testing.T, b peer) (func(peer), func(), func()) {
		request, turns := b.exportAndDelete()
		return func(a peer) { _, _ = a.ImportRecord(a.ctx, request) },
			func() {
				if listed, err := b.ListTurns(b.ctx, &v1.ListTurnsRequest{SessionId: b.id}); err == nil {
					require.Len(t, listed.GetTurns(), len(turns), "half an import is served")
					b.record()
				}
				if retry {
					b.importAgain(request, request.GetImportId())
				} else {
					b.endLease()
					b.importAgain(request, "another")
				}
				b.isImported(turns)
			},
			func() {
				require.Equal(t, []v1.TurnState{succeeded, succeeded, succeeded}, each(b.turns(), (*v1.Turn).GetState))
				b.submit("new")
				require.Equal(t, []string{"new"}, b.runAll(b.takeOver()))
			}
	}
}

// A new session has the id when the import goes on, and gets none of its turns.
func gapInImportRacedByDelete(t *testing.T, b peer) (func(peer), func(), func()) {
	request, _ := b.exportAndDelete()
	return func(a peer) { _, _ = a.ImportRecord(a.ctx, request) },
		func() {
			b.delete()
			b.submitWith(&v1.SubmitRequest{Input: "new", IdempotencyKey: "key"})
		},
		func() {
			require.Len(t, b.turns(), 1)
			require.Empty(t, b.transcript())
			require.Equal(t, []string{"new"}, b.runAll(b.takeOver()))
		}
}

// The Submit comes before all of the import, is refused, or comes after all of its turns.
func gapInImportRacedBySubmit(t *testing.T, b peer) (func(peer), func(), func()) {
	var accepted []string
	request, turns := b.exportAndDelete()
	return func(a peer) { _, _ = a.ImportRecord(a.ctx, request) },
		func() {
			if _, err := b.Submit(b.ctx, b.submission(&v1.SubmitRequest{Input: "new"})); err == nil {
				accepted = []string{"new"}
			} else {
				require.True(t, fault.Importing.Is(err), err)
			}
		},
		func() {
			b.importAgain(request, request.GetImportId())
			if b.record().GetMessageCount() > 0 {
				b.isImported(turns, accepted...)
			} else {
				require.Equal(t, []string{"new"}, b.runAll(b.takeOver()))
			}
		}
}

// The last step of an earlier delete, which erases turns, comes after the import.
func gapInDeleteBeforeImport(_ *testing.T, b peer) (func(peer), func(), func()) {
	request, turns := b.exportAndDelete()
	b.importAgain(request, "earlier")
	remove := &v1.DeleteRecordRequest{SessionId: b.id, IfGeneration: new(b.record().GetGeneration())}
	return func(a peer) { _, _ = a.DeleteRecord(a.ctx, remove) },
		func() {
			if _, err := b.ImportRecord(b.ctx, request); err != nil {
				b.hasReason(err, "SESSION_EXISTS")
				call(b, b.DeleteRecord, remove)
				call(b, b.ImportRecord, request)
			}
		},
		func() { b.isImported(turns) }
}

func TestAnExportOfABusySessionShowsOnlyTheCommitsThatItHas(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		a, b := layout{store: store}.start(t, setup{}).peers(t)
		claim, done := a.claim(), make(chan struct{})
		var pages []*v1.ExportRecordResponse
		var err error
		go func() {
			defer close(done)
			for err == nil && len(pages) < 20 {
				var page *v1.ExportRecordResponse
				page, err = b.ExportRecord(b.ctx, &v1.ExportRecordRequest{SessionId: b.id})
				pages = append(pages, page)
			}
		}()
		for i, busy := 0, true; busy; i++ {
			turnID := call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim}).GetTurn().GetTurnId()
			a.complete(claim, turnID, fmt.Sprint(i))
			select {
			case <-done:
				busy = false
			default:
			}
		}
		require.NoError(t, err)
		for _, page := range pages {
			var committed []string
			for _, turn := range page.GetTurns() {
				if turn.GetTurn().GetState() == succeeded {
					committed = append(committed, turn.GetTurn().GetTurnId())
				}
			}
			require.Equal(t, each(page.GetEntries(), (*v1.TranscriptEntry).GetTurnId), committed)
		}
	})
}

func TestAnImportKeepsWhatItsOwnerHasAnswered(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	admin := keys.Create("acme", auth.Admin)
	p, _ := layout{store: testdb.SQLite(t)}.start(t, setup{flags: []string{keys.Flag()}}).peers(t)
	a := p.as(admin)
	user := p.as(a.userToken("ann"))
	turnID, claim := a.submitWith(&v1.SubmitRequest{Input: "hi", Owner: "ann"}), a.claim()
	a.nextIs(claim, turnID)
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Outcome: v1.TurnState_TURN_STATE_SUSPENDED,
		Waits: []*v1.Wait{{Name: "before", ForOwner: true, Grant: "sharing"}, {Name: "after", ForOwner: true}},
	})
	call(user, user.Answer, &v1.AnswerRequest{SessionId: p.id, TurnId: turnID, Name: "before", Answer: "yes", Remember: v1.Scope_SCOPE_SESSION})
	request := a.export()
	a.delete()
	call(a, a.ImportRecord, request)

	// The ledger checks the owner of this write.
	call(user, user.Answer, &v1.AnswerRequest{SessionId: p.id, TurnId: turnID, Name: "after", Answer: "yes"})
	require.Equal(t, []bool{true, true}, each(a.turn(turnID).GetWaits(), (*v1.Wait).GetByOwner))
	require.Equal(t, []bool{true}, each(call(a, a.ListGrants, &v1.ListGrantsRequest{SessionId: p.id}).GetGrants(), (*v1.Grant).GetByOwner))
}
