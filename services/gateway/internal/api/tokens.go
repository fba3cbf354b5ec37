package api

import (
	"cmp"
	"context"
	"time"

	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// Tokens are not signed, since gateways share no secret. Each holds a secret that only its worker was told, and the
// services compare it. No token holds a key: that comes from the tenant who presents it.

type claimFields struct {
	SessionID  string        `json:"s"`
	Agent      string        `json:"a"`
	HolderID   string        `json:"h"`
	Fence      int64         `json:"f"`
	Generation int64         `json:"g"`
	Lease      time.Duration `json:"l"`
}

type workerFields struct {
	Secret string        `json:"w"`
	Agent  string        `json:"a"`
	Holder string        `json:"h"`
	Lease  time.Duration `json:"l"`
}

var (
	claimTokens  = token.Kind[claimFields]{Field: "claim", Purpose: "one that Claim or ClaimNext returned"}
	workerTokens = token.Kind[workerFields]{Field: "worker", Purpose: "one that Register returned"}
	runTokens    = token.Kind[*protocol.Run]{Field: "run", Purpose: "one that came with a turn of this claim"}
)

func sealClaim(c protocol.Claim) string {
	tenant, sessionID := keys.Split(c.SessionKey)
	return claimTokens.Seal(tenant, claimFields{sessionID, c.Agent, c.HolderID, c.Fence, c.Generation, c.Lease})
}

// openClaim also reports the first error among a request's other fields.
func openClaim(ctx context.Context, text string, fieldErrors ...error) (protocol.Claim, error) {
	c, err := openClaimOf(tenantOf(ctx), text)
	return c, cmp.Or(err, cmp.Or(fieldErrors...))
}

// openClaimOf keeps a made-up claim's values from the stores. An id with the separator in it
// would spell another tenant's key, and a value that a store refuses would look like an outage.
func openClaimOf(tenant, text string) (protocol.Claim, error) {
	f, err := claimTokens.Open(tenant, text)
	if err != nil {
		return protocol.Claim{}, err
	}
	name := holderid.Name(f.HolderID)
	ids := cmp.Or(check.ID("", f.SessionID), check.OptionalID("", f.Agent), check.ID("", name), check.ID("", f.HolderID[len(name):]))
	if ids != nil || f.Fence <= 0 || f.Generation < 0 || !isLease(f.Lease) {
		return protocol.Claim{}, claimTokens.Refuse()
	}
	return protocol.Claim{
		SessionKey: keys.Scope(tenant, f.SessionID), Agent: f.Agent, HolderID: f.HolderID, Fence: f.Fence, Generation: f.Generation, Lease: f.Lease,
	}, nil
}

func isLease(d time.Duration) bool { return d >= limits.MinLease && d <= limits.MaxLease }

// A worker is a registered one, with the name that its claims show.
type worker struct {
	protocol.Worker
	holder string
}

func (f workerFields) in(tenant string) worker {
	return worker{protocol.Worker{Key: protocol.WorkerKey(tenant, f.Agent, f.Secret), Agent: f.Agent, Lease: f.Lease}, f.Holder}
}

func openWorker(ctx context.Context, text string) (worker, error) {
	f, err := workerTokens.Open(tenantOf(ctx), text)
	if err == nil && (cmp.Or(check.ID("", f.Agent), check.ID("", f.Holder)) != nil || !isLease(f.Lease)) {
		err = workerTokens.Refuse()
	}
	return f.in(tenantOf(ctx)), err
}

// A run's token is good for one claim on one session.
func runScope(c protocol.Claim) string { return c.SessionKey + keys.Separator + c.HolderID }
