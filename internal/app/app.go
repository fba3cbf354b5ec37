// Package app assembles a sessiond process from its flags.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectinprocess"
	"connectrpc.com/grpcreflect/v2"
	"go.uber.org/dig"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/backend"
	"aimon.example/sessiond.git/internal/lifecycle"
	"aimon.example/sessiond.git/internal/limits"
	"aimon.example/sessiond.git/internal/replicas"
	"aimon.example/sessiond.git/internal/service"
	"aimon.example/sessiond.git/services/gateway"
)

// Idle connections to an inner service are kept up to this number, and calls past it queue.
const innerConnections = 256

// An App is one process's worth of sessiond.
type App struct {
	// Each listener's Address is known once the App has started. Those that the target does not need are nil.
	Public, Internal, Admin *Listener

	config *Config
	log    *slog.Logger
	fx     *fx.App
	ready  atomic.Bool
}

// New opens the stores and checks their schemas. Extra options can decorate what the parts are given.
func New(config *Config, logTo io.Writer, extra ...fx.Option) (*App, error) {
	a := &App{config: config, log: config.Logging.logger(logTo)}

	// Parts start in this order and stop in reverse: the gateway drains while its
	// services still answer, and /healthz answers until the end.
	options := []fx.Option{fx.NopLogger, fx.Supply(a.log), service.Common, fx.Module("admin", fx.Invoke(a.serveAdmin))}
	local := config.targetedParts()
	for _, p := range local {
		options = append(options, p.Module(p.store))
	}
	if len(local) > 0 && !config.targets(targetAll) {
		options = append(options, fx.Invoke(a.serveInternal))
	}
	if config.targets(targetGateway) {
		options = append(options, fx.Provide(a.transports), fx.Invoke(a.serveGateway))
	}
	options = append(options, fx.Invoke(a.drainFirst))

	a.fx = fx.New(append(options, extra...)...)
	return a, dig.RootCause(a.fx.Err())
}

// Start returns once every listener accepts calls.
func (a *App) Start(ctx context.Context) error { return a.fx.Start(ctx) }

// Stop drains the listeners, then stops the background work and closes the stores.
func (a *App) Stop() error {
	// Each of two listeners may take the drain timeout, and a last inner call its own.
	ctx, cancel := context.WithTimeout(context.Background(), 2*(a.config.DrainTimeout+a.config.Gateway.ServiceTimeout))
	defer cancel()
	return a.fx.Stop(ctx)
}

// Serve runs until ctx ends, the process is told to stop, or a part fails.
func Serve(ctx context.Context, config *Config, logTo io.Writer) error {
	a, err := New(config, logTo)
	if err != nil {
		return err
	}
	stop := a.fx.Wait()
	if err := a.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-stop:
	}
	return a.Stop()
}

func (a *App) serveInternal(loops *lifecycle.Loops, rpc *connect.Server) {
	grpcreflect.Register(rpc)
	mux := http.NewServeMux()
	connecthttp.Mount(mux, rpc, innerWire...)
	a.Internal = a.listen(loops, "internal", "--internal-listen", a.config.InternalListen, mux)
}

// Compression would cost more than it saves between two parts of one deployment.
var innerWire = []connecthttp.Option{connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(limits.InnerMessageBytes)}

func (a *App) serveGateway(loops *lifecycle.Loops, transports gateway.Transports) {
	handler := gateway.New(a.config.Gateway, transports, loops, a.log).Handler()
	a.Public = a.listen(loops, "public", "--listen", a.config.Listen, handler)
}

// transports reaches the services of this process directly, and the others over HTTP.
func (a *App) transports(local *connect.Server, hooks fx.Lifecycle) (gateway.Transports, error) {
	client := &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
		MaxConnsPerHost:     innerConnections,
		MaxIdleConnsPerHost: innerConnections,
		IdleConnTimeout:     idleTimeout / 2,
		DisableCompression:  true,
	}}
	hooks.Append(fx.StopHook(client.CloseIdleConnections))

	transports := gateway.Transports{}
	var errs []error
	for _, p := range a.config.parts() {
		if a.config.targets(p.Name()) {
			transports[p.Name()] = connectinprocess.New(local)
			continue
		}
		set, err := replicas.New(client, p.urls)
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s-url must say where the %s service is: %w", p.Name(), p.Name(), err))
		}
		transports[p.Name()] = connecthttp.NewTransport(set, replicas.BaseURL, innerWire...)
	}
	return transports, errors.Join(errs...)
}

// drainFirst is the last to start, and so the first to stop.
func (a *App) drainFirst(hooks fx.Lifecycle, loops *lifecycle.Loops) {
	hooks.Append(fx.StartStopHook(
		func() {
			a.ready.Store(true)
			a.log.Info("ready")
		},
		func() {
			a.ready.Store(false)
			a.log.Info("draining")
			loops.Drain()
		}))
}

func (a *App) serveAdmin(pools *backend.Pools, loops *lifecycle.Loops) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if !a.ready.Load() {
			http.Error(w, "starting or draining", http.StatusServiceUnavailable)
		} else if err := pools.Ping(ctx); err != nil {
			a.log.WarnContext(ctx, "not ready", "error", err)
			http.Error(w, "a store does not answer", http.StatusServiceUnavailable)
		} else {
			_, _ = io.WriteString(w, "ok\n")
		}
	})
	a.Admin = a.listen(loops, "admin", "--admin-listen", a.config.AdminListen, mux)
}
