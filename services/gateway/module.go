// Package gateway serves the public API, and is the only part of sessiond that
// knows the protocol between the six services. It keeps nothing that matters:
// any gateway serves any request, and one may die between any two steps.
package gateway

import (
	"log/slog"
	"net/http"
	"time"

	"connectrpc.com/connect/v2"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/api"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/wake"
	"aimon.example/sessiond.git/services/gateway/internal/webhook"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

// Config holds the gateway's flags.
type Config struct {
	SweepInterval    time.Duration `default:"15s" help:"How often to look for turns whose worker is gone, and for other unfinished work."`
	PollInterval     time.Duration `default:"5s" help:"How often waiting calls, streams and workers check for a change that no bell has told them of."`
	DeleteGrace      time.Duration `default:"5s" help:"How long a delete waits for the session's holder to yield."`
	TaskTimeout      time.Duration `default:"60s" help:"How long a task's heartbeat may stop before the task is ended as FAILED."`
	ServiceTimeout   time.Duration `default:"10s" help:"How long a call to an inner service may take before it counts as unavailable."`
	SessionRetention time.Duration `help:"Delete a session once it has been idle for this long. Sessions are kept for ever unless it is set."`
	MaxPendingCalls  int           `default:"2048" help:"How many calls to inner services may be waiting or in flight before the gateway refuses new work from the tenants that have most of them."`

	Quota      admit.Limits      `embed:"" prefix:"tenant-"`
	OwnerQuota admit.OwnerLimits `embed:"" prefix:"owner-"`
	Webhook    webhook.Config    `embed:"" prefix:"webhook-"`
}

// Capacity is what the process has room for.
type Capacity struct {
	Budget *budget.Budget
	// Calls and Connections are how many may be open.
	Calls, Connections int
}

// Transports says how to reach each inner service, by its name.
type Transports map[string]connect.Transport

// Routes returns the pattern of everything that a gateway serves, so that a test can show that none is left open.
func Routes() []string { return api.Routes() }

// New returns the handler of the public API, and registers the gateway's background loops.
func New(
	config Config, capacity Capacity, transports Transports, authenticator *auth.Authenticator,
	loops *lifecycle.Loops, log *slog.Logger, recorder *telemetry.Telemetry,
) (http.Handler, error) {
	log = log.With("service", "gateway")
	quotas := admit.NewTenants(config.Quota, config.OwnerQuota, admit.Totals{Backlog: config.MaxPendingCalls, Calls: capacity.Calls, Connections: capacity.Connections})
	gate := admit.NewGate(admit.Config{Authenticator: authenticator, Quotas: quotas, ServiceTimeout: config.ServiceTimeout, Log: log, Telemetry: recorder})
	ledger, err := postWebhooks(config.Webhook, gate, transports["idempotency"], loops)
	if err != nil {
		return nil, err
	}
	client := func(name string) *connect.Client { return gate.Connect(name, transports[name]) }
	signals := signalv1.NewSignalServiceClient(client("signal"))
	services := protocol.Services{
		Leases:  leasev1.NewLeaseServiceClient(client("lease")),
		Records: recordsv1.NewRecordStoreServiceClient(client("records")),
		Inbox:   inboxv1.NewInboxServiceClient(client("inbox")),
		Signals: signals,
		Ledger:  idempotencyv1.NewLedgerServiceClient(ledger),
		Tasks:   tasksv1.NewTaskStoreServiceClient(client("tasks")),
	}
	events, pool := wake.NewEvents(signals, log), workers.NewPool(config.PollInterval)
	hub := wake.NewHub(wake.Config{
		Signals: signals, Ledger: services.Ledger, PollInterval: config.PollInterval, Draining: loops.Draining(),
		Sleep: admit.Sleep, Subscribers: []wake.Subscriber{events, pool}, Log: log,
	})
	server := &api.Server{
		Protocol: protocol.New(protocol.Config{Services: services, Bells: hub, Now: time.Now, Log: log, DeleteGrace: config.DeleteGrace}),
		Gate:     gate, Hub: hub, SharedEvents: events, Workers: pool, Budget: capacity.Budget, Log: log,
		PollInterval: config.PollInterval, Draining: loops.Draining(),
		Records: services.Records, Files: services.Records, Ledger: services.Ledger, Leases: services.Leases, Signals: signals, Tasks: services.Tasks,
	}
	background{config, server}.register(loops)
	return server.Handler(), nil
}
