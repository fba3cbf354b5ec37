package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/transport/tlsconfig"
	"aimon.example/sessiond.git/internal/transport/tlsconfig/tlstest"
)

// These flags are only parsed. Nothing is started, so none of the addresses is ever bound.
func TestUnsafeFlagsAreRefused(t *testing.T) {
	t.Parallel()
	for flags, complaint := range map[string]string{
		"--listen :7420":                                                    "--listen :7420 is not a loopback address",
		"--listen 0.0.0.0:7420":                                             "--keys-file or --oidc-issuer",
		"--listen [::]:7420":                                                "--allow-unauthenticated",
		"--listen a.example:7420":                                           "not a loopback address",
		"--listen :7420 --tls-cert-file c --tls-key-file k":                 "not a loopback address",
		"--target lease --internal-listen :7421 --keys-file f":              "--internal-secret-file or mutual TLS",
		"--target lease --internal-listen :7421 --internal-tls-cert-file c": "--internal-secret-file or mutual TLS",
		"--target lease --internal-tls-ca-file a":                           "needs --internal-tls-cert-file",
		"--cors-origins *":                                                  "needs authentication",
		"--cors-origins https://*":                                          "needs authentication",
		"--cors-origins a.example":                                          "https://HOST",

		"--listen localhost:7420":                                         "",
		"--listen [::1]:7420":                                             "",
		"--listen :7420 --keys-file f":                                    "",
		"--listen :7420 --allow-unauthenticated":                          "",
		"--cors-origins * --keys-file f":                                  "",
		"--target lease --listen :7420":                                   "",
		"--target lease --internal-listen :7421 --internal-secret-file s": "",
		"--target lease --internal-listen :7421 --internal-tls-cert-file c --internal-tls-ca-file a": "",
	} {
		if _, err := kong.Must(new(app.Config)).Parse(strings.Fields(flags)); complaint == "" {
			assert.NoError(t, err, flags)
		} else {
			assert.ErrorContains(t, err, complaint, flags)
		}
	}
}

const anyProcedure = v1.RecordServiceListRecordsProcedure

func TestWithoutAuthenticationForeignHostsAndOriginsAreRefused(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--allowed-hosts", "Dev.example", "--cors-origins", "https://app.example/")
	for header, complaint := range map[[2]string]string{
		{"Host", "localhost:1"}:           "",
		{"Host", "[::1]:1"}:               "",
		{"Host", "dev.example:1"}:         "",
		{"Origin", p.node.URL}:            "",
		{"Origin", "https://app.example"}: "",
		{"Host", "other.example"}:         "--allowed-hosts",
		{"Host", "localhost.example"}:     "--allowed-hosts",
		{"Origin", "http://app.example"}:  "--cors-origins",
		{"Origin", "http://localhost:1"}:  "--cors-origins",
		{"Origin", "null"}:                "--cors-origins",
	} {
		response, body := p.postJSON(anyProcedure, "{}", header[:]...)
		if complaint == "" {
			assert.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", header, body)
			continue
		}
		assert.Equal(t, http.StatusForbidden, response.StatusCode, header)
		assert.Contains(t, body, complaint)
		response, _ = p.send(http.MethodGet, p.node.URL+"/v1/sessions/s/events?turnId=none", "", header[:]...)
		assert.Equal(t, http.StatusForbidden, response.StatusCode, header)
	}

	inner := apptest.Start(t, inMemory, "--target", "lease").InternalURL + leasev1.LeaseServiceFindHolderProcedure
	for header, complaint := range map[string]string{"Host": "--allowed-hosts", "Origin": "--cors-origins"} {
		_, body := p.send(http.MethodPost, inner, `{"sessionKey": "s"}`, "Content-Type", "application/json", header, "other.example")
		assert.Contains(t, body, complaint)
	}
}

