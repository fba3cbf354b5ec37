package inbox_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// format1 is the schema without the migration that removes the items.
func format1(t *testing.T) backend.Schema {
	t.Helper()
	files := fstest.MapFS{}
	names, err := fs.Glob(store.SchemaFiles, "schema/*/*")
	require.NoError(t, err)
	for _, name := range names {
		if !strings.Contains(name, "_queue.") {
			script, err := store.SchemaFiles.ReadFile(name)
			require.NoError(t, err)
			files[name] = &fstest.MapFile{Data: script}
		}
	}
	return backend.Schema{Service: "inbox", Files: files}
}

// storeFormat1 stores a session "held", which has an item and is hidden until 2100, and a session "empty".
// Where another implementation can have left a message, it stores one too. The function returned counts the items and messages.
func storeFormat1(t *testing.T, db *backend.DB) (countItems func() int) {
	t.Helper()
	ctx := t.Context()
	const mailboxes = `INSERT INTO conversation_mailbox (conversation_id, revision, generation, agent_key, item_count, fence, released, hidden_until, ready_at, expires_at) `
	switch {
	case db.SQLite != nil:
		require.NoError(t, db.SQLite.Write(ctx, func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(mailboxes+`VALUES ('held', 5, 3, 'agent', 1, 1, 0, ?1, ?1, NULL), ('empty', 5, 3, 'agent', 0, 1, 0, ?1, NULL, ?1)`, year2100.UnixMicro())
			return err
		}))
		return nil
	case db.Postgres != nil:
		_, err := db.Postgres.Exec(ctx, mailboxes+`VALUES ('held', 5, 3, 'agent', 1, 1, false, '2100-01-01', '2100-01-01', NULL),
			('empty', 5, 3, 'agent', 0, 1, false, '2100-01-01', NULL, '2100-01-01');
			INSERT INTO conversation_inbox (conversation_id, agent_ref, priority, payload, turn_id, seq)
			VALUES ('held', 'agent', 1, '{}', 't', 1), ('held', 'agent', 1, '{}', NULL, NULL)`)
		require.NoError(t, err)
		return func() (count int) {
			require.NoError(t, db.Postgres.QueryRow(ctx, `SELECT count(*) FROM conversation_inbox`).Scan(&count))
			return count
		}
	case db.Mongo != nil:
		servicetest.InsertMongo(t, db.Mongo, "conversation_mailboxes", `[
			{"_id": "held", "revision": 5, "generation": 3, "agentKey": "agent", "itemCount": 1, "readyAt": {"$date": "2100-01-01T00:00:00Z"}},
			{"_id": "empty", "revision": 5, "generation": 3, "agentKey": "agent", "itemCount": 0, "expiresAt": {"$date": "2100-01-01T00:00:00Z"}}]`)
		servicetest.InsertMongo(t, db.Mongo, "conversation_inbox", `[{"conversationId": "held", "turnId": "t", "seq": 1}, {"conversationId": "held"}]`)
		return func() int { return len(servicetest.MongoDocuments(t, db.Mongo, "conversation_inbox", bson.M{})) }
	}
	r, later := db.Redis, redisdb.Time(year2100)
	items := []string{r.InBucket("mailbox:queue", "held"), r.InBucket("mailbox:turns", "held"), r.Key("inbox:held:NOW")}
	for _, command := range [][]any{
		{"HSET", r.InBucket("mailbox:head", "held"), "revision", 5, "generation", 3, "agentKey", agent, "itemCount", 1, "readyAt", later},
		{"HSET", r.InBucket("mailbox:head", "empty"), "revision", 5, "generation", 3, "agentKey", agent, "itemCount", 0, "expiresAt", later},
		{"ZADD", r.BucketKey("mailbox:ready", redisdb.BucketOf("held")) + ":" + agent, later, "held"},
		{"ZADD", items[0], 0, "1 0000000000000000001 t"},
		{"HSET", items[1], "t", "1 0000000000000000001 t"},
		{"XADD", items[2], "*", "p", "{}"},
	} {
		require.NoError(t, r.Do(ctx, command...).Err())
	}
	return func() (count int) {
		for _, key := range items {
			count += int(r.Exists(ctx, key).Val())
		}
		return count
	}
}

var year2100 = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestMailboxesOfFormat1AreQueuedIfTheyHadItems(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		db := servicetest.Open(t, url)
		_, err := format1(t).Migrate(t.Context(), db)
		require.NoError(t, err)
		countItems := storeFormat1(t, db)

		r := start(t, url, servicetest.Defaults[inbox.Config](t))
		r.await(func() bool { return r.ready() > 0 })
		require.Equal(t, r.mailbox("held").ReadyAt, r.mailbox("held").QueuedAt)
		require.Equal(t, []string{"held"}, r.takeAll())
		require.Zero(t, r.mailbox("empty").QueuedAt)
		require.EqualValues(t, 3, r.mailbox("empty").Generation)
		if countItems != nil {
			require.Equal(t, 1, countItems(), "only the other implementation's message stays")
		}
		require.ErrorContains(t, format1(t).Require(t.Context(), db), "upgrade sessiond")
	})
}
