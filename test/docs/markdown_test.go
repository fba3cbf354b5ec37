// Package docs holds the tests that keep the documentation true.
package docs

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var project = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(project, name)
	require.NoError(t, err)
	return string(text)
}

// section returns the text under a second-level heading.
func section(t *testing.T, page, heading string) string {
	t.Helper()
	_, text, found := strings.Cut(page, "\n## "+heading+"\n")
	require.True(t, found, "no section is called %q", heading)
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

// codeBlock captures a fenced block's language and its content.
var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// blocks returns the content of the fenced blocks in a language.
func blocks(text, language string) (contents []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		if block[1] == language {
			contents = append(contents, block[2])
		}
	}
	return contents
}
