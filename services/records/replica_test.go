package records_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

type (
	change = recordsv1.Change
	labels = map[string]string
)

// holder makes every claim, unless a test names another.
const holder = "worker"

// replica is one running copy of the service.
type replica struct {
	t   *testing.T
	rpc recordsv1.RecordStoreServiceClient
	url string
	// direct connects when it is first called.
	direct func() store.Store
}

func start(t *testing.T, url string) replica {
	t.Helper()
	return startWithLimit(t, url, servicetest.Defaults[records.Config](t).MaxTranscriptBytes)
}

func startWithLimit(t *testing.T, url string, limit size.Bytes) replica {
	t.Helper()
	client := servicetest.Start(t, records.Define(records.Config{MaxTranscriptBytes: limit}), url)
	direct := sync.OnceValue(func() store.Store { return store.New(servicetest.Open(t, url)) })
	return replica{t: t, rpc: recordsv1.NewRecordStoreServiceClient(client), url: url, direct: direct}
}

func onEachBackend(t *testing.T, test func(*testing.T, replica)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, start(t, url)) })
}

func (r replica) store() store.Store { return r.direct() }

func (r replica) row(key string) store.Row {
	r.t.Helper()
	found, err := r.store().Load(r.t.Context(), key, store.Brief)
	require.NoError(r.t, err)
	return found.Row
}

func (r replica) provision(req *recordsv1.ProvisionRequest) *recordsv1.Head {
	r.t.Helper()
	res, err := r.rpc.Provision(r.t.Context(), req)
	require.NoError(r.t, err)
	return res.GetHead()
}

func (r replica) load(key string) *recordsv1.Head {
	r.t.Helper()
	res, err := r.rpc.Load(r.t.Context(), &recordsv1.LoadRequest{SessionKey: key})
	require.NoError(r.t, err)
	return res.GetHead()
}

// claim raises the fence for the agent "chat", and returns it.
func (r replica) claim(key string) int64 {
	r.t.Helper()
	res, err := r.rpc.RaiseFence(r.t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: key, IfFence: r.load(key).GetFence(), HolderId: holder, Agent: "chat"})
	require.NoError(r.t, err)
	return res.GetHead().GetFence()
}

func (r replica) write(key string, fence int64, c *change) *recordsv1.Head {
	r.t.Helper()
	return r.send(&recordsv1.WriteRequest{SessionKey: key, HolderId: holder, Fence: fence, Change: c})
}

func (r replica) send(req *recordsv1.WriteRequest) *recordsv1.Head {
	r.t.Helper()
	res, err := r.rpc.Write(r.t.Context(), req)
	require.NoError(r.t, err)
	return res.GetHead()
}

// refuse requires that the write fails for that reason and changes nothing, and returns the message.
func (r replica) refuse(want fault.Reason, req *recordsv1.WriteRequest) string {
	r.t.Helper()
	before := r.load(req.GetSessionKey())
	_, err := r.rpc.Write(r.t.Context(), req)
	servicetest.RequireReason(r.t, want, err)
	requireSame(r.t, before, r.load(req.GetSessionKey()))
	return err.Error()
}

func (r replica) erase(key string, generation int64) {
	r.t.Helper()
	for more := true; more; {
		res, err := r.rpc.Erase(r.t.Context(), &recordsv1.EraseRequest{SessionKey: key, Generation: generation})
		require.NoError(r.t, err)
		more = res.GetMore()
	}
}

func (r replica) page(req *recordsv1.ReadMessagesRequest) *recordsv1.ReadMessagesResponse {
	r.t.Helper()
	res, err := r.rpc.ReadMessages(r.t.Context(), req)
	require.NoError(r.t, err)
	return res
}

// read follows a read to its last page.
func (r replica) read(req *recordsv1.ReadMessagesRequest) (messages []string) {
	r.t.Helper()
	for {
		page := r.page(req)
		messages = append(messages, bodies(page)...)
		if page.GetRest() == nil {
			return messages
		}
		req = &recordsv1.ReadMessagesRequest{SessionKey: req.GetSessionKey(), Limit: req.GetLimit(), Rest: page.GetRest()}
	}
}

func (r replica) transcript(key string) []string {
	r.t.Helper()
	return r.read(&recordsv1.ReadMessagesRequest{SessionKey: key})
}

// list follows a list to its last page, and returns the ids.
func (r replica) list(req *recordsv1.ListRequest) (ids []string) {
	r.t.Helper()
	for req = proto.CloneOf(req); ; {
		page, err := r.rpc.List(r.t.Context(), req)
		require.NoError(r.t, err)
		for _, record := range page.GetRecords() {
			ids = append(ids, record.GetSessionId())
		}
		if req.After, req.AfterActiveAt = page.GetNext(), page.GetNextActiveAt(); req.GetAfter() == "" {
			return ids
		}
	}
}

func bodies(page *recordsv1.ReadMessagesResponse) (messages []string) {
	for _, entry := range page.GetEntries() {
		messages = append(messages, entry.GetMessage())
	}
	return messages
}

func numbers(from, to int) (messages []string) {
	for n := from; n <= to; n++ {
		messages = append(messages, fmt.Sprint(n))
	}
	return messages
}

func appending(messages ...string) *change { return &change{Messages: messages} }

func keeping(keep int32, messages ...string) *change { return &change{Keep: &keep, Messages: messages} }

func committing(turnID, after, answer string, messages ...string) *change {
	return &change{TurnId: turnID, Messages: messages, Side: &recordsv1.Change_Commit{Commit: &recordsv1.Commit{
		IfLastTurnId: after, State: sessionv1.TurnState_TURN_STATE_SUCCEEDED, Answer: answer,
		Usage: &sessionv1.Usage{Iterations: 1, PromptTokens: 10, CompletionTokens: 5},
	}}}
}

func setting(totals *sessionv1.SessionTotals, budget *sessionv1.ExecutionBudget) *change {
	return &change{Side: &recordsv1.Change_TotalsAndBudgetOverride{
		TotalsAndBudgetOverride: &recordsv1.TotalsAndBudgetOverride{Totals: totals, BudgetOverride: budget},
	}}
}

func counting(how recordsv1.CounterChange) *change {
	return &change{Side: &recordsv1.Change_CompactionFailures{CompactionFailures: how}}
}

func requireSame(t *testing.T, want, got proto.Message) {
	t.Helper()
	if !proto.Equal(want, got) {
		t.Fatalf("want %s\ngot %s", prototext.Format(want), prototext.Format(got))
	}
}
