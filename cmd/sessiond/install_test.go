//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestGoInstall installs the committed tree as a user would. It reaches no
// network, and writes nothing outside its folder but the build cache.
func TestGoInstall(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("compiles every dependency again when the build cache is cold")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("not a git checkout")
	}
	dir := t.TempDir()
	run := func(env []string, name string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), name, args...)
		var stderr strings.Builder
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
		stdout, err := cmd.Output()
		require.NoError(t, err, "%s %q: %s", name, args, &stderr)
		return strings.TrimSpace(string(stdout))
	}
	// Building this test has downloaded the dependencies, and a module cache can serve as a proxy.
	downloads := filepath.Join(run(nil, "go", "env", "GOMODCACHE"), "cache", "download")
	env := []string{
		"GOPRIVATE=aimon.example/sessiond.git", "GONOPROXY=aimon.example/sessiond.git",
		"GOPROXY=file://" + downloads, "GOSUMDB=off",
		"GOMODCACHE=" + filepath.Join(dir, "modules"), "GOBIN=" + dir,
		// Without -trimpath, each run's folder would miss the build cache.
		"GOFLAGS=-modcacherw -trimpath",
		// So would each run's commit, if the same tree did not give the same version.
		"GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z",
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=3",
		"GIT_CONFIG_KEY_0=url.file://" + dir + "/remote/.insteadOf", "GIT_CONFIG_VALUE_0=https://aimon.example/",
		"GIT_CONFIG_KEY_1=protocol.allow", "GIT_CONFIG_VALUE_1=never",
		"GIT_CONFIG_KEY_2=protocol.file.allow", "GIT_CONFIG_VALUE_2=always",
	}

	// A repository of its own, since the checkout may be shallow or on no branch.
	const remote = "remote/sessiond.git"
	run(nil, "git", "-C", root, "archive", "--output", filepath.Join(dir, "tree.tar"), "HEAD")
	run(env, "git", "init", remote)
	run(nil, "tar", "-xf", "tree.tar", "-C", remote)
	run(env, "git", "-C", remote, "add", "--force", ".")
	run(env, "git", "-C", remote, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--message=Release")
	commit := run(env, "git", "-C", remote, "rev-parse", "HEAD")

	run(env, "go", "install", "aimon.example/sessiond.git/cmd/sessiond@"+commit)
	require.Regexp(t, `^sessiond v0\.0\.0-\d+-`+commit[:12], run(nil, filepath.Join(dir, "sessiond"), "version"))
}
