package records_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func parentAt(depth int32) *sessionv1.Parent {
	return &sessionv1.Parent{SessionId: "parent", TurnId: "t9", Wait: "ask", RootSessionId: "root", Depth: depth}
}

func TestASubAgentsSessionIsCreatedOnceAndNeverAfterADelete(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		child := func(key string, depth int32) *recordsv1.ProvisionRequest {
			return &recordsv1.ProvisionRequest{SessionKey: key, Agent: "chat", Labels: labels{"a": "1"}, Parent: parentAt(depth)}
		}
		created := r.provision(child("s", 1))
		requireSame(t, parentAt(1), created.GetRecord().GetParent())
		require.Equal(t, []string{"s"}, r.list(&recordsv1.ListRequest{Agent: "chat", Labels: labels{"a": "1"}}))
		requireSame(t, created, r.provision(child("s", 1)))
		idle, err := r.rpc.ListIdle(t.Context(), &recordsv1.ListIdleRequest{})
		require.NoError(t, err)
		require.Equal(t, "parent", idle.GetRecords()[0].GetParentSessionId())

		r.claim("taken")
		r.erase("cancelled", 0)
		r.provision(child("deleted", 1))
		r.erase("deleted", 0)
		for _, req := range []*recordsv1.ProvisionRequest{child("s", 2), child("taken", 1), child("cancelled", 1), child("deleted", 1)} {
			before := r.row(req.GetSessionKey())
			_, err := r.rpc.Provision(t.Context(), req)
			servicetest.RequireReason(t, fault.SessionExists, err)
			require.Equal(t, before, r.row(req.GetSessionKey()))
		}
		require.Nil(t, r.provision(&recordsv1.ProvisionRequest{SessionKey: "deleted"}).GetRecord().GetParent())
	})
}

func TestSubAgentsNestOnlySoDeep(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		call := &sessionv1.Wait{Name: "ask", Call: &sessionv1.Call{Agent: "chat"}}
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Parent: parentAt(limits.Depth - 1)})
		r.attempt(new(beginRun)).commit(suspended, call)

		r.provision(&recordsv1.ProvisionRequest{SessionKey: "deepest", Parent: parentAt(limits.Depth)})
		deepest := r.attempt(&beginRun{SessionKey: "deepest"})
		r.refuse(fault.TooLarge, deepest.committing(suspended, appending("1"), call))
		deepest.commit(suspended, &sessionv1.Wait{Name: "approve"})
	})
}
