package dbserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grafana/dskit/backoff"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// The driver would log each try at a server that is still starting.
func init() { logging.Disable() }

// A RedisNode is one server of a deployment.
type RedisNode struct {
	of    *Redis
	dir   string
	port  string
	flags []string
	// keeper kills the server when its input closes. It is nil while the server is stopped.
	keeper *janitor
}

func (r *Redis) addNode(ctx context.Context, settings string, flags ...string) (*RedisNode, error) {
	port, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	n := &RedisNode{of: r, dir: filepath.Join(r.dir, port), port: port, flags: flags}
	settings = fmt.Sprintf("bind %s\nport %s\ndir %q\nlogfile log\nrequirepass %s\n%s\n", loopback, port, n.dir, r.password, settings)
	err = errors.Join(os.Mkdir(n.dir, 0o700), os.WriteFile(n.configFile(), []byte(settings), 0o600),
		r.account.own(n.dir), r.account.own(n.configFile()))
	if err != nil {
		return nil, err
	}
	r.Nodes = append(r.Nodes, n)
	return n, n.Start(ctx)
}

func (n *RedisNode) configFile() string { return filepath.Join(n.dir, "redis.conf") }

func (n *RedisNode) address() string { return net.JoinHostPort(loopback, n.port) }

// URL returns the URL of this server alone.
func (n *RedisNode) URL() string { return "redis://:" + n.of.password + "@" + n.address() }

// Start starts a stopped server and returns once it has loaded its data.
func (n *RedisNode) Start(ctx context.Context) error {
	const script = `"$@" & read -r _; kill -KILL $!; wait`
	args := append([]string{"-c", script, "keeper", n.of.program, n.configFile()}, n.flags...)
	shell := n.of.account.command(context.WithoutCancel(ctx), "/bin/sh", args...)
	lifeline, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return err
	}
	n.keeper = &janitor{shell: shell, lifeline: lifeline}
	return n.await(ctx, "PONG", "ping")
}

// Stop kills the server and keeps its data.
func (n *RedisNode) Stop() error {
	keeper := n.keeper
	if n.keeper = nil; keeper == nil {
		return nil
	}
	return keeper.cleanUp()
}

// Wipe restarts the server without its data. A Cluster's node keeps its slots.
func (n *RedisNode) Wipe(ctx context.Context) error {
	if err := errors.Join(n.Stop(), os.RemoveAll(filepath.Join(n.dir, "appendonlydir")), os.RemoveAll(filepath.Join(n.dir, "dump.rdb"))); err != nil {
		return err
	}
	return n.Start(ctx)
}

// Do sends one command, on a connection of its own.
func (n *RedisNode) Do(ctx context.Context, args ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{
		Addr: n.address(), Password: n.of.password, Protocol: 2, MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute,
	})
	defer client.Close()
	return client.Do(ctx, args...)
}

// await repeats a command until its answer holds the text.
func (n *RedisNode) await(ctx context.Context, text string, command ...any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for pause := backoff.New(ctx, backoff.Config{MinBackoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}); pause.Ongoing(); pause.Wait() {
		if strings.Contains(fmt.Sprint(n.Do(ctx, command...).Val()), text) {
			return nil
		}
	}
	serverLog, err := os.ReadFile(filepath.Join(n.dir, "log"))
	return errors.Join(fmt.Errorf("wait for %q from the server on %s: %w\n%s", text, n.address(), ctx.Err(), serverLog), err)
}
