package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	beginMarker = "<!-- Written by \"make bench-publish\" from here. -->\n"
	endMarker   = "<!-- To here. -->\n"
)

type publishCommand struct {
	Docs string `default:"../docs" type:"existingdir" help:"The folder of performance.md."`
}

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
	before, rest, _ := strings.Cut(string(page), beginMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", name, beginMarker, endMarker)
	}
	figures := "\n![The cost of a streamed turn, and the streams held](performance.svg)\n\n" + results.Markdown() + "\n"
	return errors.Join(
		os.WriteFile(name, []byte(before+beginMarker+figures+endMarker+after), 0o644),
		os.WriteFile(filepath.Join(c.Docs, "performance.svg"), []byte(results.SVG()), 0o644),
	)
}
