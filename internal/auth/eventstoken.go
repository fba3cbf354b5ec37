package auth

import (
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"aimon.example/sessiond.git/internal/fault"
)

const (
	eventsTokenPrefix   = "sessiond-events_"
	eventsTokenAudience = "sessiond/events"
)

type eventsClaims struct {
	jwt.RegisteredClaims
	Tenant    string   `json:"tenant"`
	SessionID string   `json:"session"`
	Agents    []string `json:"agents,omitempty"`
}

// MintEventsToken returns a token that reads the events of one session, as far as the minter may.
func (a *Authenticator) MintEventsToken(minter *Identity, sessionID string, expiresAt time.Time) (string, error) {
	secrets, err := a.tokenSecrets()
	if err != nil {
		return "", err
	}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, eventsClaims{
		RegisteredClaims: jwt.RegisteredClaims{Audience: []string{eventsTokenAudience}, ExpiresAt: jwt.NewNumericDate(expiresAt)},
		Tenant:           minter.Tenant, SessionID: sessionID, Agents: minter.Agents,
	}).SignedString([]byte(secrets[0]))
	return eventsTokenPrefix + signed, err
}

// IsEventsToken reports whether a token looks like one of MintEventsToken's.
func IsEventsToken(token string) bool { return strings.HasPrefix(token, eventsTokenPrefix) }

func (a *Authenticator) eventsReader(token string) (*Identity, error) {
	secrets, err := a.tokenSecrets()
	if err != nil {
		return nil, err
	}
	var accepted jwt.VerificationKeySet
	for _, secret := range secrets {
		accepted.Keys = append(accepted.Keys, []byte(secret))
	}
	var claims eventsClaims
	_, err = jwt.ParseWithClaims(strings.TrimPrefix(token, eventsTokenPrefix), &claims,
		func(*jwt.Token) (any, error) { return accepted, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithAudience(eventsTokenAudience), jwt.WithExpirationRequired())
	if err != nil {
		return nil, fault.Unauthenticated.Errorf("the events token is not valid: %v", err)
	}
	grant := Grant{Tenant: claims.Tenant, Roles: []Role{EventsReader}, Agents: claims.Agents}
	return &Identity{Grant: grant, Subject: "events token", SessionID: claims.SessionID}, nil
}

func (a *Authenticator) tokenSecrets() ([]string, error) {
	if a.sharedSecrets == nil {
		return []string{a.ownSecret}, nil
	}
	secrets, err := a.sharedSecrets.Current()
	if err != nil {
		return nil, fault.AuthUnavailable.Errorf("the token secret cannot be read").WithCause(err)
	}
	return secrets, nil
}