func TestCORS(t *testing.T) {
	t.Parallel()
	const ours, allowOrigin = "https://app.example", "Access-Control-Allow-Origin"
	preflight := func(p peer, origin string) http.Header {
		response, _ := p.send(http.MethodOptions, p.node.URL+anyProcedure, "", "Origin", origin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type,last-event-id")
		return response.Header
	}
	byDefault, keys := secured(t)
	require.Empty(t, preflight(byDefault, ours).Get(allowOrigin))
	response, _ := byDefault.as(keys.Create("acme", auth.Caller)).postJSON(anyProcedure, "{}", "Origin", ours, "Host", "any.example")
	require.Equal(t, http.StatusOK, response.StatusCode, "a token makes the Host and Origin guards needless")
	require.Empty(t, response.Header.Get(allowOrigin))

	p, keys := secured(t, "--cors-origins", ours)
	require.Equal(t, ours, preflight(p, ours).Get(allowOrigin))
	require.Empty(t, preflight(p, "https://other.example").Get(allowOrigin))
	response, _ = p.postJSON(anyProcedure, "{}", "Origin", ours)
	require.Equal(t, http.StatusUnauthorized, response.StatusCode)
	require.Equal(t, ours, response.Header.Get(allowOrigin), "a page can read why it was refused")
	require.Contains(t, response.Header.Get("Access-Control-Expose-Headers"), "Retry-After")
	token := p.as(keys.Create("acme", auth.Caller)).eventsToken(0)
	response, _ = p.send(http.MethodGet, p.node.URL+"/v1/sessions/"+p.id+"/events?turnId=none&token="+token, "", "Origin", ours)
	require.Equal(t, http.StatusNotFound, response.StatusCode)
	require.Equal(t, ours, response.Header.Get(allowOrigin))
}

func tlsFlags(prefix string, files tlsconfig.Files) []string {
	return []string{prefix + "tls-cert-file", files.CertFile, prefix + "tls-key-file", files.KeyFile}
}

// trusting shakes hands anew for each call.
func (p peer) trusting(authority *tlstest.Authority, own tlsconfig.Files) peer {
	config, err := own.Client(authority.File)
	p.must.NoError(err)
	return p.over(&http.Transport{TLSClientConfig: config, DisableKeepAlives: true, ForceAttemptHTTP2: true})
}

func TestEachListenerServesTLSAndRenewsItsCertificate(t *testing.T) {
	t.Parallel()
	authority := tlstest.NewAuthority(t)
	public, inner, admin := authority.Issue("public"), authority.Issue("inner"), authority.Issue("admin")
	p := alone(t, t.Output(), inMemory, slices.Concat(tlsFlags("--", public), tlsFlags("--internal-", inner), tlsFlags("--admin-", admin),
		[]string{"--target", "gateway,lease,records,inbox,signal,idempotency,tasks"})...).trusting(authority, tlsconfig.Files{})
	p.complete(p.startTurn())

	for name, listener := range map[string]struct {
		url   string
		files tlsconfig.Files
	}{"public": {p.node.URL, public}, "inner": {p.node.InternalURL, inner}, "admin": {p.node.AdminURL, admin}} {
		shown := func() string {
			response, _ := p.send(http.MethodGet, listener.url+"/healthz", "")
			require.Equal(t, 2, response.ProtoMajor)
			return response.TLS.PeerCertificates[0].Subject.CommonName
		}
		require.Equal(t, name, shown())
		renewed := authority.Issue("renewed")
		require.NoError(t, os.Rename(renewed.CertFile, listener.files.CertFile))
		require.Equal(t, name, shown(), "the old pair serves until the new key is there too")
		require.NoError(t, os.Rename(renewed.KeyFile, listener.files.KeyFile))
		require.Equal(t, "renewed", shown())
	}
}

// gatewayTo starts a process that has all it needs but the lease service.
func gatewayTo(t *testing.T, lease *apptest.Server, flags ...string) peer {
	return alone(t, t.Output(), inMemory, append(flags, "--target", "gateway,records,inbox,signal,idempotency,tasks", "--lease-url", lease.InternalURL)...)
}

func (p peer) cannotReachItsService() {
	p.t.Helper()
	refused(p, "SERVICE_UNAVAILABLE", p.Claim, p.claimRequest())
}

func TestInnerServicesRequireTheSecret(t *testing.T) {
	t.Parallel()
	oldSecret, newSecret := unique("the-old-secret"), unique("the-new-secret")
	accepted, shown := authtest.File(t, oldSecret+"\n"), authtest.File(t, "\ufeff"+oldSecret+"\r\n")
	lease := apptest.Start(t, inMemory, "--target", "lease", "--internal-secret-file", accepted)
	gatewayTo(t, lease).cannotReachItsService()
	p := gatewayTo(t, lease, "--internal-secret-file", shown)
	p.release(p.claim())

	authtest.Rewrite(t, shown, newSecret)
	p.cannotReachItsService()

	for _, step := range [][2]string{
		{shown, oldSecret}, {accepted, oldSecret + "\n" + newSecret}, {shown, newSecret + "\n" + oldSecret}, {accepted, newSecret},
	} {
		authtest.Rewrite(t, step[0], step[1])
		p.release(p.claim())
	}
	authtest.Rewrite(t, shown, oldSecret)
	p.cannotReachItsService()

	authtest.Rewrite(t, accepted, "\n")
	response, _ := p.send(http.MethodPost, lease.InternalURL+leasev1.LeaseServiceFindHolderProcedure, "{}", "Content-Type", "application/json")
	require.Equal(t, http.StatusUnauthorized, response.StatusCode, "an empty file does not make the empty secret right")
}

func TestInnerServicesRequireAClientCertificate(t *testing.T) {
	t.Parallel()
	authority, stranger := tlstest.NewAuthority(t), tlstest.NewAuthority(t)
	mutual := func(issuer, trusted *tlstest.Authority) []string {
		return append(tlsFlags("--internal-", issuer.Issue("part")), "--internal-tls-ca-file", trusted.File)
	}
	lease := apptest.Start(t, inMemory, append(mutual(authority, authority), "--target", "lease")...)
	p := gatewayTo(t, lease, mutual(authority, authority)...)
	p.complete(p.startTurn())
	gatewayTo(t, lease, mutual(stranger, authority)...).cannotReachItsService()
	gatewayTo(t, lease, mutual(authority, stranger)...).cannotReachItsService()

	ask := func(own tlsconfig.Files) error {
		client := connect.NewClient(connecthttp.NewTransport(p.trusting(authority, own).http, lease.InternalURL))
		_, err := leasev1.NewLeaseServiceClient(client).FindHolder(p.ctx, &leasev1.FindHolderRequest{SessionKey: "s"})
		return err
	}
	require.NoError(t, ask(authority.Issue("gateway")))
	require.Error(t, ask(tlsconfig.Files{}))
}
