package cli

import (
	"context"
	"fmt"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type grantsCommand struct {
	List   listGrantsCommand  `cmd:"" help:"List the remembered answers of a session or an agent."`
	Revoke revokeGrantCommand `cmd:"" help:"Forget a remembered answer, so that its question is asked again."`
}

type granteeFlags struct {
	SessionID string `name:"session" required:"" xor:"grantee" placeholder:"ID" help:"The session that the answers are remembered for."`
	Agent     string `required:"" xor:"grantee" placeholder:"NAME" help:"The agent that the answers are remembered for."`
}

type listGrantsCommand struct {
	granteeFlags
}

func (c *listGrantsCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	return printList(out, gateway.ListGrants(ctx, client.Grantee(c.granteeFlags)), []string{"GRANT", "CREATED", "BY", "ANSWER"}, func(grant *client.Grant) []string {
		return []string{grant.GetName(), formatTime(grant.GetCreatedAt()), answerer(grant), excerpt(grant.GetAnswer(), cellWidth)}
	})
}

// answerer says who gave the answer of a grant or a wait, if that is known.
func answerer(of interface {
	GetAnsweredBy() string
	GetOnBehalfOf() string
},
) string {
	if of.GetAnsweredBy() != "" && of.GetOnBehalfOf() != "" {
		return of.GetAnsweredBy() + " for " + of.GetOnBehalfOf()
	}
	return of.GetAnsweredBy() + of.GetOnBehalfOf()
}

type revokeGrantCommand struct {
	Grant string `arg:"" help:"The grant's name."`
	granteeFlags
}

// Run looks for the grant first. RevokeGrant takes any name, and a mistyped one would seem to be revoked.
func (c *revokeGrantCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	grantee, text := client.Grantee(c.granteeFlags), "there was no grant %q"
	for grant, err := range gateway.ListGrants(ctx, grantee) {
		if err != nil {
			return err
		}
		if grant.GetName() == c.Grant {
			text = "revoked %q"
			break
		}
	}
	if err := gateway.RevokeGrant(ctx, grantee, c.Grant); err != nil {
		return err
	}
	return out.result(&sessionv1.RevokeGrantResponse{}, fmt.Sprintf(text, c.Grant))
}
