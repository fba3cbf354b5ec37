package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// patience bounds a scenario. Only one that fails waits for it.
const patience = 5 * time.Minute

// A peer is a test's way to one gateway. Its helpers act on one session and agent, and fail the test on an error.
type peer struct {
	v1.TurnServiceClient
	v1.HolderServiceClient
	v1.RecordServiceClient
	v1.TaskServiceClient
	v1.AccessServiceClient
	// This one is not embedded, since HolderService has an Emit too.
	workers v1.WorkerServiceClient

	t    *testing.T
	must *require.Assertions
	ctx  context.Context
	http *http.Client

	deployment *deployment
	node       *node
	id, agent  string
}

func (d *deployment) peers(t *testing.T) (a, b peer) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	transport := &http.Transport{MaxIdleConnsPerHost: 32}
	t.Cleanup(func() {
		cancel()
		transport.CloseIdleConnections()
	})
	p := peer{
		t: t, must: require.New(t), ctx: ctx, http: &http.Client{Transport: tamperNamer{transport}},
		deployment: d, id: unique("session"), agent: unique("agent"),
	}
	return p.through(d.gateways[0]), p.through(d.gateways[1])
}

type tamperNamer struct{ http.RoundTripper }

func (n tamperNamer) RoundTrip(request *http.Request) (*http.Response, error) {
	if name, ok := request.Context().Value(tamperKey{}).(string); ok {
		request = request.Clone(request.Context())
		request.Header.Set(tamperHeader, name)
	}
	return n.RoundTripper.RoundTrip(request)
}

func unique(prefix string) string { return prefix + "-" + rand.Text()[:12] }

func (p peer) through(n *node, options ...connecthttp.Option) peer {
	// Under the race detector, gzip would take most of the time of the large cases.
	options = append(options, connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(2*requestLimit))
	client := connect.NewClient(connecthttp.NewTransport(p.http, n.URL, options...))
	p.node, p.workers, p.AccessServiceClient = n, v1.NewWorkerServiceClient(client), v1.NewAccessServiceClient(client)
	p.TurnServiceClient, p.HolderServiceClient = v1.NewTurnServiceClient(client), v1.NewHolderServiceClient(client)
	p.RecordServiceClient, p.TaskServiceClient = v1.NewRecordServiceClient(client), v1.NewTaskServiceClient(client)
	return p
}

// throughNewGateway starts a gateway that is this test's alone.
func (p peer) throughNewGateway(flags ...string) peer {
	return p.through(p.deployment.startGateway(p.t, flags...))
}

func (p peer) on(sessionID string) peer {
	p.id = sessionID
	return p
}

// subtest runs a scenario on a new session and agent.
func (p peer) subtest(name string, run scenario) {
	p.t.Run(name, func(t *testing.T) {
		a, b := p.deployment.peers(t)
		run(t, a, b)
	})
}

type rpc[Q, R any] = func(context.Context, Q) (R, error)

func call[Q, R any](p peer, method rpc[Q, R], request Q) R {
	p.t.Helper()
	reply, err := method(p.ctx, request)
	p.must.NoError(err)
	return reply
}

// refused returns the message of the error.
func refused[Q, R any](p peer, reason string, method rpc[Q, R], request Q) string {
	p.t.Helper()
	_, err := method(p.ctx, request)
	return p.hasReason(err, reason)
}

// The pairs are spelled out because they are part of the API.
var codes = map[string]string{
	"HELD": "aborted", "LEASE_LOST": "aborted", "VERSION_MISMATCH": "aborted", "BUSY": "aborted",
	"AGENT_MISMATCH": "failed_precondition", "NOT_RESUMABLE": "failed_precondition", "TURN_NOT_RUNNING": "failed_precondition",
	"OWNER_MISMATCH": "failed_precondition", "SEQ_GAP": "failed_precondition", "TASK_ENDED": "failed_precondition", "NOT_REOPENABLE": "failed_precondition",
	"NOT_RETRYABLE": "failed_precondition", "ALREADY_ANSWERED": "failed_precondition", "WAIT_CANCELLED": "failed_precondition",
	"KEY_REUSED": "already_exists", "SESSION_EXISTS": "already_exists", "CURSOR_EXPIRED": "out_of_range", "INVALID_FIELD": "invalid_argument",
	"SESSION_NOT_FOUND": "not_found", "TURN_NOT_FOUND": "not_found", "TASK_NOT_FOUND": "not_found", "WAIT_NOT_FOUND": "not_found",
	"TOO_LARGE": "resource_exhausted", "TRANSCRIPT_FULL": "resource_exhausted", "QUEUE_FULL": "resource_exhausted", "QUOTA_EXCEEDED": "resource_exhausted",
	"STORE_UNAVAILABLE": "unavailable", "SERVICE_UNAVAILABLE": "unavailable", "DRAINING": "unavailable",
	"UNAUTHENTICATED": "unauthenticated", "PERMISSION_DENIED": "permission_denied", "AUTH_UNAVAILABLE": "unavailable",
	"RATE_LIMITED": "resource_exhausted", "TOO_MANY_PARKED": "resource_exhausted",
}

func (p peer) hasReason(err error, reason string) (message string) {
	p.t.Helper()
	refusal, ok := errors.AsType[*connect.Error](err)
	p.must.True(ok, "want %s, got %v", reason, err)
	p.must.Equal(reason, fault.ReasonOf(err), "%v", err)
	p.must.Equal(codes[reason], refusal.Code().String())
	return refusal.Message()
}

func (p peer) same(want, got proto.Message) {
	p.t.Helper()
	if !proto.Equal(want, got) {
		p.t.Fatalf("want %v\n got %v", want, got)
	}
}

// eventually is for what only a clock brings about. Unlike testify's, it lets the condition fail the test.
func (p peer) eventually(what string, holds func() bool) {
	p.t.Helper()
	for !holds() {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-p.ctx.Done():
			p.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func each[T, U any](items []T, field func(T) U) (fields []U) {
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}
