package protocol

import (
	"cmp"
	"context"
	"slices"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// A heartbeat checks so many sessions, or with checkAll so many, so that it ends in time however many its worker holds.
const (
	heartbeatPage = 256
	checkAllPage  = 10_000
)

// CheckClaims compares the worker's leases after a session key with the claims that it knows of. It releases those
// that the worker does not know, and returns the hints for the others and the key to go on from at the next heartbeat.
func (p *Protocol) CheckClaims(ctx context.Context, w Worker, known *sessionv1.HeartbeatRequest, after string) (hints []*sessionv1.Hint, next string, err error) {
	most := heartbeatPage
	if known.GetCheckAll() {
		most = checkAllPage
	}
	leases, next, err := p.listHeld(ctx, w.Key, after, most)
	// Only the whole list shows which claim has ended.
	if err == nil && (after != "" || next != "") && len(known.GetClaims()) < checkAllPage && p.runsWithoutLease(ctx, w, known) {
		after = ""
		leases, next, err = p.listHeld(ctx, w.Key, after, checkAllPage)
	}
	if err != nil {
		return nil, after, err
	}
	hasLease := map[int64]bool{}
	for _, id := range known.GetClaims() {
		hasLease[id] = false
	}
	holders, running := map[string]string{}, map[string]bool{}
	for _, id := range known.GetRunningSessionIds() {
		holders[w.scope(id)], running[w.scope(id)] = "", true
	}
	var failure error
	for _, lease := range leases {
		id, number := ClaimID(lease.GetSessionKey(), lease.GetHolderId()), claimNumber(lease.GetHolderId())
		_, held := hasLease[id]
		_, asking := hasLease[number]
		if held || asking || number > known.GetLastClaimNumber() {
			hasLease[id], holders[lease.GetSessionKey()] = true, lease.GetHolderId()
		} else if ctx.Err() == nil {
			failure = cmp.Or(failure, p.releaseUnknown(ctx, lease, slices.Contains(known.GetUnansweredClaims(), number)))
		}
	}
	if after == "" && next == "" {
		for _, id := range known.GetClaims() {
			if id >= MinClaimID && !hasLease[id] {
				hints = append(hints, &sessionv1.Hint{Kind: sessionv1.HintKind_HINT_KIND_LOST, ClaimId: id})
			}
		}
	}
	due, err := p.hintsFor(ctx, w, holders, func(key string) bool { return running[key] })
	return append(hints, due...), next, cmp.Or(failure, err, ctx.Err())
}

// runsWithoutLease reports whether the worker is running a turn in a session that has been taken from it.
func (p *Protocol) runsWithoutLease(ctx context.Context, w Worker, known *sessionv1.HeartbeatRequest) bool {
	sessionKeys := slices.Compact(slices.Sorted(slices.Values(known.GetRunningSessionIds())))
	for i, id := range sessionKeys {
		sessionKeys[i] = w.scope(id)
	}
	heads, err := p.ledgerHeads(ctx, sessionKeys)
	claims := slices.Sorted(slices.Values(known.GetClaims()))
	for _, key := range sessionKeys {
		if _, running := slices.BinarySearch(claims, ClaimID(key, heads[key].GetRunning().GetHolderId())); running || err != nil || ctx.Err() != nil {
			continue
		}
		// Usually the turn has just committed.
		var lease *leasev1.Lease
		if lease, err = p.liveLease(ctx, key); err == nil && lease.GetWorkerKey() != w.Key {
			return true
		}
	}
	p.logSkipped(ctx, "check the running turns", err)
	return false
}

// releaseUnknown hands a running turn back only if the worker never had the claim. Otherwise it may have begun that turn.
func (p *Protocol) releaseUnknown(ctx context.Context, lease *leasev1.Lease, unanswered bool) error {
	key := lease.GetSessionKey()
	if lease.GetToken() == 0 {
		return fault.StoreUnavailable.Errorf("the lease of session %q cannot be read", sessionID(key))
	}
	record, err := p.BriefRecord(ctx, key)
	if err == nil && record.GetHolderId() != lease.GetHolderId() {
		if err := p.releaseLease(ctx, key, lease.GetHolderId()); err != nil || !unanswered {
			return err
		}
		// The list of leases may be old, and the record a later claim's, which has fenced this one off already.
		if later, err := p.liveLease(ctx, key); err != nil || later != nil && later.GetHolderId() == record.GetHolderId() {
			return err
		}
		// The call may have proved its lease and stalled. It must not raise the fence later, and start a turn.
		if err = p.fenceOff(ctx, key, record, 0); err == nil {
			record, err = p.BriefRecord(ctx, key)
		}
	}
	if err != nil || record.GetHolderId() != lease.GetHolderId() {
		return err
	}
	c := Claim{SessionKey: key, HolderID: lease.GetHolderId(), Fence: record.GetFence(), Generation: record.GetGeneration()}
	return p.Release(ctx, c, HandBack{Requeue: unanswered})
}

// listHeld returns a worker's leases after a session key, up to about `most`.
func (p *Protocol) listHeld(ctx context.Context, workerKey, after string, most int) (leases []*leasev1.Lease, next string, err error) {
	for ctx.Err() == nil {
		page, err := p.leases.ListHeld(ctx, &leasev1.ListHeldRequest{WorkerKey: workerKey, After: after, Limit: int32(min(most, limits.PageSize))})
		leases, after = append(leases, page.GetLeases()...), page.GetNext()
		if after == "" || len(leases) >= most {
			return leases, after, err
		}
	}
	return nil, "", ctx.Err()
}
