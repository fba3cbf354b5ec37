package e2e

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
)

func TestTheLogSaysWhoDidWhatAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	keys, issuer, log := authtest.NewKeys(t), authtest.NewIssuer(t), new(strings.Builder)
	p := alone(t, log, inMemory, append(issuer.Flags(), keys.Flag(), "--log-level=debug", "--log-format=json")...)
	key, user, busy := keys.Create("acme", auth.Admin), issuer.Token(nil), keys.Create("beta", auth.Admin)
	admin, caller := p.as(key), p.as(user)

	issuer.Down.Store(true)
	_, err := caller.ListRecords(p.ctx, new(v1.ListRecordsRequest))
	require.ErrorContains(t, err, "the OIDC issuer cannot be reached")
	issuer.Down.Store(false)
	p.as(busy).usesEveryRPC(private)
	s, events := admin.stage(private), caller.eventsToken(0)
	p.browse(url.Values{"token": {events}}, "").block()
	p.browse(url.Values{"token": {key}}, "")
	admin.postJSON(v1.TurnServiceSubmitProcedure, `{"priority": "`+private+`"}`)

	refused(caller, "PERMISSION_DENIED", caller.DeleteRecord, &v1.DeleteRecordRequest{SessionId: p.id})
	call(admin, admin.RequestYield, &v1.RequestYieldRequest{SessionId: p.id, Force: true})
	call(admin, admin.DeleteTask, &v1.DeleteTaskRequest{TaskId: s.task})
	admin.delete()
	p.node.Stop()

	type entry struct {
		Action, Subject, Target, Outcome string
		Force                            bool
	}
	var audited []entry
	for line := range strings.Lines(log.String()) {
		var got struct {
			entry
			Msg, Tenant string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &got))
		if got.Msg == "audit" && got.Tenant == "acme" {
			audited = append(audited, got.entry)
		}
	}
	stored, err := auth.ListKeys(keys.Path)
	require.NoError(t, err)
	subject := "key:" + stored[0].ID + " admin"
	require.Equal(t, []entry{
		{v1.RecordServiceDeleteRecordProcedure, "oidc:user-1", "", "PERMISSION_DENIED", false},
		{v1.RecordServiceRequestYieldProcedure, subject, p.id, "ok", true},
		{v1.TaskServiceDeleteTaskProcedure, subject, s.task, "ok", false},
		{v1.RecordServiceDeleteRecordProcedure, subject, p.id, "ok", false},
	}, audited)

	require.Contains(t, log.String(), "cannot check tokens")
	for _, secret := range []string{key, user, busy, events, s.claim, private} {
		require.NotContains(t, log.String(), secret)
	}
}
