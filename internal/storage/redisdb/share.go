package redisdb

import (
	"context"

	"github.com/redis/go-redis/v9"

	"aimon.example/sessiond.git/internal/storage/batch"
)

// Callers with one route share a pipeline and its barrier, which costs more than most scripts.
type route struct {
	address string
	marker  marker
	// The driver resends a pipeline only if it may resend every command.
	repeatable bool
}

type sharedSend struct {
	primary  *redis.Client
	commands []command
	err      error
}

// sendShared is sendDurably for the commands of one script, perhaps with those of other callers.
func (c *Client) sendShared(ctx context.Context, primary *redis.Client, m marker, commands []command) error {
	send := &sharedSend{primary: primary, commands: commands}
	if err := c.groupFor(primary, m, commands[0].repeatable).Do(ctx, send); err != nil {
		for _, cmd := range commands {
			cmd.SetErr(err)
		}
		return err
	}
	return send.err
}

func (c *Client) groupFor(primary *redis.Client, m marker, repeatable bool) *batch.Group[*sharedSend] {
	key := route{primary.Options().Addr, m, repeatable}
	group, ok := c.groups.Load(key)
	if !ok {
		group, _ = c.groups.LoadOrStore(key, batch.NewGroup(batch.ForPool(primary.Options().PoolSize), func(ctx context.Context, sends []*sharedSend) {
			var commands []command
			for _, send := range sends {
				commands = append(commands, send.commands...)
			}
			_, err := c.sendDurably(ctx, sends[0].primary, m, commands)
			for _, send := range sends {
				send.err = err
			}
		}))
	}
	return group.(*batch.Group[*sharedSend])
}
