package auth_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func trusting(issuer *authtest.Issuer) auth.Config {
	return auth.Config{OIDC: auth.OIDCConfig{
		Issuer: issuer.URL, Audience: authtest.Audience, TenantClaim: "tenant", RoleClaim: "role", RefreshInterval: time.Minute, MaxKeyAge: time.Hour,
	}}
}

func TestOIDCTokens(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	a, good := open(t, trusting(issuer)), issuer.Token(nil)
	require.EqualExportedValues(t, &auth.Identity{Grant: auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.Caller}}, Subject: "oidc:user-1"}, accepted(t, a, good))
	require.Equal(t,
		auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.Worker}, Agents: []string{"chat"}},
		accepted(t, a, issuer.Token(jwt.MapClaims{"role": []string{"billing", "worker", "Admin", " admin", "events"}, "agents": "chat"})).Grant)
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
		"in lower case":      {"role": "Admin"},
		"names no agent":     {"agents": []string{}},
		"claim names no":     {"agents": 7},
		`"agents" claim`:     {"agents": authtest.Null},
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

	issuer.Down.Store(false)
	accepted(t, a, token)
	issuer.Down.Store(true)
	require.ErrorContains(t, a.RefreshSigningKeys(t.Context()), "503")
	accepted(t, a, token)
	issuer.Rotate("second")
	refused(t, a, issuer.Token(nil), fault.AuthUnavailable)
}

func TestKeysAreNotTrustedThroughALongOutage(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	config, token := trusting(issuer), issuer.Token(nil)
	config.OIDC.RefreshInterval, config.OIDC.MaxKeyAge = time.Nanosecond, 2*time.Nanosecond
	a := open(t, config)
	accepted(t, a, token)
	issuer.Down.Store(true)
	refused(t, a, token, fault.AuthUnavailable)
	issuer.Down.Store(false)
	accepted(t, a, token)
}

func TestAnAgentsClaimThatIsNamedIsRequired(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	for _, name := range []string{"agents", "app.agents"} {
		config := trusting(issuer)
		config.OIDC.AgentsClaim = name
		a := open(t, config)
		for _, claim := range []any{nil, authtest.Null, []string{}, true} {
			require.Contains(t, refused(t, a, issuer.Token(jwt.MapClaims{name: claim}), fault.Unauthenticated), name)
		}
		refused(t, a, issuer.Token(jwt.MapClaims{"app": authtest.Null}), fault.Unauthenticated)
		for _, all := range []any{"*", []string{"*"}} {
			require.True(t, accepted(t, a, issuer.Token(jwt.MapClaims{name: all})).MayUse("any"))
		}
		for _, some := range []any{"chat", []string{"chat", "*"}} {
			identity := accepted(t, a, issuer.Token(jwt.MapClaims{name: some}))
			require.True(t, identity.MayUse("chat"))
			require.False(t, identity.MayUse("any"))
		}
	}
	require.False(t, accepted(t, open(t, trusting(issuer)), issuer.Token(jwt.MapClaims{"agents": "*"})).MayUse("any"), "without the flag, * is a name")
}

func TestRotatedAndWithdrawnKeys(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	a, old := open(t, trusting(issuer)), issuer.Token(nil)
	events, err := a.MintEventsToken(accepted(t, a, old), "s1", 0, time.Now().Add(time.Hour))
	require.NoError(t, err)

	issuer.Rotate("first") // An issuer may use an id again.
	accepted(t, a, issuer.Token(nil))
	accepted(t, a, old)
	accepted(t, a, events)
	require.EqualValues(t, 2, issuer.Fetches.Load())

	issuer.WithdrawOldest()
	require.NoError(t, a.RefreshSigningKeys(t.Context()))
	refused(t, a, old, fault.Unauthenticated)
	refused(t, a, events, fault.Unauthenticated)
	accepted(t, a, issuer.Token(nil))
}

func TestUnknownKeysCauseOneFetchASecond(t *testing.T) {
	t.Parallel()
	issuer, another := authtest.NewIssuer(t), authtest.NewIssuer(t)
	a, began := open(t, trusting(issuer)), time.Now()
	var callers sync.WaitGroup
	for i := range 20 {
		another.Rotate(fmt.Sprint("unknown-", i))
		token := another.Token(issuer.Claims(nil))
		callers.Go(func() {
			for range 3 {
				_, err := a.Authenticate(t.Context(), token)
				assert.True(t, fault.Unauthenticated.Is(err), err)
			}
		})
	}
	issuer.Rotate("second")
	accepted(t, a, issuer.Token(nil))
	callers.Wait()
	require.LessOrEqual(t, float64(issuer.Fetches.Load()), 1+time.Since(began).Seconds())
}

func TestAnEventsTokenEndsWithItsKey(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	a, key := open(t, auth.Config{KeysFile: keys.Path}), keys.Create("acme", auth.Caller, "chat")
	token, err := a.MintEventsToken(accepted(t, a, key), "s1", 0, time.Now().Add(time.Hour))
	require.NoError(t, err)
	line := read(t, keys.Path)
	for was, is := range map[string]string{`["chat"]`: `["billing"]`, `["caller"]`: `["worker"]`, `"acme"`: `"beta"`} {
		authtest.Rewrite(t, keys.Path, strings.Replace(line, was, is, 1))
		refused(t, a, token, fault.Unauthenticated)
	}
	authtest.Rewrite(t, keys.Path, line)
	accepted(t, a, token)
	keys.Revoke(key)
	require.Contains(t, refused(t, a, token, fault.Unauthenticated), "revoked")
}

func TestEventsTokens(t *testing.T) {
	t.Parallel()
	const oldSecret, newSecret = "0123456789abcdef-old", "0123456789abcdef-new"
	keys := authtest.NewKeys(t)
	config := auth.Config{KeysFile: keys.Path, EventsTokenSecretFile: authtest.File(t, "\ufeff"+oldSecret+"\r\n")}
	a := open(t, config)
	mint := func(ttl time.Duration) string {
		token, err := a.MintEventsToken(accepted(t, a, keys.Create("acme", auth.Admin, "chat")), "s1", 0, time.Now().Add(ttl))
		require.NoError(t, err)
		return token
	}
	early := mint(time.Hour)
	reader := accepted(t, a, early)
	require.Equal(t, auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.EventsReader}, Agents: []string{"chat"}}, reader.Grant)
	require.Equal(t, "s1", reader.SessionID)
	require.Equal(t, "[hidden]", auth.HideTokens(early))
	require.Contains(t, refused(t, a, mint(-time.Second), fault.Unauthenticated), "expired")
	require.Contains(t, refused(t, open(t, auth.Config{KeysFile: config.KeysFile}), early, fault.Unauthenticated), "--events-token-secret-file")

	authtest.Rewrite(t, config.EventsTokenSecretFile, newSecret+"\n"+oldSecret)
	late := mint(time.Hour)
	accepted(t, a, early)
	authtest.Rewrite(t, config.EventsTokenSecretFile, newSecret)
	refused(t, a, early, fault.Unauthenticated)
	accepted(t, a, late)
}
