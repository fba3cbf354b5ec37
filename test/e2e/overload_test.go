package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func TestAnOverloadedGatewayShedsOnlyNewWork(t *testing.T) {
	t.Parallel()
	p, keys := secured(t, "--max-pending-calls", "1")
	busy, quiet := p.as(keys.Create("acme", auth.Admin)), p.as(keys.Create("beta", auth.Admin))
	claim := busy.claim()
	// A write that no reply waits for may still be in flight, and is a backlog of one.
	admitted := func(call func() error) {
		p.eventually("the call is admitted", func() bool { return !fault.RateLimited.Is(call()) })
	}
	var turnID string
	admitted(func() error {
		reply, err := busy.Submit(p.ctx, busy.submission(new(v1.SubmitRequest)))
		turnID = reply.GetTurn().GetTurnId()
		return err
	})
	stuck, resume := stall(busy, "records.Write", busy.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}})

	fresh := busy.on("fresh")
	_, err := fresh.Submit(p.ctx, fresh.submission(new(v1.SubmitRequest)))
	require.Contains(t, p.hasReason(err, "RATE_LIMITED"), "overloaded")
	require.Equal(t, 250*time.Millisecond, fault.RetryDelayOf(err))
	refused(fresh, "RATE_LIMITED", fresh.Claim, fresh.claimRequest())
	refused(fresh, "RATE_LIMITED", fresh.ClaimNext, fresh.claimNextRequest(long))
	require.Equal(t, http.StatusTooManyRequests, busy.browse(nil, "").status)
	_, metrics := p.send(http.MethodGet, p.node.AdminURL+"/metrics", "")
	require.Regexp(t, `refusals_total\{.*reason="OVERLOADED".*tenant="acme".*\} \d`, metrics)

	quiet.submit("another tenant has none of the backlog")
	busy.nextIs(claim, turnID)
	busy.news(claim)
	busy.emit(claim, turnID, "still heard")
	resume()
	stuck.get()
	busy.complete(claim, turnID)
	busy.release(claim)

	admitted(func() error {
		_, err = fresh.GetRecord(p.ctx, &v1.GetRecordRequest{SessionId: fresh.id})
		return err
	})
	p.hasReason(err, "SESSION_NOT_FOUND")
}

func TestFinishingWorkNeverQueuesBehindNewWork(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--tenant-concurrency", "1")
	claim, turnID := p.startTurn()

	// These take the only places at the three services that a renewal and a commit need.
	status, resumeStatus := stall(p, "lease.FindHolder", p.GetStatus, &v1.GetStatusRequest{SessionId: p.id})
	turns, resumeTurns := stall(p, "idempotency.List", p.ListTurns, &v1.ListTurnsRequest{SessionId: p.id})
	records, resumeRecords := stall(p, "records.List", p.ListRecords, new(v1.ListRecordsRequest))
	p.news(claim)
	p.complete(claim, turnID)
	p.release(claim)

	resumeStatus()
	resumeTurns()
	resumeRecords()
	status.get()
	turns.get()
	records.get()
}
