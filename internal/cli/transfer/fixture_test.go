package transfer_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/transfercalls"
	"aimon.example/sessiond.git/internal/testkit/apptest"
)

const (
	memory     = "sqlite::memory:"
	tenantLine = `{"format":"sessiond/2","tenant":"default"}` + "\n"
	endLine    = `{"format":"sessiond/2","end":true}` + "\n"
)

// A site is one deployment.
type site struct {
	*client.Client
	t       *testing.T
	url     string
	holders sessionv1.HolderServiceClient
	records sessionv1.RecordServiceClient
	tasks   sessionv1.TaskServiceClient
	turns   sessionv1.TurnServiceClient
}

func start(t *testing.T, storeURL string, flags ...string) site {
	t.Helper()
	return dial(t, apptest.Start(t, storeURL, flags...).URL, http.DefaultTransport)
}

func dial(t *testing.T, url string, via http.RoundTripper) site {
	t.Helper()
	httpClient := &http.Client{Transport: via}
	gateway, err := client.New(url, client.WithHTTPClient(httpClient))
	require.NoError(t, err)
	rpc := connect.NewClient(connecthttp.NewTransport(httpClient, url, connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(limits.InnerMessageBytes)))
	return site{gateway, t, url, sessionv1.NewHolderServiceClient(rpc), sessionv1.NewRecordServiceClient(rpc), sessionv1.NewTaskServiceClient(rpc), sessionv1.NewTurnServiceClient(rpc)}
}

func (s site) claim(id string, labels map[string]string) string {
	s.t.Helper()
	got, err := s.holders.Claim(s.t.Context(), &sessionv1.ClaimRequest{SessionId: id, Agent: "a", Holder: "test", Labels: labels, Lease: durationpb.New(limits.MaxLease)})
	require.NoError(s.t, err)
	return got.GetClaim()
}

func (s site) append(claim string, messages ...string) {
	s.t.Helper()
	_, err := s.holders.Append(s.t.Context(), &sessionv1.AppendRequest{Claim: claim, Messages: messages})
	require.NoError(s.t, err)
}

func (s site) importPart(part *sessionv1.ImportRecordRequest) (complete bool, err error) {
	reply, err := transfercalls.Of(s.Client).ImportRecord(s.t.Context(), part)
	return reply.GetComplete(), err
}

type outcome struct {
	transfer.Tally
	mu       sync.Mutex
	problems []string
}

func newOutcome() *outcome {
	o := new(outcome)
	o.OnProblem = func(err error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.problems = append(o.problems, err.Error())
	}
	return o
}

func (o *outcome) String() string {
	return fmt.Sprintf("%d+%d moved, %d+%d skipped%s", o.Sessions.Load(), o.Tasks.Load(), o.SkippedSessions.Load(), o.SkippedTasks.Load(),
		strings.Join(append([]string{""}, o.problems...), "; "))
}

func (s site) exportOf(selection transfer.Selection) (string, *outcome) {
	s.t.Helper()
	var file strings.Builder
	o := newOutcome()
	require.NoError(s.t, transfer.Export(s.t.Context(), s.Client, &file, selection, &o.Tally))
	return file.String(), o
}

func (s site) export() string {
	s.t.Helper()
	file, o := s.exportOf(transfer.Selection{})
	require.Empty(s.t, o.problems)
	return file
}

func (s site) load(file string, overwrite bool) string {
	s.t.Helper()
	o := newOutcome()
	require.NoError(s.t, transfer.Import(s.t.Context(), s.Client, strings.NewReader(file), transfer.Options{Overwrite: overwrite}, &o.Tally))
	return o.String()
}

func (s site) ids() (ids []string) {
	s.t.Helper()
	for record, err := range s.ListRecords(s.t.Context(), client.RecordFilter{}) {
		require.NoError(s.t, err)
		ids = append(ids, record.GetSessionId())
	}
	return ids
}

func (s site) messages(id string) (messages []string) {
	s.t.Helper()
	entries, err := s.ReadTranscript(s.t.Context(), id, client.TranscriptFilter{})
	require.NoError(s.t, err)
	for _, entry := range entries {
		messages = append(messages, entry.GetMessage())
	}
	return messages
}

// sessionLines returns the lines of a session that has no agent.
func sessionLines(id string, messages ...string) string {
	lines := fmt.Sprintf(`{"format":"sessiond/1","record":{"sessionId":%q,"messageCount":%d}}`+"\n", id, len(messages))
	for i, message := range messages {
		lines += fmt.Sprintf(`{"format":"sessiond/1","sessionId":%q,"entry":{"seq":%d,"message":%q}}`+"\n", id, i+1, message)
	}
	return lines
}

// afterCall runs a function when a reply has arrived, before the caller sees it.
type afterCall func(method string)

func (after afterCall) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	after(request.URL.Path[strings.LastIndex(request.URL.Path, "/")+1:])
	return response, err
}
