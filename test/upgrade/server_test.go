package upgrade

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/apptest"
)

const century = "876000h"

// A dump must read the same at any age. The writer fixes when an ended turn expires, and
// MongoDB enforces that by itself. The reader judges the age of events and of heartbeats.
var timeless = []string{
	"--turn-retention", century, "--event-retention", century, "--task-timeout", century,
	"--sweep-interval", century, "--lease-expiry-interval", century, "--inbox-expiry-interval", century,
}

// patience bounds a test. Only one that fails waits for it.
const patience = 5 * time.Minute

var (
	long    = durationpb.New(patience)
	tenants = []string{"default", "acme"}
)

// A server is a running sessiond, with an admin for each of the tenants.
type server struct {
	*apptest.Server
	admins []admin
}

// An admin calls the public API for one tenant. Its helpers fail the test on an error.
type admin struct {
	v1.TurnServiceClient
	v1.HolderServiceClient
	v1.RecordServiceClient
	v1.TaskServiceClient
	v1.AccessServiceClient

	url       string
	transport http.RoundTripper
	http      *http.Client
	tenant    string
	t         *testing.T
	ctx       context.Context
}

func serve(t *testing.T, store string, flags ...string) server {
	keys, tokens := authtest.NewKeys(t), map[string]string{}
	for _, tenant := range tenants {
		tokens[tenant] = keys.Create(tenant, auth.Admin)
	}
	s := server{Server: apptest.Start(t, store, slices.Concat(timeless, flags, []string{keys.Flag()})...)}

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	transport := new(http.Transport)
	t.Cleanup(func() {
		cancel()
		transport.CloseIdleConnections()
	})
	for _, tenant := range tenants {
		s.admins = append(s.admins, admin{url: s.URL, transport: transport, tenant: tenant, t: t, ctx: ctx}.as(tokens[tenant]))
	}
	return s
}

func (a admin) as(token string) admin {
	a.http = &http.Client{Transport: bearer{a.transport, token}}
	c := connect.NewClient(connecthttp.NewTransport(a.http, a.url))
	a.TurnServiceClient, a.HolderServiceClient = v1.NewTurnServiceClient(c), v1.NewHolderServiceClient(c)
	a.RecordServiceClient, a.TaskServiceClient, a.AccessServiceClient = v1.NewRecordServiceClient(c), v1.NewTaskServiceClient(c), v1.NewAccessServiceClient(c)
	return a
}

type bearer struct {
	http.RoundTripper
	token string
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.RoundTripper.RoundTrip(request)
}

func call[Q, R any](a admin, method func(context.Context, Q) (R, error), request Q) R {
	a.t.Helper()
	reply, err := method(a.ctx, request)
	require.NoError(a.t, err)
	return reply
}

func refused[Q, R any](a admin, reason fault.Reason, method func(context.Context, Q) (R, error), request Q) {
	a.t.Helper()
	_, err := method(a.ctx, request)
	require.True(a.t, reason.Is(err), "want %v, got %v", reason, err)
}

func (a admin) submit(request *v1.SubmitRequest) *v1.Turn {
	a.t.Helper()
	request.Agent = agentOf(request.GetSessionId())
	return call(a, a.Submit, request).GetTurn()
}

func (a admin) claim(sessionID string) string {
	a.t.Helper()
	return call(a, a.Claim, &v1.ClaimRequest{SessionId: sessionID, Agent: agentOf(sessionID), Holder: "worker", Lease: long}).GetClaim()
}

func (a admin) release(claim string) {
	a.t.Helper()
	call(a, a.Release, &v1.ReleaseRequest{Claim: claim})
}

func (a admin) next(claim string) *v1.Turn {
	a.t.Helper()
	return call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim}).GetTurn()
}

func (a admin) record(sessionID string) *v1.SessionRecord {
	a.t.Helper()
	return call(a, a.GetRecord, &v1.GetRecordRequest{SessionId: sessionID}).GetRecord()
}

func (a admin) status(sessionID string) *v1.GetStatusResponse {
	a.t.Helper()
	return call(a, a.GetStatus, &v1.GetStatusRequest{SessionId: sessionID})
}

func (a admin) turns(sessionID string) []*v1.Turn {
	a.t.Helper()
	return call(a, a.ListTurns, &v1.ListTurnsRequest{SessionId: sessionID}).GetTurns()
}

func (a admin) messages(sessionID string) (messages []string) {
	a.t.Helper()
	for _, entry := range call(a, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: sessionID}).GetEntries() {
		messages = append(messages, entry.GetMessage())
	}
	return messages
}

// events reads up to limit events, or until the stream ends.
func (a admin) events(request *v1.EventsRequest, limit int) (events []*v1.EventsResponse) {
	a.t.Helper()
	stream := call(a, a.Events, request)
	defer stream.Close()
	for len(events) < limit {
		event, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(a.t, err)
		events = append(events, event)
	}
	return events
}

// until is for what only a clock brings about. The admin's calls fail once patience has run out.
func until(holds func() bool) {
	for tick := time.Tick(50 * time.Millisecond); !holds(); {
		<-tick
	}
}
