package redisdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"

	"github.com/grafana/dskit/backoff"
	"github.com/redis/go-redis/v9"
)

// Durable returns a client on the same connections whose Run and RunEach answer only with what the
// deployment will keep, and fail once it has been wiped. Reads wait too: a write whose own
// wait has failed stays visible, and a retry must not be acknowledged from it.
func (c *Client) Durable() *Client {
	durable := *c
	durable.durable = true
	return &durable
}

// runDurably routes the calls itself, because the driver would send the barrier to any node of a Cluster.
func (c *Client) runDurably(ctx context.Context, script *Script, calls []Call) []*Reply {
	replies := make([]*Reply, len(calls))
	for pause := backoff.New(ctx, refusalBackoff); ; {
		byPrimary := map[*redis.Client][]int{}
		for i, call := range calls {
			if replies[i] != nil && !replies[i].retry {
				continue
			}
			if primary, err := c.primaryOf(ctx, call.Keys[0]); err != nil {
				replies[i] = &Reply{err: err}
			} else {
				byPrimary[primary] = append(byPrimary[primary], i)
			}
		}
		var sending sync.WaitGroup
		for primary, chosen := range byPrimary {
			if send := func() { c.runOn(ctx, primary, script, calls, chosen, replies) }; len(byPrimary) == 1 {
				send()
			} else {
				sending.Go(send)
			}
		}
		sending.Wait()

		if slices.ContainsFunc(replies, func(r *Reply) bool { return r.err != nil }) {
			c.noticeFailover(ctx)
		}
		if !slices.ContainsFunc(replies, func(r *Reply) bool { return r.retry }) {
			return replies
		}
		if pause.Wait(); !pause.Ongoing() {
			return replies
		}
		// Visiting the primaries reloads a Cluster's map at once. If that fails, the old map is tried again.
		_ = c.EachPrimary(ctx, func(context.Context, *redis.Client) error { return nil })
	}
}

func (c *Client) primaryOf(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := c.UniversalClient.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return c.UniversalClient.(*redis.Client), nil
}

// runOn sets the replies of the chosen calls.
func (c *Client) runOn(ctx context.Context, primary *redis.Client, script *Script, calls []Call, chosen []int, replies []*Reply) {
	m, err := c.markerOn(ctx, primary, calls[chosen[0]].Keys[0])
	if err != nil {
		for _, i := range chosen {
			replies[i] = &Reply{err: err, retry: ranNothing(err)}
		}
		return
	}
	for verb, text := "evalsha", script.sha; len(chosen) > 0; verb, text = "eval", script.source {
		commands := make([]command, len(chosen))
		for n, i := range chosen {
			commands[n] = c.command(ctx, script, verb, text, calls[i])
		}
		barrierErr := c.sendShared(ctx, primary, m, commands)
		if refusedWith(barrierErr, redirections) {
			c.movingMarker.Store(&m.key)
		}
		var unknown []int
		for n, i := range chosen {
			if verb == "evalsha" && redis.HasErrorPrefix(commands[n].Err(), "NOSCRIPT") {
				unknown = append(unknown, i)
			} else {
				replies[i] = c.replyAfter(barrierErr, commands[n])
			}
		}
		chosen = unknown
	}
}

func (c *Client) replyAfter(barrierErr error, cmd command) *Reply {
	switch err := cmd.Err(); {
	case errors.Is(barrierErr, ErrWiped):
		return &Reply{err: barrierErr}
	case err != nil:
		return &Reply{err: err, retry: ranNothing(err) || (cmd.repeatable && c.leftToResend(err))}
	case barrierErr == nil:
		return newReply(cmd.Val(), nil)
	}
	reply := &Reply{err: barrierErr, retry: cmd.repeatable && (ranNothing(barrierErr) || c.leftToResend(barrierErr))}
	if !errors.Is(barrierErr, errNotDurable) {
		reply.err = fmt.Errorf("%w: %w", errNotDurable, barrierErr)
	}
	return reply
}

func ranNothing(err error) bool {
	return refusedWith(err, passingRefusals) || refusedWith(err, redirections)
}

// leftToResend reports whether a connection has broken, and the driver has not tried another: a Cluster's node clients do not.
func (c *Client) leftToResend(err error) bool {
	_, cluster := c.UniversalClient.(*redis.ClusterClient)
	return cluster && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE))
}
