//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/transport/tlsconfig/tlstest"
)

func TestKeysAreCreatedListedAndRevoked(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	printed := sh.output("keys", "create", "--keys-file", "keys", "--tenant", "acme", "--role", "Caller", "--role", "worker", "--agent", "a", "--agent", "b,c", "--name", "web")
	require.Regexp(t, `^sessiond_\w+\n$`, printed)
	first := strings.TrimSpace(printed)

	server := apptest.Start(t, "sqlite::memory:", "--keys-file", filepath.Join(sh.dir, "keys"))
	sh = sh.with("SESSIOND_KEYS_FILE=keys", "SESSIOND_URL="+server.URL, "SESSIOND_TOKEN="+first)
	second := decodeObject(t, sh.output("keys", "create", "--json", "--tenant=beta", "--role=admin"))
	secondID, secondToken := strings.Trim(string(second["id"]), `"`), strings.Trim(string(second["token"]), `"`)
	require.Regexp(t, `(?m)^\w+ +web +acme +caller,worker +a,b,c +\S+\n`+secondID+` +beta +admin +\(all\)`, sh.output("keys", "list"))
	require.Contains(t, sh.output("keys", "list", "--json"), `"agents":["a","b,c"]`)

	sh.run(0, "list", "--token", secondToken)
	require.Equal(t, "revoked "+secondID+"\n", sh.output("keys", "revoke", secondID))
	sh.run(8, "list", "--token", secondToken)
	sh.run(3, "keys", "revoke", secondID)
	require.NotContains(t, sh.output("keys", "revoke", first), first)
	sh.run(8, "list")

	for complaint, flags := range map[string][]string{
		"is not a role":     {"--tenant=t", "--role=root"},
		"--role":            {"--tenant=t"},
		"the tenant":        {"--tenant=", "--role=admin"},
		"an agent":          {"--tenant=t", "--role=admin", "--agent="},
		"has no flag --url": {"--tenant=t", "--role=admin", "--url", server.URL},
	} {
		require.Contains(t, sh.run(2, append([]string{"keys", "create"}, flags...)...).stderr.String(), complaint)
	}
	require.Empty(t, sh.output("keys", "list", "--json"))
}

func TestEachCommandWorksWithItsRoleOverTLS(t *testing.T) {
	t.Parallel()
	keys, authority := authtest.NewKeys(t), tlstest.NewAuthority(t)
	certificate := authority.Issue("gateway")
	server := apptest.Start(t, "sqlite::memory:", keys.Flag(), "--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile)
	untrusting := newShell(t).with("SESSIOND_URL=" + server.URL)
	sh := untrusting.with("SESSIOND_CA_FILE=" + authority.File)
	caller, worker := sh.with("SESSIOND_TOKEN="+keys.Create("acme", auth.Caller)), sh.with("SESSIOND_TOKEN="+keys.Create("acme", auth.Worker))

	worker.work(`echo "${SESSIOND_TOKEN-no token} for $SESSIOND_SESSION_ID"`)
	require.Equal(t, "no token for s\n", caller.output(submit("s", "x")...))
	turnID := strings.TrimSpace(caller.output(submit("s", "x", "--no-wait")...))
	caller.run(0, "tail", "s", "--turn", turnID)
	caller.run(0, "show", "s")
	caller.run(0, "interrupt", "s")
	worker.run(0, "yield", "s")

	require.Contains(t, untrusting.run(5, "list").stderr.String(), "certificate")
	require.Contains(t, sh.run(8, "list").stderr.String(), "Bearer")
	require.Contains(t, worker.run(8, "yield", "s", "--force").stderr.String(), "admin")
	caller.work("true").exits(8)
	caller.run(8, "delete", "s")
	adminFile := authtest.File(t, "\ufeff"+keys.Create("acme", auth.Admin)+"\r\n")
	caller.run(0, "delete", "s", "--token-file", adminFile)
	require.Contains(t, caller.with("SESSIOND_TOKEN_FILE="+adminFile).run(2, "list").stderr.String(), "both set")
}

func TestNoMessageShowsAToken(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	token := keys.Create("acme", auth.Caller)
	keys.Revoke(token)
	sh := newShell(t).with("SESSIOND_TOKEN="+token, "SESSIOND_URL="+apptest.Start(t, "sqlite::memory:", keys.Flag()).URL)
	for _, c := range []struct {
		code int
		args []string
	}{
		{0, []string{"list", "--help", "--token", token}},
		{2, []string{"list", token}},
		{2, []string{"list", "--token-file", token}},
		{2, []string{"list", "--token", "Bearer " + token}},
		{3, []string{"keys", "revoke", keys.Flag(), token}},
		{8, []string{"list"}},
	} {
		p := sh.run(c.code, c.args...)
		require.NotContains(t, p.stdout.String()+p.stderr.String(), token)
	}
}
