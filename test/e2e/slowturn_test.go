package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// The lease here is real and short. If the machine stalls the worker for a whole lease, losing
// it is right and shows nothing, so the test starts over with a lease twice as long.
func TestSlowTurnIsNeverHandedOutAgain(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, where layout) {
		d := where.start(t, setup{flags: []string{"--sweep-interval", "1s"}})
		for lease := 2 * time.Second; !outlastsTenLeases(t, d, lease); lease *= 2 {
			t.Logf("the worker was stalled for more than its lease of %s", lease)
			require.Less(t, lease, 16*time.Second)
		}
	})
}

func outlastsTenLeases(t *testing.T, d *deployment, lease time.Duration) bool {
	a, b := d.peers(t)
	turnID := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2})
	request := a.claimRequest()
	request.Lease, request.Wait = durationpb.New(lease), long

	sureUntil := time.Now().Add(lease)
	stalled := func(err error) bool {
		if fault.LeaseLost.Is(err) && time.Now().After(sureUntil) {
			return true
		}
		require.NoError(t, err)
		return false
	}
	claim := call(a, a.Claim, request).GetClaim()
	if _, err := a.NextTurn(a.ctx, &v1.NextTurnRequest{Claim: claim}); stalled(err) {
		return false
	}

	rival := begin(b, b.ClaimNext, b.claimNextRequest(durationpb.New(10*lease)))
	for polling := true; polling; {
		select {
		case <-rival.done:
			polling = false
		case <-time.After(lease / 8):
		}
		sent := time.Now()
		if _, err := a.Renew(a.ctx, &v1.RenewRequest{Claim: claim}); stalled(err) {
			return false
		}
		sureUntil = sent.Add(lease)
	}
	require.Empty(t, rival.get().GetClaim())
	if _, err := a.CompleteTurn(a.ctx, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID}); stalled(err) {
		return false
	}
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, b.story(turnID))
	return true
}
