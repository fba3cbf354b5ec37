package idempotency_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
)

func (l ledger) backlogs(req *pb.ListBacklogsRequest) (counts []string, backlogs []*pb.Backlog) {
	req.Limit = cmp.Or(req.GetLimit(), 100)
	res, err := l.rpc.ListBacklogs(l.t.Context(), req)
	require.NoError(l.t, err)
	for _, backlog := range res.GetBacklogs() {
		counts = append(counts, fmt.Sprint(backlog.GetAgent(), "=", backlog.GetSessions()))
	}
	return counts, res.GetBacklogs()
}

func TestABacklogCountsTheSessionsInWhichATurnCouldStart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		oldest, busy := l.of("oldest"), l.of("busy")
		oldest.put(&pb.PutRequest{})
		oldest.put(&pb.PutRequest{})
		l.of("newer").put(&pb.PutRequest{})
		turnID := busy.put(&pb.PutRequest{Agent: "busy"})
		busy.start(turnID, 1)
		busy.put(&pb.PutRequest{Agent: "busy"})
		l.of("done").run(&pb.PutRequest{}, succeeded)
		l.of("deleted").put(&pb.PutRequest{})
		l.of("deleted").close(0)

		counts, backlogs := start(t, l.url).backlogs(&pb.ListBacklogsRequest{})
		require.Equal(t, []string{"agent=2"}, counts)
		require.Equal(t, oldest.head().GetRunnableSince().AsTime(), backlogs[0].GetSince().AsTime())

		busy.end(turnID, succeeded, "")
		oldest.drain(1)
		counts, _ = l.backlogs(&pb.ListBacklogsRequest{})
		require.Equal(t, []string{"agent=1", "busy=1"}, counts)
	})
}

func TestBacklogsAreSelectedByTenantAndName(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for _, agent := range []string{"b", "é", "Z", "a"} {
			l.of(keys.Scope("acme", agent)).put(&pb.PutRequest{Agent: agent})
		}
		l.put(&pb.PutRequest{Agent: "a"})
		for req, want := range map[*pb.ListBacklogsRequest][]string{
			{}:                                     {"a=1"},
			{Tenant: "other"}:                      nil,
			{Tenant: "acme"}:                       {"Z=1", "a=1", "b=1", "é=1"},
			{Tenant: "acme", After: "Z", Limit: 2}: {"a=1", "b=1"},
			{Tenant: "acme", Agents: []string{"é", "none"}, Limit: 1}: {"é=1"},
		} {
			counts, _ := l.backlogs(req)
			require.Equal(t, want, counts, "%v", req)
		}
	})
}
