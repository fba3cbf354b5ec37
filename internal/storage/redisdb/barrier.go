package redisdb

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed barrier.lua
var barrierLua string

var barrierScript = Repeatable(barrierLua)

// waitTimeout bounds the wait for the disk, and then that for the replicas.
const waitTimeout = 2 * time.Second

// errNotDurable means that a command has run, and that the deployment may yet forget what it wrote or read.
var errNotDurable = errors.New("cannot confirm that Redis will keep its data")

// A barrier follows commands on their connection. It passes once all that the server
// had written by then, for any client, is on its disk and its replicas.
type barrier struct {
	state, disk, replicas *redis.Cmd
}

// A lastBarrier is what spares the next barrier on a primary some of its work.
type lastBarrier struct {
	// position was on the primary's disk.
	position string
	online   int
}

func (c *Client) lastBarrierOn(primary *redis.Client) lastBarrier {
	stored, _ := c.lastBarriers.Load(primary.Options().Addr)
	last, _ := stored.(lastBarrier)
	return last
}

// With EVALSHA, the barrier alone could be refused after the commands before it have run.
func (c *Client) barrierCommand(ctx context.Context, m marker, last lastBarrier, acknowledged int) command {
	return c.command(ctx, barrierScript, "eval", barrierScript.source, Call{[]string{m.key}, []any{m.id, c.allowLoss, last.position, acknowledged}})
}

// sendWithBarrier sends the commands and a barrier in one pipeline. The driver resends a pipeline whole or not at all.
func (c *Client) sendWithBarrier(ctx context.Context, primary *redis.Client, state command, last lastBarrier, commands []command) (b barrier) {
	pipe := primary.Pipeline()
	for _, cmd := range commands {
		_ = pipe.Process(ctx, cmd) // It only queues.
	}
	_ = pipe.Process(ctx, state)
	if b.state = state.Cmd; !c.allowLoss {
		b.disk, b.replicas = pipe.Do(ctx, "waitaof", 1, 0, waitTimeout.Milliseconds()), pipe.Do(ctx, "wait", last.online, waitTimeout.Milliseconds())
	}
	_, _ = pipe.Exec(ctx) // Each command keeps its own error.
	return b
}

// sendDurably sends commands to a primary. Unless it fails, their replies may be acted on, and that many replicas have their writes.
func (c *Client) sendDurably(ctx context.Context, primary *redis.Client, m marker, commands []command) (replicas int, err error) {
	firstHistory, last, acknowledged := "", c.lastBarrierOn(primary), 0
	for {
		b, waitedFor := c.sendWithBarrier(ctx, primary, c.barrierCommand(ctx, m, last, acknowledged), last, commands), last.online
		var history, position, policy string
		var known, online int
		if err := newReply(b.state.Result()).Scan(&history, &position, &known, &online, &policy); redis.HasErrorPrefix(err, "WIPED") {
			return 0, c.noticeWipe(m.key)
		} else if err != nil || c.allowLoss {
			return 0, err
		}
		synced, diskErr := b.disk.Int64Slice()
		copies, replicasErr := b.replicas.Int()
		if last.online = online; diskErr == nil && synced[0] == 1 {
			last.position = position
		}
		c.lastBarriers.Store(primary.Options().Addr, last)

		expected := max(known, online)
		err := cmp.Or(diskErr, replicasErr, Needs{Durable: true}.checkEviction(policy))
		switch firstHistory = cmp.Or(firstHistory, history); {
		case err != nil:
		case history != firstHistory:
			err = errors.New("the primary has changed")
		case synced[0] == 0:
			err = fmt.Errorf("it has not synced its disk within %v: set appendfsync always and no-appendfsync-on-rewrite no", waitTimeout)
		case copies >= expected && known == expected:
			return known, nil
		case copies >= expected:
			// There is a new replica, which the marker must learn of.
			commands, acknowledged = nil, copies
			continue
		case online < expected:
			err = fmt.Errorf("%d of its %d replicas are connected: bring the others back or, if they are gone for good, "+
				"run sessiond migrate --forget-missing-replicas", online, expected)
		case waitedFor < expected:
			// There are more replicas than last time. In the same history, a later barrier covers the commands too.
			commands = nil
			continue
		default:
			err = fmt.Errorf("%d of its %d replicas have answered within %v: see INFO replication for the one that lags", copies, expected, waitTimeout)
		}
		return 0, fmt.Errorf("%w: %s: %w", errNotDurable, primary.Options().Addr, err)
	}
}
