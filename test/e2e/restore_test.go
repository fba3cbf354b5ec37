package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// A backup is a copy of some of a deployment's tables, so that one service can be put back in time alone.
type backup struct {
	t      *testing.T
	store  string
	tables []string
}

func (p peer) backUp(tables ...string) backup {
	b := backup{t: p.t, store: p.deployment.store, tables: tables}
	b.each(func(table string) string { return "CREATE TABLE backup_" + table + " AS TABLE " + table })
	return b
}

func (b backup) restore() {
	b.each(func(table string) string {
		return "DELETE FROM " + table + "; INSERT INTO " + table + " TABLE backup_" + table
	})
}

func (b backup) each(statement func(table string) string) {
	db := connectPostgres(b.t, b.store)
	for _, table := range b.tables {
		_, err := db.Exec(b.t.Context(), statement(table))
		require.NoError(b.t, err)
	}
}

func onOwnPostgres(t *testing.T) peer {
	t.Parallel()
	a, _ := layout{store: testdb.Postgres(t)}.start(t, setup{flags: []string{"--service-timeout", "1h"}}).peers(t)
	return a
}

func (p peer) runTurn(input string) (turnID string) {
	turnID = p.submit(input)
	claim := p.claim()
	p.nextIs(claim, turnID)
	p.complete(claim, turnID, `"`+input+`"`)
	p.release(claim)
	return turnID
}

func TestRecordsRestoredToBeforeTheLedgerGoOn(t *testing.T) {
	a := onOwnPostgres(t)
	a.runTurn("kept")
	records := a.backUp("session_record", "session_message")
	lost := a.runTurn("lost")
	a.runTurn("lost too")
	oldClaim, cutShort := a.startTurn()
	a.expire(oldClaim)
	records.restore()

	// The first claim finds that the ledger knows later fences, and mends the record at its own cost.
	first := a.claim()
	refused(a, "LEASE_LOST", a.NextTurn, &v1.NextTurnRequest{Claim: first})
	a.release(first)
	a.runTurn("new")

	a.must.Equal([]string{`"kept"`, `"new"`}, a.transcript())
	a.turnIs(lost, v1.TurnState_TURN_STATE_SUCCEEDED)
	a.turnIs(cutShort, v1.TurnState_TURN_STATE_HOLDER_LOST)
	refused(a, "LEASE_LOST", a.Append, &v1.AppendRequest{Claim: oldClaim, Messages: []string{`"late"`}})
}

func TestARestoredRecordGivesAnOldClaimsFenceToAnother(t *testing.T) {
	a := onOwnPostgres(t)
	a.runTurn("kept")
	records := a.backUp("session_record", "session_message")
	old := a.claim()
	fence := a.status().GetFence()
	// Both calls have proved their claim when the record is restored.
	write, resumeWrite := stall(a, "records.Write", a.Append, &v1.AppendRequest{Claim: old, Messages: []string{`"late"`}})
	start, resumeStart := stall(a, "idempotency.Start", a.NextTurn, &v1.NextTurnRequest{Claim: old})
	records.restore()

	claim := a.takeOver()
	a.must.Equal(fence, a.status().GetFence())
	turnID := a.submit("x")
	a.nextIs(claim, turnID)
	resumeWrite()
	write.refused("LEASE_LOST")
	a.refusesEverythingUnder(old, turnID)
	refused(a, "LEASE_LOST", a.Reclaim, &v1.ReclaimRequest{Claim: old})
	a.must.Equal([]string{"LEASE_LOST"}, a.emitAll(oneEvent(old, turnID, "late")))
	call(a, a.Release, &v1.ReleaseRequest{Claim: old, Requeue: true})
	a.append(claim, `"new"`)

	resumeStart()
	start.refused("LEASE_LOST")
	a.must.Equal([]string{`"kept"`, `"new"`}, a.transcript())
}

func TestATurnFromBeforeARestoreIsNotHandedToTheNextClaimWithItsFence(t *testing.T) {
	a := onOwnPostgres(t)
	a.runTurn("kept")
	records := a.backUp("session_record", "session_message")
	old, turnID := a.startTurn()
	fence := a.status().GetFence()
	records.restore()

	claim := a.takeOver()
	a.must.Equal(fence, a.status().GetFence())
	refused(a, "TURN_NOT_RUNNING", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
	refused(a, "LEASE_LOST", a.NextTurn, &v1.NextTurnRequest{Claim: claim})
	a.must.Nil(a.next(a.claim()))
	a.turnIs(turnID, holderLost)
	a.refusesEverythingUnder(old, turnID)
}

func TestARecordRestoredToBeforeItsDeleteComesBack(t *testing.T) {
	a := onOwnPostgres(t)
	a.runTurn("old")
	records := a.backUp("session_record", "session_message")
	a.delete()
	records.restore()

	a.runTurn("new")
	a.must.Equal([]string{`"old"`, `"new"`}, a.transcript())
	a.delete()
	refused(a, "SESSION_NOT_FOUND", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})
}

func TestARestoredOwnerSeesNothingOfTheIDsNextOwner(t *testing.T) {
	a := onOwnPostgres(t)
	a.converse()
	records := a.backUp("session_record")
	a.delete()
	a.submitWith(&v1.SubmitRequest{Owner: "another"})
	records.restore()

	user := a.as(a.userToken(a.owner()))
	a.must.Equal(a.owner(), a.record().GetOwner())
	refused(user, "SESSION_NOT_FOUND", user.ListTurns, &v1.ListTurnsRequest{SessionId: a.id})
}

func TestEmptyingAllButTheRecordsKeepsHistoryAndVoidsCursors(t *testing.T) {
	a := onOwnPostgres(t)
	empty := a.backUp("conversation_lock", "conversation_lock_fence", "idempotency_head", "idempotency_entry",
		"worker_lease", "conversation_mailbox", "conversation_stream", "conversation_stream_chunk")
	first := a.runTurn("first")
	cursor := a.follow(first, "").take(1)[0].GetCursor()
	asking := a.suspend()
	empty.restore()

	approval := a.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: asking})
	claim := a.claim()
	a.nextIs(claim, approval)
	a.complete(claim, approval, `"approved"`)
	a.must.Equal([]string{`"first"`, `"approved"`}, a.transcript())
	a.follow("", cursor).refused("CURSOR_EXPIRED")
	refused(a, "TURN_NOT_FOUND", a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: first})
}
