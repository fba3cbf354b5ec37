package docs

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	// A target with a colon has a scheme, and is not relative.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

func TestRelativeLinksResolve(t *testing.T) {
	t.Parallel()
	docs, err := fs.Glob(project, "docs/*.md")
	require.NoError(t, err)
	frameworks, err := fs.Glob(project, "docs/frameworks/*.md")
	require.NoError(t, err)
	for _, page := range append(append(docs, frameworks...), "README.md", "CONTRIBUTING.md", "examples/README.md", "examples/fastapi-chat/README.md") {
		for _, link := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			_, err := fs.Stat(project, target)
			if assert.NoError(t, err, "a link in %s", page) && anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, "a link in %s", page)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	docs, err := fs.Glob(project, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, docs)
	table := section(t, read(t, "README.md"), "Documentation")
	for _, page := range docs {
		assert.Contains(t, table, "]("+page+")")
	}
}

func prose(t *testing.T, page string) string { return codeBlock.ReplaceAllString(read(t, page), "") }

func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(match[1], "")), " ", "-"))
	}
	return names
}
