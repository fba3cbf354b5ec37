package e2e

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestTheRateLimit(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	free := alone(t, t.Output(), testdb.SQLite(t), keys.Flag())
	limited := free.throughNewGateway(keys.Flag(), "--tenant-rate", "1")
	token := keys.Create("acme", auth.Admin)
	observer, flooder := free.as(token), limited.as(token)
	claim, turnID := observer.startTurn()

	var err error
	var lastSession peer
	for n := 0; err == nil; n++ {
		lastSession = flooder.on(strconv.Itoa(n))
		_, err = flooder.Submit(free.ctx, lastSession.submission(new(v1.SubmitRequest)))
	}
	free.hasReason(err, "RATE_LIMITED")
	require.Equal(t, time.Second, fault.RetryDelayOf(err))
	refused(observer, "SESSION_NOT_FOUND", observer.GetRecord, &v1.GetRecordRequest{SessionId: lastSession.id})

	flood := func() (response http.Response) {
		for response.StatusCode = http.StatusOK; response.StatusCode == http.StatusOK; {
			response, _ = flooder.postJSON(v1.RecordServiceListRecordsProcedure, "{}")
		}
		require.Equal(t, http.StatusTooManyRequests, response.StatusCode)
		return response
	}
	require.Equal(t, "1", flood().Header.Get("Retry-After"))
	for _, stillServed := range []func(){
		func() { limited.as(keys.Create("beta", auth.Caller)).submit("x") },
		func() { flooder.news(claim) },
		func() { flooder.complete(claim, turnID) },
		func() { flooder.release(claim) },
	} {
		flood()
		stillServed()
	}
}

func TestTheLimitOnParkedCalls(t *testing.T) {
	t.Parallel()
	p, keys := secured(t, "--tenant-max-parked", "2")
	full, other := p.as(keys.Create("acme", auth.Admin)), p.as(keys.Create("beta", auth.Admin))
	claim, turnID := full.startTurn()
	waiting, stream := full.parkOnTurn(turnID), full.parkReader(turnID)

	_, err := full.Submit(p.ctx, full.on("new").submission(&v1.SubmitRequest{Wait: long}))
	p.hasReason(err, "TOO_MANY_PARKED")
	require.Equal(t, time.Second, fault.RetryDelayOf(err))
	refused(full, "SESSION_NOT_FOUND", full.GetRecord, &v1.GetRecordRequest{SessionId: "new"})
	full.follow("", "").refused("TOO_MANY_PARKED")
	page := full.browse(nil, "")
	require.Equal(t, http.StatusTooManyRequests, page.status)
	require.Equal(t, "1", page.header.Get("Retry-After"))

	expiry := full.status().GetLeaseExpiresAt().AsTime()
	p.eventually("a renewal has extended the lease", func() bool {
		call(full, full.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
		return full.status().GetLeaseExpiresAt().AsTime().After(expiry)
	})
	other.parkOnTurn(other.submit("x"))

	full.complete(claim, turnID)
	waiting.get()
	stream.rest()
	p.eventually("a place is free", func() bool {
		_, err := full.GetTurn(p.ctx, &v1.GetTurnRequest{SessionId: p.id, TurnId: turnID, Wait: long})
		return err == nil
	})
}

func TestOneTenantsStuckCallsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	p, keys := secured(t, "--tenant-concurrency", "1")
	stuck, other := p.as(keys.Create("acme", auth.Admin)), p.as(keys.Create("beta", auth.Admin))
	claim, list := stuck.claim(), new(v1.ListRecordsRequest)

	first, resume := stall(stuck, "records.List", stuck.ListRecords, list)
	second := begin(stuck, stuck.ListRecords, list)
	other.complete(other.startTurn())
	stuck.news(claim) // A renewal does not need the service that is stuck.
	select {
	case <-second.done:
		t.Fatal("a call went past its tenant's limit")
	default:
	}
	resume()
	first.get()
	second.get()
}
