package idempotency_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func (l ledger) tenantPage(req *pb.ListTenantRequest) *pb.ListTenantResponse {
	l.t.Helper()
	req.Limit = cmp.Or(req.GetLimit(), 100)
	res, err := l.rpc.ListTenant(l.t.Context(), req)
	require.NoError(l.t, err)
	require.LessOrEqual(l.t, len(res.GetTurns()), int(req.GetLimit()))
	return res
}

func (l ledger) tenantTurns(req *pb.ListTenantRequest) (turns []*sessionv1.Turn) {
	l.t.Helper()
	for {
		page := l.tenantPage(req)
		turns = append(turns, each(page.GetTurns(), (*pb.ListedTurn).GetTurn)...)
		if req.After = page.GetNext(); req.GetAfter() == "" {
			return turns
		}
	}
}

func idsOf(page *pb.ListTenantResponse) []string {
	return each(page.GetTurns(), func(listed *pb.ListedTurn) string { return listed.GetTurn().GetTurnId() })
}

// tenantLists requires those turns, whether they are read in one page or one by one.
func (l ledger) tenantLists(req *pb.ListTenantRequest, turnIDs ...string) {
	l.t.Helper()
	for _, req.Limit = range []int32{100, 1} {
		require.Equal(l.t, turnIDs, each(l.tenantTurns(req), (*sessionv1.Turn).GetTurnId), "%v", req)
		req.Brief = true
	}
}

func TestATenantsTurnsAreListedNewestFirstByEachFilter(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		next := func(sessionKey string) ledger {
			clock.pass(time.Second)
			return l.of(sessionKey)
		}
		good := next("a").run(&pb.PutRequest{Owner: "u1", Input: "hello"}, succeeded)
		bad := next("b").run(&pb.PutRequest{Owner: "u2", Agent: "other"}, failed)
		since := clock.in(time.Second)
		paused := next("a").run(&pb.PutRequest{Owner: "u1"}, suspended)
		asking := next("c").ask(question("one"), question("two"))
		until := clock.in(time.Second)
		child := next("child").put(&pb.PutRequest{Owner: "u1", Agent: "other", StartFence: 1, Parent: &sessionv1.Parent{SessionId: "a"}})
		behind := next("c").put(&pb.PutRequest{})
		foreign := next(keys.Scope("t", "a")).run(&pb.PutRequest{Owner: "u1"}, failed)
		next(keys.Scope("t2", "a")).put(&pb.PutRequest{})

		l.tenantLists(&pb.ListTenantRequest{}, behind, child, asking, paused, bad, good)
		l.tenantLists(&pb.ListTenantRequest{Tenant: "t"}, foreign)
		l.tenantLists(&pb.ListTenantRequest{State: failed}, bad)
		l.tenantLists(&pb.ListTenantRequest{State: queued}, behind)
		l.tenantLists(&pb.ListTenantRequest{State: running}, child)
		l.tenantLists(&pb.ListTenantRequest{State: suspended}, asking, paused)
		l.tenantLists(&pb.ListTenantRequest{State: 99})
		l.tenantLists(&pb.ListTenantRequest{Waiting: true}, asking)
		l.tenantLists(&pb.ListTenantRequest{Waiting: true, State: failed})
		l.tenantLists(&pb.ListTenantRequest{Owner: "u1"}, child, paused, good)
		l.tenantLists(&pb.ListTenantRequest{Agent: "other"}, child, bad)
		l.tenantLists(&pb.ListTenantRequest{Agent: "other", Owner: "u1"}, child)
		l.tenantLists(&pb.ListTenantRequest{Since: since, Until: until}, asking, paused)
		l.tenantLists(&pb.ListTenantRequest{Since: timestamppb.New(since.AsTime().Add(1)), Until: timestamppb.New(until.AsTime().Add(1))}, child, asking)
		l.tenantLists(&pb.ListTenantRequest{Since: until, Until: since})

		want := l.of("a").turn(good)
		want.Agent, want.Owner = "agent", "u1"
		require.True(t, proto.Equal(want, l.tenantTurns(&pb.ListTenantRequest{State: succeeded})[0]))
		want.Input = ""
		require.True(t, proto.Equal(want, l.tenantTurns(&pb.ListTenantRequest{State: succeeded, Brief: true})[0]))

		l.of("c").answer(asking, "one", "yes")
		l.tenantLists(&pb.ListTenantRequest{Waiting: true}, asking)
		resuming := next("c").answer(asking, "two", "yes")
		l.tenantLists(&pb.ListTenantRequest{Waiting: true})
		l.tenantLists(&pb.ListTenantRequest{State: suspended}, asking, paused)
		l.tenantLists(&pb.ListTenantRequest{State: queued}, resuming, behind)
		require.NoError(t, l.of("c").interruptAs("", ""))
		l.tenantLists(&pb.ListTenantRequest{State: interrupted}, resuming, behind)
	})
}

func TestPagingNeitherSkipsNorRepeatsTurnsOfOneMoment(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		var want []string
		for _, key := range servicetest.OddIDs {
			if tenant, _ := keys.Split(key); tenant == keys.DefaultTenant {
				want = append(want, l.of(key).put(&pb.PutRequest{}))
			}
		}
		// One session's turns are in one part of a Redis index.
		var own []string
		for range 24 {
			own = append(own, l.put(&pb.PutRequest{}))
		}
		all := idsOf(l.tenantPage(&pb.ListTenantRequest{}))
		require.ElementsMatch(t, append(want, own...), all)
		slices.Reverse(own)
		require.Equal(t, own, all[slices.Index(all, own[0]):][:len(own)])

		var got []string
		for req := (&pb.ListTenantRequest{Limit: 11}); len(got) == 0 || req.GetAfter() != ""; {
			page := l.tenantPage(req)
			got, req.After = append(got, idsOf(page)...), page.GetNext()
			clock.pass(time.Second)
			l.put(&pb.PutRequest{})
			l.end(l.startFirst(1).GetTurnId(), failed, "")
		}
		require.Equal(t, all, got)

		page := l.tenantPage(&pb.ListTenantRequest{})
		require.Equal(t, idsOf(page)[6:], idsOf(l.tenantPage(&pb.ListTenantRequest{After: page.GetTurns()[5].GetPosition()})))
	})
}

