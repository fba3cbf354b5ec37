// Package console holds the web console: static files that call the public API from the browser.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Prefix is the path under which Handler serves.
const Prefix = "/console/"

// Only the console's own files may load, and Trusted Types make the browser refuse to parse any string as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler asks for no token, since the files are the same for everyone and hold no data.
func Handler() http.Handler {
	static, _ := fs.Sub(files, "static") // It fails only on a malformed name.
	serve := http.StripPrefix(Prefix, http.FileServerFS(static))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		// Or an upgrade could leave a browser with the modules of two versions.
		w.Header().Set("Cache-Control", "no-cache")
		serve.ServeHTTP(w, r)
	})
}

// Redirect sends a visitor of / or /console to the console. The address is relative, which keeps a proxy's prefix.
func Redirect(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "."+Prefix)
	w.WriteHeader(http.StatusFound)
}
