package check

import (
	"github.com/anishathalye/porcupine"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

type withRecord interface{ GetRecord() *v1.SessionRecord }

// checkRecord requires the record to behave as one copy that only the newest claim writes, each write whole and once.
func (t *trail) checkRecord() {
	var operations []porcupine.Operation
	for _, c := range t.claims {
		operations = append(operations, operation(granting{c}, c.request.sent(), c.grant.Returned, c.grant))
		for _, call := range c.calls {
			if call.Method == "Reclaim" && call.OK() {
				operations = append(operations, operation(reclaiming{c}, call.Sent, call.Returned, call))
			}
		}
		for _, write := range c.stepWrites() {
			if write.stored() || (write.mayBeStored() && write.tokens() > 0) {
				operations = append(operations, operation(stepping{c, write.tokens(), write.stored()}, write.sent(), write.acked(), write.calls[0]))
			}
		}
		for _, write := range c.writes() {
			t.checkNotStale(c, write)
			if certain, by := t.fateOf(write); certain || by != 0 {
				operations = append(operations, operation(writing{c, write.calls[0].Request, certain}, write.sent(), by, write.calls[0]))
			}
		}
	}
	for generation, deletion := range t.deletes {
		operations = append(operations, operation(deleting{generation}, deletion.sent(), deletion.acked(), deletion.calls[0]))
	}
	for _, call := range t.calls {
		if step := t.stepOf(call); step != nil {
			operations = append(operations, operation(step, call.Sent, call.Returned, call))
		}
	}
	t.linearize(RecordModel, recordModel, operations)
}

// writes groups the claim's calls by write. A repeat is answered with the record as it is
// by then, so each reply counts as a read of its own.
func (c *claim) writes() map[[2]string]*tries {
	writes := map[[2]string]*tries{}
	for _, call := range c.calls {
		switch request := call.Request.(type) {
		case *v1.CompleteTurnRequest:
			note(writes, [2]string{call.Method, request.GetTurnId()}, call)
		case interface{ GetWriteId() string }:
			note(writes, [2]string{call.Method, request.GetWriteId()}, call)
		default:
			continue
		}
		if call.Reason() == "LEASE_LOST" {
			c.trail.report.StaleWritesRefused++
		}
	}
	return writes
}

// fateOf says whether a write surely happened, and by when it did if it did. That is 0 if it surely did not.
// How a turn ended decides a commit in doubt, so the ledger and the record must agree.
func (t *trail) fateOf(write *tries) (certain bool, by history.Time) {
	if write.refused() {
		return false, 0
	}
	commit, _ := write.calls[0].Request.(*v1.CompleteTurnRequest)
	u := t.turns[commit.GetTurnId()]
	switch {
	case write.ack != nil || u == nil || u.end == nil:
		return write.ack != nil, write.acked()
	case !endedAs(u.end.Turn, write.calls[0]):
		return false, 0
	case commit.GetAnswer() == "": // The turn could have ended so without it.
		return false, history.Never
	}
	return true, u.end.call.Returned
}

func (t *trail) stepOf(call *history.Call) recordStep {
	switch request := call.Request.(type) {
	case *v1.RequestYieldRequest:
		if call.OK() && request.GetForce() && request.IfFence == nil {
			return unseating{}
		}
	case *v1.GetRecordRequest, *v1.ReadTranscriptRequest:
		if call.Reason() == "SESSION_NOT_FOUND" {
			return reading{}
		}
	}
	reply, ok := call.Reply().(withRecord)
	if !ok || reply.GetRecord() == nil {
		return nil
	}
	var entries []*v1.TranscriptEntry
	switch reply := reply.(type) {
	case *v1.ReadTranscriptResponse:
		entries = reply.GetEntries()
	case interface{ GetTranscript() *v1.TranscriptPage }:
		entries = reply.GetTranscript().GetEntries()
	}
	return reading{reply.GetRecord(), entries, t.showsLostTurn(reply.GetRecord())}
}

// showsLostTurn reports whether a record's last turn may have ended, as it says, without a commit.
func (t *trail) showsLostTurn(record *v1.SessionRecord) bool {
	state := record.GetLastTurnState()
	if state == v1.TurnState_TURN_STATE_SUCCEEDED || state == v1.TurnState_TURN_STATE_SUSPENDED || record.GetLastTurnId() == "" {
		return false
	}
	u := t.turns[record.GetLastTurnId()]
	return u == nil || u.end == nil || (u.end.GetState() == state && needsNoCommit(u.end.Turn) && u.end.GetAnswer() == "")
}

// checkNotStale is G1 in plain terms. A claim that was granted at a later version than another is the newer,
// and the version after a write that was sent only once is that write's own.
func (t *trail) checkNotStale(c *claim, write *tries) {
	if write.ack == nil || len(write.calls) > 1 {
		return
	}
	written := write.ack.Reply().(withRecord).GetRecord().GetVersion()
	for _, newer := range t.claims {
		grantedAt := newer.record.GetVersion()
		if (grantedAt > c.record.GetVersion() || newer.request.sent() > c.grant.Returned) && written > grantedAt {
			t.violation(OneWriter, "a write changed the record after a newer claim was granted", c.grant, newer.grant, write.ack)
			return
		}
	}
}
