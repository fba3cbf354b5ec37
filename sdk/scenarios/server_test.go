//go:build scenarios

package scenarios

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/deploytest"
)

type server struct {
	address string
	kill    func()
}

// startServer serves the database in dir. An empty address means one that no other server will take over.
func startServer(t *testing.T, binary, dir, address string) *server {
	if address == "" {
		address = deploytest.Address(t) + ":0"
	}
	cmd := exec.Command(binary, "serve", "--store", "sqlite:"+filepath.Join(dir, "sessiond.db"),
		"--listen", address, "--admin-listen", "127.0.0.1:0", "--log-format", "json",
		"--poll-interval", "500ms", "--sweep-interval", "500ms")
	cmd.Env = []string{} // no SESSIOND_ or OTEL_ variable may reach it
	log := must(cmd.StderrPipe())(t)
	require.NoError(t, cmd.Start())
	s := &server{kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(s.kill)

	var seen strings.Builder
	for lines := json.NewDecoder(io.TeeReader(log, &seen)); s.address == ""; {
		var line struct{ Msg, Listener, Address string }
		require.NoError(t, lines.Decode(&line), "the server wrote: %s", &seen)
		if line.Msg == "listening" && line.Listener == "public" {
			s.address = line.Address
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return s
}

// A lossyProxy breaks the first two calls of some methods: it loses the request of one, and the reply of the next.
type lossyProxy struct {
	methods []string
	next    http.Handler

	mu    sync.Mutex
	calls map[string]int
}

// loseCalls puts a lossyProxy before the drivers that start from now on.
func (s *scene) loseCalls(methods ...string) {
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(s.url))(s))
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy := &lossyProxy{methods: methods, next: forward, calls: map[string]int{}}
	listener := httptest.NewServer(proxy)
	s.url = listener.URL
	s.Cleanup(func() {
		listener.Close()
		for _, method := range methods {
			require.Greater(s, proxy.calls[method], 2, "calls of %s", method)
		}
	})
}

func (p *lossyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := path.Base(r.URL.Path)
	p.mu.Lock()
	p.calls[method]++
	call := p.calls[method]
	p.mu.Unlock()
	if call > 2 || !slices.Contains(p.methods, method) {
		p.next.ServeHTTP(w, r)
		return
	}
	if call == 2 {
		p.next.ServeHTTP(httptest.NewRecorder(), r)
	}
	panic(http.ErrAbortHandler)
}
