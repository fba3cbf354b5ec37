package cli

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type userTokenCommand struct {
	Owner  idFlag       `required:"" placeholder:"OWNER" help:"The end user whose sessions the token reaches."`
	Agents []string     `name:"agent" required:"" sep:"none" placeholder:"NAME" help:"An agent that the user may talk to. Repeatable."`
	TTL    durationFlag `name:"ttl" placeholder:"DURATION" help:"How long the token lasts, up to 24h. Default: 1h."`
}

func (c *userTokenCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	for _, agent := range c.Agents {
		if strings.Contains(agent, ",") {
			out.notef("%q is the name of one agent; for several, repeat --agent", agent)
		}
	}
	token, expiresAt, err := gateway.CreateUserToken(ctx, string(c.Owner), c.Agents, time.Duration(c.TTL))
	if err != nil {
		return err
	}
	return out.result(&sessionv1.CreateUserTokenResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, token)
}
