package app

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/transport/tlsconfig"
)

// Security holds the flags that say who may reach each listener.
type Security struct {
	Auth                 auth.Config `embed:""`
	AllowUnauthenticated bool        `help:"Listen beyond loopback without authentication. Anyone who can connect can then read and change everything."`
	AllowedHosts         []string    `placeholder:"NAME" help:"Without authentication, the host names besides localhost that requests may be addressed to."`
	CORSOrigins          []string    `name:"cors-origins" placeholder:"ORIGIN" help:"The web origins whose pages may call the gateway, such as https://app.example.com."`

	InternalSecretFile string `placeholder:"FILE" help:"The secret that the gateway shows and the inner services require. Of several lines, the first is sent and all are accepted."`
	InternalTLSCAFile  string `name:"internal-tls-ca-file" placeholder:"FILE" help:"The authority of the inner services' certificates. A service that has it requires the gateway's certificate too."`

	PublicTLS   tlsconfig.Files `embed:"" prefix:"tls-"`
	InternalTLS tlsconfig.Files `embed:"" prefix:"internal-tls-"`
	AdminTLS    tlsconfig.Files `embed:"" prefix:"admin-tls-"`
}

func (s *Security) authenticator(loops *lifecycle.Loops, log *slog.Logger) (*auth.Authenticator, error) {
	authenticator, err := auth.New(s.Auth, log)
	if err == nil && s.Auth.OIDC.Issuer != "" {
		loops.Every("OIDC key refresh", s.Auth.OIDC.RefreshInterval, authenticator.RefreshSigningKeys)
	}
	return authenticator, err
}

func (s *Security) guardsInternal() bool {
	return s.InternalSecretFile != "" || (s.InternalTLSCAFile != "" && s.InternalTLS.CertFile != "")
}

// checkExposure refuses to open an unguarded listener to the network, unless told to.
func (c *Config) checkExposure() error {
	var public, internal error
	if c.targets(targetGateway) {
		public = c.checkListener("--listen", c.Listen, c.Security.Auth.Enabled(), "--keys-file or --oidc-issuer")
	}
	if c.servesInternal() {
		internal = c.checkListener("--internal-listen", c.InternalListen, c.Security.guardsInternal(), "--internal-secret-file or mutual TLS")
		if c.Security.InternalTLSCAFile != "" && c.Security.InternalTLS.CertFile == "" {
			internal = errors.New("--internal-tls-ca-file needs --internal-tls-cert-file on a service, which would otherwise serve without TLS")
		}
	}
	return cmp.Or(public, internal, c.Security.checkOrigins())
}

func (c *Config) checkListener(flag, address string, guarded bool, remedy string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if guarded || isLoopback(host) || c.Security.AllowUnauthenticated {
		return nil
	}
	return fmt.Errorf("%s %s is not a loopback address, and has no authentication: set %s, or else --allow-unauthenticated", flag, address, remedy)
}

func isLoopback(host string) bool {
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || net.ParseIP(host).IsLoopback()
}

func (s *Security) checkOrigins() error {
	for i, origin := range s.CORSOrigins {
		s.CORSOrigins[i] = strings.TrimSuffix(strings.TrimSpace(origin), "/")
		if strings.Contains(origin, "*") && !s.Auth.Enabled() {
			return errors.New("a * in --cors-origins needs authentication, or pages that are not yours could read every session")
		}
		if parsed, err := url.Parse(s.CORSOrigins[i]); s.CORSOrigins[i] != "*" && (err != nil || parsed.Host == "" || parsed.Path != "") {
			return fmt.Errorf("--cors-origins has %q, which is not of the form https://HOST or https://HOST:PORT", origin)
		}
	}
	return nil
}
