// Package gateway serves the public API, and is the only part of sessiond that
// knows the protocol between the six services. It keeps nothing that matters:
// any gateway serves any request, and one may die between any two steps.
//
// docs/protocol.md describes the steps. Each has its own file here.
package gateway

import (
	"context"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
	"aimon.example/sessiond.git/services/gateway/internal/quota"
)

// Config holds the gateway's flags.
type Config struct {
	SweepInterval    time.Duration `default:"15s" help:"How often to look for turns whose worker is gone, and for other unfinished work."`
	PollInterval     time.Duration `default:"5s" help:"How often a parked call looks again when no signal has woken it."`
	DeleteGrace      time.Duration `default:"5s" help:"How long a delete waits for the session's holder to yield."`
	TaskTimeout      time.Duration `default:"60s" help:"How long a task's heartbeat may stop before the task is ended as FAILED."`
	ServiceTimeout   time.Duration `default:"10s" help:"How long a call to an inner service may take before it counts as unavailable."`
	SessionRetention time.Duration `help:"Delete a session once it has been idle for this long. Sessions are kept for ever unless it is set."`
	MaxPendingCalls  int           `default:"2048" help:"How many calls to inner services may be waiting or in flight before the gateway refuses new work from the tenants that have most of them."`

	Quota quota.Config `embed:"" prefix:"tenant-"`
}

// Capacity is what the process has room for.
type Capacity struct {
	Budget *budget.Budget
	// Calls and Connections are how many may be open.
	Calls, Connections int
}

// A Gateway implements the public services.
type Gateway struct {
	config Config
	log    *slog.Logger

	telemetry *telemetry.Telemetry
	meters    meters

	authenticator *auth.Authenticator
	quotas        *quota.Tenants
	budget        *budget.Budget
	// authOutages keeps an issuer's outage from logging a line for each request.
	authOutages rate.Sometimes

	leases  leasev1.LeaseServiceClient
	records recordsv1.RecordStoreServiceClient
	inbox   inboxv1.InboxServiceClient
	signals signalv1.SignalServiceClient
	ledger  idempotencyv1.LedgerServiceClient
	tasks   tasksv1.TaskStoreServiceClient

	bells    *bells.Hub
	lookouts lookouts
	// standbys maps a session key to its *standby.
	standbys sync.Map
	// vigils maps a vigilKey to the *vigil that is between two calls.
	vigils sync.Map
	runs   *lru.Cache[string, *run]
	// granted maps a session key to its last claim that was granted or verified here.
	granted  *lru.Cache[string, claim]
	draining <-chan struct{}
	// hints counts the writes that no reply waits for.
	hints sync.WaitGroup
}

// New returns a gateway, and registers its background loops.
func New(config Config, capacity Capacity, transports Transports, authenticator *auth.Authenticator, loops *lifecycle.Loops, log *slog.Logger, recorder *telemetry.Telemetry) *Gateway {
	g := &Gateway{
		config: config, log: log.With("service", "gateway"), authenticator: authenticator, budget: capacity.Budget,
		quotas: quota.New(config.Quota, quota.Totals{Backlog: config.MaxPendingCalls, Calls: capacity.Calls, Connections: capacity.Connections}),
		bells:  bells.NewHub(), draining: loops.Draining(), telemetry: recorder, authOutages: rate.Sometimes{Interval: 10 * time.Second},
	}
	g.runs, _ = lru.New[string, *run](runsRemembered) // It fails only for a size below 1.
	g.granted, _ = lru.New[string, claim](claimsRemembered)
	g.meters = newMeters(recorder.Meter.Under("gateway"), g.quotas)
	g.leases = leasev1.NewLeaseServiceClient(g.connect(transports, "lease"))
	g.records = recordsv1.NewRecordStoreServiceClient(g.connect(transports, "records"))
	g.inbox = inboxv1.NewInboxServiceClient(g.connect(transports, "inbox"))
	g.signals = signalv1.NewSignalServiceClient(g.connect(transports, "signal"))
	g.ledger = idempotencyv1.NewLedgerServiceClient(g.connect(transports, "idempotency"))
	g.tasks = tasksv1.NewTaskStoreServiceClient(g.connect(transports, "tasks"))

	loops.Run("hints", func(ctx context.Context) {
		<-ctx.Done()
		g.hints.Wait()
	})
	loops.Run("bell sender", func(ctx context.Context) { g.bells.Send(ctx, g.signals) })
	loops.Run("bell receiver", func(ctx context.Context) { g.bells.Receive(ctx, g.signals, g.log) })
	loops.Every("idle tenants", quota.ForgetInterval, g.quotas.ForgetIdle)
	loops.Every("shared poll", config.PollInterval, g.sharedPoll())
	loops.Every("sweeper", config.SweepInterval, service.InBatches(g.sweep))
	loops.Every("task reaper", min(config.SweepInterval, config.TaskTimeout), service.InBatches(g.reapTasks))
	if config.SessionRetention > 0 {
		loops.Every("session retention", retentionInterval(config.SessionRetention), g.deleteIdle)
	}
	return g
}
