// Package auth turns a bearer token into an identity: a tenant, roles, and
// perhaps a list of agents. What each role may do is the gateway's to say.
package auth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A Role is a set of things that a token may do.
type Role string

// The roles that keys and OIDC tokens can have.
const (
	Caller Role = "caller"
	Worker Role = "worker"
	Admin  Role = "admin"
)

// User is the role of an end user: of a token made by MintUserToken, or of an OIDC token that has no other.
const User Role = "user"

// EventsReader is the role of a token made by MintEventsToken.
const EventsReader Role = "events"

func (r Role) grantable() bool { return r == Caller || r == Worker || r == Admin }

// UnmarshalText takes a role as people type it, in any letter case.
func (r *Role) UnmarshalText(text []byte) error {
	if *r = Role(strings.ToLower(strings.TrimSpace(string(text)))); !r.grantable() {
		return fmt.Errorf("%q is not a role: use caller, worker or admin", text)
	}
	return nil
}

// A Grant is what a token gives.
type Grant struct {
	// Tenant is the tenant's name. keys.DefaultTenantName owns what was stored without authentication.
	Tenant string `json:"tenant"`
	Roles  []Role `json:"roles"`
	// Agents, unless nil, are the only agents whose sessions the token reaches.
	Agents []string `json:"agents,omitempty"`
}

// Validate checks that the names are ids, which keeps one tenant's keys apart from another's.
func (g Grant) Validate() error {
	if err := sessionmodel.ValidateID(g.Tenant); err != nil {
		return fmt.Errorf("the tenant %w", err)
	}
	if len(g.Roles) == 0 {
		return errors.New("it has no role")
	}
	// Taken for "all agents", an empty list would mean the opposite of what it says.
	if g.Agents != nil && len(g.Agents) == 0 {
		return errors.New("its list of agents is empty")
	}
	for _, agent := range g.Agents {
		if err := sessionmodel.ValidateID(agent); err != nil {
			return fmt.Errorf("an agent %w", err)
		}
	}
	return nil
}

// Equal reports whether two grants give the same.
func (g Grant) Equal(other Grant) bool {
	return g.Tenant == other.Tenant && slices.Equal(g.Roles, other.Roles) && slices.Equal(g.Agents, other.Agents)
}

// An Identity is who makes a request.
type Identity struct {
	Grant
	// Subject names the key or user in the audit log. It is no secret.
	Subject string
	// Owner is set for a User, and for an EventsReader that one has made. A User's token lasts until ExpiresAt.
	Owner     string
	ExpiresAt time.Time
	// SessionID and Generation name the one session of an EventsReader.
	SessionID  string
	Generation int64

	origin origin
}

// An origin is the key that an identity rests on. A minted token carries its minter's, and ends with it.
type origin struct {
	// APIKey is the fingerprint of an API key.
	APIKey string `json:"apiKey,omitempty"`
	// SigningKey is the thumbprint of the issuer's key that signed an OIDC token.
	SigningKey string `json:"signingKey,omitempty"`
}

// Anonymous is everyone, where there is no authentication.
var Anonymous = &Identity{Grant: Grant{Tenant: keys.DefaultTenantName, Roles: []Role{Admin}}, Subject: "anonymous"}

// HasAny reports whether the identity has one of the roles. An admin has them all.
func (i *Identity) HasAny(roles ...Role) bool {
	return slices.ContainsFunc(i.Roles, func(role Role) bool { return role == Admin || slices.Contains(roles, role) })
}

// MayUse reports whether the identity reaches the agent's sessions.
func (i *Identity) MayUse(agent string) bool {
	return len(i.Agents) == 0 || slices.Contains(i.Agents, agent)
}

// MayUseAll takes a list of agents, in which none stands for all.
func (i *Identity) MayUseAll(agents []string) bool {
	return len(i.Agents) == 0 || len(agents) > 0 && !slices.ContainsFunc(agents, func(agent string) bool { return !i.MayUse(agent) })
}

// IsUser reports whether the identity reaches only its owner's sessions.
func (i *Identity) IsUser() bool { return slices.Contains(i.Roles, User) }
