package protocol

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// Terms are what a worker asks for.
type Terms struct {
	Agent    string
	HolderID string
	// The session's lease names the worker's if WorkerKey is set, and otherwise lasts for Lease.
	WorkerKey string
	Lease     time.Duration
	Labels    map[string]string
	Owner     string
	// IfGeneration is nil unless the worker wants only a session that exists.
	IfGeneration *int64
	// Retryable means that other calls may be making the same claim, under the same holder id.
	Retryable bool
	// Handler is for a claim that also starts a turn.
	Handler Handler

	// maxGeneration is set when the inbox chose the session, which must then not be created again after a delete.
	maxGeneration *int64
}

// A Grant is how a try at claiming ended: with a record, or else with the lease of the rival, if it still has one.
type Grant struct {
	Claim  Claim
	Record *recordsv1.Head
	Rival  *leasev1.Lease
}

var errDeleted = errors.New("the inbox offered a generation that has been deleted")

// TryClaim holds the election first, so that a loser never touches the record.
func (p *Protocol) TryClaim(ctx context.Context, key string, t Terms) (Grant, error) {
	c := Claim{SessionKey: key, Agent: t.Agent, HolderID: t.HolderID, Lease: t.Lease}
	lease, retry, err := p.elect(ctx, c, t.WorkerKey)
	if err == nil && lease.GetHolderId() != c.HolderID {
		return Grant{Rival: lease}, nil
	}
	// A call that stalls may be overtaken by its own retry, whose claim the worker is then using.
	shared := func() bool { return t.Retryable && (retry || t.WorkerKey != "" || p.extendedSince(ctx, lease)) }
	var record *recordsv1.Head
	if err == nil {
		record, err = p.fence(ctx, c, t, shared)
	}

	// A claim that no worker will hear of would block the session.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		if !isTransient(ctx, err) || !shared() {
			p.logSkipped(ctx, "release", p.undoElection(ctx, c, t, err))
		}
		// If the session's own lease has run out meanwhile, the caller may simply try again. An expired worker must hear of it.
		if fault.LeaseLost.Is(err) && t.WorkerKey == "" {
			err = nil
		}
		return Grant{}, err
	}
	c.Fence, c.Generation = record.GetFence(), record.GetGeneration()
	return Grant{Claim: c, Record: record}, nil
}

// undoElection ends the lease of a claim that has failed, and looks for another worker for the session. It does not
// look if the session came from the inbox and the next worker would fail too: the inbox offers it again after a pause.
func (p *Protocol) undoElection(ctx context.Context, c Claim, t Terms, cause error) error {
	if t.maxGeneration != nil && !fault.LeaseLost.Is(cause) && !errors.Is(cause, ctx.Err()) && !errors.Is(cause, errDeleted) {
		return p.endLease(ctx, c.SessionKey, c.HolderID)
	}
	return p.releaseLease(ctx, c.SessionKey, c.HolderID)
}

// isTransient tells a failure of this one call from a refusal, which holds for its retries too.
func isTransient(ctx context.Context, err error) bool {
	return errors.Is(err, ctx.Err()) || fault.IsUnavailable(err)
}

// elect returns the session's lease, whoever won it. retry means that an earlier call for the same claim did.
func (p *Protocol) elect(ctx context.Context, c Claim, workerKey string) (lease *leasev1.Lease, retry bool, err error) {
	won, err := p.leases.TryAcquire(ctx, &leasev1.TryAcquireRequest{
		SessionKey: c.SessionKey, HolderId: c.HolderID, Ttl: durationpb.New(c.Lease), WorkerKey: workerKey,
	})
	if err != nil || won.GetLease() != nil {
		return won.GetLease(), false, err
	}
	if lease, err = p.liveLease(ctx, c.SessionKey); err != nil || lease.GetHolderId() != c.HolderID {
		return lease, false, err
	}
	return lease, true, p.extend(ctx, c)
}

// extendedSince reports whether a lease may have been extended since it was won. won is nil if that reply was lost.
func (p *Protocol) extendedSince(ctx context.Context, won *leasev1.Lease) bool {
	if won == nil {
		return true
	}
	now, err := p.liveLease(ctx, won.GetSessionKey())
	p.logSkipped(ctx, "find the holder", err)
	return err != nil || (now.GetHolderId() == won.GetHolderId() && !proto.Equal(now.GetExpiresAt(), won.GetExpiresAt()))
}

// fence raises the record's fence for a claim that has won the lease. The lease is proved between
// the read and the compare-and-set, so a claimant that stalls cannot fence off its successor.
// The calls that share a claim share one fence, so it cannot fence off its own retry either.
func (p *Protocol) fence(ctx context.Context, c Claim, t Terms, shared func() bool) (*recordsv1.Head, error) {
	for ctx.Err() == nil {
		record, err := p.BriefRecord(ctx, c.SessionKey)
		switch {
		case err != nil:
			return nil, err
		case t.maxGeneration != nil && record.GetGeneration() > *t.maxGeneration:
			return nil, errDeleted
		case t.IfGeneration != nil && (record.GetRecord() == nil || record.GetGeneration() != *t.IfGeneration):
			// A delete after this check raises the fence, which fails the write below.
			return nil, fault.SessionNotFound.Errorf("there is no session %q of generation %d: it may have been deleted", sessionID(c.SessionKey), *t.IfGeneration)
		}
		if err := p.Prove(ctx, c); err != nil {
			return nil, err
		}
		if record.GetHolderId() == c.HolderID && shared() {
			if record, err = p.WholeRecord(ctx, c.SessionKey); err != nil || record.GetHolderId() == c.HolderID {
				return record, err
			}
			continue
		}
		fenced, err := p.records.RaiseFence(ctx, &recordsv1.RaiseFenceRequest{
			SessionKey: c.SessionKey, IfFence: record.GetFence(), HolderId: c.HolderID, Agent: t.Agent, Owner: t.Owner, Labels: t.Labels,
		})
		if !fault.VersionMismatch.Is(err) {
			return fenced.GetHead(), err
		}
	}
	return nil, ctx.Err()
}

// Reclaim wins the election again for a claim whose turn is still running, and keeps its fence.
//
// The record is read after the election. Whoever raises the fence later revokes the
// lease afterwards, so either this call sees the new fence or that one ends this lease.
// A delete revokes first, but has closed the ledger by then.
func (p *Protocol) Reclaim(ctx context.Context, c Claim, workerKey string) error {
	// A claim that is plainly over must not turn other workers away, even for a moment.
	if _, err := p.checkFence(ctx, c); err != nil {
		return err
	}
	lease, stillHeld, err := p.elect(ctx, c, workerKey)
	if err != nil || lease.GetHolderId() != c.HolderID {
		return cmp.Or(err, errLeaseLost())
	}
	if _, err := p.checkFence(ctx, c); err != nil {
		return err
	}
	head, err := p.ledgerHead(ctx, c.SessionKey)
	if err != nil {
		return err
	}
	// A late copy of a call that succeeded may find the turn over, and must leave the claim alone.
	hasTurn := stillHeld || runsUnder(head.GetRunning(), c)
	if !hasTurn || head.GetHandedBackFence() >= c.Fence || head.GetClosedAt() != nil && !stillHeld {
		return p.lose(ctx, c)
	}
	return p.Prove(ctx, c)
}
