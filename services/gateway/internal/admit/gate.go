// Package admit decides which calls a gateway serves: by role, by each tenant's quotas, and by load. It also records them.
package admit

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/batch"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/internal/transport/connlimit"
)

// Config is what a Gate needs.
type Config struct {
	Authenticator *auth.Authenticator
	Quotas        *Tenants
	// ServiceTimeout bounds each call to an inner service.
	ServiceTimeout time.Duration
	Log            *slog.Logger
	Telemetry      *telemetry.Telemetry
}

// A Gate stands before every public call.
type Gate struct {
	Config
	meters meters
	// authOutages keeps an issuer's outage from logging a line for each request.
	authOutages rate.Sometimes
}

// NewGate returns a Gate, and registers its metrics.
func NewGate(config Config) *Gate {
	return &Gate{Config: config, meters: newMeters(config.Telemetry.Meter.Under("gateway"), config.Quotas), authOutages: rate.Sometimes{Interval: 10 * time.Second}}
}

// Admit checks the token, the role, the load and the rate, before any of the request's body is read. Then it serves the call.
func (g *Gate) Admit(ctx context.Context, procedure, token string, serve func(context.Context) error) (err error) {
	c := &Call{gate: g, token: token, room: budget.From(ctx), began: time.Now()}
	defer func() { g.observe(ctx, procedure, c, err) }()
	if c.Identity, err = g.authenticate(ctx, token); err != nil {
		return err
	}
	ctx = g.startSpan(ctx, procedure, c)
	return g.serve(ctx, procedure, c, func(ctx context.Context) error {
		defer connlimit.Use(ctx)()
		return serve(ctx)
	})
}

// AdmitPart is Admit for one of the calls of a batch, whose own call is that of ctx.
func (g *Gate) AdmitPart(ctx context.Context, procedure string, serve func(context.Context) error) (err error) {
	whole := CallOf(ctx)
	c := &Call{Identity: whole.Identity, gate: g, token: whole.token, room: budget.From(ctx), began: time.Now()}
	ctx = g.startSpan(ctx, procedure, c)
	defer func() { g.observe(ctx, procedure, c, err) }()
	return g.serve(ctx, procedure, c, serve)
}

// Aside prepares a part of the call of ctx, which another goroutine may then run. It gets a Call of its own, since one is not safe for concurrent use.
func Aside(ctx context.Context, serve func(context.Context) error) (run func() error) {
	whole := CallOf(ctx)
	whole.wrote.Store(true)
	ctx, free := budget.WithPart(ctx)
	c := &Call{Identity: whole.Identity, gate: whole.gate, token: whole.token, class: whole.class, quota: whole.quota, room: budget.From(ctx)}
	c.room.Begin(c.Tenant, c.class)
	return func() error {
		defer free()
		return serve(context.WithValue(ctx, callKey{}, c))
	}
}

func (g *Gate) serve(ctx context.Context, procedure string, c *Call, serve func(context.Context) error) (err error) {
	rule, known := policies[procedure]
	if rule.audited {
		defer func() { g.audit(ctx, procedure, c, err) }()
	}
	if !known || !c.HasAny(rule.roles...) {
		return fault.PermissionDenied.Errorf("a token with the roles %s may not call %s", c.Roles, procedure)
	}
	c.class, c.quota = classOf(c, rule), g.Quotas.Of(c.Tenant)
	leaveOwner, err := c.quota.OpenFor(c.Owner)
	if err != nil {
		return err
	}
	defer leaveOwner()
	defer c.quota.Open()()
	if err := c.ration(); err != nil {
		return err
	}
	c.room.Begin(c.Tenant, c.class)
	defer func() {
		if c.unpark != nil {
			c.unpark()
		}
	}()
	ctx, leave := batch.WithCaller(ctx)
	defer leave()
	err = c.unlessWritten(c.room.Explain(serve(context.WithValue(ctx, callKey{}, c))))
	c.shed = fault.RateLimited.Is(err) // Once a call is admitted, only a want of room gives this reason.
	return errorFor(c.Identity, err)
}

func classOf(c *Call, rule policy) budget.Class {
	switch {
	case rule.finishesWork && c.HasAny(auth.Worker):
		return budget.Finishing
	case rule.advancesWork:
		return budget.Advancing
	default:
		return budget.New
	}
}

func (c *Call) ration() error {
	switch c.class {
	case budget.Finishing:
		return nil
	case budget.New:
		if err := c.quota.Shed(); err != nil {
			c.shed = true
			return err
		}
	}
	return c.quota.Admit()
}

func (g *Gate) authenticate(ctx context.Context, token string) (*auth.Identity, error) {
	identity, err := g.Authenticator.Authenticate(ctx, token)
	if fault.AuthUnavailable.Is(err) {
		g.authOutages.Do(func() { g.Log.ErrorContext(ctx, "cannot check tokens", "error", errors.Unwrap(err)) })
	}
	return identity, err
}
