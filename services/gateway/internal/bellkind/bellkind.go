// Package bellkind has short names for what a bell is about.
package bellkind

import signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"

// Kind says what a bell is about.
type Kind = signalv1.BellKind

// The kinds of bell.
const (
	Input      = signalv1.BellKind_BELL_KIND_MESSAGE_ENQUEUED
	Event      = signalv1.BellKind_BELL_KIND_EVENT
	Result     = signalv1.BellKind_BELL_KIND_TURN_RESULT
	Interrupt  = signalv1.BellKind_BELL_KIND_INTERRUPT
	Yield      = signalv1.BellKind_BELL_KIND_YIELD
	Evict      = signalv1.BellKind_BELL_KIND_EVICT
	Released   = signalv1.BellKind_BELL_KIND_RELEASED
	WorkReady  = signalv1.BellKind_BELL_KIND_WORK_READY
	WorkerFull = signalv1.BellKind_BELL_KIND_WORKER_FULL
	Changed    = signalv1.BellKind_BELL_KIND_CHANGED
	// LedgerChanged is what a gateway's poll of the ledger tells its own listeners. It is never sent.
	LedgerChanged Kind = -1
)
