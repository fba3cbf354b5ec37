package protocol

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// A fork is an import that one call makes, under one lease on the new session. Whoever wins that
// lease and finds half a fork erases it, so no fork mixes two readings of its source.

const (
	forkHolder = "fork"
	// forkPrefix begins the import id of every fork. No id from a caller has a control character.
	forkPrefix = "\x01"
	// maxForkTries bounds how often one call starts again because its source has changed.
	maxForkTries = 5
	// forkWait outlasts the lease of a gateway that died in the middle of a fork.
	forkWait = 2 * limits.DefaultLease
)

// A Fork is what one call asks for.
type Fork struct {
	*sessionv1.ForkRecordRequest
	SourceKey, Key string
	// IfGeneration, if set, refuses any other source with the id.
	IfGeneration *int64
	// Allow vets the source, and any session that has the fork's id already.
	Allow func(*sessionv1.SessionRecord) error
}

// ForkID returns the id of a fork whose request names none. The owner is that of a user token, so that no two can take each other's ids.
func ForkID(sourceID, owner, idempotencyKey string) string {
	return "fork-" + hex.EncodeToString(digest(sourceID, owner, idempotencyKey)[:16])
}

// importID is the same for the requests that repeat each other.
func (f Fork) importID() string {
	var cut, title string
	if f.ThroughSeq != nil {
		cut = fmt.Sprint(f.GetThroughSeq(), f.GetView() == sessionv1.View_VIEW_ALL)
	}
	if f.Title != nil {
		title = "=" + f.GetTitle()
	}
	return forkPrefix + hex.EncodeToString(digest(f.GetSessionId(), cut, title)[:16])
}

func isFork(importID string) bool { return strings.HasPrefix(importID, forkPrefix) }

// Fork copies a session, unless an earlier call has, and returns the copy's brief record.
func (p *Protocol) Fork(ctx context.Context, f Fork) (*sessionv1.SessionRecord, error) {
	c := Claim{SessionKey: f.Key, Lease: limits.DefaultLease, HolderID: NewHolderID(forkHolder, "")}
	record, err := p.awaitFork(ctx, c, f)
	if record == nil && err == nil {
		// A fork that takes longer than its caller waits would otherwise start again with every retry.
		record, err = p.makeFork(context.WithoutCancel(ctx), c, f)
	}
	if err != nil {
		return nil, err
	}
	record.GetRecord().SystemPrompt, record.GetRecord().State = "", ""
	return record.GetRecord(), p.finishAnyImport(ctx, f.Key)
}

// awaitFork returns the fork if another call has made it, or nil once it has the lease.
func (p *Protocol) awaitFork(ctx context.Context, c Claim, f Fork) (made *recordsv1.Head, err error) {
	var lease *leasev1.Lease
	err = p.bells.Wait(ctx, f.Key, []bellkind.Kind{bellkind.Released}, forkWait, func() (_ bool, _ time.Duration, err error) {
		if made, err = p.findFork(ctx, f); made != nil || err != nil {
			return true, 0, err
		}
		lease, _, err = p.elect(ctx, c, "")
		return lease.GetHolderId() == c.HolderID, max(lease.GetRemaining().AsDuration(), time.Millisecond), err
	})
	switch {
	case made != nil || lease.GetHolderId() == c.HolderID:
		return made, nil
	case err == nil:
		err = fault.ServiceUnavailable.Errorf("another call is still making session %q: call again", sessionID(f.Key))
	}
	return nil, err
}

// findFork returns the fork if it is complete, and fails if its id is another session's.
func (p *Protocol) findFork(ctx context.Context, f Fork) (*recordsv1.Head, error) {
	record, err := p.BriefRecord(ctx, f.Key)
	switch {
	case err != nil || record.GetRecord() == nil:
		return nil, err
	case record.GetImportId() == f.importID() && record.GetImporting():
		return nil, nil
	}
	if err := f.Allow(record.GetRecord()); err != nil {
		return nil, err
	}
	switch {
	case record.GetImportId() == f.importID():
		return record, nil
	case isFork(record.GetImportId()) && f.GetNewSessionId() == "":
		return nil, fault.KeyReused.Errorf("the idempotencyKey has made a fork with another throughSeq, view or title")
	}
	return nil, errSessionExists(f.Key)
}

