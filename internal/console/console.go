// Package console holds the web console: static files that call the public API from the browser.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/auth"
)

//go:embed static
var files embed.FS

// Prefix is the path under which Handler serves.
const Prefix = "/console/"

// Only the console's own files may load, and Trusted Types make the browser refuse to parse any string as HTML.
// connect-src is last, so that the issuer can be added.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"

// An issuer that hangs must not keep out those who have an API key.
const issuerPatience = 3 * time.Second

// Handler asks for no token, since what it serves is the same for everyone and holds no tenant's data.
// describe is [auth.Authenticator.SignIn].
func Handler(describe func(context.Context) (*auth.SignIn, error)) http.Handler {
	static, _ := fs.Sub(files, "static") // It fails only on a malformed name.
	serve := http.StripPrefix(Prefix, http.FileServerFS(static))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		// Or an upgrade could leave a browser with the files of two versions.
		w.Header().Set("Cache-Control", "no-cache")

		ctx, cancel := context.WithTimeout(r.Context(), issuerPatience)
		defer cancel()
		switch r.URL.Path {
		case Prefix + "sign-in.json":
			signIn, err := describe(ctx)
			serveSignIn(w, signIn, err)
			return
		case Prefix:
			// The page learns of a failure from sign-in.json.
			if signIn, _ := describe(ctx); signIn != nil {
				w.Header().Set("Content-Security-Policy", policy+" "+sourceOf(signIn.Issuer.TokenEndpoint))
			}
		}
		serve.ServeHTTP(w, r)
	})
}

func serveSignIn(w http.ResponseWriter, signIn *auth.SignIn, err error) {
	reply := struct {
		OIDC  *auth.SignIn `json:"oidc,omitempty"`
		Error string       `json:"error,omitempty"`
	}{OIDC: signIn}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		reply.Error = err.Error()
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(reply) // It fails only if the client has left.
}

// These have a meaning in a policy, and are legal in a URL.
var policyEscapes = strings.NewReplacer(";", "%3B", ",", "%2C", "*", "%2A")

// sourceOf allows one endpoint, and nothing else on its host. A source cannot have a query.
func sourceOf(endpoint string) string {
	parsed, _ := url.Parse(endpoint) // SignIn has checked it.
	return policyEscapes.Replace(parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath())
}

// Redirect sends a visitor of / or /console to the console. The address is relative, which keeps a proxy's prefix.
func Redirect(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "."+Prefix)
	w.WriteHeader(http.StatusFound)
}
