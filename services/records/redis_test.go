package records_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
)

func storedRedisBytes(t *testing.T, db *backend.Redis) (total int64) {
	t.Helper()
	for name := range servicetest.RedisKeys(t, db) {
		size, err := db.MemoryUsage(t.Context(), db.Key(name), 0).Result()
		require.NoError(t, err)
		total += size
	}
	return total
}

func redisIndexEntries(t *testing.T, db *backend.Redis) []string {
	t.Helper()
	return redisMembers(t, db, "session:index")
}

func redisMembers(t *testing.T, db *backend.Redis, name string) (entries []string) {
	t.Helper()
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		members, err := db.ZRange(t.Context(), db.BucketKey(name, bucket), 0, -1).Result()
		require.NoError(t, err)
		entries = append(entries, members...)
	}
	return entries
}

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	db := servicetest.Open(t, r.url).Redis
	r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Labels: labels{"a": "1"}})
	fence, commit := r.claim("s"), committing("t1", "", "answer", "1")
	commit.State, commit.SystemPrompt = new("state"), new("prompt")
	r.write("s", fence, commit)
	r.write("s", fence, setting(new(sessionv1.SessionTotals), new(sessionv1.ExecutionBudget)))
	r.placeWithFiles("s", "ann", 1)
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:records":              "hash",
		"session:record:s":            "hash",
		"session:messages:{2327}:s":   "hash",
		"session:index:{3453}":        "zset",
		"session:lists:{3453}":        "zset",
		"session:list-tickets:{3453}": "hash",
	})
	servicetest.RequireRedisFields(t, db, "session:record:s", "sessionId", "agentRef", "compactionFailureCount", "sessionTotals", "budgetOverride",
		"revision", "erased", "updatedAt", "labels", "protocol", "listing", "systemPrompt", "workerState", "lastResult", "owner", "activeAt", "fileBytes")
	servicetest.RequireRedisFields(t, db, "session:messages:{2327}:s", "1", "1:body")
	var terms []string
	for _, entry := range redisIndexEntries(t, db) {
		term, _, _ := strings.Cut(entry, "s\x00")
		terms = append(terms, term)
	}
	require.ElementsMatch(t, []string{"unaLMx_YbOyAO-BO", "PwVM4WUFy4UewVQl", "9oz6q5TS2Ih_IR2j"}, terms, "the digests of the tenant, the agent and the label")
	require.Equal(t, []string{"fVOqd57u6ncOovHi_s", "oVOqd57u6ncOovHi_s", "rVOqd57u6ncOovHi_0101741064767000001s", "t!0101741064767000001s"},
		db.ZRange(t.Context(), db.Key("session:lists:{3453}"), 0, -1).Val())

	r.erase("s", 0)
	servicetest.RequireFrozenRedis(t, db, map[string]string{"schema:records": "hash", "session:record:s": "hash"})
}

func TestRedisKeysOfValuesAreFrozenAndErased(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	db, a := servicetest.Open(t, r.url).Redis, r.attempt(&beginRun{Retention: durationpb.New(time.Minute)})
	a.end("step", "result")
	a.commit(succeeded)
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:records":                "hash",
		"session:record:s":              "hash",
		"session:index:{3453}":          "zset",
		"session:lists:{3453}":          "zset",
		"session:list-tickets:{3453}":   "hash",
		"session:value-names:{2327}:s":  "zset",
		"session:values:{2327}:s":       "hash",
		"session:value-order:{2327}:s":  "zset",
		"session:value-expiry:{2327}:s": "zset",
		"session:expiring:{3453}":       "zset",
	})
	servicetest.RequireRedisFields(t, db, "session:values:{2327}:s", "steps/t1\x00", "steps/t1\x00step")

	r.erase("s", 0)
	servicetest.RequireFrozenRedis(t, db, map[string]string{"schema:records": "hash", "session:record:s": "hash", "session:expiring:{3453}": "zset"})
}

