package protocol

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// A Claim is one worker's right to write one session. It is good while the lease names its holder id, and the
// record has its holder id and fence. Only its worker is told of the holder id, so nobody else can make it up.
type Claim struct {
	SessionKey string
	Agent      string
	HolderID   string
	Fence      int64
	Generation int64
	// Lease is how far Renew and Reclaim extend a lease that has its own expiry.
	Lease time.Duration
}

// NewHolderID returns an id for one claim. It repeats only for a retry of the
// same request, which the request id and the scope identify.
func NewHolderID(name, requestID string, scope ...string) string {
	if requestID == "" {
		requestID = rand.Text()
	}
	return holderid.New(name, hex.EncodeToString(digest(append(scope, requestID)...)[:16]))
}

func digest(parts ...string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(parts, keys.Separator)))
	return sum[:]
}

func errLeaseLost() error { return fault.LeaseLost.Errorf("the claim has expired or been superseded") }

// Prove asks whether the lease is still the claim's. It never extends it.
func (p *Protocol) Prove(ctx context.Context, c Claim) error {
	lease, err := p.liveLease(ctx, c.SessionKey)
	if err == nil && (lease == nil || lease.GetHolderId() != c.HolderID) {
		return errLeaseLost()
	}
	return err
}

// checkFence reads the record, and fails unless the claim is its newest. The fence alone
// would not show that, since a restored record gives out the same fences again.
func (p *Protocol) checkFence(ctx context.Context, c Claim) (*recordsv1.Head, error) {
	record, err := p.BriefRecord(ctx, c.SessionKey)
	switch {
	case err != nil:
		return nil, err
	case record.GetHolderId() != c.HolderID:
		// A delete or a restore can supersede a claim and leave it the lease, which would keep others out.
		return nil, p.lose(ctx, c)
	case record.GetFence() != c.Fence || record.GetGeneration() != c.Generation || c.Agent != "" && c.Agent != record.GetRecord().GetAgent():
		return nil, errLeaseLost()
	}
	return record, nil
}

// explainLoss follows a fenced write. If that has failed for its fence, it ends the claim's lease too.
func (p *Protocol) explainLoss(ctx context.Context, c Claim, err error) error {
	if !fault.LeaseLost.Is(err) {
		return err
	}
	_, superseded := p.checkFence(ctx, c)
	return cmp.Or(superseded, err)
}

// checkClaim checks a claim against both the lease and the record.
func (p *Protocol) checkClaim(ctx context.Context, c Claim) (*recordsv1.Head, error) {
	if err := p.Prove(ctx, c); err != nil {
		return nil, err
	}
	return p.checkFence(ctx, c)
}

// lose ends the lease of a claim that can do nothing more, and returns the error for its worker.
func (p *Protocol) lose(ctx context.Context, c Claim) error {
	return cmp.Or(p.revoke(ctx, c.SessionKey, c.HolderID), errLeaseLost())
}

// runsUnder reports whether a run is the claim's. A run of stored format 1 names no holder.
func runsUnder(run *idempotencyv1.Run, c Claim) bool {
	return run != nil && run.GetFence() == c.Fence && cmp.Or(run.GetHolderId(), c.HolderID) == c.HolderID
}

func isRunning(head *idempotencyv1.Head, turnID string, c Claim) bool {
	return runsUnder(head.GetRunning(), c) && head.GetRunning().GetTurnId() == turnID
}

func errNotRunning(turnID string) error {
	return fault.TurnNotRunning.Errorf("turn %q is not running under this claim", turnID)
}
