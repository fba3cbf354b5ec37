package redisdb

import (
	"context"
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/grafana/dskit/backoff"
	"github.com/redis/go-redis/v9"
)

//go:embed prelude.lua
var prelude string

//go:embed guard.lua
var guard string

// A Script is Lua that may call the functions of prelude.lua, and returns a flat list.
//
// Each starts with a #! line. That makes a server which is full, a replica or unable to
// persist refuse it before it starts, and never at a command in its middle. No
// script is marked no-writes, so that a primary which has been demoted answers no reads either.
type Script struct {
	source, sha         string
	repeatable, guarded bool
}

func newScript(flags, body string, repeatable, guarded bool) *Script {
	if guarded {
		body = guard + body
	}
	source := "#!lua" + flags + "\n" + prelude + body
	sum := sha1.Sum([]byte(source))
	return &Script{source: source, sha: hex.EncodeToString(sum[:]), repeatable: repeatable, guarded: guarded}
}

// Once returns a script that is never sent again when its reply is lost. A second run of a
// compare-and-set would report a conflict with the first, and the caller would apply its rule twice.
func Once(body string) *Script { return newScript("", body, false, true) }

// OnceEvenIfFull is Once for a write that frees memory or takes no more.
func OnceEvenIfFull(body string) *Script { return newScript(" flags=allow-oom", body, false, true) }

// Repeatable returns a script that is harmless to run twice, takes little or no memory, and writes at most once.
func Repeatable(body string) *Script { return newScript(" flags=allow-oom", body, true, false) }

// RepeatableWrites is Repeatable for a script with several writes, which must not stop between them.
func RepeatableWrites(body string) *Script { return newScript(" flags=allow-oom", body, true, true) }

// Source joins the files lua/<name>.lua. It panics if one is missing.
func Source(files embed.FS, names ...string) string {
	var source []byte
	for _, name := range names {
		text, err := files.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, text...)
	}
	return string(source)
}

// A Call is the input of one run. Its keys share a slot.
type Call struct {
	Keys []string
	Args []any
}

// command overrides the driver's habit of resending after a network error.
type command struct {
	*redis.Cmd
	repeatable bool
}

func (c command) NoRetry() bool { return !c.repeatable }

func (c *Client) command(ctx context.Context, s *Script, verb, script string, call Call) command {
	const firstKey = 3
	args := append(make([]any, 0, firstKey+len(call.Keys)+len(call.Args)+1), verb, script, len(call.Keys))
	for _, key := range call.Keys {
		args = append(args, key)
	}
	if args = append(args, call.Args...); s.guarded {
		args = append(args, c.Beside(call.Keys[0], "absent", ""))
	}
	cmd := redis.NewCmd(ctx, args...)
	cmd.SetFirstKeyPos(firstKey)
	return command{cmd, s.repeatable}
}

// This outlasts the move of a Cluster slot, but leaves an outage to the caller.
var refusalBackoff = backoff.Config{MinBackoff: 10 * time.Millisecond, MaxBackoff: 250 * time.Millisecond, MaxRetries: 6}

// Run runs a script on the primary that has its keys.
func (c *Client) Run(ctx context.Context, script *Script, keys []string, args ...any) *Reply {
	call := Call{keys, args}
	if c.durable {
		return c.runDurably(ctx, script, []Call{call})[0]
	}
	for pause := backoff.New(ctx, refusalBackoff); ; {
		cmd := c.command(ctx, script, "evalsha", script.sha, call)
		err := c.Process(ctx, cmd)
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			cmd = c.command(ctx, script, "eval", script.source, call)
			err = c.Process(ctx, cmd)
		}
		if _, network := errors.AsType[net.Error](err); network {
			c.noticeFailover(ctx)
		}
		if refusedWith(err, passingRefusals) {
			if pause.Wait(); pause.Ongoing() {
				continue
			}
		}
		return newReply(cmd.Val(), err)
	}
}

// noticeFailover does what the driver does only for the commands that it may resend.
func (c *Client) noticeFailover(ctx context.Context) {
	if cluster, ok := c.UniversalClient.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
}

// RunEach is TryEach for a caller that needs every call to succeed.
func (c *Client) RunEach(ctx context.Context, script *Script, calls []Call) ([]*Reply, error) {
	replies := c.TryEach(ctx, script, calls)
	if i := slices.IndexFunc(replies, func(r *Reply) bool { return r.err != nil }); i >= 0 {
		return nil, replies[i].err
	}
	return replies, nil
}

// RunSome is TryEach for a caller that goes on without the primaries that fail. It returns the other replies.
func (c *Client) RunSome(ctx context.Context, script *Script, calls []Call) ([]*Reply, error) {
	replies := c.TryEach(ctx, script, calls)
	err := FailureOfAll(replies)
	return slices.DeleteFunc(replies, func(r *Reply) bool { return r.err != nil }), err
}

// FailureOfAll returns an error only if every reply has one.
func FailureOfAll(replies []*Reply) (err error) {
	for _, reply := range replies {
		if err = reply.Err(); err == nil {
			break
		}
	}
	return err
}

// TryEach runs a Repeatable script once for each call, in one round trip to each primary. Each reply has its own error.
func (c *Client) TryEach(ctx context.Context, script *Script, calls []Call) []*Reply {
	if c.durable {
		return c.runDurably(ctx, script, calls)
	}
	pipe, commands := c.Pipeline(), make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		commands[i] = c.command(ctx, script, "evalsha", script.sha, call).Cmd
		_ = pipe.Process(ctx, commands[i]) // It only queues the command.
	}
	_, failure := pipe.Exec(ctx)
	replies := make([]*Reply, len(calls))
	for i, cmd := range commands {
		switch result, err := cmd.Result(); {
		case redis.HasErrorPrefix(err, "NOSCRIPT"):
			replies[i] = c.Run(ctx, script, calls[i].Keys, calls[i].Args...)
		case result == nil && err == nil:
			replies[i] = newReply(nil, failure) // The pipeline failed before this command's reply.
		default:
			replies[i] = newReply(result, err)
		}
	}
	return replies
}