// writeForeignRecords leaves a store as another implementation does. Nothing here comes from sessiond's encoders.
func writeForeignRecords(t *testing.T, db *backend.Redis, ids []string) {
	t.Helper()
	set := func(id string, fields ...any) {
		require.NoError(t, db.HSet(t.Context(), db.Key("session:record:"+id), append(fields, "sessionId", id)...).Err())
	}
	for _, id := range ids {
		set(id, "agentRef", "chat", "compactionFailureCount", "2",
			"transcript", fmt.Sprintf(`{"version":1,"conversationId":%q,"systemPrompt":"Be brief.\u0000","messages":[%s],"future":{"a":1}}`,
				id, strings.Join(foreignMessages, ",\n")),
			"sessionTotals", `{"version":1,"turnCount":3,"iterations":4,"promptTokens":100,"completionTokens":20,"totalTokens":120,"cachedTokens":7}`,
			"budgetOverride", `{"version":1,"maxTokens":500,"maxWallClockDuration":"PT30S"}`)
	}
	set("bare")
	set("transcript2", "transcript", `{"version":2,"conversationId":"transcript2","entries":[],"nextSeq":1,"floorSeq":0}`)
}

func TestRedisRecordsOfAnotherImplementationContinue(t *testing.T) {
	t.Parallel()
	url := testdb.Redis(t)
	db, schema := servicetest.Open(t, url), records.Define(records.Config{}).Schema
	ids := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(servicetest.OddIDs), func(id string) bool { return strings.Contains(id, "\x1f") })))
	writeForeignRecords(t, db.Redis, ids)
	require.ErrorContains(t, schema.Require(t.Context(), db), "sessiond migrate")

	// The second round is as after an interruption: the work is done, and the version not recorded.
	for range 2 {
		require.NoError(t, db.Redis.Del(t.Context(), db.Redis.Key("schema:records")).Err())
		var rivals errgroup.Group
		for range 3 {
			rivals.Go(func() error {
				_, err := schema.Migrate(t.Context(), db)
				return err
			})
		}
		require.NoError(t, rivals.Wait())
		require.Len(t, redisIndexEntries(t, db.Redis), 2*len(ids)+2)
		require.Len(t, redisMembers(t, db.Redis, "session:lists"), len(ids)+2)
	}

	r := start(t, url)
	field := func(id, name string) string {
		return db.Redis.HGet(t.Context(), db.Redis.Key("session:record:"+id), name).Val()
	}
	require.Len(t, r.list(&recordsv1.ListRequest{Limit: 2}), len(ids)+2)
	listed, err := r.rpc.List(t.Context(), &recordsv1.ListRequest{Agent: "chat"})
	require.NoError(t, err)
	require.Len(t, listed.GetRecords(), len(ids))
	for i, id := range ids {
		migratedAt := listed.GetRecords()[i].GetUpdatedAt()
		want := &sessionv1.SessionRecord{
			SessionId: id, Agent: "chat", MessageCount: 2, CompactionFailureCount: 2, CreatedAt: migratedAt, UpdatedAt: migratedAt, ActiveAt: migratedAt,
			Totals:         &sessionv1.SessionTotals{TurnCount: 3, Iterations: 4, PromptTokens: 100, CompletionTokens: 20, TotalTokens: 120},
			BudgetOverride: &sessionv1.ExecutionBudget{MaxTokens: new(int32(500)), MaxWallClock: durationpb.New(30 * time.Second)},
		}
		requireSame(t, want, listed.GetRecords()[i])
		require.Empty(t, field(id, "revision"), "listing adopts nothing")
		want.SystemPrompt = "Be brief.\x00"
		requireSame(t, want, r.load(id).GetRecord())

		r.write(id, r.claim(id), committing("t1", "", "", "3"))
		require.Equal(t, []string{foreignMessages[0], foreignMessages[1], "3"}, r.transcript(id))
		require.JSONEq(t, fmt.Sprintf(`{"version":1,"conversationId":%q,"systemPrompt":null,"messages":[],"future":{"a":1}}`, id), field(id, "transcript"))
		require.JSONEq(t, `{"version":1,"turnCount":4,"iterations":5,"promptTokens":110,"completionTokens":25,"totalTokens":135,"cachedTokens":7}`,
			field(id, "sessionTotals"))
	}
	require.Equal(t, ids, r.list(&recordsv1.ListRequest{Agent: "chat", Limit: 4}))

	_, err = r.rpc.Load(t.Context(), &recordsv1.LoadRequest{SessionKey: "transcript2"})
	servicetest.RequireReason(t, fault.UnknownFormat, err)
	r.erase("transcript2", 0)
	require.Empty(t, field("transcript2", "transcript"))
	r.write("bare", r.claim("bare"), appending("1"))
	require.Contains(t, r.list(&recordsv1.ListRequest{Agent: "chat"}), "bare")
}

