package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"aimon.example/sessiond.git/bench/internal/report"
)

const (
	beginMarker = "<!-- \"make bench-publish\" writes the figures for %s from here. -->\n"
	endMarker   = "<!-- To here. -->\n"
)

type publishCommand struct {
	Docs string `default:"../docs" type:"existingdir" help:"The folder of performance.md."`
}

// Run leaves the parts of the page that the last run has nothing of.
func (c *publishCommand) Run(global *commands) error {
	results, err := read(global.Out)
	if err != nil {
		return err
	}
	name := filepath.Join(c.Docs, "performance.md")
	page, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	text := string(page)
	for _, part := range results.Parts() {
		figures := part.Markdown
		if part.Name == report.TurnsPart {
			figures = "![The cost of a streamed turn, and the streams held](performance.svg)\n\n" + figures
			if err := os.WriteFile(filepath.Join(c.Docs, "performance.svg"), []byte(results.SVG()), 0o644); err != nil {
				return err
			}
		}
		begin := fmt.Sprintf(beginMarker, part.Name)
		before, rest, _ := strings.Cut(text, begin)
		_, after, found := strings.Cut(rest, endMarker)
		if !found {
			return fmt.Errorf("%s lacks the lines %q and %q", name, begin, endMarker)
		}
		text = before + begin + "\n" + figures + "\n" + endMarker + after
	}
	return os.WriteFile(name, []byte(text), 0o644)
}
