package app

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	connectcors "connectrpc.com/cors"
	"github.com/rs/cors"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/secretfile"
	"aimon.example/sessiond.git/internal/tlsconfig"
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

var refusals = connecthttp.NewErrorWriter()

// guardPublic adds what browsers need, and keeps other sites' pages out.
func (s *Security) guardPublic(next http.Handler) http.Handler {
	listed := func(*http.Request) bool { return false }
	// With no origins, the library would allow them all.
	if len(s.CORSOrigins) > 0 {
		sharing := cors.New(cors.Options{
			AllowedOrigins: s.CORSOrigins,
			AllowedMethods: connectcors.AllowedMethods(),
			AllowedHeaders: append(connectcors.AllowedHeaders(), "Authorization", "Last-Event-ID", "Traceparent", "Tracestate"),
			ExposedHeaders: append(connectcors.ExposedHeaders(), "Retry-After"),
			MaxAge:         7200,
		})
		next, listed = sharing.Handler(next), sharing.OriginAllowed
	}
	if s.Auth.Enabled() {
		return next
	}
	return s.refuseForeign(next, listed, fault.PermissionDenied.Errorf)
}

// refuseForeign protects a listener that asks for no token. A web page could otherwise
// call it from the user's browser, or point its own name at it and read the replies.
func (s *Security) refuseForeign(next http.Handler, originListed func(*http.Request) bool, refusef func(string, ...any) *connect.Error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		switch {
		case !s.allowsHost((&url.URL{Host: r.Host}).Hostname()):
			_ = refusals.Write(w, r, refusef("the request is addressed to %q, which --allowed-hosts does not list", r.Host))
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host && !originListed(r):
			_ = refusals.Write(w, r, refusef("the request comes from %q, which --cors-origins does not list", origin))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Security) allowsHost(host string) bool {
	return isLoopback(host) || (s.AllowUnauthenticated && net.ParseIP(host) != nil) ||
		slices.ContainsFunc(s.AllowedHosts, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), host) })
}

func (s *Security) internalSecrets() (*secretfile.Secrets, error) {
	secrets, err := secretfile.OpenSecrets(s.InternalSecretFile)
	if err != nil {
		return nil, fmt.Errorf("--internal-secret-file: %w", err)
	}
	return secrets, nil
}

// refuseGateway gives no reason, so that the gateway logs the error, and does not relay it as a verdict on its own caller.
func refuseGateway(format string, args ...any) *connect.Error {
	return connect.Errorf(connect.CodeUnauthenticated, format, args...)
}

// guardInternal lets only the gateway through. Mutual TLS has done so before any handler runs.
func (s *Security) guardInternal(next http.Handler) (http.Handler, error) {
	switch {
	case !s.guardsInternal():
		return s.refuseForeign(next, func(*http.Request) bool { return false }, refuseGateway), nil
	case s.InternalSecretFile == "":
		return next, nil
	}
	secrets, err := s.internalSecrets()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shown := sha256.Sum256([]byte(auth.BearerToken(r.Header.Get("Authorization"))))
		accepted, _ := secrets.Current()
		for _, secret := range accepted {
			if want := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(shown[:], want[:]) == 1 {
				next.ServeHTTP(w, r)
				return
			}
		}
		_ = refusals.Write(w, r, refuseGateway("the secret is not one of this service's --internal-secret-file"))
	}), err
}

// showingSecret is an HTTP client that proves to the inner services that it is the gateway.
type showingSecret struct {
	client  connecthttp.HTTPClient
	secrets *secretfile.Secrets
}

func (c showingSecret) Do(request *http.Request) (*http.Response, error) {
	secrets, err := c.secrets.Current()
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+secrets[0])
	return c.client.Do(request)
}
