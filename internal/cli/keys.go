package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/auth"
)

type keysCommand struct {
	KeysFile string `required:"" placeholder:"FILE" help:"The file that 'serve --keys-file' reads."`

	Create createKeyCommand `cmd:"" help:"Add a key, and print its token. The file keeps only the token's hash."`
	List   listKeysCommand  `cmd:"" help:"List the keys that are in force."`
	Revoke revokeKeyCommand `cmd:"" help:"Void a key."`
}

func (*keysCommand) BeforeReset(parsed *kong.Context) error { return refuseClientFlags(parsed, "json") }

type createKeyCommand struct {
	Tenant string      `required:"" placeholder:"NAME" help:"The tenant. What was stored without authentication belongs to 'default'."`
	Roles  []auth.Role `name:"role" required:"" placeholder:"ROLE" help:"caller, worker or admin. Repeatable."`
	Agents []string    `name:"agent" sep:"none" placeholder:"NAME" help:"An agent whose sessions the key reaches. Repeatable. Default: all."`
	Name   string      `placeholder:"TEXT" help:"What lists and the audit log call the key."`
}

func (c *createKeyCommand) Run(keys *keysCommand, out *console) error {
	grant := auth.Grant{Tenant: c.Tenant, Roles: c.Roles, Agents: c.Agents}
	if err := grant.Validate(); err != nil {
		return usagef("the key is not valid: %w", err)
	}
	token, key, err := auth.CreateKey(keys.KeysFile, c.Name, grant)
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(map[string]string{"id": key.ID, "token": token})
	}
	if out.stderr.terminal {
		out.notef("created key %s; its token cannot be shown again", key.ID)
	}
	_, err = fmt.Fprintln(out.stdout, token)
	return err
}

type listKeysCommand struct{}

func (*listKeysCommand) Run(keys *keysCommand, out *console) error {
	inForce, err := auth.ListKeys(keys.KeysFile)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "NAME", "TENANT", "ROLES", "AGENTS", "CREATED"}}
	for _, key := range inForce {
		if !out.json {
			rows = append(rows, keyRow(key))
		} else if err := out.printJSON(key); err != nil {
			return err
		}
	}
	if out.json {
		return nil
	}
	return out.printTable(rows)
}

func keyRow(key auth.Key) []string {
	var roles []string
	for _, role := range key.Roles {
		roles = append(roles, string(role))
	}
	created := ""
	if !key.CreatedAt.IsZero() {
		created = key.CreatedAt.Local().Format(time.RFC3339)
	}
	return []string{key.ID, key.Name, key.Tenant, strings.Join(roles, ","), cmp.Or(strings.Join(key.Agents, ","), "(all)"), created}
}

type revokeKeyCommand struct {
	ID string `arg:"" help:"The key's id, from 'keys list', or its token."`
}

func (c *revokeKeyCommand) Run(keys *keysCommand, out *console) error {
	key, err := auth.RevokeKey(keys.KeysFile, strings.TrimSpace(c.ID))
	switch {
	case errors.Is(err, auth.ErrNoSuchKey):
		return exitf(exitNotFound, "%w", err)
	case err != nil:
		return err
	case out.json:
		return out.printJSON(map[string]string{"id": key.ID})
	}
	_, err = fmt.Fprintln(out.stdout, "revoked", key.ID)
	return err
}
