package e2e

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var claimScenarios = []scenario{
	aMadeUpClaimDoesNothing, aMadeUpClaimGetsNoCommitOfAnothers, aRenewalOutlastsAnOutageOfTheRecords, aClaimCanRequireItsGeneration,
}

// edited returns a claim with other values and a valid checksum, which anyone can compute.
func (p peer) edited(claim string, changes map[string]any) string {
	p.t.Helper()
	return p.editedToken("claim", "", claim, changes)
}

// editedToken does that for any kind of token, and for any tenant. The default tenant is "".
func (p peer) editedToken(kind, tenant, token string, changes map[string]any) string {
	p.t.Helper()
	raw, err := base64.RawURLEncoding.DecodeString(token)
	p.must.NoError(err)
	var fields map[string]any
	p.must.NoError(json.Unmarshal(raw[:len(raw)-crc32.Size], &fields))
	maps.Copy(fields, changes)
	payload, err := json.Marshal(fields)
	p.must.NoError(err)
	sum := crc32.ChecksumIEEE(append([]byte(kind+"\x00"+tenant+"\x00"), payload...))
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(payload, sum))
}

var anotherHolder = map[string]any{"h": "worker#" + strings.Repeat("0", 32)}

func aMadeUpClaimDoesNothing(t *testing.T, a, b peer) {
	a.submit("first")
	a.release(a.claim()) // So that there is a lower fence.
	claim := a.claim()
	turnID := a.next(claim).GetTurnId()
	a.submit("second")
	status, record := a.status(), a.record()

	for _, changes := range []map[string]any{anotherHolder, {"f": 1}, {"f": 3}, {"f": math.MaxInt64}, {"g": 7}} {
		madeUp := a.edited(claim, changes)
		for _, p := range []peer{a, b} {
			p.refusesEverythingUnder(madeUp, turnID)
			refused(p, "LEASE_LOST", p.CompleteTurn, &v1.CompleteTurnRequest{Claim: madeUp, TurnId: turnID, NextTurnWait: brief})
			call(p, p.Release, &v1.ReleaseRequest{Claim: madeUp, Requeue: true})
			call(p, p.Release, &v1.ReleaseRequest{Claim: madeUp, BegunTurnId: turnID})
		}
	}
	a.same(status, b.status())
	a.same(record, b.record())

	// The turn was not flagged as handed back, and the real claim is not barred.
	b.complete(claim, turnID)
	second := b.next(claim)
	require.Equal(t, "second", second.GetInput())
	call(b, b.Release, &v1.ReleaseRequest{Claim: b.edited(claim, anotherHolder), Requeue: true})
	b.release(claim)
	a.turnIs(second.GetTurnId(), holderLost)
}

func aMadeUpClaimGetsNoCommitOfAnothers(_ *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	a.complete(claim, turnID)
	waiting := a.submit("x")
	refused(b, "LEASE_LOST", b.CompleteTurn, &v1.CompleteTurnRequest{Claim: b.edited(claim, anotherHolder), TurnId: turnID, NextTurnWait: brief})
	b.turnIs(waiting, queued)
}

func aRenewalOutlastsAnOutageOfTheRecords(t *testing.T, a, b peer) {
	claim := a.claim()
	before := a.status().GetLeaseExpiresAt().AsTime()
	cutOff := b.tampered(func(e exchange) error {
		if strings.HasPrefix(e.name, "records.") {
			return errDropped
		}
		return e.forward()
	})
	a.eventually("the lease has been extended", func() bool {
		cutOff.news(claim)
		return a.status().GetLeaseExpiresAt().AsTime().After(before)
	})
	_, err := b.Renew(cutOff.ctx, &v1.RenewRequest{Claim: b.edited(claim, anotherHolder)})
	require.Error(t, err)
}

func aClaimCanRequireItsGeneration(_ *testing.T, a, b peer) {
	request := a.claimRequest()
	request.IfGeneration = new(int64(0))
	refused(a, "SESSION_NOT_FOUND", a.Claim, request)
	a.release(a.claim())
	a.release(call(a, a.Claim, request).GetClaim())

	late, resume := stall(a, "records.RaiseFence", a.Claim, request)
	b.delete()
	resume()
	late.refused("SESSION_NOT_FOUND")
	refused(b, "SESSION_NOT_FOUND", b.GetRecord, &v1.GetRecordRequest{SessionId: b.id})

	b.release(b.claim())
	refused(a, "SESSION_NOT_FOUND", a.Claim, request)
}
