// Package api serves the public API over Connect, gRPC and server-sent events. A handler checks its request, and calls the protocol.
package api

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/wake"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

// A Server implements the public services.
type Server struct {
	Protocol     *protocol.Protocol
	Gate         *admit.Gate
	Hub          *wake.Hub
	SharedEvents *wake.Events
	Workers      *workers.Pool
	Budget       *budget.Budget
	Log          *slog.Logger

	PollInterval time.Duration
	Draining     <-chan struct{}
	// Background counts the work that may outlast its call.
	Background sync.WaitGroup
	lateChecks atomic.Int32

	// These are for what one call to one service answers.
	Records interface {
		ReadMessages(context.Context, *recordsv1.ReadMessagesRequest) (*recordsv1.ReadMessagesResponse, error)
		List(context.Context, *recordsv1.ListRequest) (*recordsv1.ListResponse, error)
		ListValues(context.Context, *recordsv1.ListValuesRequest) (*recordsv1.ListValuesResponse, error)
		Update(context.Context, *recordsv1.UpdateRequest) (*recordsv1.UpdateResponse, error)
		ListGrants(context.Context, *recordsv1.ListGrantsRequest) (*recordsv1.ListGrantsResponse, error)
		RevokeGrant(context.Context, *recordsv1.RevokeGrantRequest) (*recordsv1.RevokeGrantResponse, error)
	}
	Ledger interface {
		List(context.Context, *idempotencyv1.ListRequest) (*idempotencyv1.ListResponse, error)
		ListTenant(context.Context, *idempotencyv1.ListTenantRequest) (*idempotencyv1.ListTenantResponse, error)
		ListBacklogs(context.Context, *idempotencyv1.ListBacklogsRequest) (*idempotencyv1.ListBacklogsResponse, error)
		FindActivity(context.Context, *idempotencyv1.FindActivityRequest) (*idempotencyv1.FindActivityResponse, error)
	}
	Leases interface {
		ListWorkers(context.Context, *leasev1.ListWorkersRequest) (*leasev1.ListWorkersResponse, error)
	}
	Signals interface {
		Read(context.Context, *signalv1.ReadRequest) (*signalv1.ReadResponse, error)
	}
	Files FileStore
	Tasks tasksv1.TaskStoreServiceClient
}

// tenantOf returns the caller's tenant, as keys have it.
func tenantOf(ctx context.Context) string { return keys.TenantNamed(admit.CallOf(ctx).Tenant) }

// keyOf scopes a session id or an agent name to the caller's tenant.
func keyOf(ctx context.Context, id string) string { return keys.Scope(tenantOf(ctx), id) }

func waitOf(wait *durationpb.Duration) time.Duration { return min(wait.AsDuration(), limits.MaxWait) }

// logCutShort logs the failure of a step that the reply does without.
func (s *Server) logCutShort(ctx context.Context, step string, err error) {
	if err != nil && ctx.Err() == nil && !fault.LeaseLost.Is(err) {
		s.Log.WarnContext(ctx, "reply cut short", "step", step, "error", err)
	}
}
