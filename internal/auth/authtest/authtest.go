// Package authtest gives tests API keys, secrets and a local OIDC issuer.
package authtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/auth"
)

// File writes a file that lasts as long as the test, and returns its path.
func File(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	Rewrite(t, path, content)
	return path
}

// Rewrite replaces a file in one step, so that a running server never sees half of it.
func Rewrite(t testing.TB, path, content string) {
	require.NoError(t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

// Keys is a keys file.
type Keys struct {
	Path string
	t    testing.TB
}

// NewKeys returns an empty one.
func NewKeys(t testing.TB) Keys { return Keys{Path: File(t, ""), t: t} }

// Flag has a server accept the keys.
func (k Keys) Flag() string { return "--keys-file=" + k.Path }

// Create returns the token of a new key, which is named after its role.
func (k Keys) Create(tenant string, role auth.Role, agents ...string) string {
	token, _, err := auth.CreateKey(k.Path, string(role), auth.Grant{Tenant: tenant, Roles: []auth.Role{role}, Agents: agents})
	require.NoError(k.t, err)
	return token
}

// Revoke voids a key.
func (k Keys) Revoke(token string) {
	_, err := auth.RevokeKey(k.Path, token)
	require.NoError(k.t, err)
}

// Null is a claim's value that is written as JSON's null.
var Null = json.RawMessage("null")

// Audience is the audience of an Issuer's tokens.
const Audience = "sessiond"

// An Issuer is an OIDC issuer on loopback.
type Issuer struct {
	URL string
	// Down makes it answer 503.
	Down atomic.Bool
	// Fetches counts the requests for its keys.
	Fetches atomic.Int64

	t testing.TB
	// published holds the keys that it publishes. The last one signs.
	published atomic.Pointer[[]jose.JSONWebKey]
}

// NewIssuer starts one that lasts as long as the test.
func NewIssuer(t testing.TB) *Issuer {
	mock, err := mockoidc.NewServer(nil)
	require.NoError(t, err)
	issuer := &Issuer{t: t}
	issuer.published.Store(&[]jose.JSONWebKey{{Key: mock.Keypair.PrivateKey, KeyID: "first", Algorithm: "RS256"}})
	require.NoError(t, mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case issuer.Down.Load():
				w.WriteHeader(http.StatusServiceUnavailable)
			case r.URL.Path == mockoidc.JWKSEndpoint:
				issuer.serveKeys(w)
			default:
				next.ServeHTTP(w, r)
			}
		})
	}))
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, mock.Start(socket, nil))
	t.Cleanup(func() { _ = mock.Server.Close() })
	issuer.URL = mock.Issuer()
	return issuer
}

func (i *Issuer) serveKeys(w http.ResponseWriter) {
	i.Fetches.Add(1)
	// Real issuers also publish keys of kinds that sessiond cannot use.
	keys := []any{map[string]string{"kty": "OKP", "crv": "X448", "x": "AA"}}
	for _, key := range *i.published.Load() {
		keys = append(keys, key.Public())
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"keys": keys}) // It fails only if the client has left.
}

// Rotate publishes a new key, and signs with it from now on.
func (i *Issuer) Rotate(keyID string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(i.t, err)
	i.published.Store(new(append(slices.Clone(*i.published.Load()), jose.JSONWebKey{Key: key, KeyID: keyID, Algorithm: "ES256"})))
}

// WithdrawOldest stops publishing the oldest key.
func (i *Issuer) WithdrawOldest() { i.published.Store(new((*i.published.Load())[1:])) }

// Flags have a server accept the issuer's tokens.
func (i *Issuer) Flags() []string {
	return []string{"--oidc-issuer", i.URL, "--oidc-audience", Audience}
}

// Claims returns those of a caller of the tenant acme, with changes. A change to nil removes a claim.
func (i *Issuer) Claims(changes jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"iss": i.URL, "aud": Audience, "sub": "user-1", "exp": time.Now().Add(time.Hour).Unix(), "tenant": "acme", "role": "caller"}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

// Token signs such claims.
func (i *Issuer) Token(changes jwt.MapClaims) string {
	keys := *i.published.Load()
	key := keys[len(keys)-1]
	unsigned := jwt.NewWithClaims(jwt.GetSigningMethod(key.Algorithm), i.Claims(changes))
	unsigned.Header["kid"] = key.KeyID
	token, err := unsigned.SignedString(key.Key)
	require.NoError(i.t, err)
	return token
}
