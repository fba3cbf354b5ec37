package records_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func TestProvisionCreatesBindsAndMergesLabels(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		_, err := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: "s", Agent: "chat", MustExist: true, MinGeneration: 3})
		servicetest.RequireReason(t, fault.SessionNotFound, err)
		requireSame(t, &recordsv1.Head{}, r.load("s"))

		unbound := r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Labels: labels{"a": "1", "b": "1"}})
		require.WithinDuration(t, time.Now(), unbound.GetRecord().GetCreatedAt().AsTime(), time.Hour)
		bound := r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Agent: "chat", Labels: labels{"b": "2", "c": ""}, MustExist: true})
		requireSame(t, &recordsv1.Head{Record: &sessionv1.SessionRecord{
			SessionId: "s", Agent: "chat", Labels: labels{"a": "1", "b": "2", "c": ""}, Totals: &sessionv1.SessionTotals{},
			CreatedAt: unbound.GetRecord().GetCreatedAt(), UpdatedAt: bound.GetRecord().GetUpdatedAt(), ActiveAt: unbound.GetRecord().GetActiveAt(),
		}}, bound)

		_, err = r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: "s", Agent: "other", Labels: labels{"d": "1"}, MinGeneration: 3})
		servicetest.RequireReason(t, fault.AgentMismatch, err)
		requireSame(t, bound, r.load("s"))
	})
}

func TestAProvisionThatChangesNothingWritesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		req := &recordsv1.ProvisionRequest{SessionKey: "s", Agent: "chat", Labels: labels{"a": "1"}, MinGeneration: 2}
		first, revision := r.provision(req), r.row("s").Revision
		requireSame(t, first, r.provision(req))
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s"})
		require.Equal(t, revision, r.row("s").Revision)
	})
}

func manyLabels(value string) labels {
	many := labels{}
	for i := range 64 {
		many[fmt.Sprint("label", i)] = value
	}
	return many
}

func TestARecordHasAtMost64Labels(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Labels: manyLabels("old")})
		full := r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Labels: labels{"label0": "new"}})
		_, err := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: "s", Labels: labels{"more": ""}})
		servicetest.RequireReason(t, fault.TooLarge, err)
		_, err = r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", Agent: "chat", Labels: labels{"more": ""}})
		servicetest.RequireReason(t, fault.TooLarge, err)
		requireSame(t, full, r.load("s"))
	})
}

func TestRaisingTheGenerationFencesButKeepsContent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fresh := r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", MinGeneration: 2})
		require.EqualValues(t, 2, fresh.GetGeneration())
		require.EqualValues(t, 1, fresh.GetFence())

		fence := r.claim("s")
		r.write("s", fence, appending("1"))
		require.Equal(t, fence, r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", MinGeneration: 1}).GetFence())
		raised := r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", MinGeneration: 5})
		require.Equal(t, fence+1, raised.GetFence())
		require.Empty(t, raised.GetHolderId())
		require.EqualValues(t, 5, raised.GetRecord().GetGeneration())
		require.EqualValues(t, 1, raised.GetRecord().GetVersion())
		r.refuse(fault.LeaseLost, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: appending("2")})
		require.Equal(t, []string{"1"}, r.transcript("s"))
	})
}

func TestStampComparesAndRaises(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		refuse := func(want fault.Reason, req *recordsv1.RaiseFenceRequest) {
			before := r.load("s")
			req.SessionKey = "s"
			_, err := r.rpc.RaiseFence(t.Context(), req)
			servicetest.RequireReason(t, want, err)
			requireSame(t, before, r.load("s"))
		}
		refuse(fault.SessionNotFound, &recordsv1.RaiseFenceRequest{})
		refuse(fault.VersionMismatch, &recordsv1.RaiseFenceRequest{Agent: "chat", IfFence: 1})

		require.EqualValues(t, 1, r.claim("s"))
		r.write("s", 1, &change{State: new("saved")})
		refuse(fault.VersionMismatch, &recordsv1.RaiseFenceRequest{Agent: "chat", Labels: labels{"a": "1"}})
		refuse(fault.AgentMismatch, &recordsv1.RaiseFenceRequest{Agent: "other", IfFence: 1})

		res, err := r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", IfFence: 1, HolderId: "b", Agent: "chat", Labels: labels{"a": "1"}})
		require.NoError(t, err)
		requireSame(t, r.load("s"), res.GetHead())
		require.Equal(t, "b", res.GetHead().GetHolderId())
		require.Equal(t, "saved", res.GetHead().GetRecord().GetState())
		require.Equal(t, labels{"a": "1"}, res.GetHead().GetRecord().GetLabels())

		res, err = r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", IfFence: 2})
		require.NoError(t, err)
		require.EqualValues(t, 3, res.GetHead().GetFence())
		require.Equal(t, "chat", res.GetHead().GetRecord().GetAgent())
		require.EqualValues(t, 1, res.GetHead().GetRecord().GetVersion())
	})
}

