package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"aimon.example/sessiond.git/libs/sessionmodel"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// OIDCConfig holds the flags for tokens of an OpenID Connect issuer.
type OIDCConfig struct {
	Issuer          string        `placeholder:"URL" help:"Accept the tokens of this OpenID Connect issuer."`
	Audience        string        `help:"The audience that those tokens must name."`
	TenantClaim     string        `default:"tenant" help:"The claim that holds the tenant. Dots reach into nested claims."`
	RoleClaim       string        `default:"role" help:"The claim that holds the role, or a list of roles. They match exactly, and unknown ones are ignored."`
	AgentsClaim     string        `placeholder:"NAME" help:"The claim that every token must have, with the agents that it may use, or * for all. Unless this is set, the claim is 'agents', and a token without it may use all."`
	RefreshInterval time.Duration `default:"30s" help:"How often the issuer's signing keys are fetched, and so how long a withdrawn one still works."`
	MaxKeyAge       time.Duration `default:"1h" help:"How long the signing keys are trusted while the issuer cannot be reached."`
	SignIn          SignInConfig  `embed:""`
}

func (c OIDCConfig) validate() error {
	switch {
	case (c.Issuer == "") != (c.Audience == ""):
		return errors.New("--oidc-issuer and --oidc-audience go together")
	case c.Issuer != "" && c.MaxKeyAge <= c.RefreshInterval:
		return errors.New("--oidc-max-key-age must be longer than --oidc-refresh-interval")
	default:
		return c.SignIn.validate(c.Issuer)
	}
}

const (
	defaultAgentsClaim = "agents"
	allAgents          = "*"
)

// algorithms are those that sign with a private key.
var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}

type issuer struct {
	config OIDCConfig
	keys   *signingKeys
}

// A signatureCheck is the oidc.KeySet of one token. It keeps its results, since the verifier passes on only an error's text.
type signatureCheck struct {
	keys   *signingKeys
	signer *signingKey
	outage error
}

func (c *signatureCheck) VerifySignature(ctx context.Context, token string) (payload []byte, err error) {
	var accepted []jose.SignatureAlgorithm
	for _, name := range algorithms {
		accepted = append(accepted, jose.SignatureAlgorithm(name))
	}
	signed, err := jose.ParseSignedCompact(token, accepted)
	if err != nil {
		return nil, err
	}
	c.signer, c.outage = c.keys.find(ctx, func(key signingKey) bool {
		if id := signed.Signatures[0].Header.KeyID; id != "" && id != key.KeyID {
			return false
		}
		payload, err = signed.Verify(key.Key)
		return err == nil
	})
	if c.signer == nil {
		return nil, errors.New("no key that the issuer publishes has signed it")
	}
	return payload, nil
}

func (i *issuer) authenticate(ctx context.Context, token string) (*Identity, error) {
	signature := &signatureCheck{keys: i.keys}
	verified, err := oidc.NewVerifier(i.config.Issuer, signature, &oidc.Config{ClientID: i.config.Audience, SupportedSigningAlgs: algorithms}).Verify(ctx, token)
	if signature.outage != nil {
		return nil, signature.outage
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
	who := &Identity{Grant: grant, Subject: "oidc:" + verified.Subject, origin: origin{SigningKey: signature.signer.thumbprint}}
	if who.IsUser() {
		if err := sessionmodel.ValidateID(verified.Subject); err != nil {
			return nil, fault.Unauthenticated.Errorf("the token is not valid: its subject, which names a user's sessions, %v", err)
		}
		who.Owner, who.ExpiresAt = verified.Subject, verified.Expiry
	}
	return who, nil
}

func (i *issuer) grantOf(claims map[string]any) (grant Grant, err error) {
	tenant, _ := claimAt(claims, i.config.TenantClaim)
	var ok bool
	if grant.Tenant, ok = tenant.(string); !ok {
		return grant, fmt.Errorf("it has no %q claim that is a string", i.config.TenantClaim)
	}
	// The match is exact: an issuer's "Admin" is another role than its "admin", and may be another application's.
	roles, _ := claimAt(claims, i.config.RoleClaim)
	for _, name := range stringsOf(roles) {
		if role := Role(name); role.grantable() {
			grant.Roles = append(grant.Roles, role)
		}
	}
	if len(grant.Roles) == 0 && slices.Contains(stringsOf(roles), string(User)) {
		grant.Roles = []Role{User}
	}
	if len(grant.Roles) == 0 {
		return grant, fmt.Errorf("its %q claim has none of user, caller, worker and admin, in lower case", i.config.RoleClaim)
	}
	if grant.Agents, err = i.agentsOf(claims); err != nil {
		return grant, err
	}
	return grant, grant.Validate()
}

// agentsOf returns nil for all agents.
func (i *issuer) agentsOf(claims map[string]any) ([]string, error) {
	name, required := cmp.Or(i.config.AgentsClaim, defaultAgentsClaim), i.config.AgentsClaim != ""
	claim, present := claimAt(claims, name)
	agents := stringsOf(claim)
	switch {
	case !present && !required:
		return nil, nil
	case !present:
		return nil, fmt.Errorf("it has no %q claim, which must list its agents, or be %q for all", name, allAgents)
	case len(agents) == 0:
		return nil, fmt.Errorf("its %q claim names no agent", name)
	case required && slices.Equal(agents, []string{allAgents}):
		return nil, nil
	default:
		return agents, nil
	}
}

// claimAt tries the whole name first, since namespaced claims are URLs with dots in them.
func claimAt(claims map[string]any, name string) (value any, present bool) {
	if value, ok := claims[name]; ok {
		return value, true
	}
	outer, inner, _ := strings.Cut(name, ".")
	if nested, ok := claims[outer].(map[string]any); ok {
		return claimAt(nested, inner)
	}
	return nil, false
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
