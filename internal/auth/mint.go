package auth

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	eventsTokenPrefix   = "sessiond-events_"
	eventsTokenAudience = "sessiond/events"
)

type eventsClaims struct {
	jwt.RegisteredClaims
	Tenant    string `json:"tenant"`
	SessionID string `json:"session"`
	// Generation keeps the token from a later session with the same id.
	Generation int64    `json:"generation"`
	Agents     []string `json:"agents,omitempty"`
	Origin     origin   `json:"origin"`
}

// MintEventsToken returns a token that reads the events of one session, as far as the minter may.
func (a *Authenticator) MintEventsToken(minter *Identity, sessionID string, generation int64, expiresAt time.Time) (string, error) {
	secrets, err := a.tokenSecrets()
	if err != nil {
		return "", err
	}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, eventsClaims{
		RegisteredClaims: jwt.RegisteredClaims{Audience: []string{eventsTokenAudience}, ExpiresAt: jwt.NewNumericDate(expiresAt)},
		Tenant:           minter.Tenant, SessionID: sessionID, Generation: generation, Agents: minter.Agents, Origin: minter.origin,
	}).SignedString([]byte(secrets[0]))
	return eventsTokenPrefix + signed, err
}

// IsEventsToken reports whether a token looks like one of MintEventsToken's.
func IsEventsToken(token string) bool { return strings.HasPrefix(token, eventsTokenPrefix) }

func (a *Authenticator) eventsReader(ctx context.Context, token string) (*Identity, error) {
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
	if errors.Is(err, jwt.ErrTokenSignatureInvalid) && a.sharedSecrets == nil {
		return nil, fault.Unauthenticated.Errorf("the events token was not made by this process: to accept another's, give all gateways the same --events-token-secret-file")
	}
	if err != nil {
		return nil, fault.Unauthenticated.Errorf("the events token is not valid: %v", err)
	}
	if err := a.checkOrigin(ctx, &claims); err != nil {
		return nil, err
	}
	grant := Grant{Tenant: claims.Tenant, Roles: []Role{EventsReader}, Agents: claims.Agents}
	return &Identity{Grant: grant, Subject: "events token", SessionID: claims.SessionID, Generation: claims.Generation}, nil
}

// checkOrigin fails once the key that the token was made with could no longer make it.
func (a *Authenticator) checkOrigin(ctx context.Context, claims *eventsClaims) (err error) {
	inForce := false
	switch {
	case claims.Origin.APIKey != "":
		var key *Identity
		key, err = a.apiKey(claims.Origin.APIKey)
		inForce = err == nil && key.HasAny(Caller) && key.Tenant == claims.Tenant && slices.Equal(key.Agents, claims.Agents)
	case a.issuer != nil:
		var signer *signingKey
		signer, err = a.issuer.keys.find(ctx, func(key signingKey) bool { return key.thumbprint == claims.Origin.SigningKey })
		inForce = signer != nil
	}
	if inForce || fault.AuthUnavailable.Is(err) {
		return err
	}
	return fault.Unauthenticated.Errorf("the key that made the events token has been revoked or changed")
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
