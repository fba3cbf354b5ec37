package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/check"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/keys"
	"aimon.example/sessiond.git/internal/limits"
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

var claimTokens = token.Kind[claim]{Field: "claim", Purpose: "one that Claim or ClaimNext returned"}

func (c claim) token(ctx context.Context) string { return claimTokens.Seal(tenantOf(ctx), c) }

// openClaim also reports the first error among a request's other fields.
func openClaim(ctx context.Context, text string, fieldErrors ...error) (claim, error) {
	c, err := claimTokens.Open(tenantOf(ctx), text)
	if err == nil && !c.couldBeGenuine() {
		return claim{}, fault.InvalidField.Errorf("claim is not %s", claimTokens.Purpose)
	}
	c.key = keyOf(ctx, c.SessionID)
	return c, cmp.Or(err, cmp.Or(fieldErrors...))
}

// couldBeGenuine matters because anyone can seal a claim. An id with the separator in it
// would spell another tenant's key, and a value that a store refuses would look like an outage.
func (c claim) couldBeGenuine() bool {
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