func errSessionExists(key string) error {
	return fault.SessionExists.Errorf("session %q exists, and is not this fork", sessionID(key))
}

// makeFork has the lease. It also looks for the fork after a failure, since only the reply to the last write may have been lost.
func (p *Protocol) makeFork(ctx context.Context, c Claim, f Fork) (made *recordsv1.Head, failure error) {
	defer func() { p.logSkipped(ctx, "release", p.releaseLease(ctx, c.SessionKey, c.HolderID)) }()
	for tries := 0; ; tries++ {
		err := p.dropHalfFork(ctx, c)
		if err == nil {
			made, err = p.findFork(ctx, f)
		}
		switch {
		case made != nil:
			return made, nil
		case failure != nil && !fault.VersionMismatch.Is(failure):
			return nil, explainFork(f, failure)
		case err != nil:
			return nil, explainFork(f, err)
		case tries == maxForkTries:
			return nil, errKeepsChanging()
		}
		if made, failure = p.copySession(ctx, c, f); failure == nil {
			return made, nil
		}
	}
}

// explainFork hides the claim, which the caller knows nothing of.
func explainFork(f Fork, err error) error {
	if fault.LeaseLost.Is(err) || fault.ImportLost.Is(err) {
		return fault.ServiceUnavailable.Errorf("session %q was deleted, or its lease was lost, before the fork was complete: call again", sessionID(f.Key))
	}
	return err
}

// sweepFork follows a fork's mark in the ledger. While the fork's gateway lives, it has the lease.
func (p *Protocol) sweepFork(ctx context.Context, key string, head *idempotencyv1.Head) error {
	record, err := p.BriefRecord(ctx, key)
	if err != nil {
		return err
	}
	if record.GetRecord() != nil && !record.GetImporting() {
		return p.liftForkMark(ctx, key, head)
	}
	c := Claim{SessionKey: key, Lease: limits.DefaultLease, HolderID: NewHolderID(forkHolder, "")}
	if lease, _, err := p.elect(ctx, c, ""); err != nil || lease.GetHolderId() != c.HolderID {
		return err
	}
	return cmp.Or(p.dropHalfFork(ctx, c), p.releaseLease(ctx, key, c.HolderID))
}

// dropHalfFork has the lease, and erases what an earlier try has left.
func (p *Protocol) dropHalfFork(ctx context.Context, c Claim) error {
	key := c.SessionKey
	record, err := p.BriefRecord(ctx, key)
	if record.GetImporting() && isFork(record.GetImportId()) {
		err = p.fenceAndDropFork(ctx, c, record)
	}
	if err != nil {
		return err
	}
	switch head, err := p.ledgerHead(ctx, key); {
	case head.GetClosedAt() != nil:
		return p.erase(ctx, key, head.GetGeneration())
	case isFork(head.GetImporting().GetImportId()):
		return p.liftForkMark(ctx, key, head)
	default:
		return err
	}
}

// fenceAndDropFork raises the fence first, so that a late write cannot complete a fork that is then erased.
// The new fence is nobody's, since the erase would revoke its holder's lease.
func (p *Protocol) fenceAndDropFork(ctx context.Context, c Claim, half *recordsv1.Head) error {
	if err := p.extend(ctx, c); err != nil {
		return err
	}
	fenced, err := p.records.RaiseFence(ctx, &recordsv1.RaiseFenceRequest{SessionKey: c.SessionKey, IfFence: half.GetFence()})
	switch {
	case fault.VersionMismatch.Is(err) || fault.SessionNotFound.Is(err):
		return errLeaseLost()
	case !fenced.GetHead().GetImporting():
		return err
	}
	return p.dropDeleted(ctx, c.SessionKey, half.GetGeneration())
}

// liftForkMark has no turns to dispatch, since a marked ledger takes none.
func (p *Protocol) liftForkMark(ctx context.Context, key string, head *idempotencyv1.Head) error {
	_, err := p.ledger.FinishImport(ctx, &idempotencyv1.FinishImportRequest{
		SessionKey: key, ImportId: head.GetImporting().GetImportId(), Generation: head.GetGeneration(),
	})
	return err
}
