package auth_test

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func open(t *testing.T, config auth.Config) *auth.Authenticator {
	t.Helper()
	a, err := auth.New(config, slog.New(slog.NewTextHandler(t.Output(), nil)))
	require.NoError(t, err)
	return a
}

func accepted(t *testing.T, a *auth.Authenticator, token string) *auth.Identity {
	t.Helper()
	identity, err := a.Authenticate(t.Context(), token)
	require.NoError(t, err)
	return identity
}

func refused(t *testing.T, a *auth.Authenticator, token string, reason fault.Reason) string {
	t.Helper()
	_, err := a.Authenticate(t.Context(), token)
	require.Equal(t, reason.Name, fault.ReasonOf(err), "%v", err)
	require.NotContains(t, err.Error(), token)
	return err.Error()
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestOnlyTheHashIsStored(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "keys")
	grant := auth.Grant{Tenant: "acme", Roles: []auth.Role{auth.Caller, auth.Worker}, Agents: []string{"chat"}}
	token, key, err := auth.CreateKey(path, "web", grant)
	require.NoError(t, err)

	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(token)))
	require.Contains(t, read(t, path), hash)
	require.NotContains(t, read(t, path), strings.TrimPrefix(token, "sessiond_"))
	if info, err := os.Stat(path); runtime.GOOS != "windows" {
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode())
	}

	a := open(t, auth.Config{KeysFile: path})
	require.EqualExportedValues(t, &auth.Identity{Grant: grant, Subject: "key:" + key.ID + " web"}, accepted(t, a, token))
	refused(t, a, hash, fault.Unauthenticated)
	require.Equal(t, "a [hidden].", auth.HideTokens("a "+token+"."))
}

func TestKeysFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(string) string{
		"BOM":             func(s string) string { return "\ufeff" + s },
		"CRLF":            func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines":     func(s string) string { return "\n# ours\n" + strings.ReplaceAll(s, "\n", "\n \t\n") },
		"no last newline": strings.TrimSpace,
		"a capital role":  func(s string) string { return strings.ReplaceAll(s, `["worker"]`, `["Worker"]`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			keys := authtest.NewKeys(t)
			first, second := keys.Create("a", auth.Worker), keys.Create("b", auth.Worker)
			authtest.Rewrite(t, keys.Path, edit(read(t, keys.Path)))
			a := open(t, auth.Config{KeysFile: keys.Path})

			third := keys.Create("c", auth.Worker)
			for tenant, token := range map[string]string{"a": first, "b": second, "c": third} {
				require.Equal(t, auth.Grant{Tenant: tenant, Roles: []auth.Role{auth.Worker}}, accepted(t, a, token).Grant)
			}
			keys.Revoke(first)
			refused(t, a, first, fault.Unauthenticated)
			accepted(t, a, second)
		})
	}
}

func TestABadLineIsNamedAndLocksOutNoOtherKey(t *testing.T) {
	t.Parallel()
	for complaint, change := range map[string][2]string{
		"invalid character":   {`{`, `oops`},
		`member name "agent"`: {`"agents"`, `"agent"`},
		"duplicate":           {`["chat"]`, `["chat"],"agents":null`},
		`"agents" is null`:    {`["chat"]`, `null`},
		"agents is empty":     {`["chat"]`, `[]`},
		"is not a role":       {`["admin"]`, `["root"]`},
		"the tenant":          {`"acme"`, `"a\u001fb"`},
		"64 hex digits":       {`"sha256":"`, `"sha256":"0`},
		"after top-level":     {`}`, `} {}`},
	} {
		t.Run(complaint, func(t *testing.T) {
			t.Parallel()
			keys, log := authtest.NewKeys(t), new(strings.Builder)
			good, spoilt := keys.Create("acme", auth.Caller), keys.Create("acme", auth.Admin, "chat")
			config := auth.Config{KeysFile: keys.Path}
			running, err := auth.New(config, slog.New(slog.NewTextHandler(log, nil)))
			require.NoError(t, err)

			first, second, _ := strings.Cut(read(t, keys.Path), "\n")
			authtest.Rewrite(t, keys.Path, first+"\n\n"+strings.Replace(second, change[0], change[1], 1))
			accepted(t, running, good)
			refused(t, running, spoilt, fault.Unauthenticated)
			require.Equal(t, 1, strings.Count(log.String(), "line 3: "), log)

			_, err = auth.New(config, slog.New(slog.DiscardHandler))
			require.ErrorContains(t, err, keys.Path+": line 3: ")
			require.ErrorContains(t, err, complaint)
		})
	}
}

func TestAMissingKeysFileAdmitsNobody(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	token, a := keys.Create("acme", auth.Caller), open(t, auth.Config{KeysFile: keys.Path})
	require.NoError(t, os.Rename(keys.Path, keys.Path+"~"))
	refused(t, a, token, fault.AuthUnavailable)
	require.NoError(t, os.Rename(keys.Path+"~", keys.Path))
	accepted(t, a, token)
}

func TestAnEditThatKeepsTheSizeAndTheTimeIsSeen(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	token := keys.Create("old", auth.Caller)
	edited := strings.Replace(read(t, keys.Path), `"old"`, `"new"`, 1)
	// A second ahead, so that the file is still fresh when a busy machine comes to read it.
	tick := time.Now().Add(time.Second)
	require.NoError(t, os.Chtimes(keys.Path, tick, tick))
	a := open(t, auth.Config{KeysFile: keys.Path})
	if time.Since(tick) > time.Second {
		t.Skip("the machine stalled for longer than a file system's tick")
	}
	require.NoError(t, os.WriteFile(keys.Path, []byte(edited), 0o600))
	require.NoError(t, os.Chtimes(keys.Path, tick, tick))
	require.Equal(t, "new", accepted(t, a, token).Tenant)
}
