package records_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
)

func second(n int64) *timestamppb.Timestamp { return &timestamppb.Timestamp{Seconds: n} }

func sessionGrantee(key string) *recordsv1.Grantee {
	return &recordsv1.Grantee{Key: key, Scope: sessionv1.Scope_SCOPE_SESSION}
}

func agentGrantee(key string) *recordsv1.Grantee {
	return &recordsv1.Grantee{Key: key, Scope: sessionv1.Scope_SCOPE_AGENT}
}

func (r replica) remember(grantee *recordsv1.Grantee, name, answer string, at int64) {
	r.t.Helper()
	_, err := r.rpc.PutGrant(r.t.Context(), &recordsv1.PutGrantRequest{Grantee: grantee, Grant: &sessionv1.Grant{Name: name, Answer: answer, CreatedAt: second(at)}})
	require.NoError(r.t, err)
}

// grants lists them as "name=answer", and requires that each is found by its name, and "refund" only if it is listed.
func (r replica) grants(grantee *recordsv1.Grantee) (described []string) {
	r.t.Helper()
	page, err := r.rpc.ListGrants(r.t.Context(), &recordsv1.ListGrantsRequest{Grantee: grantee})
	require.NoError(r.t, err)
	require.Zero(r.t, page.GetNext())
	listed := map[string]*sessionv1.Grant{"refund": nil}
	for _, grant := range page.GetGrants() {
		listed[grant.GetName()], described = grant, append(described, grant.GetName()+"="+grant.GetAnswer())
	}
	for name, grant := range listed {
		found, err := r.rpc.FindGrant(r.t.Context(), &recordsv1.FindGrantRequest{Grantee: grantee, Name: name})
		require.NoError(r.t, err)
		requireSame(r.t, grant, found.GetGrant())
	}
	return described
}

func TestALateGrantUndoesNeitherANewerOneNorARevocation(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.claim("s")
		for _, grantee := range []*recordsv1.Grantee{sessionGrantee("s"), agentGrantee("chat")} {
			revoke := func() {
				_, err := r.rpc.RevokeGrant(t.Context(), &recordsv1.RevokeGrantRequest{Grantee: grantee, Name: "refund"})
				require.NoError(t, err)
			}
			r.remember(grantee, "refund", "no", 1)
			r.remember(grantee, "mail", "yes", 1)
			r.remember(grantee, "refund", "yes", 2)
			r.remember(grantee, "refund", "no", 1)
			require.Equal(t, []string{"refund=yes", "mail=yes"}, r.grants(grantee))
			revoke()
			r.remember(grantee, "refund", "yes", 2)
			require.Equal(t, []string{"mail=yes"}, r.grants(grantee))
			r.remember(grantee, "refund", "given before the revocation, and stored after it", 3)
			require.Equal(t, []string{"mail=yes"}, r.grants(grantee))
			_, err := r.rpc.PutGrant(t.Context(), &recordsv1.PutGrantRequest{
				Grantee: grantee, Grant: &sessionv1.Grant{Name: "refund", Answer: "again", CreatedAt: timestamppb.New(time.Now().Add(time.Minute))},
			})
			require.NoError(t, err)
			require.Equal(t, []string{"refund=again", "mail=yes"}, r.grants(grantee))
		}
	})
}

func TestAnAgentsGrantsBelongToNoSessionAndToOneTenant(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.claim("chat")
		r.remember(agentGrantee("chat"), "refund", "yes", 1)
		r.remember(agentGrantee(keys.Scope("tenant", "chat")), "refund", "no", 1)
		require.Empty(t, r.grants(sessionGrantee("chat")))
		require.Empty(t, r.grants(agentGrantee("other")))
		require.Equal(t, []string{"chat"}, r.list(&recordsv1.ListRequest{}))
		require.Empty(t, r.list(&recordsv1.ListRequest{Tenant: "tenant"}))
		idle, err := r.rpc.ListIdle(t.Context(), &recordsv1.ListIdleRequest{})
		require.NoError(t, err)
		require.Len(t, idle.GetRecords(), 1)

		r.erase("chat", 0)
		require.Equal(t, []string{"refund=yes"}, r.grants(agentGrantee("chat")))
		require.Equal(t, []string{"refund=no"}, r.grants(agentGrantee(keys.Scope("tenant", "chat"))))
	})
}

func TestAGrantReachesOnlyTheSessionThatWasAsked(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.remember(sessionGrantee("s"), "refund", "yes", 1)
		require.False(t, r.row("s").Stored)
		r.erase("s", 0)
		r.remember(sessionGrantee("s"), "refund", "yes", 1)
		r.claim("s")
		_, err := r.rpc.PutGrant(t.Context(), &recordsv1.PutGrantRequest{
			Grantee: sessionGrantee("s"), Generation: new(int64(0)), Grant: &sessionv1.Grant{Name: "refund", CreatedAt: second(1)},
		})
		require.NoError(t, err)
		require.Empty(t, r.groups("s"))
	})
}

func TestAGrantThatIsTakenBackGoesInEitherOrderAndSparesOthers(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		agent := agentGrantee("support")
		takeBack := func(at int64, byOwner bool) {
			grant := &sessionv1.Grant{Name: "refund", CreatedAt: second(at), ByOwner: byOwner}
			_, err := r.rpc.PutGrant(t.Context(), &recordsv1.PutGrantRequest{Grantee: agent, Grant: grant, TakenBack: true})
			require.NoError(t, err)
		}
		r.remember(agent, "refund", "first", 1)
		takeBack(1, false)
		require.Empty(t, r.grants(agent))
		takeBack(2, false)
		r.remember(agent, "refund", "second", 2)
		require.Empty(t, r.grants(agent))

		r.remember(agent, "refund", "third", 3)
		takeBack(2, false)
		takeBack(4, true)
		require.Equal(t, []string{"refund=third"}, r.grants(agent))
	})
}
