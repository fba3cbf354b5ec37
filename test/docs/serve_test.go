package docs

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestTheCLIPageRuns(t *testing.T) {
	t.Parallel()
	target := apptest.Start(t, testdb.SQLite(t)).URL
	script := strings.Join(blocks(read(t, "docs/cli.md"), "sh"), "")
	output := runWithOwnServer(t, strings.ReplaceAll(script, "http://127.0.0.1:8420", target))
	const transcript = "[1] user\nhello\n[2] assistant\nHELLO"
	require.Regexp(t, outputPattern("HELLO\nSession: s1\n"+transcript), withoutSpace(output))

	moved, err := runScript(t, target, "sessiond show s1")
	require.NoError(t, err)
	require.Regexp(t, outputPattern(transcript), withoutSpace(moved))
}

func TestTheExportOnTheCLIPageImports(t *testing.T) {
	t.Parallel()
	export := strings.Join(blocks(read(t, "docs/cli.md"), "json"), "")
	url := apptest.Start(t, testdb.SQLite(t)).URL
	output, err := runScript(t, url, "sessiond import <<'END'\n"+export+"END\nsessiond show s1")
	require.NoError(t, err)
	require.Regexp(t, outputPattern(`Last turn: t1-a (suspended)...{"role":"user","content":"hi"}`), withoutSpace(output))
}

func TestTheSecurityPageStartsAServerThatNeedsItsKey(t *testing.T) {
	t.Parallel()
	output := runWithOwnServer(t, blocks(read(t, "docs/security.md"), "sh")[0]+
		`SESSIOND_TOKEN= sessiond list || echo "without the key: $?"`)
	require.Contains(t, output, "without the key: 8")
}

// The server takes free ports, and the script learns the public one from its log.
// Jobs end in reverse order, so that a worker can still release its sessions.
const ownServerPrelude = `
export SESSIOND_LISTEN=127.0.0.1:0 SESSIOND_ADMIN_LISTEN=127.0.0.1:0
started=
trap 'for job in $started; do kill $job && wait $job || true; done; wait' EXIT
mkfifo log
find_server() {
	exec 3<log
	while read -r line <&3; do
		echo "$line" >&2
		case $line in *listener=public*)
			address=${line##*address=}
			SESSIOND_URL=http://${address%% *}
			cat <&3 >&2 &
			return
		esac
	done
	return 1
}
`

var backgroundJob = regexp.MustCompile(`(?m)^.* &$`)

// runWithOwnServer runs a script that starts `sessiond serve` in the background.
func runWithOwnServer(t *testing.T, script string) string {
	t.Helper()
	require.Regexp(t, `(?m)^sessiond serve.* &$`, script)
	script = backgroundJob.ReplaceAllStringFunc(script, func(line string) string {
		const remember = ` started="$! $started"`
		if strings.HasPrefix(line, "sessiond serve") {
			return "2>log " + line + remember + "; find_server"
		}
		return line + remember
	})
	// Until the server is found, the URL is one that nothing can listen on.
	output, err := runScript(t, "http://127.0.0.1:0", ownServerPrelude+script)
	require.NoError(t, err, output)
	return output
}
