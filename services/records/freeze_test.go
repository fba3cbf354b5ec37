package records_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func TestPostgresNamesAreFrozen(t *testing.T) {
	t.Parallel()
	servicetest.RequireFrozenPostgres(t, records.Define(records.Config{}),
		"session_record.session_id text",
		"session_record.transcript text null",
		"session_record.agent_ref text null",
		"session_record.compaction_failure_count int4",
		"session_record.session_totals jsonb null",
		"session_record.budget_override jsonb null",
		"session_record.updated_at timestamptz",
		"session_record.revision int8",
		"session_record.tenant text",
		"session_record.erased bool",
		"session_record.labels jsonb null",
		"session_record.protocol text null",
		"session_record.system_prompt bytea null",
		"session_record.worker_state bytea null",
		"session_record.last_result bytea null",
		"session_record.owner text",
		"session_record.active_at timestamptz null",
		"session_record.file_bytes int8",
		"session_record_pkey (session_id)",
		`session_record_tenant_idx (tenant, session_id COLLATE "C")`,
		`session_record_agent_idx (tenant, agent_ref, session_id COLLATE "C")`,
		"session_record_labels_idx (labels jsonb_path_ops)",
		`session_record_owner_idx (tenant, owner, session_id COLLATE "C")`,
		"session_record_files_idx (tenant, owner)",
		"session_activity.active_at timestamptz",
		"session_activity.tenant text",
		"session_activity.owner text",
		"session_activity.session_id text",
		"session_activity_pkey (tenant, owner, active_at, session_id)",
		"session_message.session_id text",
		"session_message.seq int4",
		"session_message.byte_offset int8",
		"session_message.turn_id text",
		"session_message.created_at timestamptz",
		"session_message.body bytea",
		"session_message_pkey (session_id, seq)",
		"session_value.position int8",
		"session_value.expires_at timestamptz null",
		"session_value.session_id text",
		"session_value.group_name text",
		"session_value.name text",
		"session_value.body bytea",
		"session_value_pkey (session_id, group_name, name)",
		`session_value_order_idx (session_id, group_name, "position")`,
		"session_value_expiry_idx (expires_at)",
	)
}

func TestTheProtocolDocumentIsFrozenAndKeepsUnknownKeys(t *testing.T) {
	// The receipt is the SHA-256 of "w" and of the bytes 12 01 31, each cut to eight bytes.
	const document = `{"generation":1,"stamp":2,"version":3,"rewrites":4,"holderId":"h","createdAt":"2025-01-01T00:00:00Z",
		"messageCount":5,"transcriptBytes":6,"lastTurn":{"id":"t","state":3,"fence":1,"committedAt":"2025-01-02T00:00:00Z"},
		"lastWrite":{"id":"b","after":"a","kept":4},"recentWrites":["UOch5JwBPwCa8cyEFmxwGw=="],"future":[1]}`
	onEachBackend(t, func(t *testing.T, r replica) {
		direct := r.store()
		require.NoError(t, direct.Save(t.Context(), store.Update{Row: store.Row{Key: "s", Protocol: document}}))
		head := r.send(&recordsv1.WriteRequest{SessionKey: "s", HolderId: "h", Fence: 2, WriteId: "w", Change: appending("1")})
		record := head.GetRecord()
		require.Equal(t, []any{int64(1), int64(3), int32(5), "h", "t", 2025},
			[]any{head.GetGeneration(), record.GetVersion(), record.GetMessageCount(), head.GetHolderId(), record.GetLastTurnId(), record.GetCreatedAt().AsTime().Year()})
		r.refuse(fault.VersionMismatch, &recordsv1.WriteRequest{SessionKey: "s", HolderId: "h", Fence: 2, Change: committing("t2", "", "")})

		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Agent: "chat"})
		saved, err := direct.Load(t.Context(), "s", store.Brief)
		require.NoError(t, err)
		require.Equal(t, "chat", saved.Agent)
		require.JSONEq(t, document, saved.Protocol)

		_, err = r.rpc.ReadMessages(t.Context(), &read{SessionKey: "s", Rest: &span{FromSeq: 1, ToSeq: 5, Rewrites: 4}})
		servicetest.RequireReason(t, fault.Internal, err) // The document counts messages that were never stored.
		r.refuse(fault.Internal, &recordsv1.WriteRequest{SessionKey: "s", HolderId: "h", Fence: 2, Change: keeping(1)})
		startWithLimit(t, r.url, 6).refuse(fault.TranscriptFull, &recordsv1.WriteRequest{SessionKey: "s", HolderId: "h", Fence: 2, Change: appending("2")})
	})
}

func TestAChainsStoredFormIsFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.SQLite(t))
	r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Parent: parentAt(1)})
	r.write("s", r.claim("s"), appending("1"))
	r.remember(sessionGrantee("s"), "refund", "yes", 1)
	r.addTaskUsage("task", &sessionv1.Usage{Iterations: 1})
	a := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1", Retry: 1, Durable: true, SuspendedTurnId: "t1", Answers: []*sessionv1.Wait{{Name: "ok", Answer: "yes"}}})
	a.begin("open")
	a.step(&stepWrite{Name: "done", End: true, Usage: &sessionv1.Usage{Iterations: 1, PromptTokens: 2, CompletionTokens: 3}})
	r.send(a.writing(&change{State: new("state"), SystemPrompt: new("prompt")}))

	var document map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(r.row("s").Protocol), &document))
	for key, want := range map[string]string{
		"lastPosition": `7`,
		"run":          `{"turnId":"t2","number":2,"fence":2,"retry":1,"afterPosition":2,"retentionMicros":3600000000,"durable":true,"usage":[1,2,3,5],"unendedSteps":1}`,
		"journal":      `{"chainId":"t1","steps":3,"bytes":3,"answeredTurnId":"t1"}`,
		"base":         `{"firstTurnId":"t1","messageCount":1,"savedState":true,"savedSystemPrompt":true}`,
		"parent":       `{"sessionId":"parent","turnId":"t9","wait":"ask","rootSessionId":"root","depth":1}`,
	} {
		require.JSONEq(t, want, string(document[key]), key)
	}
	require.ElementsMatch(t, []string{"base", "grants", "steps/t1", "tasks"}, r.groups("s"))
}
