// Command configdoc writes the configuration reference, from the flags, to the file that it is given.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/cli"
)

const introduction = `<!-- Generated from the flags by "make generate". Do not edit. -->

# Configuration

A flag beats its variable, and a variable beats the default. An empty variable counts as unset.
Durations are written like ` + "`500ms`, `30s` or `24h`, and sizes like `64MiB`" + `.

A store URL is ` + "`sqlite:FILE`, `sqlite::memory:` or `postgres://USER:PASSWORD@HOST/DATABASE`" + `.
Put one that has a password in a variable, since other users of a machine can read a process's flags.

The other commands and their flags are in [cli.md](cli.md).
`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: configdoc FILE")
	}
	var page strings.Builder
	page.WriteString(introduction)
	model := cli.Parser().Model
	for _, command := range model.Children {
		writeSection(&page, "`sessiond "+command.Name+"`", command.Flags)
	}
	writeSection(&page, "Commands that talk to a gateway", model.Flags)
	if err := os.WriteFile(os.Args[1], []byte(page.String()), 0o644); err != nil {
		log.Fatal(err)
	}
}

// writeSection lists those of the flags that have a variable, by group.
func writeSection(page *strings.Builder, title string, flags []*kong.Flag) {
	var groups []string
	rows := map[string][]string{}
	for _, flag := range flags {
		if len(flag.Envs) == 0 {
			continue
		}
		group := ""
		if flag.Group != nil {
			group = flag.Group.Title
		}
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
		rows[group] = append(rows[group], row(flag))
	}
	if len(groups) == 0 {
		return
	}
	fmt.Fprintf(page, "\n## %s\n", title)
	slices.SortStableFunc(groups, func(a, b string) int { return min(len(a), 1) - min(len(b), 1) }) // the untitled one first
	for _, group := range groups {
		if group != "" {
			fmt.Fprintf(page, "\n### %s\n", group)
		}
		page.WriteString("\n| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n" + strings.Join(rows[group], ""))
	}
}

func row(flag *kong.Flag) string {
	byDefault := ""
	if flag.Default != "" {
		byDefault = "`" + flag.Default + "`"
	}
	return fmt.Sprintf("| `--%s` | `%s` | %s | %s |\n", flag.Name, flag.Envs[0], byDefault, strings.ReplaceAll(flag.OrigHelp, "|", `\|`))
}