func TestAMadeUpPositionIsRefusedOrStaysInItsTenant(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.of(keys.Scope("a", "s")).put(&pb.PutRequest{})
		own := l.of(keys.Scope("b", "s")).put(&pb.PutRequest{})
		l.of(keys.Scope("c", "s")).put(&pb.PutRequest{})
		given := l.tenantPage(&pb.ListTenantRequest{Tenant: "a"}).GetTurns()[0].GetPosition()
		for _, after := range []string{
			"nonsense", "\x00", "~", "a\x1f" + given, given + "x", given + "\x1f", given[1:], strings.Replace(given, "s", "\x00", 1),
			strings.Replace(given, "s", "", 1), strings.Replace(given, "s", strings.Repeat("s", 10_000), 1),
		} {
			_, err := l.rpc.ListTenant(t.Context(), &pb.ListTenantRequest{Tenant: "b", After: after})
			servicetest.RequireReason(t, fault.InvalidField, err)
			require.ErrorContains(t, err, "pageToken")
		}
		require.Equal(t, []string{own}, idsOf(l.tenantPage(&pb.ListTenantRequest{Tenant: "b", After: "9" + given[1:]})))
		require.Empty(t, idsOf(l.tenantPage(&pb.ListTenantRequest{After: "9" + given[1:]})))
		require.Empty(t, idsOf(l.tenantPage(&pb.ListTenantRequest{Tenant: "b", After: "1" + given[1:]})))

		_, err := l.rpc.ListTenant(t.Context(), &pb.ListTenantRequest{Since: &timestamppb.Timestamp{Seconds: 1 << 60}})
		servicetest.RequireReason(t, fault.InvalidField, err)
	})
}

func TestATenantsPageIsBoundedInBytes(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		var ids []string
		for i, input := range []string{"small", strings.Repeat("x", 2<<20), strings.Repeat("x", 2<<20)} {
			clock.pass(time.Second)
			ids = slices.Insert(ids, 0, l.of(fmt.Sprint(i)).put(&pb.PutRequest{Input: input}))
		}
		page := l.tenantPage(&pb.ListTenantRequest{})
		require.Equal(t, ids[:2], idsOf(page))
		page = l.tenantPage(&pb.ListTenantRequest{After: page.GetNext()})
		require.Equal(t, ids[2:], idsOf(page))
		require.Empty(t, page.GetNext())
		require.Equal(t, ids, idsOf(l.tenantPage(&pb.ListTenantRequest{Brief: true})))
	})
}

func TestASessionsTurnsAreListedFromItsImportToItsDelete(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		own := l.of("own").put(&pb.PutRequest{})
		old, asking := queuedTurn(1, "old"), queuedTurn(2, "asking")
		longAgo := timestamppb.New(time.Date(1960, time.January, 1, 0, 0, 0, 1, time.UTC))
		old.Turn.State, old.Turn.CreatedAt, old.Turn.EndedAt, old.Turn.Expired = succeeded, longAgo, longAgo, true
		old.Turn.Usage = &sessionv1.TurnUsage{TotalTokens: 5}
		asking.Turn.State, asking.Turn.CreatedAt, asking.Turn.EndedAt = suspended, timestamppb.New(time.Now().Add(time.Hour)), timestamppb.Now()
		asking.Turn.Waits = []*sessionv1.Wait{{Name: "approve", State: open}}
		importer := l.importer("i", 0, 1).begin(2, old, asking)
		l.tenantLists(&pb.ListTenantRequest{}, own)

		importer.finish()
		l.tenantLists(&pb.ListTenantRequest{}, "t2-asking", own, "t1-old")
		l.tenantLists(&pb.ListTenantRequest{Waiting: true}, "t2-asking")
		listed := l.tenantTurns(&pb.ListTenantRequest{State: succeeded, Agent: "agent", Brief: true})[0]
		require.True(t, listed.GetExpired())
		require.EqualValues(t, 5, listed.GetUsage().GetTotalTokens())

		l.close(0)
		l.tenantLists(&pb.ListTenantRequest{}, own)
		l.reopen(0)
		fresh := l.put(&pb.PutRequest{Generation: 1, Owner: "u2"})
		l.tenantLists(&pb.ListTenantRequest{Owner: "u2"}, fresh)
	})
}

func TestAnExpiredTurnIsStillListedWithItsUsage(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{Owner: "u1", Input: "hello", StartFence: 1})
		l.commit(&pb.EndRequest{TurnId: id, State: succeeded, Attempt: &pb.Attempt{Usage: &sessionv1.TurnUsage{TotalTokens: 5}}})
		want := l.awaitExpiry(id)
		want.Agent, want.Owner = "agent", "u1"
		listed := l.tenantTurns(&pb.ListTenantRequest{Owner: "u1"})
		require.Len(t, listed, 1)
		require.True(t, proto.Equal(want, listed[0]), listed[0])
		require.EqualValues(t, 5, listed[0].GetUsage().GetTotalTokens())
	}, expireAtOnce)
}
