package protocol

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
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
	// One that was made without a worker, and reclaimed under one, has the number 0.
	_, digits, _ := strings.Cut(holderID[len(holderid.Name(holderID)):], ".")
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number
}

// MinClaimID is above every claim's number, so that one list can hold both. Ids are exact in JavaScript.
const MinClaimID = 1 << 52

// ClaimID names a claim to its worker, without showing its holder id.
func ClaimID(sessionKey, holderID string) int64 {
	return MinClaimID | int64(binary.BigEndian.Uint64(digest(sessionKey, holderID))%MinClaimID)
}

// Register starts a worker's lease.
func (p *Protocol) Register(ctx context.Context, w Worker, report *leasev1.WorkerReport) error {
	_, err := p.leases.OpenWorker(ctx, &leasev1.OpenWorkerRequest{WorkerKey: w.Key, Ttl: durationpb.New(w.Lease), Report: report})
	return err
}

// Heartbeat extends a worker's lease. CheckClaims is the rest of a heartbeat.
func (p *Protocol) Heartbeat(ctx context.Context, w Worker, report *leasev1.WorkerReport) error {
	res, err := p.leases.ExtendWorker(ctx, &leasev1.ExtendWorkerRequest{WorkerKey: w.Key, Ttl: durationpb.New(w.Lease), Report: report})
	if err == nil && !res.GetExtended() {
		return ErrWorkerExpired()
	}
	// A worker that has no slots at all takes no sessions, so nobody needs to hear of it.
	if err == nil && report.GetFreeSlots() == 0 && report.GetRunningTurns() > 0 {
		p.bells.Ring(&signalv1.Bell{Kind: bellkind.WorkerFull, Key: w.AgentKey(), WorkerKey: w.Key})
	}
	return err
}

// ErrWorkerExpired is the error for a worker whose lease has run out.
func ErrWorkerExpired() error {
	return fault.LeaseLost.Errorf("the worker's lease has expired: register again")
}
