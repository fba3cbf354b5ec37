package records_test

import (
	_ "embed"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
)

//go:embed testdata/foreign.sql
var foreignDatabase string

var foreignMessages = []string{
	`{"role":"USER","content":[{"type":"text","text":"nul \u0000 세션"}]}`,
	`{"role": "ASSISTANT", "content": [], "toolUses": [{"id": "u", "name": "n", "input": {"z": 1.10, "$a": 9007199254740993}}]}`,
}

// startOnForeignData migrates over another implementation's table. It also returns
// a function that evaluates an SQL expression on one of the rows.
func startOnForeignData(t *testing.T) (replica, func(id, expression string) string) {
	t.Helper()
	t.Parallel()
	url := testdb.Postgres(t)
	db := servicetest.Open(t, url).Postgres
	_, err := db.Exec(t.Context(), foreignDatabase)
	require.NoError(t, err)
	return start(t, url), func(id, expression string) (value string) {
		require.NoError(t, db.QueryRow(t.Context(), `SELECT (`+expression+`)::text FROM session_record WHERE session_id = $1`, id).Scan(&value))
		return value
	}
}

func TestAForeignRecordOpensWholeAndContinues(t *testing.T) {
	r, column := startOnForeignData(t)
	then := timestamppb.New(time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC))
	want := &sessionv1.SessionRecord{
		SessionId: "whole", Agent: "chat", MessageCount: 2, CompactionFailureCount: 2, CreatedAt: then, UpdatedAt: then, ActiveAt: then,
		Totals: &sessionv1.SessionTotals{TurnCount: 3, Iterations: 4, PromptTokens: 100, CompletionTokens: 20, TotalTokens: 120},
		BudgetOverride: &sessionv1.ExecutionBudget{
			MaxTokens: new(int32(500)), MaxWallClock: durationpb.New(30 * time.Second), MaxCostAmount: "0.50", MaxCostCurrency: "USD",
		},
	}
	untouched := column("whole", "session_record")
	listed, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{Agent: "chat"})
	require.NoError(t, err)
	requireSame(t, &recordsv1.ListResponse{Records: []*sessionv1.SessionRecord{want}}, listed)
	require.Equal(t, untouched, column("whole", "session_record"), "listing adopts nothing")

	require.Equal(t, foreignMessages, r.transcript("whole"))
	want.SystemPrompt = "Be brief.\x00"
	requireSame(t, &recordsv1.Head{Record: want}, r.load("whole"))

	fence := r.claim("whole")
	head := r.write("whole", fence, committing("t1", "", "", "3"))
	r.write("whole", fence, setting(head.GetRecord().GetTotals(), &sessionv1.ExecutionBudget{MaxIterations: new(int32(9))}))
	require.Equal(t, []string{foreignMessages[0], foreignMessages[1], "3"}, r.transcript("whole"))
	require.JSONEq(t, `{"version":1,"conversationId":"whole","systemPrompt":null,"messages":[],
		"rewindPoint":{"messageCount":1,"userInput":{"text":"hi"}},"future":{"a":1}}`, column("whole", "transcript"))
	require.JSONEq(t, `{"version":1,"turnCount":4,"iterations":5,"promptTokens":110,"completionTokens":25,"totalTokens":135,"cachedTokens":7}`,
		column("whole", "session_totals"))
	require.JSONEq(t, `{"version":1,"maxIterations":9,"maxTools":3}`, column("whole", "budget_override"))
}

func TestAForeignRecordMayLackEverything(t *testing.T) {
	r, _ := startOnForeignData(t)
	for _, id := range []string{"absent", "blank"} {
		head := r.provision(&recordsv1.ProvisionRequest{SessionKey: id, Agent: "chat", MustExist: true})
		require.Equal(t, id == "blank", head.GetRecord().GetBudgetOverride() != nil, "an override with only a version is unlimited, not absent")
		_, err := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: id, Agent: "other"})
		servicetest.RequireReason(t, fault.AgentMismatch, err)
		require.Empty(t, r.transcript(id))
		r.write(id, r.claim(id), appending("1"))
		require.Equal(t, []string{"1"}, r.transcript(id))
	}
}

func TestALateAdoptionUndoesNothing(t *testing.T) {
	r, _ := startOnForeignData(t)
	slow := r.overtakenBy(func() { r.write("whole", r.claim("whole"), keeping(1, "2", "3")) })
	page, err := slow.ReadMessages(t.Context(), &read{SessionKey: "whole"})
	require.NoError(t, err)
	require.Equal(t, []string{foreignMessages[0], "2", "3"}, bodies(page))
}

func TestAnUnreadableRecordIsRefusedAloneAndCanBeErased(t *testing.T) {
	r, column := startOnForeignData(t)
	require.Equal(t, []string{"absent", "blank", "broken", "budget3", "transcript2", "whole"}, r.list(&recordsv1.ListRequest{Limit: 2}))
	listed, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{Agent: "newer"})
	require.NoError(t, err)
	require.Len(t, listed.GetRecords(), 2)
	for _, record := range listed.GetRecords() {
		require.EqualValues(t, 8, record.GetTotals().GetTurnCount())
	}

	for id, cause := range map[string]string{"transcript2": "transcript version 2", "budget3": "budget override version 3", "broken": "decode transcript"} {
		untouched := column(id, "session_record")
		_, loadErr := r.rpc.Load(t.Context(), &recordsv1.LoadRequest{SessionKey: id, Brief: true})
		_, provisionErr := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: id})
		_, stampErr := r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: id})
		_, readErr := r.rpc.ReadMessages(t.Context(), &read{SessionKey: id})
		for _, err := range []error{loadErr, provisionErr, stampErr, readErr} {
			servicetest.RequireReason(t, fault.UnknownFormat, err)
			require.ErrorContains(t, err, cause)
		}
		require.Equal(t, untouched, column(id, "session_record"))

		r.erase(id, 0)
		require.Equal(t, "0", column(id, "num_nonnulls(transcript, agent_ref, session_totals, budget_override)"))
		r.write(id, r.claim(id), appending("1"))
	}
}

func TestMigrationsAreHarmlessToRepeat(t *testing.T) {
	r, _ := startOnForeignData(t)
	head := r.write("whole", r.claim("whole"), appending("3"))
	db := servicetest.Open(t, r.url)
	_, err := db.Postgres.Exec(t.Context(), `DELETE FROM sessiond_schema`)
	require.NoError(t, err)
	applied, err := records.Define(records.Config{}).Schema.Migrate(t.Context(), db)
	require.NoError(t, err)
	require.NotZero(t, applied)
	requireSame(t, head, r.load("whole"))
	require.Len(t, r.transcript("whole"), 3)
}
