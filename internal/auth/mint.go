package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// A mintedKind is a sort of token that gateways sign themselves. Its audience keeps it from passing for the other sort.
type mintedKind struct{ name, prefix, audience string }

var (
	eventsTokens = mintedKind{"events token", "sessiond-events_", "sessiond/events"}
	userTokens   = mintedKind{"user token", "sessiond-user_", "sessiond/user"}
)

type mintedClaims struct {
	// The subject is the owner, if there is one.
	jwt.RegisteredClaims
	Tenant    string `json:"tenant"`
	SessionID string `json:"session,omitempty"`
	// Generation keeps an events token from a later session with the same id.
	Generation int64    `json:"generation,omitempty"`
	Agents     []string `json:"agents,omitempty"`
	Origin     origin   `json:"origin"`
}

// MintEventsToken returns a token that reads the events of one session, as far as the minter may.
func (a *Authenticator) MintEventsToken(minter *Identity, sessionID string, generation int64, expiresAt time.Time) (string, error) {
	return a.mint(eventsTokens, minter, minter.Owner, expiresAt, mintedClaims{SessionID: sessionID, Generation: generation, Agents: minter.Agents})
}

// MintUserToken returns a token for one owner's sessions with those agents, which the minter must reach.
func (a *Authenticator) MintUserToken(minter *Identity, owner string, agents []string, expiresAt time.Time) (string, error) {
	return a.mint(userTokens, minter, owner, expiresAt, mintedClaims{Agents: agents})
}

func (a *Authenticator) mint(kind mintedKind, minter *Identity, owner string, expiresAt time.Time, claims mintedClaims) (string, error) {
	secrets, err := a.tokenSecrets()
	if err != nil {
		return "", err
	}
	claims.Subject, claims.Audience, claims.ExpiresAt = owner, []string{kind.audience}, jwt.NewNumericDate(expiresAt)
	claims.Tenant, claims.Origin = minter.Tenant, minter.origin
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secrets[0]))
	return kind.prefix + signed, err
}

// IsEventsToken reports whether a token looks like one of MintEventsToken's.
func IsEventsToken(token string) bool { return strings.HasPrefix(token, eventsTokens.prefix) }

func (a *Authenticator) eventsReader(ctx context.Context, token string) (*Identity, error) {
	claims, err := a.verify(ctx, eventsTokens, token)
	if err != nil {
		return nil, err
	}
	grant := Grant{Tenant: claims.Tenant, Roles: []Role{EventsReader}, Agents: claims.Agents}
	return &Identity{Grant: grant, Subject: eventsTokens.name, Owner: claims.Subject, SessionID: claims.SessionID, Generation: claims.Generation}, nil
}

func (a *Authenticator) user(ctx context.Context, token string) (*Identity, error) {
	claims, err := a.verify(ctx, userTokens, token)
	if err != nil {
		return nil, err
	}
	grant := Grant{Tenant: claims.Tenant, Roles: []Role{User}, Agents: claims.Agents}
	return &Identity{Grant: grant, Subject: "user:" + claims.Subject, Owner: claims.Subject, ExpiresAt: claims.ExpiresAt.Time, origin: claims.Origin}, nil
}

func (a *Authenticator) verify(ctx context.Context, kind mintedKind, token string) (*mintedClaims, error) {
	secrets, err := a.tokenSecrets()
	if err != nil {
		return nil, err
	}
	var accepted jwt.VerificationKeySet
	for _, secret := range secrets {
		accepted.Keys = append(accepted.Keys, []byte(secret))
	}
	claims := new(mintedClaims)
	_, err = jwt.ParseWithClaims(strings.TrimPrefix(token, kind.prefix), claims,
		func(*jwt.Token) (any, error) { return accepted, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithAudience(kind.audience), jwt.WithExpirationRequired())
	if errors.Is(err, jwt.ErrTokenSignatureInvalid) && a.sharedSecrets == nil {
		return nil, fault.Unauthenticated.Errorf("the %s was not made by this process: to accept another's, give all gateways the same --events-token-secret-file", kind.name)
	}
	if err != nil {
		return nil, fault.Unauthenticated.Errorf("the %s is not valid: %v", kind.name, err)
	}
	return claims, a.checkOrigin(ctx, kind, claims)
}

// checkOrigin fails once the key that the token was made with could no longer make it.
func (a *Authenticator) checkOrigin(ctx context.Context, kind mintedKind, claims *mintedClaims) (err error) {
	inForce := !a.enabled
	switch {
	case claims.Origin.APIKey != "":
		var key *Identity
		key, err = a.apiKey(claims.Origin.APIKey)
		inForce = err == nil && key.HasAny(Caller) && key.Tenant == claims.Tenant && key.MayUseAll(claims.Agents)
	case a.issuer != nil:
		var signer *signingKey
		signer, err = a.issuer.keys.find(ctx, func(key signingKey) bool { return key.thumbprint == claims.Origin.SigningKey })
		inForce = signer != nil
	}
	if inForce || fault.AuthUnavailable.Is(err) {
		return err
	}
	return fault.Unauthenticated.Errorf("the key that made the %s has been revoked or changed", kind.name)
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
