package records_test

import (
	_ "embed"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// These are records as another implementation leaves them. Nothing in them comes from sessiond's encoders.
//
//go:embed testdata/foreign.json
var foreignDocuments string

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t))
	r.fill(keys.Scope("tenant", "s"))
	r.erase("erased", 0)
	r.placeWithFiles("owned", "ann", 1)
	a := r.attempt(new(beginRun))
	a.end("step", "result")
	a.commit(succeeded)
	servicetest.RequireFrozenMongo(t, r.url, map[string]string{
		"session_records": `._id string, .agentRef string, .compactionFailureCount int32, .updatedAt date, .budgetOverride.version int32
			.sessionTotals.version int32, .sessionTotals.turnCount int32, .sessionTotals.iterations int32
			.sessionTotals.promptTokens int32, .sessionTotals.completionTokens int32, .sessionTotals.totalTokens int32
			.revision int64, .tenant string, .erased bool, .labels[].name string, .labels[].value string, .protocol string
			.systemPrompt binary, .workerState binary, .lastResult binary, .owner string, .activeAt int64, .fileBytes int64
			by_tenant (tenant erased _id), by_agent (tenant agentRef _id), by_label (tenant labels _id), by_recent (tenant erased activeAt _id)
			by_owner (tenant owner _id) partial, by_owner_recent (tenant owner activeAt _id) partial, by_owner_files (tenant owner fileBytes) partial`,
		"session_messages": `._id objectId, .conversationId string, .seq int32, .offset int64, .revision int64
			.turnId string, .createdAt date, .body binary, by_conv_seq (conversationId seq offset)`,
		"session_values": `._id string, .conversationId string, .group string, .position int64, .size int64, .expiresAt date, .body binary
			by_conv_group (conversationId group position size), by_conv_name (conversationId _id position size), by_expiry (expiresAt)`,
	})
}

func TestMongoRecordsOfAnotherImplementationContinue(t *testing.T) {
	t.Parallel()
	url := testdb.Mongo(t)
	db := servicetest.Open(t, url).Mongo
	servicetest.InsertMongo(t, db, "session_records", foreignDocuments)
	stored := func(id string) bson.Raw {
		return servicetest.MongoDocuments(t, db, "session_records", bson.M{"_id": id})[0]
	}
	r, untouched := start(t, url), stored("whole")

	then := timestamppb.New(time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC))
	want := &sessionv1.SessionRecord{
		SessionId: "whole", Agent: "chat", MessageCount: 2, CompactionFailureCount: 2, CreatedAt: then, UpdatedAt: then, ActiveAt: then,
		Totals: &sessionv1.SessionTotals{TurnCount: 3, Iterations: 4, PromptTokens: 100, CompletionTokens: 20, TotalTokens: 120},
		BudgetOverride: &sessionv1.ExecutionBudget{
			MaxTokens: new(int32(500)), MaxWallClock: durationpb.New(30 * time.Second), MaxCostAmount: "0.50", MaxCostCurrency: "USD",
		},
	}
	require.Equal(t, []string{"absent", "blank", "broken", "budget3", "transcript2", "whole"}, r.list(&recordsv1.ListRequest{Limit: 2}))
	listed, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{Agent: "chat"})
	require.NoError(t, err)
	requireSame(t, &recordsv1.ListResponse{Records: []*sessionv1.SessionRecord{want}}, listed)
	require.Equal(t, untouched, stored("whole"), "listing adopts nothing")

	// The slow replica loads the record while it is foreign, and must undo nothing when it adopts it.
	page, err := r.overtakenBy(func() {
		require.Equal(t, foreignMessages, r.transcript("whole"))
		want.SystemPrompt = "Be brief.\x00"
		requireSame(t, &recordsv1.Head{Record: want}, r.load("whole"))
		fence := r.claim("whole")
		head := r.write("whole", fence, committing("t1", "", "", "3"))
		r.write("whole", fence, setting(head.GetRecord().GetTotals(), &sessionv1.ExecutionBudget{MaxIterations: new(int32(9))}))
	}).ReadMessages(t.Context(), &read{SessionKey: "whole"})
	require.NoError(t, err)
	require.Equal(t, []string{foreignMessages[0], foreignMessages[1], "3"}, bodies(page))
	require.JSONEq(t, `{"version":1,"conversationId":"whole","systemPrompt":null,"messages":[],
		"rewindPoint":{"messageCount":1,"userInput":{"text":"hi"}},"future":{"a":1}}`, stored("whole").Lookup("transcript").StringValue())
	require.EqualValues(t, 4, stored("whole").Lookup("sessionTotals", "turnCount").Int32())
	require.EqualValues(t, 7, stored("whole").Lookup("sessionTotals", "cachedTokens").Int32())
	require.EqualValues(t, 3, stored("whole").Lookup("budgetOverride", "maxTools").Int32())

	for _, id := range []string{"absent", "blank"} {
		require.Equal(t, id == "blank", r.load(id).GetRecord().GetBudgetOverride() != nil, "an override with only a version is unlimited, not absent")
		r.write(id, r.claim(id), appending("1"))
		require.Equal(t, []string{"1"}, r.transcript(id))
	}
	for id, cause := range map[string]string{"transcript2": "transcript version 2", "budget3": "budget override version 3", "broken": "decode transcript"} {
		untouched := stored(id)
		_, err := r.rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: id})
		servicetest.RequireReason(t, fault.UnknownFormat, err)
		require.ErrorContains(t, err, cause)
		require.Equal(t, untouched, stored(id))

		r.erase(id, 0)
		for _, field := range []string{"transcript", "agentRef", "sessionTotals", "budgetOverride"} {
			require.Zero(t, stored(id).Lookup(field), field)
		}
	}
}

func TestMongoOpensAForeignRecordOfTheLargestSize(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t))
	record := func(message string) []byte {
		document, err := bson.Marshal(bson.M{"_id": "s", "updatedAt": time.Now(), "transcript": `{"version":1,"messages":["` + message + `"]}`})
		require.NoError(t, err)
		return document
	}
	// One message that fills the whole document, short of what its own fields will take.
	message := strings.Repeat("x", 16<<20-len(record(""))-128)
	_, err := servicetest.Open(t, r.url).Mongo.Collection("session_records").InsertOne(t.Context(), bson.Raw(record(message)))
	require.NoError(t, err)
	require.True(t, r.transcript("s")[0] == `"`+message+`"`)
}

func TestMongoHoldsARecordWithEveryTextAtItsLimit(t *testing.T) {
	t.Parallel()
	r, text := start(t, testdb.Mongo(t)), strings.Repeat("$", limits.TextBytes)
	commit := committing("t1", "", text, text)
	commit.State, commit.SystemPrompt = &text, &text
	r.write("s", r.claim("s"), commit)
	head := r.load("s")
	require.True(t, head.GetRecord().GetState() == text && head.GetRecord().GetSystemPrompt() == text && head.GetLastTurn().GetAnswer() == text)
}
