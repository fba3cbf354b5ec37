// Command withdbs runs a command beside the database servers that tests share:
//
//	go run ./internal/testkit/testdb/withdbs go test -race ./services/lease/...
//
// It starts each server whose SESSIOND_TEST_*_URL variable is not set yet, sets
// the variable for the command, removes the servers afterwards and exits with
// the command's code. Redis is a Cluster, unless SESSIOND_TEST_REDIS_LAYOUT is
// single, sentinel or valkey.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

type server interface {
	URL() string
	Close() error
}

var sharedServers = []struct {
	variable string
	start    func(context.Context) (server, error)
}{
	{dbserver.PostgresVariable, func(ctx context.Context) (server, error) { return dbserver.StartPostgres(ctx) }},
	{dbserver.MongoVariable, func(ctx context.Context) (server, error) { return dbserver.StartSharedMongo(ctx) }},
	{dbserver.RedisVariable, func(ctx context.Context) (server, error) {
		return dbserver.StartRedis(ctx, cmp.Or(dbserver.RedisLayout(os.Getenv(dbserver.RedisLayoutVariable)), dbserver.RedisCluster))
	}},
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("withdbs: ")
	if len(os.Args) < 2 {
		log.Print("usage: withdbs COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	os.Exit(runWithServers(os.Args[1:]))
}

func runWithServers(command []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	env := os.Environ()
	for _, shared := range sharedServers {
		if os.Getenv(shared.variable) != "" {
			continue
		}
		started, err := shared.start(ctx)
		if errors.Is(err, dbserver.ErrNotInstalled) && !dbserver.Required() {
			// Said last, where the command's output cannot bury it.
			defer log.Printf("some tests were skipped: %v", err)
			continue
		}
		if err != nil {
			log.Print(err)
			return 1
		}
		defer func() {
			if err := started.Close(); err != nil {
				log.Printf("remove the server of %s: %v", shared.variable, err)
			}
		}()
		env = append(env, shared.variable+"="+started.URL())
	}
	return runCommand(ctx, command, env)
}

// runCommand returns the exit code that a shell would report.
func runCommand(ctx context.Context, command, env []string) int {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Print(err)
		return 127
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}
