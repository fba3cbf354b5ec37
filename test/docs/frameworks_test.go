//go:build scenarios

package docs

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/modeltest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// The Python and TypeScript SDKs must have been set up and built, as `make test-sdks` does.
func TestTheFrameworksPagesRun(t *testing.T) {
	t.Parallel()
	pages, err := fs.Glob(project, "docs/frameworks/[a-z]*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	t.Run("README", func(t *testing.T) {
		t.Parallel()
		checkPrograms(t, section(t, read(t, "README.md"), "One line for your agent"))
	})
	for _, page := range pages {
		t.Run(strings.TrimSuffix(path.Base(page), ".md"), func(t *testing.T) {
			t.Parallel()
			checkPrograms(t, read(t, page))
		})
	}
}

// The programs find the SDKs and the frameworks as if these were installed. Workers end with the page.
const installed = `export %s
sdk='%s'
export PYTHONPATH="$sdk/python/src"
export PATH="$sdk/python/.venv/bin:$PATH"
mkdir node_modules
ln -s "$sdk"/typescript/node_modules/* node_modules
ln -s "$sdk/typescript" node_modules/sessiond
workers=
trap 'kill $workers 2>/dev/null || true; wait' EXIT
`

var interpreters = map[string]struct{ command, extension string }{
	"python": {"python", "py"},
	"ts":     {"node", "mts"},
}

// checkPrograms is checkExamples for a page whose python and ts blocks are whole programs. They use a scripted model.
func checkPrograms(t *testing.T, page string) {
	sdk, err := filepath.Abs("../../sdk")
	require.NoError(t, err)
	model := modeltest.Start(t, modeltest.Default)

	programs := 0
	page = codeBlock.ReplaceAllStringFunc(page, func(block string) string {
		match := codeBlock.FindStringSubmatch(block)
		interpreter, isProgram := interpreters[match[1]]
		if !isProgram {
			return block
		}
		programs++
		file, source := fmt.Sprintf("example%d.%s", programs, interpreter.extension), match[2]
		run := fmt.Sprintf("%s %s", interpreter.command, file)
		if strings.Contains(source, "Worker(") {
			run += ` >&2 & workers="$workers $!"`
		}
		return shellBlock(fmt.Sprintf("cat >%s <<'END'\n%sEND\n%s\n", file, source, run))
	})
	require.Positive(t, programs, "the page has no program")

	setup := shellBlock(fmt.Sprintf(installed, strings.Join(model.Env(), " "), sdk))
	checkExamples(t, apptest.Start(t, testdb.SQLite(t)).URL, setup+"\n"+page)
	require.Empty(t, model.Refusals())
}

func shellBlock(script string) string { return "```sh\n" + script + "```" }
