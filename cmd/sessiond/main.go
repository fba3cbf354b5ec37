// Command sessiond runs the session services, and talks to them. See `sessiond --help`.
package main

import (
	"os"

	"aimon.example/sessiond.git/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
