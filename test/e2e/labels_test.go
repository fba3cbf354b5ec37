package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var labelScenarios = []scenario{aTurnKeepsTheLabelsOfItsSubmit, onlyAnAcceptedSubmitSetsLabels, aFormat1TurnBeginsWithTheRecordsLabels}

func aTurnKeepsTheLabelsOfItsSubmit(t *testing.T, a, b peer) {
	submit := func(p peer, labels map[string]string) { p.submitWith(&v1.SubmitRequest{Input: "x", Labels: labels}) }
	claim := a.claim()
	holder := a.parkHolder(claim)
	submit(a, map[string]string{"region": "eu", "user": "u7"})
	submit(b, nil)
	submit(a, map[string]string{"region": "us"})

	turn := holder.get().GetTurn()
	first := turn.GetTurnId()
	for _, region := range []string{"eu", "eu", "us"} {
		require.Equal(t, map[string]string{"region": region, "user": "u7"}, turn.GetLabels())
		a.complete(claim, turn.GetTurnId())
		turn = a.next(claim)
	}
	require.Empty(t, b.follow(first, "").rest()[1].GetTurn().GetLabels())
}

func onlyAnAcceptedSubmitSetsLabels(t *testing.T, a, b peer) {
	labelled := func(region string, onBusy v1.OnBusy) *v1.SubmitRequest {
		return a.submission(&v1.SubmitRequest{Input: "x", IdempotencyKey: region, OnBusy: onBusy, Labels: map[string]string{"region": region}})
	}
	region := func() string { return b.record().GetLabels()["region"] }
	a.submitWith(labelled("eu", 0))
	refused(a, "BUSY", a.Submit, labelled("us", v1.OnBusy_ON_BUSY_REJECT))
	require.Equal(t, "eu", region())

	var put atomic.Bool
	dying := a.tampered(func(e exchange) error {
		if put.Load() {
			return errDropped
		}
		put.Store(e.name == "idempotency.Put")
		return e.forward()
	})
	refused(dying, "SERVICE_UNAVAILABLE", a.Submit, labelled("us", 0))
	b.submit("in between")
	b.submitWith(labelled("us", 0))
	require.Equal(t, "us", region(), "the retry finishes what its first try began")
	b.submitWith(labelled("asia", 0))
	b.submitWith(labelled("us", 0))
	require.Equal(t, "asia", region(), "the repeat of an older Submit")
}

func aFormat1TurnBeginsWithTheRecordsLabels(t *testing.T, a, b peer) {
	labels := map[string]string{"region": "eu"}
	a.submitWith(&v1.SubmitRequest{Input: "sets the labels", Labels: labels})
	claim := a.claim()
	a.complete(claim, a.next(claim).GetTurnId())
	format1 := a.tampered(func(e exchange) error {
		if put, ok := e.request.(*idempotencyv1.PutRequest); ok {
			put.Labels, put.KnowsLabels = nil, false
		}
		return e.forward()
	})
	format1.submitWith(&v1.SubmitRequest{Input: "x", IdempotencyKey: "key"})

	begun := call(b, b.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "x", IdempotencyKey: "key"})
	require.Equal(t, labels, begun.GetTurn().GetLabels())
}
