package console_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/console"
)

// startIssuer serves a discovery document that names the token endpoint, which nothing calls.
func startIssuer(t *testing.T, tokenEndpoint string) (url string, down *atomic.Bool) {
	down = new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		self := "http://" + r.Host
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{
			"issuer": self, "jwks_uri": self, "keys": []any{}, "authorization_endpoint": self + "/auth", "token_endpoint": tokenEndpoint,
		}))
	}))
	t.Cleanup(server.Close)
	return server.URL, down
}

func configOf(issuer string, signIn auth.SignInConfig) auth.Config {
	return auth.Config{OIDC: auth.OIDCConfig{Issuer: issuer, Audience: "sessiond", MaxKeyAge: time.Hour, SignIn: signIn}}
}

type site struct {
	t       *testing.T
	handler http.Handler
}

func newSite(t *testing.T, config auth.Config) site {
	authenticator, err := auth.New(config, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return site{t, console.Handler(authenticator.SignIn)}
}

func (s site) get(name string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	s.handler.ServeHTTP(recorder, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, console.Prefix+name, nil))
	return recorder
}

func (s site) connectSources() string {
	page := s.get("")
	require.Equal(s.t, http.StatusOK, page.Code)
	_, sources, _ := strings.Cut(page.Header().Get("Content-Security-Policy"), "connect-src ")
	return sources
}

func TestWithoutAClientIDThePageReachesOnlyItsGateway(t *testing.T) {
	issuer, _ := startIssuer(t, "https://tokens.example.com/token")
	for _, config := range []auth.Config{{}, configOf(issuer, auth.SignInConfig{})} {
		site := newSite(t, config)
		assert.Equal(t, "'self'", site.connectSources())
		assert.JSONEq(t, "{}", site.get("sign-in.json").Body.String())
	}
}

func TestThePageReachesTheTokenEndpointAndNoMore(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://tokens.example.com:8443/v2/token?p=staff": "'self' https://tokens.example.com:8443/v2/token",
		"https://tokens.example.com/a;b,c d":               "'self' https://tokens.example.com/a%3Bb%2Cc%20d",
		"":                                                 "'self'",
		"ftp://tokens.example.com/token":                   "'self'",
	} {
		issuer, _ := startIssuer(t, endpoint)
		site := newSite(t, configOf(issuer, auth.SignInConfig{ClientID: "console"}))
		assert.Equal(t, want, site.connectSources())
		assert.Equal(t, want == "'self'", strings.Contains(site.get("sign-in.json").Body.String(), "must be https URLs"), endpoint)
	}
}

func TestThePageIsServedWhileTheIssuerIsDown(t *testing.T) {
	issuer, down := startIssuer(t, "https://tokens.example.com/token")
	down.Store(true)
	site := newSite(t, configOf(issuer, auth.SignInConfig{ClientID: "console", Scopes: []string{"openid", " email "}}))
	assert.Equal(t, "'self'", site.connectSources())
	assert.JSONEq(t, `{"error": "the OIDC issuer cannot be reached"}`, site.get("sign-in.json").Body.String())

	down.Store(false)
	assert.Contains(t, site.get("sign-in.json").Body.String(), `"clientId":"console","scope":"openid email"`)
	down.Store(true)
	assert.Equal(t, "'self' https://tokens.example.com/token", site.connectSources())
}

func TestSignInFlagsThatCannotWorkAreRefused(t *testing.T) {
	const issuer = "https://login.example.com"
	for want, config := range map[string]auth.Config{
		"needs --oidc-issuer":    {OIDC: auth.OIDCConfig{SignIn: auth.SignInConfig{ClientID: "console"}}},
		"needs --oidc-client-id": configOf(issuer, auth.SignInConfig{AuthParams: map[string]string{"audience": "a"}}),
		"has state":              configOf(issuer, auth.SignInConfig{ClientID: "console", AuthParams: map[string]string{"state": "a"}}),
	} {
		_, err := auth.New(config, slog.New(slog.DiscardHandler))
		assert.ErrorContains(t, err, want)
	}
}