func TestRedisWritesMoreMessagesThanLuaCanUnpack(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t))
	fence := r.claim("s")
	r.write("s", fence, appending(numbers(1, 20_000)...))
	require.Equal(t, numbers(1, 20_000), r.transcript("s"))
	r.write("s", fence, keeping(1, "2"))
	require.Equal(t, numbers(1, 2), r.transcript("s"))
	db := servicetest.Open(t, r.url).Redis
	require.EqualValues(t, 4, db.HLen(t.Context(), db.Beside(db.Key("session:record:s"), "session:messages", "s")).Val())
}

func TestRedisListsPastWhatACrashLeftInTheIndex(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t))
	db, ids := servicetest.Open(t, r.url).Redis, numbers(100, 399)
	for _, id := range ids {
		r.provision(&recordsv1.ProvisionRequest{SessionKey: id})
	}
	tenant := listing.NewTerm("")
	for _, id := range []string{"100", "200 never saved"} {
		_, err := listing.New(db.Client, "session:index").Add(t.Context(), id, []listing.Term{tenant})
		require.NoError(t, err)
		abandoned := redis.Z{Member: string(tenant) + id + "\x001000000000000000-LONGAGO"}
		require.NoError(t, db.ZAdd(t.Context(), db.BucketKey("session:index", redisdb.BucketOf(id)), abandoned).Err())
	}
	for _, limit := range []int32{7, 1000} {
		require.Equal(t, ids, r.list(&recordsv1.ListRequest{Limit: limit}))
	}
	require.Len(t, redisIndexEntries(t, db), len(ids)+2, "the recent entries may be those of saves on their way")
}

func TestAFullRedisRefusesAWriteWholeAndStillErases(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	db, fence := servicetest.Open(t, r.url).Redis, r.claim("s")
	r.write("s", fence, appending("1", "2"))
	require.NoError(t, db.ConfigSet(t.Context(), "maxmemory", "1").Err())
	r.refuse(fault.StoreUnavailable, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: keeping(1, "3")})
	require.Equal(t, numbers(1, 2), r.transcript("s"))
	r.erase("s", 0)
	require.Nil(t, r.load("s").GetRecord())
}

func TestAFullRedisStillDeletesAFileAndDropsAnUpload(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	f := r.forFiles(records.Config{}, 0)
	r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Owner: "ann"})
	f.put("s", "a", 1)
	cut := f.begin("s", "b", chunkBytes+1)
	require.NoError(t, cut.write(0))

	require.NoError(t, servicetest.Open(t, r.url).Redis.ConfigSet(t.Context(), "maxmemory", "1").Err())
	servicetest.RequireReason(t, fault.StoreUnavailable, errorOf(r.rpc.ReserveUpload(t.Context(),
		&recordsv1.ReserveUploadRequest{Scope: scopeOf("s"), ContentId: "id", Name: "c", Size: 1, Begin: true})))
	cut.abort()
	f.remove("s", "a")
	require.Empty(t, r.groups("s"))
	require.Equal(t, []string{"s"}, r.list(&listRequest{Owner: "ann", Order: recent}))
}
