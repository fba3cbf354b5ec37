package records_test

import (
	"io/fs"
	"path"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// migrateToBeforeLists installs the schema that has no owners and no activeAt.
func migrateToBeforeLists(t *testing.T, db *backend.DB) {
	t.Helper()
	schema, files := records.Define(records.Config{}).Schema, fstest.MapFS{}
	names, err := fs.Glob(schema.Files, path.Join("schema", "*", "00[123]_*"))
	require.NoError(t, err)
	for _, name := range names {
		files[name] = new(fstest.MapFile)
		files[name].Data, err = fs.ReadFile(schema.Files, name)
		require.NoError(t, err)
	}
	schema.Files = files
	_, err = schema.Migrate(t.Context(), db)
	require.NoError(t, err)
}

// insertOld writes a record with none of sessiond's encoders. With revision 0, it is another implementation's.
func insertOld(t *testing.T, db *backend.DB, key string, revision int64, erased bool, at time.Time) {
	t.Helper()
	var err error
	switch tenant, _ := keys.Split(key); {
	case db.Postgres != nil:
		_, err = db.Postgres.Exec(t.Context(), `INSERT INTO session_record (session_id, tenant, revision, erased, updated_at) VALUES ($1, $2, $3, $4, $5)`,
			key, tenant, revision, erased, at)
	case db.Mongo != nil:
		_, err = db.Mongo.Collection("session_records").InsertOne(t.Context(), bson.M{
			"_id": key, "tenant": backend.MongoOptional(tenant), "revision": backend.MongoOptional(revision), "erased": backend.MongoOptional(erased), "updatedAt": at,
		})
	case db.Redis != nil:
		fields := []any{"sessionId", key}
		if revision != 0 {
			fields = append(fields, "revision", revision, "erased", erased, "updatedAt", redisdb.Time(at))
		}
		err = db.Redis.HSet(t.Context(), db.Redis.Key("session:record:"+key), fields...).Err()
	default:
		err = db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(`INSERT INTO session_record VALUES (?, ?, ?, ?, '', 0, '', '', ?, '', '')`, key, tenant, revision, erased, at.UnixMicro())
			return err
		})
	}
	require.NoError(t, err)
}

func TestMigrateGivesOldRecordsTheirPlaceInTheLists(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		db, scoped := servicetest.Open(t, url), keys.Scope("t", "s")
		migrateToBeforeLists(t, db)
		for i, key := range []string{"b", "c", "a", scoped, "erased"} {
			insertOld(t, db, key, 7, key == "erased", longAgo.Add(time.Duration(i)*time.Millisecond))
		}
		want := []string{"a", "c", "b"}
		if db.SQLite == nil {
			insertOld(t, db, "foreign", 0, false, time.Now())
			want = append([]string{"foreign"}, want...)
		}

		r := start(t, url)
		require.Equal(t, want, r.list(&listRequest{Order: recent, Limit: 2}))
		require.Equal(t, []string{"s"}, r.list(&listRequest{Tenant: "t", Order: recent}))
		require.Equal(t, []string{"a", "c", "b", scoped}, r.idle())

		// Neither a step nor a change of labels is activity, although each moves updatedAt.
		r.save("b", store.Update{OnlyProgress: true, Values: []store.Value{{Group: "g", Position: 1}}}, func(row *store.Row) { row.UpdatedAt = time.Now() })
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "c", Labels: labels{"x": "1"}})
		require.Equal(t, longAgo, r.load("b").GetRecord().GetActiveAt().AsTime())
		require.Equal(t, want, r.list(&listRequest{Order: recent}))
		require.Equal(t, []string{"a", scoped}, r.idle())

		r.write("b", r.claim("b"), committing("t1", "", "", "1"))
		r.erase("a", 0)
		listed := r.list(&listRequest{Order: recent})
		require.Len(t, listed, len(want)-1)
		require.Equal(t, "b", listed[0])
	})
}

// On Redis, no list has such a record until it is used.
func TestAForeignRecordThatComesAfterTheMigrationIsListed(t *testing.T) {
	t.Parallel()
	for name, newStore := range map[string]func(testing.TB) string{"postgres": testdb.Postgres, "mongo": testdb.Mongo, "redis": testdb.Redis} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, newStore(t))
			insertOld(t, servicetest.Open(t, r.url), "late", 0, false, longAgo)
			if name == "redis" {
				r.load("late")
			} else {
				require.Equal(t, []string{"late"}, r.idle())
			}
			require.Equal(t, []string{"late"}, r.list(&listRequest{Order: recent}))
		})
	}
}
