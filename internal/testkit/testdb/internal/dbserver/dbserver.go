// Package dbserver finds, installs and runs throwaway database servers. They
// listen on loopback, never run as root, and do not outlive the process that
// started them.
package dbserver

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
)

// ErrNotInstalled means that a server's programs could be neither found nor
// installed. The error that wraps it names what to install.
var ErrNotInstalled = errors.New("not installed")

// Required reports whether a missing server is a failure rather than a reason
// to skip tests, so that CI cannot pass without testing a backend.
func Required() bool { return os.Getenv("CI") != "" }

const loopback = "127.0.0.1"

// freePort picks below the range from which kernels assign ports, so that no
// outgoing connection or ":0" listener takes the port of a stopped server.
func freePort(ctx context.Context) (string, error) {
	const first, limit, attempts = 10000, 32768, 100
	var err error
	for range attempts {
		port := strconv.Itoa(first + rand.IntN(limit-first))
		var listener net.Listener
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, port))
		if err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}
