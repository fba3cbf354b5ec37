package records_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records/internal/store"
	"aimon.example/sessiond.git/services/records/recordstest"
)

type listRequest = recordsv1.ListRequest

const recent = sessionv1.Order_ORDER_RECENT

var longAgo = time.Date(2025, time.March, 4, 5, 6, 7, 0, time.UTC)

// place stores a record with an owner, and an ActiveAt of so many microseconds after longAgo.
func (r replica) place(key, owner string, microseconds int) {
	r.t.Helper()
	r.save(key, store.Update{}, func(row *store.Row) {
		row.Erased, row.Owner, row.ActiveAt = false, owner, longAgo.Add(time.Duration(microseconds)*time.Microsecond)
	})
}

func (r replica) placeWithFiles(key, owner string, microseconds int) {
	r.t.Helper()
	r.place(key, owner, microseconds)
	r.save(key, store.Update{}, func(row *store.Row) { row.FileBytes = 1 })
}

func TestListsByOwnerAndByRecency(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for key, at := range map[string]int{"a": 3, "B": 2, "c": 2, "é": 2, "e": -2e15} {
			r.place(key, "ann", at)
		}
		r.place("bob's", "bob", 2)
		r.place("nobody's", "", 9)
		r.place(keys.Scope("t", "a"), "ann", 1)
		r.place(keys.Scope("t", "b"), "ann", 1)
		r.place("erased", "ann", 5)
		r.erase("erased", 0)
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "child", Parent: parentAt(1)})
		r.place("child", "\x01ann", 4)
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "c", Agent: "chat", Labels: labels{"x": "1", "y": ""}})
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "B", Labels: labels{"x": "1"}})
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "bob's", Agent: "chat", Labels: labels{"x": "1"}})
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "half", Import: &recordsv1.ImportTerms{ImportId: "import", Begin: true}})
		r.place("half", "ann", 0)

		for want, req := range map[string]*listRequest{
			"B a c e é":                      {Owner: "ann"},
			"a é c B e":                      {Owner: "ann", Order: recent},
			"B a c e half é":                 {Owner: "ann", WithImporting: true},
			"nobody's child a é c bob's B e": {Order: recent},
			"child":                          {Owner: "ann", SubAgents: true},
			"b a":                            {Tenant: "t", Owner: "ann", Order: recent},
			"a b":                            {Tenant: "t", Owner: "ann"},
			"":                               {Tenant: "t", Owner: "bob", Order: recent},
			"B c":                            {Owner: "ann", Labels: labels{"x": "1"}},
			"c":                              {Owner: "ann", Order: recent, Labels: labels{"y": ""}},
			"c bob's":                        {Order: recent, Agent: "chat", Labels: labels{"x": "1"}},
		} {
			for _, req.Limit = range []int32{1, 2, 0} {
				require.Equal(t, want, strings.Join(r.list(req), " "), "%v", req)
			}
		}
	})
}

func TestPagingByRecencyKeepsSessionsThatStayStill(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		const sessions = 24
		var still []string
		for i := sessions - 1; i >= 0; i-- {
			if r.place(fmt.Sprint(100+i), "ann", i/4); i%2 == 0 {
				still = append(still, fmt.Sprint(100+i))
			}
		}
		clock := sessions
		for _, owner := range []string{"ann", ""} {
			var seen []string
			for req := (&listRequest{Owner: owner, Order: recent, Limit: 3}); ; {
				page, err := r.rpc.List(t.Context(), req)
				require.NoError(t, err)
				for _, record := range page.GetRecords() {
					require.NotContains(t, seen, record.GetSessionId())
					seen = append(seen, record.GetSessionId())
				}
				if req.After, req.AfterActiveAt = page.GetNext(), page.GetNextActiveAt(); req.GetAfter() == "" {
					break
				}
				// One that is still to come moves to the top, and so may the one that the cursor names.
				clock++
				r.place(fmt.Sprint(101+2*(clock%(sessions/2))), "ann", clock)
				if !slices.Contains(still, req.GetAfter()) {
					r.place(req.GetAfter(), "ann", clock)
				}
			}
			require.Equal(t, still, slices.DeleteFunc(seen, func(id string) bool { return !slices.Contains(still, id) }))
		}
	})
}

