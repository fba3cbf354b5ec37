package service

import (
	"strings"
	"unicode"

	"connectrpc.com/connect/v2"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// An operation is one of the histograms `aimon.session.<spi>.<op>`, which all backends share.
type operation struct {
	name string
	// outcome judges a call that did not fail. Nil means success, and "" that the call does not count.
	outcome func(reply any) string
	// kinds, if set, has the call counted once for each kind of signal that it carries.
	kinds func(request any, count func(kind string))
}

// operations lists the procedures that have a name or outcomes of their own. The names are frozen.
var operations = map[string][]operation{
	leasev1.LeaseServiceTryAcquireProcedure: {
		{name: "lock.acquire", outcome: either("success", "rejected", func(r *leasev1.TryAcquireResponse) bool { return r.GetLease() != nil })},
	},
	leasev1.LeaseServiceExtendProcedure: {
		{name: "lock.extend", outcome: either("success", "fenced", (*leasev1.ExtendResponse).GetExtended)},
	},
	leasev1.LeaseServiceExtendWorkerProcedure: {
		{name: "lock.extend", outcome: either("success", "fenced", (*leasev1.ExtendWorkerResponse).GetExtended)},
	},
	// Only the gateway may import the records API.
	"/aimon.session.records.v1.RecordStoreService/RaiseFence": {{name: "records.stamp"}},
	inboxv1.InboxServicePeekProcedure: {
		{name: "inbox.collect", outcome: either("success", "empty", func(r *inboxv1.PeekResponse) bool { return r.GetReady() > 0 })},
	},
	inboxv1.InboxServiceTakeReadyProcedure: {
		{name: "inbox.take_ready", outcome: either("success", "empty", func(r *inboxv1.TakeReadyResponse) bool { return r.GetSessionKey() != "" })},
	},
	idempotencyv1.LedgerServicePutProcedure: {{name: "idempotency.put", outcome: putOutcome}},
	idempotencyv1.LedgerServiceRecoverProcedure: {
		{name: "idempotency.compare_and_reset", outcome: either("reset", "noop", (*idempotencyv1.RecoverResponse).GetRecovered)},
		{name: "holder_loss.recovered", outcome: holderLossOutcome},
	},
	signalv1.SignalServiceReadManyProcedure:      {{name: "signal.read"}},
	signalv1.SignalServiceOpenRunProcedure:       {{name: "signal.publish", kinds: only("EVENT")}},
	signalv1.SignalServiceCloseRunProcedure:      {{name: "signal.publish", kinds: only("EVENT")}},
	signalv1.SignalServicePublishProcedure:       {{name: "signal.publish", kinds: only("EVENT")}},
	signalv1.SignalServicePublishResultProcedure: {{name: "signal.publish", kinds: only("TURN_RESULT")}},
	signalv1.SignalServiceEvictProcedure:         {{name: "signal.publish", kinds: only("EVICT")}},
	signalv1.SignalServiceRingProcedure:          {{name: "signal.ring"}, {name: "signal.publish", kinds: bellKinds}},
}

// operationsOf names any other procedure after its service and method, so that none goes unmeasured.
func operationsOf(procedure string) []operation {
	if listed, ok := operations[procedure]; ok {
		return listed
	}
	var name strings.Builder
	name.WriteString(spiOf(NameOf(connect.Spec{Procedure: procedure})))
	separator := "."
	for _, letter := range procedure[strings.LastIndex(procedure, "/")+1:] {
		if unicode.IsUpper(letter) {
			name.WriteString(separator)
			separator = "_"
		}
		name.WriteRune(unicode.ToLower(letter))
	}
	return []operation{{name: name.String()}}
}

func spiOf(service string) string {
	if service == "lease" {
		return "lock"
	}
	return service
}

func (o operation) outcomeOf(reply any, err error) string {
	switch code := connect.CodeOf(err); {
	case err == nil && o.outcome != nil:
		return o.outcome(reply)
	case err == nil:
		return "success"
	case fault.LeaseLost.Is(err):
		return "fenced"
	case fault.ReasonOf(err) == "" || code == connect.CodeInternal || code == connect.CodeUnavailable && !fault.Deleting.Is(err):
		return "error"
	default:
		return "rejected"
	}
}

func either[Reply any](yes, no string, test func(Reply) bool) func(any) string {
	return func(reply any) string {
		if typed, _ := reply.(Reply); test(typed) {
			return yes
		}
		return no
	}
}

func putOutcome(reply any) string {
	switch put, _ := reply.(*idempotencyv1.PutResponse); {
	case put.GetInserted():
		return "inserted"
	case put.GetView().GetEntry() != nil:
		return "existing"
	default:
		return "rejected" // The session was deleted meanwhile.
	}
}

// A worker that hands its turn back, as in every rolling upgrade, has not been lost.
func holderLossOutcome(reply any) string {
	switch recovery, _ := reply.(*idempotencyv1.RecoverResponse); {
	case recovery.GetHandedBack():
		return ""
	case recovery.GetRecovered():
		return "success"
	default:
		return "noop"
	}
}

func only(kind string) func(any, func(string)) {
	return func(_ any, count func(string)) { count(kind) }
}

// The other bells announce a stored event, which has been counted.
var controlBells = map[signalv1.BellKind]string{
	signalv1.BellKind_BELL_KIND_MESSAGE_ENQUEUED: "MESSAGE_ENQUEUED",
	signalv1.BellKind_BELL_KIND_INTERRUPT:        "INTERRUPT",
	signalv1.BellKind_BELL_KIND_YIELD:            "YIELD",
	signalv1.BellKind_BELL_KIND_RELEASED:         "RELEASED",
	signalv1.BellKind_BELL_KIND_WORK_READY:       "WORK_READY",
	signalv1.BellKind_BELL_KIND_WORKER_FULL:      "WORKER_FULL",
	signalv1.BellKind_BELL_KIND_CHANGED:          "CHANGED",
}

func bellKinds(request any, count func(string)) {
	ring, _ := request.(*signalv1.RingRequest)
	for _, bell := range ring.GetBells() {
		if kind, ok := controlBells[bell.GetKind()]; ok {
			count(kind)
		}
	}
}
