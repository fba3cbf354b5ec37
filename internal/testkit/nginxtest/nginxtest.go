// Package nginxtest puts a real nginx in front of a server, for the length of a test.
package nginxtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/conda"
)

// The settings of the proxy are in the http block, so that a directive in the location overrides them.
// The one process keeps the test's user. Only root's nginx reads "user", whose default names a group that Debian lacks.
const configuration = `
daemon off;
master_process off;
user root;
pid nginx.pid;
error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;

	proxy_http_version 1.0;
	proxy_buffering on;
	client_max_body_size 1m;
	server {
		listen %s;
		location / {
			proxy_pass %s;
			%s
		}
	}
}
`

// Start runs nginx on loopback, and returns its URL. It has the defaults of version 1.25: HTTP/1.0 to the
// upstream, buffered replies and bodies of 1 MB. Directives, such as "proxy_read_timeout 1s", go in its one location.
func Start(t testing.TB, upstreamURL string, directives ...string) (url string) {
	t.Helper()
	program, dir := install(t), t.TempDir()

	// nginx inherits the socket, so no other process can take the port, and a client may connect at once.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	socket, err := listener.File()
	require.NoError(t, err)
	defer socket.Close()

	var location strings.Builder
	for _, directive := range directives {
		if !strings.HasSuffix(directive, "}") {
			directive = strings.TrimSuffix(directive, ";") + ";"
		}
		location.WriteString(directive + "\n")
	}
	text := fmt.Appendf(nil, configuration, listener.Addr(), upstreamURL, &location)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), text, 0o600))
	args := []string{"-p", dir, "-c", "nginx.conf", "-e", "stderr"}
	complaint, err := exec.CommandContext(t.Context(), program, append(args, "-t")...).CombinedOutput()
	require.NoError(t, err, "%s", complaint)

	// The shell kills nginx when its input closes, which also happens when the test's process dies.
	const script = `NGINX='3;' "$@" & exec 3<&-; read -r _; kill -KILL $!; wait`
	shell := exec.CommandContext(context.WithoutCancel(t.Context()), "/bin/sh", append([]string{"-c", script, "keeper", program}, args...)...)
	shell.ExtraFiles, shell.Stderr = []*os.File{socket}, t.Output()
	lifeline, err := shell.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, shell.Start())
	t.Cleanup(func() {
		require.NoError(t, lifeline.Close())
		require.NoError(t, shell.Wait())
	})
	return "http://" + listener.Addr().String()
}

func install(t testing.TB) (program string) {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	bin, err := conda.Install(t.Context(), filepath.Join(cache, "sessiond"), "nginx", "1.25")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("nginx cannot be installed from conda-forge with micromamba: %v", err)
	}
	require.NoError(t, err)
	// The nginx in bin is a script that sets a prefix of its own.
	return filepath.Join(bin, "..", "sbin", "nginx")
}
