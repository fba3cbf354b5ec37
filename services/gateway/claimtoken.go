package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// A claim is one worker's right to write one session. It is good while the lease
// names its holder and the record's stamp is its fence.
type claim struct {
	SessionID  string        `json:"s"`
	HolderID   string        `json:"h"`
	Fence      int64         `json:"f"`
	Generation int64         `json:"g"`
	Lease      time.Duration `json:"l"`

	// key is never in the token: it comes from the tenant who presents it.
	key string
}

// A gateway remembers this many verified claims. Any other costs one read of the record.
const claimsRemembered = 1 << 16

var claimTokens = token.Kind[claim]{Field: "claim", Purpose: "one that Claim or ClaimNext returned"}

func (c claim) token(ctx context.Context) string { return claimTokens.Seal(tenantOf(ctx), c) }

// openClaim returns a claim that was really granted, though it may have ended since.
// It also reports the first error among a request's other fields.
func (g *Gateway) openClaim(ctx context.Context, text string, fieldErrors ...error) (claim, error) {
	c, err := decodeClaim(ctx, text, fieldErrors...)
	if err != nil {
		return c, err
	}
	return c, g.verify(ctx, c)
}

// verify compares a claim with the record, because tokens are not signed: gateways share no secret.
// The holder id is the proof, since only its worker is told of it. A claim that was superseded
// cannot be told from one that was made up, and both fail with LEASE_LOST.
func (g *Gateway) verify(ctx context.Context, c claim) error {
	if known, _ := g.granted.Get(c.key); known == c {
		return nil
	}
	record, err := g.recordHead(ctx, c.key)
	switch {
	case err != nil:
		return err
	case record.GetHolderId() != c.HolderID:
		// A delete or a restore can supersede a claim and leave it the lease, which would keep others out.
		return cmp.Or(g.letGo(ctx, claim{key: c.key, HolderID: c.HolderID}), errLeaseLost())
	case record.GetStamp() != c.Fence || record.GetGeneration() != c.Generation:
		return errLeaseLost()
	}
	g.granted.Add(c.key, c)
	return nil
}

// decodeClaim returns what a token says, which anyone can write.
func decodeClaim(ctx context.Context, text string, fieldErrors ...error) (claim, error) {
	c, err := claimTokens.Open(tenantOf(ctx), text)
	if err == nil && !c.wellFormed() {
		return claim{}, fault.InvalidField.Errorf("claim is not %s", claimTokens.Purpose)
	}
	c.key = keyOf(ctx, c.SessionID)
	return c, cmp.Or(err, cmp.Or(fieldErrors...))
}

// wellFormed keeps a made-up claim's values from the stores. An id with the separator in it
// would spell another tenant's key, and a value that a store refuses would look like an outage.
func (c claim) wellFormed() bool {
	name := holderName(c.HolderID)
	return cmp.Or(check.ID("", c.SessionID), check.ID("", name), check.ID("", c.HolderID[len(name):])) == nil &&
		c.Fence > 0 && c.Generation >= 0 && c.Lease >= limits.MinLease && c.Lease <= limits.MaxLease
}

// newHolderID is unique to one claim. It repeats only for a retry of the same
// request, which the request id and the scope identify.
func newHolderID(name, requestID string, scope ...string) string {
	if requestID == "" {
		requestID = rand.Text()
	}
	digest := sha256.Sum256([]byte(strings.Join(append(scope, requestID), keys.Separator)))
	return name + "#" + hex.EncodeToString(digest[:16])
}

func holderName(holderID string) string {
	return holderID[:max(strings.LastIndex(holderID, "#"), 0)]
}

func errLeaseLost() error { return fault.LeaseLost.Errorf("the claim has expired or been superseded") }

// prove asks whether the lease is still the claim's. It never extends it: only Renew says that a worker is alive.
func (g *Gateway) prove(ctx context.Context, c claim) error {
	lease, err := g.liveLease(ctx, c.key)
	if err == nil && (lease == nil || lease.GetHolderId() != c.HolderID) {
		return errLeaseLost()
	}
	return err
}
