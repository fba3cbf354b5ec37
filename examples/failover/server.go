package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/app"
)

// startServer spares the demo any set-up. Your own programs connect to `sessiond serve` instead.
func startServer(ctx context.Context) (url string, stop func() error, err error) {
	config := new(app.Config)
	if _, err := kong.Must(config).Parse([]string{
		"--store", "sqlite::memory:", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--log-level", "warn",
	}); err != nil {
		return "", nil, err
	}
	server, err := app.New(config, os.Stderr)
	if err != nil {
		return "", nil, err
	}
	if err := server.Start(ctx); err != nil {
		return "", nil, err
	}
	return "http://" + server.Public.Address, server.Stop, nil
}
