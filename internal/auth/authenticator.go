package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"aimon.example/sessiond.git/internal/auth/secretfile"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// Config holds the flags of authentication.
type Config struct {
	KeysFile              string     `placeholder:"FILE" help:"Accept the API keys in this file, which 'sessiond keys create' writes. Changes apply at once."`
	OIDC                  OIDCConfig `embed:"" prefix:"oidc-"`
	EventsTokenSecretFile string     `placeholder:"FILE" help:"The secret that signs user tokens and events tokens, shared by all gateways. Without it, a token works only on the process that made it."`
}

// Enabled reports whether requests need a token.
func (c Config) Enabled() bool { return c.KeysFile != "" || c.OIDC.Issuer != "" }

// An Authenticator checks bearer tokens. It is safe for concurrent use.
type Authenticator struct {
	enabled bool
	// keys maps a key's fingerprint to its identity.
	keys          *secretfile.File[map[string]*Identity]
	issuer        *issuer
	sharedSecrets *secretfile.Secrets
	ownSecret     string
}

// New reads the files that config names. It contacts no issuer.
func New(config Config, log *slog.Logger) (a *Authenticator, err error) {
	a = &Authenticator{enabled: config.Enabled(), ownSecret: rand.Text() + rand.Text()}
	if err := config.OIDC.validate(); err != nil {
		return nil, err
	}
	if config.OIDC.Issuer != "" {
		a.issuer = &issuer{config: config.OIDC, keys: newSigningKeys(config.OIDC)}
	}
	if config.KeysFile != "" {
		if a.keys, err = watchKeys(config.KeysFile, log); err != nil {
			return nil, fmt.Errorf("--keys-file: %w", err)
		}
	}
	if config.EventsTokenSecretFile != "" {
		if a.sharedSecrets, err = secretfile.OpenSecrets(config.EventsTokenSecretFile); err != nil {
			return nil, fmt.Errorf("--events-token-secret-file: %w", err)
		}
	}
	return a, nil
}

// RefreshSigningKeys fetches the OIDC issuer's keys, which ends those that it has withdrawn. It needs an issuer.
func (a *Authenticator) RefreshSigningKeys(ctx context.Context) error {
	return a.issuer.keys.refresh(ctx)
}

// fingerprintOf names an API key in the tokens that it makes, without showing the hash that the keys file holds.
func fingerprintOf(tokenHash string) string { return hashOf(tokenHash) }

// watchKeys refuses a bad line at start. Later it only reports one, so that a slip in an editor locks out no other key.
func watchKeys(path string, log *slog.Logger) (*secretfile.File[map[string]*Identity], error) {
	if _, err := ListKeys(path); err != nil {
		return nil, err
	}
	return secretfile.Open(path, func(content []byte) (map[string]*Identity, error) {
		keys, err := parseKeys(content)
		if err != nil {
			log.Error("ignoring bad lines of --keys-file", "error", err)
		}
		identities := make(map[string]*Identity, len(keys))
		for _, key := range keys {
			fingerprint := fingerprintOf(key.SHA256)
			identities[fingerprint] = &Identity{Grant: key.Grant, Subject: strings.TrimSpace("key:" + key.ID + " " + key.Name), origin: origin{APIKey: fingerprint}}
		}
		return identities, nil
	})
}

// Authenticate returns who holds the token. An error's message never quotes it.
func (a *Authenticator) Authenticate(ctx context.Context, token string) (*Identity, error) {
	switch {
	// Even without authentication, so that a page works in development as it will in production.
	case strings.HasPrefix(token, userTokens.prefix):
		return a.user(ctx, token)
	case !a.enabled:
		return Anonymous, nil
	case token == "":
		return nil, fault.Unauthenticated.Errorf("the request needs the header Authorization: Bearer TOKEN")
	case IsEventsToken(token):
		return a.eventsReader(ctx, token)
	case a.issuer != nil && strings.Count(token, ".") == 2:
		return a.issuer.authenticate(ctx, token)
	default:
		return a.apiKey(fingerprintOf(hashOf(token)))
	}
}

func (a *Authenticator) apiKey(fingerprint string) (*Identity, error) {
	if a.keys != nil {
		identities, err := a.keys.Current()
		if err != nil {
			return nil, fault.AuthUnavailable.Errorf("the keys file cannot be read").WithCause(err)
		}
		if identity := identities[fingerprint]; identity != nil {
			return identity, nil
		}
	}
	return nil, fault.Unauthenticated.Errorf("the token is unknown, or has been revoked")
}

var tokenShapes = regexp.MustCompile(`(?i:` + keyPrefix + `[a-z2-7]{40,})|(` + eventsTokens.prefix + `|` + userTokens.prefix + `)?eyJ[\w-]{10,}\.[\w.-]+`)

// HideTokens replaces whatever in a text looks like an API key or a JWT.
func HideTokens(text string) string { return tokenShapes.ReplaceAllString(text, "[hidden]") }

// BearerToken returns the token of an Authorization header, or "".
func BearerToken(header string) string {
	if scheme, token, _ := strings.Cut(strings.TrimSpace(header), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