// fill gives a record content in every place that it has, in three writes.
func (r replica) fill(key string) (fence int64) {
	r.provision(&recordsv1.ProvisionRequest{SessionKey: key, Labels: labels{"a": "1"}})
	fence = r.claim(key)
	commit := committing("t1", "", "answer", "1", "2")
	commit.State, commit.SystemPrompt, commit.GetCommit().Error = new("state"), new("prompt"), &sessionv1.TurnError{Message: "error"}
	r.send(&recordsv1.WriteRequest{SessionKey: key, HolderId: holder, Fence: fence, WriteId: "w", Change: commit})
	r.write(key, fence, setting(&sessionv1.SessionTotals{TurnCount: 7}, &sessionv1.ExecutionBudget{}))
	r.write(key, fence, counting(recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT))
	return fence
}

func TestBriefHeadsLeaveOutOnlyTheLargeTexts(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.fill("s")
		want := r.load("s")
		want.Record.State, want.Record.SystemPrompt, want.LastTurn.Answer, want.LastTurn.Error, want.LastTurn.Progress = "", "", "", nil, nil

		loaded, err := r.rpc.Load(t.Context(), &recordsv1.LoadRequest{SessionKey: "s", Brief: true})
		require.NoError(t, err)
		requireSame(t, want, loaded.GetHead())
		requireSame(t, want, r.provision(&recordsv1.ProvisionRequest{SessionKey: "s"}))
		listed, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{})
		require.NoError(t, err)
		requireSame(t, &recordsv1.ListResponse{Records: []*sessionv1.SessionRecord{want.GetRecord()}}, listed)

		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Labels: labels{"b": "2"}})
		head := r.load("s")
		require.Equal(t, []string{"prompt", "state", "answer"},
			[]string{head.GetRecord().GetSystemPrompt(), head.GetRecord().GetState(), head.GetLastTurn().GetAnswer()},
			"a save after a brief load keeps the texts")
	})
}

func TestEraseLeavesCountersAndNoContent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.fill("s")
		r.fill("other")
		r.erase("s", 0)
		r.erase("s", 0)
		requireSame(t, &recordsv1.Head{Fence: fence + 1, Generation: 1, Rewrites: 1, AllRewrites: 1}, r.load("s"))
		require.Equal(t, []string{"other"}, r.list(&recordsv1.ListRequest{}))
		require.Equal(t, []string{"1", "2"}, r.transcript("other"))
		r.refuse(fault.LeaseLost, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence + 1, Change: appending("3")})
		_, err := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: "s", MustExist: true})
		servicetest.RequireReason(t, fault.SessionNotFound, err)
		_, err = r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", IfFence: fence + 1})
		servicetest.RequireReason(t, fault.SessionNotFound, err)

		direct := r.store()
		left, err := direct.Load(t.Context(), "s", store.Full)
		require.NoError(t, err)
		require.JSONEq(t, `{"generation":1,"stamp":2,"version":4,"rewrites":1}`, left.Protocol)
		require.Equal(t, store.Row{Key: "s", Stored: true, Erased: true, Revision: left.Revision, UpdatedAt: left.UpdatedAt, ActiveAt: left.UpdatedAt, Protocol: left.Protocol}, left.Row)
		require.Empty(t, slices.Concat(left.Texts.SystemPrompt, left.Texts.State, left.Texts.LastResult))
		requireStoredMessages(t, direct, "s", 0)
	})
}

func requireStoredMessages(t *testing.T, direct store.Store, key string, count int32) {
	t.Helper()
	for seq := int32(1); seq <= count+10; seq++ {
		_, found, err := direct.Offset(t.Context(), key, seq)
		require.NoError(t, err)
		require.Equal(t, seq <= count, found, "message %d", seq)
	}
}

