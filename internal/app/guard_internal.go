package app

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/secretfile"
)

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
