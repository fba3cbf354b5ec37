package auth_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/fault"
)

func trusting(issuer *authtest.Issuer) auth.Config {
	return auth.Config{OIDC: auth.OIDCConfig{
		Issuer: issuer.URL, Audience: authtest.Audience, TenantClaim: "tenant", RoleClaim: "role", AgentsClaim: "agents",
	}}
}

func TestOIDCTokens(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	a, good := open(t, trusting(issuer)), issuer.Token(nil)
	require.Equal(t, &auth.Identity{Grant: auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.Caller}}, Subject: "oidc:user-1"}, accepted(t, a, good))
	require.Equal(t,
		auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.Worker}, Agents: []string{"chat"}},
		accepted(t, a, issuer.Token(jwt.MapClaims{"role": []string{"billing", "Worker", "events"}, "agents": "chat"})).Grant)
	require.Equal(t, "[hidden]", auth.HideTokens(good))

	for complaint, changes := range map[string]jwt.MapClaims{
		"token is expired":   {"exp": time.Now().Add(-time.Minute).Unix()},
		"expired":            {"exp": nil},
		"audience":           {"aud": "another"},
		"different provider": {"iss": issuer.URL + "/another"},
		`no "tenant" claim`:  {"tenant": nil},
		"that is a string":   {"tenant": []string{"acme"}},
		"the tenant is":      {"tenant": ""},
		"the tenant":         {"tenant": "acme\x1fs1"},
		`"role" claim`:       {"role": nil},
		"has none of":        {"role": "billing"},
		"agents is empty":    {"agents": []string{}},
		"list of agents":     {"agents": 7},
	} {
		require.Contains(t, refused(t, a, issuer.Token(changes), fault.Unauthenticated), complaint)
	}

	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, issuer.Claims(nil)).SignedString(jwt.UnsafeAllowNoneSignatureType)
	require.NoError(t, err)
	refused(t, a, unsigned, fault.Unauthenticated)
	admin := issuer.Token(jwt.MapClaims{"role": "admin"})
	refused(t, a, admin[:strings.LastIndex(admin, ".")]+good[strings.LastIndex(good, "."):], fault.Unauthenticated)
}

func TestNestedAndNamespacedClaims(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	config := trusting(issuer)
	config.OIDC.TenantClaim, config.OIDC.RoleClaim = "https://example.com/team", "access.sessiond.roles"
	token := issuer.Token(jwt.MapClaims{
		"https://example.com/team": "beta",
		"access":                   map[string]any{"sessiond": map[string]any{"roles": []string{"admin"}}},
	})
	require.Equal(t, auth.Grant{Tenant: "beta", Roles: []auth.Role{auth.Admin}}, accepted(t, open(t, config), token).Grant)
}

func TestAnIssuerThatIsDown(t *testing.T) {
	t.Parallel()
	issuer, keys := authtest.NewIssuer(t), authtest.NewKeys(t)
	config, token := trusting(issuer), issuer.Token(nil)
	config.KeysFile = keys.Path
	issuer.Down.Store(true)
	a := open(t, config)
	refused(t, a, token, fault.AuthUnavailable)
	accepted(t, a, keys.Create("acme", auth.Caller))

	// This token has the issuer discovered, but is refused before its signing keys are fetched.
	issuer.Down.Store(false)
	refused(t, a, "not.a.token", fault.Unauthenticated)
	issuer.Down.Store(true)
	refused(t, a, token, fault.AuthUnavailable)

	issuer.Down.Store(false)
	// The library may answer once more from the fetch that failed.
	require.Eventually(t, func() bool {
		_, err := a.Authenticate(t.Context(), token)
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	issuer.Down.Store(true)
	accepted(t, a, token)
}

func TestEventsTokens(t *testing.T) {
	t.Parallel()
	const oldSecret, newSecret = "0123456789abcdef-old", "0123456789abcdef-new"
	config := auth.Config{KeysFile: authtest.NewKeys(t).Path, EventsTokenSecretFile: authtest.File(t, "\ufeff"+oldSecret+"\r\n")}
	a := open(t, config)
	mint := func(ttl time.Duration) string {
		minter := &auth.Identity{Grant: auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.Admin}, Agents: []string{"chat"}}}
		token, err := a.MintEventsToken(minter, "s1", time.Now().Add(ttl))
		require.NoError(t, err)
		return token
	}
	early := mint(time.Hour)
	reader := accepted(t, a, early)
	require.Equal(t, auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.EventsReader}, Agents: []string{"chat"}}, reader.Grant)
	require.Equal(t, "s1", reader.SessionID)
	require.Equal(t, "[hidden]", auth.HideTokens(early))
	require.Contains(t, refused(t, a, mint(-time.Second), fault.Unauthenticated), "expired")
	refused(t, open(t, auth.Config{KeysFile: config.KeysFile}), early, fault.Unauthenticated)

	authtest.Rewrite(t, config.EventsTokenSecretFile, newSecret+"\n"+oldSecret)
	late := mint(time.Hour)
	accepted(t, a, early)
	authtest.Rewrite(t, config.EventsTokenSecretFile, newSecret)
	refused(t, a, early, fault.Unauthenticated)
	accepted(t, a, late)
}
