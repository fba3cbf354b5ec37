package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// SignInConfig holds the flags of the console's sign-in through the issuer.
type SignInConfig struct {
	ClientID   string            `name:"client-id" placeholder:"ID" help:"Let people sign in to the console through the issuer, as this public client."`
	Scopes     []string          `default:"openid" placeholder:"SCOPE" help:"The scopes that the console asks for. Some issuers give a refresh token only for offline_access."`
	AuthParams map[string]string `mapsep:"," placeholder:"NAME=VALUE" help:"More parameters of the console's authorization request, such as audience or resource."`
}

// ownParams are those that the console sets itself.
var ownParams = []string{"client_id", "code_challenge", "code_challenge_method", "redirect_uri", "response_mode", "response_type", "scope", "state"}

func (c SignInConfig) validate(issuer string) error {
	if c.ClientID != "" && issuer == "" {
		return errors.New("--oidc-client-id needs --oidc-issuer")
	}
	if c.ClientID == "" && len(c.AuthParams) > 0 {
		return errors.New("--oidc-auth-params needs --oidc-client-id")
	}
	for _, name := range ownParams {
		if _, ok := c.AuthParams[name]; ok {
			return fmt.Errorf("--oidc-auth-params has %s, which the console sets itself", name)
		}
	}
	return nil
}

// SignIn is what a browser needs to get a token from the issuer. None of it is secret.
type SignIn struct {
	Issuer   Metadata          `json:"issuer"`
	ClientID string            `json:"clientId"`
	Scope    string            `json:"scope"`
	Params   map[string]string `json:"params,omitempty"`
}

// Metadata is the part of an issuer's discovery document that a sign-in uses.
type Metadata struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	IDTokenAlgorithms     []string `json:"id_token_signing_alg_values_supported,omitempty"`
	NamesItselfInResponse bool     `json:"authorization_response_iss_parameter_supported,omitempty"`
}

// SignIn returns nil if none is configured. It asks the issuer only if that has never answered.
// An error's message may be shown to anyone.
func (a *Authenticator) SignIn(ctx context.Context) (*SignIn, error) {
	if a.issuer == nil || a.issuer.config.SignIn.ClientID == "" {
		return nil, nil
	}
	config, keys := a.issuer.config.SignIn, a.issuer.keys
	if keys.current.Load().fetchedAt.IsZero() && keys.refresh(ctx) != nil {
		return nil, errors.New("the OIDC issuer cannot be reached")
	}
	metadata := keys.current.Load().metadata
	if err := metadata.validate(); err != nil {
		return nil, err
	}
	scope := strings.Join(strings.Fields(strings.Join(config.Scopes, " ")), " ")
	return &SignIn{Issuer: metadata, ClientID: config.ClientID, Scope: scope, Params: config.AuthParams}, nil
}

func (m Metadata) validate() error {
	for _, endpoint := range []string{m.AuthorizationEndpoint, m.TokenEndpoint} {
		parsed, err := url.Parse(endpoint)
		// Only an issuer that is itself without TLS may have endpoints without it.
		if err != nil || parsed.Host == "" || (parsed.Scheme != "https" && (parsed.Scheme != "http" || !strings.HasPrefix(m.Issuer, "http:"))) {
			return fmt.Errorf("the OIDC issuer's authorization and token endpoints must be https URLs, and one is %q", endpoint)
		}
	}
	return nil
}
