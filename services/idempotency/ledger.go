package idempotency

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A ledger is one session's head and the entries that a call needs, as they were at one
// moment. Its methods are the rules. What they change is saved in one
// compare-and-set, so each rule holds against every concurrent call.
type ledger struct {
	config Config
	head   *idempotencyv1.Head
	// entry is the one that was loaded with the head.
	entry *idempotencyv1.Entry
	// idempotencyKey is the entry's, or the one that a new entry would get.
	idempotencyKey string
	now            time.Time

	inserted, entryChanged, entryHadEnded bool

	source source
	others []*loaded
	// err is the first failure of the source. What a rule has done after it is discarded.
	err error

	news news
	// cutShort has the turns that a delete has just taken away before they ended.
	cutShort []webhookTurn
}

// news is what the metrics and the log learn of a save, beyond its entries.
type news struct {
	// startLost means that the entry has ended with no record of when it started.
	startLost    bool
	stepsInDoubt int32
	oldWait      bool
	firedLate    *time.Duration
}

func (l *ledger) view() *idempotencyv1.View { return &idempotencyv1.View{Head: l.head, Entry: l.entry} }

func (l *ledger) closed() bool { return l.head.GetClosedAt() != nil }

func (l *ledger) busy() bool {
	return l.head.GetRunning() != nil || l.head.GetQueued() > 0 || l.waiting()
}

func (l *ledger) activity() sessionv1.Activity {
	switch {
	case l.head.GetRunning() != nil:
		return sessionv1.Activity_ACTIVITY_RUNNING
	case l.waiting():
		return sessionv1.Activity_ACTIVITY_WAITING
	case l.head.GetQueued() > 0:
		return sessionv1.Activity_ACTIVITY_QUEUED
	}
	return sessionv1.Activity_ACTIVITY_IDLE
}

// unfinished reports whether a sweeper may have something to do for the session. It has nothing while the session only waits.
func (l *ledger) unfinished() bool {
	return l.head.GetRunning() != nil || l.runnable() || l.closed() || l.importing() || len(l.head.GetUnsettled()) > 0 || len(l.head.GetOutbox()) > 0
}

// runnable reports whether a queued turn could start.
func (l *ledger) runnable() bool {
	return l.head.GetQueued() > 0 && l.head.GetRunning() == nil && !l.waiting() && !l.closed() && !l.importing()
}

// noteRunnable follows every rule.
func (l *ledger) noteRunnable() {
	if !l.runnable() {
		l.head.RunnableSince = nil
	} else if l.head.GetRunnableSince() == nil {
		l.head.RunnableSince = timestamppb.New(l.now)
	}
}

func isQueued(entry *idempotencyv1.Entry) bool {
	return entry.GetTurn().GetState() == sessionv1.TurnState_TURN_STATE_QUEUED
}

func hasEnded(entry *idempotencyv1.Entry) bool { return entry.GetTurn().GetEndedAt() != nil }

func (l *ledger) entryIsQueued() bool { return isQueued(l.entry) }

func (l *ledger) entryIsRunning() bool {
	return l.entry != nil && l.head.GetRunning().GetTurnId() == l.entry.GetTurn().GetTurnId()
}

// nextNumber follows the clock, so that a restored ledger does not repeat
// numbers that the signal service has seen and would take for retries.
func (l *ledger) nextNumber() int64 {
	l.head.LastNumber = max(l.head.GetLastNumber()+1, l.now.UnixMicro())
	return l.head.GetLastNumber()
}
