package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"aimon.example/sessiond.git/bench/internal/report"
)

const (
	beginMarker = "<!-- Written by \"make bench-publish\" from here. -->\n"
	endMarker   = "<!-- To here. -->\n"
)

type publishCommand struct {
	Docs string `default:"../docs" type:"existingdir" help:"The folder of performance.md."`
}

func (c *publishCommand) Run(global *commands) error {
	encoded, err := os.ReadFile(filepath.Join(global.Out, resultsFile))
	if err != nil {
		return err
	}
	var results report.Results
	if err := json.Unmarshal(encoded, &results); err != nil {
		return fmt.Errorf("%s: %w", resultsFile, err)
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
	figures := "\n![Durable turns a second](performance.svg)\n\n" + results.Markdown() + "\n"
	return errors.Join(
		os.WriteFile(name, []byte(before+beginMarker+figures+endMarker+after), 0o644),
		os.WriteFile(filepath.Join(c.Docs, "performance.svg"), []byte(results.SVG()), 0o644),
	)
}