func TestAnErasedIDStartsEmptyWithItsCounters(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		old := r.fill("s")
		r.erase("s", 0)
		again := r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Agent: "other"})
		now := again.GetRecord().GetUpdatedAt()
		requireSame(t, &recordsv1.Head{Fence: old + 1, Generation: 1, Rewrites: 1, AllRewrites: 1, Record: &sessionv1.SessionRecord{
			SessionId: "s", Agent: "other", Version: 4, Generation: 1, Totals: &sessionv1.SessionTotals{}, CreatedAt: now, UpdatedAt: now,
			ActiveAt: again.GetRecord().GetActiveAt(),
		}}, again)
		r.refuse(fault.LeaseLost, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: old, Change: appending("3")})
		r.erase("s", 0)
		requireSame(t, again, r.load("s"))

		r.erase("s", 1)
		fence := r.claim("s")
		require.Equal(t, old+3, fence)
		head := r.send(&recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, WriteId: "w", Change: committing("t1", "", "", "new")})
		require.EqualValues(t, 6, head.GetRecord().GetVersion())
		require.EqualValues(t, 2, head.GetGeneration())
		require.Equal(t, []string{"new"}, r.transcript("s"))

		r.erase("never created", 4)
		requireSame(t, &recordsv1.Head{Fence: 1, Generation: 5, Rewrites: 1, AllRewrites: 1}, r.load("never created"))
	})
}

func TestListFiltersWithinATenant(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, tenant := range []string{"", "t", "t2"} {
			for id, req := range map[string]*recordsv1.ProvisionRequest{
				"a": {Agent: "chat", Labels: labels{"user": "1", `$a."b`: "세션"}},
				"b": {Agent: "code", Labels: labels{"user": "1", "empty": ""}},
				"c": {Agent: "chat", Labels: labels{"user": "01"}},
				"d": {Agent: "Chat"},
			} {
				req.SessionKey = keys.Scope(tenant, id+tenant)
				r.provision(req)
			}
		}
		for _, tenant := range []string{"", "t"} {
			for want, req := range map[string]*recordsv1.ListRequest{
				"a b c d": {},
				"a c":     {Agent: "chat"},
				"a b":     {Labels: labels{"user": "1"}},
				"a":       {Labels: labels{"user": "1", `$a."b`: "세션"}},
				"b":       {Labels: labels{"empty": ""}},
				"c":       {Agent: "chat", Labels: labels{"user": "01"}},
				"":        {Agent: "code", Labels: labels{"user": "01"}},
			} {
				var ids []string
				for id := range strings.FieldsSeq(want) {
					ids = append(ids, id+tenant)
				}
				req.Tenant, req.Limit = tenant, 1
				require.Equal(t, ids, r.list(req), "%v", req)
			}
		}
		require.Empty(t, r.list(&recordsv1.ListRequest{Tenant: "nobody"}))

		whole, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{Limit: 4})
		require.NoError(t, err)
		require.Empty(t, whole.GetNext(), "a full last page promises no other")
		for _, req := range []*recordsv1.ListRequest{{After: "a\x00"}, {Limit: -1}} {
			_, err = r.rpc.List(t.Context(), req)
			servicetest.RequireReason(t, fault.InvalidField, err)
		}
	})
}

func TestAPageOfLargeRecordsIsShorter(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		ids := numbers(1, 5)
		for _, id := range ids {
			r.provision(&recordsv1.ProvisionRequest{SessionKey: id, Labels: manyLabels(strings.Repeat("x", 16<<10))})
		}
		page, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{Limit: math.MaxInt32})
		require.NoError(t, err)
		require.Len(t, page.GetRecords(), 4)
		require.Equal(t, ids[4:], r.list(&recordsv1.ListRequest{After: page.GetNext()}))
	})
}

func TestOddIDsAreSeparateSessionsInByteOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		byTenant := map[string][]string{}
		for i, key := range servicetest.OddIDs {
			r.write(key, r.claim(key), appending(fmt.Sprint(i)))
			tenant, id := keys.Split(key)
			byTenant[tenant] = append(byTenant[tenant], id)
		}
		for i, key := range servicetest.OddIDs {
			require.Equal(t, []string{fmt.Sprint(i)}, r.transcript(key))
		}
		for tenant, ids := range byTenant {
			slices.Sort(ids)
			require.Equal(t, ids, r.list(&recordsv1.ListRequest{Tenant: tenant, Limit: 3}))
		}
		r.erase(keys.Scope("tenant", "a"), 0)
		require.Equal(t, []string{"0"}, r.transcript("a"))

		_, err := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: "a\x00"})
		servicetest.RequireReason(t, fault.InvalidField, err)
	})
}
