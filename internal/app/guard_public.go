package app

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	connectcors "connectrpc.com/cors"
	"github.com/rs/cors"

	"aimon.example/sessiond.git/internal/contract/fault"
)

var refusals = connecthttp.NewErrorWriter()

// guardPublic adds what browsers need, and keeps other sites' pages out.
func (s *Security) guardPublic(next http.Handler) http.Handler {
	listed := func(*http.Request) bool { return false }
	// With no origins, the library would allow them all.
	if len(s.CORSOrigins) > 0 {
		sharing := cors.New(cors.Options{
			AllowedOrigins: s.CORSOrigins,
			AllowedMethods: append(connectcors.AllowedMethods(), http.MethodPut, http.MethodHead),
			AllowedHeaders: append(connectcors.AllowedHeaders(), "Authorization", "Last-Event-ID", "Traceparent", "Tracestate",
				"Range", "If-Range", "If-Match", "If-None-Match"),
			ExposedHeaders: append(connectcors.ExposedHeaders(), "Retry-After", "ETag", "Accept-Ranges", "Content-Range", "Content-Disposition"),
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
