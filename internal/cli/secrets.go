package cli

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/cli/kubesecret"
)

type createSecretsCommand struct {
	kubesecret.Config
}

func (*createSecretsCommand) BeforeReset(parsed *kong.Context) error {
	return refuseClientFlags(parsed)
}

func (c *createSecretsCommand) Run(ctx context.Context) error {
	return kubesecret.Create(ctx, c.Config, os.Stdout)
}
