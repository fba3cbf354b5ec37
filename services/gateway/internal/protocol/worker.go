package protocol

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// A Worker has one lease for all its claims.
type Worker struct {
	// Key is scoped to a tenant, and never used for another lease.
	Key   string
	Agent string
	Lease time.Duration
}

// WorkerKey derives a key from a worker's secret. A caller who changes the agent gets the key of no worker.
func WorkerKey(tenant, agent, secret string) string {
	return keys.Scope(tenant, hex.EncodeToString(digest(agent, secret)[:16]))
}

// AgentKey returns the worker's agent, scoped to its tenant.
func (w Worker) AgentKey() string { return w.scope(w.Agent) }

func (w Worker) scope(id string) string {
	tenant, _ := keys.Split(w.Key)
	return keys.Scope(tenant, id)
}

// HolderID returns the holder id of one of the worker's claims. It shows the claim's number, for heartbeats to go by.
func (w Worker) HolderID(name string, number int64) string {
	digits := strconv.FormatInt(number, 10)
	return NewHolderID(name, digits, w.Key) + "." + digits
}

func claimNumber(holderID string) int64 {
	number, _ := strconv.ParseInt(holderID[strings.LastIndex(holderID, ".")+1:], 10, 64) // HolderID has written it.
	return number
}

// MinClaimID is above every claim's number, so that one list can hold both. Ids are exact in JavaScript.
const MinClaimID = 1 << 52

// ClaimID names a claim to its worker, without showing its holder id.
func ClaimID(sessionKey, holderID string) int64 {
	return MinClaimID | int64(binary.BigEndian.Uint64(digest(sessionKey, holderID))%MinClaimID)
}

// Register starts a worker's lease.
func (p *Protocol) Register(ctx context.Context, w Worker) error {
	_, err := p.leases.OpenWorker(ctx, &leasev1.OpenWorkerRequest{WorkerKey: w.Key, Ttl: durationpb.New(w.Lease)})
	return err
}

// Heartbeat extends a worker's lease. CheckClaims is the rest of a heartbeat.
func (p *Protocol) Heartbeat(ctx context.Context, w Worker, full bool) error {
	res, err := p.leases.ExtendWorker(ctx, &leasev1.ExtendWorkerRequest{WorkerKey: w.Key, Ttl: durationpb.New(w.Lease)})
	if err == nil && !res.GetExtended() {
		return ErrWorkerExpired()
	}
	if err == nil && full {
		p.bells.Ring(&signalv1.Bell{Kind: bellWorkerFull, Key: w.AgentKey(), WorkerKey: w.Key})
	}
	return err
}

// ErrWorkerExpired is the error for a worker whose lease has run out.
func ErrWorkerExpired() error {
	return fault.LeaseLost.Errorf("the worker's lease has expired: register again")
}

// A heartbeat checks this many sessions, so its cost does not grow with those that its worker holds.
const heartbeatPage = 256

// CheckClaims compares the worker's leases after a session key with the claims that it knows of. It releases those
// that the worker does not know, and returns the hints for the others and the key to go on from at the next heartbeat.
func (p *Protocol) CheckClaims(ctx context.Context, w Worker, known *sessionv1.HeartbeatRequest, after string) (hints []*sessionv1.Hint, next string, err error) {
	pageSize := int32(heartbeatPage)
	if known.GetCheckAll() {
		after, pageSize = "", limits.PageSize
	}
	leases, next, err := p.listHeld(ctx, w.Key, after, pageSize, known.GetCheckAll())
	// Only the whole list shows which claim has ended.
	if err == nil && (after != "" || next != "") && p.runsWithoutLease(ctx, w, known) {
		after = ""
		leases, next, err = p.listHeld(ctx, w.Key, after, limits.PageSize, true)
	}
	if err != nil {
		return nil, after, err
	}
	hasLease := map[int64]bool{}
	for _, id := range known.GetClaims() {
		hasLease[id] = false
	}
	holders := map[string]string{}
	for _, id := range known.GetRunningSessionIds() {
		holders[w.scope(id)] = ""
	}
	for _, lease := range leases {
		id, number := ClaimID(lease.GetSessionKey(), lease.GetHolderId()), claimNumber(lease.GetHolderId())
		_, held := hasLease[id]
		_, asking := hasLease[number]
		if held || asking || number > known.GetLastClaimNumber() {
			hasLease[id], holders[lease.GetSessionKey()] = true, lease.GetHolderId()
		} else {
			p.logSkipped(ctx, "release", p.releaseUnknown(ctx, lease, slices.Contains(known.GetUnansweredClaims(), number)))
		}
	}
	if after == "" && next == "" {
		for _, id := range known.GetClaims() {
			if id >= MinClaimID && !hasLease[id] {
				hints = append(hints, &sessionv1.Hint{Kind: sessionv1.HintKind_HINT_KIND_LOST, ClaimId: id})
			}
		}
	}
	due, err := p.hintsFor(ctx, w, holders)
	return append(hints, due...), next, err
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
		if _, running := slices.BinarySearch(claims, ClaimID(key, heads[key].GetRunning().GetHolderId())); running || err != nil {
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
	record, err := p.BriefRecord(ctx, lease.GetSessionKey())
	if err != nil {
		return err
	}
	if record.GetHolderId() != lease.GetHolderId() {
		return p.releaseLease(ctx, lease.GetSessionKey(), lease.GetHolderId())
	}
	c := Claim{SessionKey: lease.GetSessionKey(), HolderID: lease.GetHolderId(), Fence: record.GetStamp(), Generation: record.GetGeneration()}
	return p.Release(ctx, c, HandBack{Requeue: unanswered})
}

// listHeld returns one page of a worker's leases, or all that are left.
func (p *Protocol) listHeld(ctx context.Context, workerKey, after string, pageSize int32, all bool) (leases []*leasev1.Lease, next string, err error) {
	for ctx.Err() == nil {
		page, err := p.leases.ListHeld(ctx, &leasev1.ListHeldRequest{WorkerKey: workerKey, After: after, Limit: pageSize})
		leases, after = append(leases, page.GetLeases()...), page.GetNext()
		if after == "" || !all {
			return leases, after, err
		}
	}
	return nil, "", ctx.Err()
}
