// Package protocol keeps sessiond's guarantees over six services that share no transaction. Every step
// may be repeated, and a gateway may stop between any two. docs/protocol.md describes the steps.
//
// It has no transport, goroutine, timer or clock of its own, so a simulation can run it call by call.
// Its callers have checked their input, and have scoped each key to a tenant.
package protocol

import (
	"context"
	"log/slog"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// Services are the six that the protocol composes.
type Services struct {
	Leases  leasev1.LeaseServiceClient
	Records recordsv1.RecordStoreServiceClient
	Inbox   inboxv1.InboxServiceClient
	Signals Signals
	Ledger  idempotencyv1.LedgerServiceClient
	Tasks   tasksv1.TaskStoreServiceClient
}

// Signals is the part of the signal service that the protocol calls.
type Signals interface {
	OpenRun(context.Context, *signalv1.OpenRunRequest) (*signalv1.OpenRunResponse, error)
	CloseRun(context.Context, *signalv1.CloseRunRequest) (*signalv1.CloseRunResponse, error)
	Publish(context.Context, *signalv1.PublishRequest) (*signalv1.PublishResponse, error)
	PublishResult(context.Context, *signalv1.PublishResultRequest) (*signalv1.PublishResultResponse, error)
	Read(context.Context, *signalv1.ReadRequest) (*signalv1.ReadResponse, error)
	Evict(context.Context, *signalv1.EvictRequest) (*signalv1.EvictResponse, error)
	Stat(context.Context, *signalv1.StatRequest) (*signalv1.StatResponse, error)
}

// Bells wake whoever waits for a change, on any gateway. No guarantee depends on them.
type Bells interface {
	// Ring never blocks.
	Ring(...*signalv1.Bell)
	// RingSoon may wait a moment for another bell to go with.
	RingSoon(*signalv1.Bell)
	// Wait calls check now, after each bell of those kinds for the key, and whenever the time that it
	// has asked for has passed. It returns when check is done or fails, or after the limit.
	Wait(ctx context.Context, key string, kinds []bellkind.Kind, limit time.Duration, check func() (done bool, again time.Duration, err error)) error
}

// Config is what a Protocol needs.
type Config struct {
	Services
	Bells Bells
	// Now only times the grace period after an outage, and the wait for a sub-agent's import. The databases' clocks decide everything else.
	Now func() time.Time
	Log *slog.Logger
	// DeleteGrace is how long a delete waits for the holder to release.
	DeleteGrace time.Duration
}

// A Protocol is one gateway's. Losing it loses nothing.
type Protocol struct {
	leases  leasev1.LeaseServiceClient
	records recordsv1.RecordStoreServiceClient
	inbox   inboxv1.InboxServiceClient
	signals Signals
	ledger  idempotencyv1.LedgerServiceClient
	tasks   tasksv1.TaskStoreServiceClient

	bells       Bells
	log         *slog.Logger
	deleteGrace time.Duration
	uptime      *uptime
	published   published
}

// New returns the protocol of a gateway that has just started.
func New(config Config) *Protocol {
	return &Protocol{
		leases: config.Leases, records: config.Records, inbox: config.Inbox, signals: config.Signals, ledger: config.Ledger, tasks: config.Tasks,
		bells: config.Bells, log: config.Log, deleteGrace: config.DeleteGrace, uptime: newUptime(config.Now),
	}
}

func (p *Protocol) ring(kind bellkind.Kind, key string) {
	p.bells.Ring(&signalv1.Bell{Kind: kind, Key: key})
}

// ringChanged tells those who watch a session of a change that adds no event.
func (p *Protocol) ringChanged(key string) {
	p.bells.RingSoon(&signalv1.Bell{Kind: bellkind.Changed, Key: key})
}

// logSkipped logs the failure of a step that the reply does not depend on. The sweeper makes up for it.
func (p *Protocol) logSkipped(ctx context.Context, step string, err error) {
	if err != nil {
		p.log.WarnContext(ctx, "step left for later", "step", step, "error", err)
	}
}
