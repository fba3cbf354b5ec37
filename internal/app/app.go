// Package app assembles a sessiond process from its flags.
package app

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/grpcreflect/v2"
	"go.uber.org/dig"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/telemetry/export"
	"aimon.example/sessiond.git/services/gateway"
)

// An App is one process's worth of sessiond.
type App struct {
	// Each listener's Address is known once the App has started. Those that the target does not need are nil.
	Public, Internal, Admin *Listener

	config   *Config
	capacity capacity
	log      *slog.Logger
	fx       *fx.App
	ready    atomic.Bool
}

// New opens the stores and checks their schemas. Extra options can decorate what the parts are given.
func New(config *Config, logTo io.Writer, extra ...fx.Option) (*App, error) {
	a := &App{config: config, capacity: config.capacity(), log: config.Logging.logger(logTo)}

	// Parts start in this order and stop in reverse: the gateway drains while its
	// services still answer, and /healthz answers until the end.
	options := []fx.Option{fx.NopLogger, fx.Supply(a.log), fx.Provide(a.telemetry), service.Common, fx.Module("admin", fx.Invoke(a.serveAdmin))}
	options = append(options, fx.Decorate(config.sizePools))
	for _, p := range config.targetedParts() {
		options = append(options, p.Module(p.store))
	}
	if config.servesInternal() {
		options = append(options, fx.Invoke(a.serveInternal))
	}
	if config.targets(targetGateway) {
		options = append(options, fx.Provide(systemResolver, a.transports), fx.Invoke(a.serveGateway))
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
	ctx, cancel := context.WithTimeout(context.Background(), a.config.DrainDelay+2*(a.config.DrainTimeout+a.config.Gateway.ServiceTimeout))
	defer cancel()
	return a.fx.Stop(ctx)
}

// The collector runs whenever the heap has doubled, which for a small one is many times a second.
// The ballast counts as heap, but is never touched, and so takes no memory itself.
const ballastBytes = 32 << 20

// Serve runs until ctx ends, the process is told to stop, or a part fails.
func Serve(ctx context.Context, config *Config, logTo io.Writer) error {
	log := config.Logging.logger(logTo)
	export.LogErrorsTo(log)
	limit := limitMemory(log)
	defer runtime.KeepAlive(make([]byte, min(ballastBytes, limit/16)))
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

func (a *App) telemetry(hooks fx.Lifecycle) (*telemetry.Telemetry, error) {
	name := "sessiond"
	if !a.config.targets(targetAll) {
		for _, target := range a.config.Target {
			name += "-" + normalTarget(target)
		}
	}
	return export.New(name, hooks, a.log)
}

func (a *App) serveInternal(loops *lifecycle.Loops, rpc *connect.Server, recorder *telemetry.Telemetry) error {
	grpcreflect.Register(rpc)
	mux := http.NewServeMux()
	connecthttp.Mount(mux, withinBudget(rpc), innerWire...)
	security := &a.config.Security
	handler, err := security.guardInternal(a.budget(recorder, "internal", limits.InnerMessageBytes).Handler(mux))
	if err != nil {
		return err
	}
	at := endpoint{"internal", "--internal-listen", a.config.InternalListen, security.InternalTLS, security.InternalTLSCAFile, a.capacity.connections}
	a.Internal, err = a.listen(loops, recorder, at, handler)
	return err
}

func (a *App) serveGateway(loops *lifecycle.Loops, transports gateway.Transports, recorder *telemetry.Telemetry) error {
	security := &a.config.Security
	authenticator, err := security.authenticator(loops, a.log)
	if err != nil {
		return err
	}
	room := gateway.Capacity{Budget: a.budget(recorder, "public", limits.RequestBytes), Calls: a.capacity.calls, Connections: a.capacity.connections}
	handler, err := gateway.New(a.config.Gateway, room, transports, authenticator, loops, a.log, recorder)
	if err != nil {
		return err
	}
	at := endpoint{"public", "--listen", a.config.Listen, security.PublicTLS, "", a.capacity.connections}
	a.Public, err = a.listen(loops, recorder, at, security.guardPublic(handler))
	return err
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
			if delay := a.config.DrainDelay; delay > 0 {
				a.log.Info("not ready, but serving until --drain-delay has passed", "delay", delay)
				time.Sleep(delay)
			}
			a.log.Info("draining")
			loops.Drain()
		}))
}
