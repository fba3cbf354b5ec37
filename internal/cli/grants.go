package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type grantsCommand struct {
	List   listGrantsCommand  `cmd:"" help:"List the remembered answers that apply to a session, or those of an agent."`
	Revoke revokeGrantCommand `cmd:"" help:"Forget a remembered answer, so that its question is asked again."`
}

type granteeFlags struct {
	SessionID string `name:"session" required:"" xor:"grantee" placeholder:"ID" help:"The session that the answers are remembered for."`
	Agent     string `required:"" xor:"grantee" placeholder:"NAME" help:"The agent that the answers are remembered for."`
}

type listGrantsCommand struct {
	granteeFlags
}

// A scopedGrant is a grant with what it is remembered for.
type scopedGrant struct {
	*client.Grant
	scope client.Scope
}

// MarshalJSON adds the scope to the API's form.
func (g scopedGrant) MarshalJSON() ([]byte, error) {
	encoded, err := apiJSON{g.Grant}.MarshalJSON()
	if err != nil {
		return nil, err
	}
	// A grant has a name, so the object is not empty.
	return fmt.Appendf(nil, `{"scope":%q,%s`, g.scope, encoded[1:]), nil
}

// applicable returns the grants in the order in which they count, a session's before its agent's, and names the agent.
func (f granteeFlags) applicable(ctx context.Context, gateway *client.Client) (all []scopedGrant, agent string, _ error) {
	add := func(of client.Grantee, scope client.Scope) error {
		grants, err := collect(gateway.ListGrants(ctx, of))
		for _, grant := range grants {
			all = append(all, scopedGrant{grant, scope})
		}
		return err
	}
	if agent = f.Agent; f.SessionID != "" {
		record, err := gateway.GetRecord(ctx, f.SessionID)
		if err != nil {
			return nil, "", err
		}
		if err := add(client.Grantee{SessionID: f.SessionID}, client.ScopeSession); err != nil {
			return nil, "", err
		}
		agent = record.GetAgent()
	}
	err := add(client.Grantee{Agent: agent}, client.ScopeAgent)
	if f.SessionID != "" && errors.Is(err, client.ErrPermissionDenied) {
		err = nil // A user token sees only the session's.
	}
	return all, agent, err
}

func (c *listGrantsCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	grants, _, err := c.applicable(ctx, gateway)
	if err != nil {
		return err
	}
	rows := [][]string{{"GRANT", "SCOPE", "CREATED", "BY", "ANSWER"}}
	for _, grant := range grants {
		if !out.json {
			scope := strings.ToLower(strings.TrimPrefix(grant.scope.String(), "SCOPE_"))
			rows = append(rows, []string{grant.GetName(), scope, formatTime(grant.GetCreatedAt()), answerer(grant), excerpt(grant.GetAnswer(), cellWidth)})
		} else if err := out.printJSON(grant); err != nil {
			return err
		}
	}
	if out.json {
		return nil
	}
	return out.printTable(rows)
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
	grants, agent, err := c.applicable(ctx, gateway)
	if err != nil {
		return err
	}
	text, agentsStays := "there was no grant %q", false
	for _, grant := range grants {
		switch {
		case grant.GetName() != c.Grant:
		case grant.scope == client.ScopeAgent && c.SessionID != "":
			agentsStays = true
		default:
			text = "revoked %q"
		}
	}
	if err := gateway.RevokeGrant(ctx, client.Grantee(c.granteeFlags), c.Grant); err != nil {
		return err
	}
	if text = fmt.Sprintf(text, c.Grant); agentsStays {
		return exitf(exitConflict, "%s for the session, but the agent's grant still applies. To revoke it for all of the agent's sessions:\n"+
			"    sessiond grants revoke --agent=%s %s", text, shellWord(agent), shellArgument(c.Grant))
	}
	return out.result(&sessionv1.RevokeGrantResponse{}, text)
}
