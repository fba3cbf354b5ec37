package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/grafana/dskit/services"

	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/internal/transport/connlimit"
	"aimon.example/sessiond.git/internal/transport/tlsconfig"
)

const (
	idleTimeout = 2 * time.Minute
	// Each live session parks two calls, and a worker may have thousands on one connection.
	maxStreams = 10_000
	// Any stranger can make a connection keep this much in memory.
	maxHeaderBytes = 32 << 10
	maxFrameBytes  = 32 << 10
)

// headerTimeout is how long a request's headers may take. For a connection's first request, it runs from the connection's start.
func (c *Config) headerTimeout() time.Duration { return min(10*time.Second, c.ClientTimeout) }

// A Listener serves HTTP/1.1, and HTTP/2 with or without TLS.
type Listener struct {
	// Address is the one it is bound to.
	Address string
	TLS     bool

	server  *http.Server
	limiter *connlimit.Limiter
	// unused holds the connections that have sent nothing yet.
	unused sync.Map
}

// An endpoint is where and how a listener listens.
type endpoint struct {
	name, flag, address string
	certificate         tlsconfig.Files
	// clientCAFile, if set, makes TLS mutual.
	clientCAFile   string
	maxConnections int
}

func (a *App) listen(loops *lifecycle.Loops, recorder *telemetry.Telemetry, at endpoint, handler http.Handler) (*Listener, error) {
	name := at.name
	tlsConfig, err := at.certificate.Server(at.clientCAFile)
	if err != nil {
		return nil, fmt.Errorf("TLS of the %s listener: %w", name, err)
	}
	l, timeout := &Listener{TLS: tlsConfig != nil, limiter: connlimit.New(at.maxConnections, recorder.Meter, name)}, a.config.ClientTimeout
	l.server = &http.Server{
		TLSConfig: tlsConfig,
		Handler:   dropStalledReaders(handler, timeout),
		Protocols: new(http.Protocols),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreams, WriteByteTimeout: timeout, MaxReadFrameSize: maxFrameBytes,
			MaxReceiveBufferPerStream: budget.StreamWindowBytes, MaxReceiveBufferPerConnection: budget.ConnectionWindowBytes,
		},
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: a.config.headerTimeout(),
		ReadTimeout:       timeout, // It ends with the request's body, so it does not cut a parked call short.
		IdleTimeout:       idleTimeout,
		ConnContext:       l.limiter.ConnContext,
		ConnState:         l.track,
		ErrorLog:          slog.NewLogLogger(a.log.With("listener", name).Handler(), slog.LevelWarn),
	}
	l.server.Protocols.SetHTTP1(true)
	l.server.Protocols.SetHTTP2(true)
	l.server.Protocols.SetUnencryptedHTTP2(true)

	failed := make(chan error, 1)
	start := func(ctx context.Context) error {
		socket, err := new(net.ListenConfig).Listen(ctx, "tcp", at.address)
		if err != nil {
			return fmt.Errorf("%w: choose another %s", err, at.flag)
		}
		l.Address = socket.Addr().String()
		a.log.InfoContext(ctx, "listening", "listener", name, "address", l.Address)
		go func() {
			if l.TLS {
				failed <- l.server.ServeTLS(socket, "", "")
			} else {
				failed <- l.server.Serve(socket)
			}
			l.closeUnused()
		}()
		return nil
	}
	run := func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		}
	}
	stop := func(error) error {
		ctx, cancel := context.WithTimeout(context.Background(), a.config.DrainTimeout)
		defer cancel()
		l.limiter.Stop()
		if err := l.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		a.log.Warn("dropping the calls that outlasted --drain-timeout", "listener", name)
		return l.server.Close()
	}
	loops.Add(name+" listener", services.NewBasicService(start, run, stop))
	return l, nil
}

func (l *Listener) track(conn net.Conn, state http.ConnState) {
	l.limiter.ConnState(conn, state)
	if state == http.StateNew {
		l.unused.Store(conn, nil)
	} else {
		l.unused.Delete(conn)
	}
}

// closeUnused spares Shutdown the five seconds that it would wait for the connections that clients dial ahead.
func (l *Listener) closeUnused() {
	l.unused.Range(func(conn, _ any) bool {
		_ = conn.(net.Conn).Close()
		return true
	})
}