func TestAFilterThatMustWalkReturnsAShortPage(t *testing.T) {
	t.Parallel()
	rpc := recordstest.New(&memdb.DB{Now: time.Now})
	provision := func(req *recordsv1.ProvisionRequest) {
		_, err := rpc.Provision(t.Context(), req)
		require.NoError(t, err)
	}
	for _, id := range numbers(1000, 3499) {
		provision(&recordsv1.ProvisionRequest{SessionKey: id, Owner: "ann"})
	}
	provision(&recordsv1.ProvisionRequest{SessionKey: "2999 of another", Owner: "bob", Agent: "rare"})
	provision(&recordsv1.ProvisionRequest{SessionKey: "3400", Agent: "rare"})
	page, err := rpc.List(t.Context(), &listRequest{Owner: "ann", Agent: "rare"})
	require.NoError(t, err)
	requireSame(t, &recordsv1.ListResponse{Next: "2999"}, page)
	page, err = rpc.List(t.Context(), &listRequest{Owner: "ann", Agent: "rare", After: "2999"})
	require.NoError(t, err)
	require.Len(t, page.GetRecords(), 1)
	require.Equal(t, []string{"3400", ""}, []string{page.GetRecords()[0].GetSessionId(), page.GetNext()})
}

func TestListRefusesWhatMakesNoSense(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.SQLite(t))
	for cause, req := range map[string]*listRequest{
		"owner":     {Owner: "\x01ann"},
		"subAgents": {SubAgents: true},
		"order":     {Order: 7},
		"pageToken": {Order: recent, After: "a"},
	} {
		_, err := r.rpc.List(t.Context(), req)
		require.Equal(t, connect.CodeInvalidArgument, connect.CodeOf(err), cause)
		require.ErrorContains(t, err, cause)
	}
}

func TestAnErasedRecordLeavesNoOwnerInSQLitesFile(t *testing.T) {
	t.Parallel()
	r, owner := start(t, testdb.SQLite(t)), "ann@example.com"
	r.placeWithFiles("s", owner, 1)
	r.place("s", owner, 2)
	require.True(t, bytes.Contains(testdb.SQLiteBytes(t, r.url), []byte(owner)))
	r.erase("s", 0)
	require.False(t, bytes.Contains(testdb.SQLiteBytes(t, r.url), []byte(owner)))
}

func TestAStoreAddsUpAnOwnersFiles(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		set := func(key string, size int64) {
			r.save(key, store.Update{}, func(row *store.Row) { row.FileBytes = size })
		}
		total := func(tenant, owner string) int64 {
			total, err := r.store().OwnerFileBytes(t.Context(), tenant, owner)
			require.NoError(t, err)
			return total
		}
		for key, owner := range map[string]string{"a": "ann", "b": "ann", "c": "bob", "d": "\x01ann", keys.Scope("t", "a"): "ann"} {
			r.place(key, owner, 1)
			set(key, 1<<32)
		}
		require.EqualValues(t, 2<<32, total("", "ann"))
		require.EqualValues(t, 1<<32, total("t", "ann"))
		require.Zero(t, total("", "nobody"))
		r.place("a", "ann", 2)
		set("a", 5)
		row := r.row("a")
		require.Equal(t, []any{"ann", int64(5), longAgo.UnixMicro() + 2}, []any{row.Owner, row.FileBytes, row.ActiveAt.UnixMicro()})
		r.erase("b", 0)
		require.EqualValues(t, 5, total("", "ann"))
		set("a", 0)
		require.Zero(t, total("", "ann"))
	})
}
