package auth

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"

	"aimon.example/sessiond.git/internal/fault"
)

// OIDCConfig holds the flags for tokens of an OpenID Connect issuer.
type OIDCConfig struct {
	Issuer      string `placeholder:"URL" help:"Accept the tokens of this OpenID Connect issuer."`
	Audience    string `help:"The audience that those tokens must name."`
	TenantClaim string `default:"tenant" help:"The claim that holds the tenant. Dots reach into nested claims."`
	RoleClaim   string `default:"role" help:"The claim that holds the role, or a list of roles. Unknown ones are ignored."`
	AgentsClaim string `default:"agents" help:"The claim that, if present, lists the only agents that the token may use."`
}

const issuerTimeout = 5 * time.Second

// An issuer is discovered at its first token, so that its being down does not keep API keys from working.
type issuer struct {
	config      OIDCConfig
	discovering singleflight.Group
	verifier    atomic.Pointer[oidc.IDTokenVerifier]
}

func (i *issuer) discover() (*oidc.IDTokenVerifier, error) {
	if verifier := i.verifier.Load(); verifier != nil {
		return verifier, nil
	}
	_, err, _ := i.discovering.Do("", func() (any, error) {
		// The provider keeps this context for fetching keys, so the client has the deadline.
		provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), &http.Client{Timeout: issuerTimeout}), i.config.Issuer)
		if err == nil {
			i.verifier.Store(provider.Verifier(&oidc.Config{ClientID: i.config.Audience}))
		}
		return nil, err
	})
	return i.verifier.Load(), err
}

func (i *issuer) authenticate(ctx context.Context, token string) (*Identity, error) {
	verifier, err := i.discover()
	var verified *oidc.IDToken
	if err == nil {
		verified, err = verifier.Verify(ctx, token)
	}
	// go-oidc gives a failure to fetch the keys no type of its own. Its other errors may quote the token's header.
	if err != nil && (verifier == nil || strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys")) {
		return nil, fault.AuthUnavailable.Errorf("the OIDC issuer cannot be reached").WithCause(err)
	}

	var claims map[string]any
	var grant Grant
	if err == nil {
		err = verified.Claims(&claims)
	}
	if err == nil {
		grant, err = i.grantOf(claims)
	}
	if err != nil {
		return nil, fault.Unauthenticated.Errorf("the token is not valid: %v", err)
	}
	return &Identity{Grant: grant, Subject: "oidc:" + verified.Subject}, nil
}

func (i *issuer) grantOf(claims map[string]any) (grant Grant, err error) {
	var ok bool
	if grant.Tenant, ok = claimAt(claims, i.config.TenantClaim).(string); !ok {
		return grant, fmt.Errorf("it has no %q claim that is a string", i.config.TenantClaim)
	}
	for _, name := range stringsOf(claimAt(claims, i.config.RoleClaim)) {
		if role := new(Role); role.UnmarshalText([]byte(name)) == nil {
			grant.Roles = append(grant.Roles, *role)
		}
	}
	if len(grant.Roles) == 0 {
		return grant, fmt.Errorf("its %q claim has none of caller, worker and admin", i.config.RoleClaim)
	}
	if agents := claimAt(claims, i.config.AgentsClaim); agents != nil {
		grant.Agents = append([]string{}, stringsOf(agents)...) // never nil, which would mean all agents
	}
	return grant, grant.Validate()
}

// claimAt tries the whole name first, since namespaced claims are URLs with dots in them.
func claimAt(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	outer, inner, _ := strings.Cut(name, ".")
	if nested, ok := claims[outer].(map[string]any); ok {
		return claimAt(nested, inner)
	}
	return nil
}

func stringsOf(claim any) (values []string) {
	items, isList := claim.([]any)
	if !isList {
		items = []any{claim}
	}
	for _, item := range items {
		if value, ok := item.(string); ok {
			values = append(values, value)
		}
	}
	return values
}
