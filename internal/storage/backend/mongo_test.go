package backend_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/internal/transport/tlsconfig/tlstest"
)

func mongoOpenError(t *testing.T, storeURL string) error {
	t.Helper()
	url, err := backend.ParseURL(storeURL)
	require.NoError(t, err)
	pools := new(backend.Pools)
	_, err = pools.Open(t.Context(), url)
	require.NoError(t, pools.Close())
	return err
}

func TestMongoURLsThatAskForLessAreRefused(t *testing.T) {
	t.Parallel()
	url := testdb.Mongo(t)
	for _, option := range []string{"w=1", "w=0", "w=2", "journal=false", "readConcernLevel=local", "readPreference=primaryPreferred", "readPreference=nearest"} {
		name, _, _ := strings.Cut(option, "=")
		require.ErrorContains(t, mongoOpenError(t, url+"&"+option), "option "+name+" ")
	}
	require.NoError(t, mongoOpenError(t, url+"&w=majority&journal=true&readConcernLevel=linearizable&readPreference=primary&retryWrites=false"))
}

func TestMongoErrorsShowNoSecret(t *testing.T) {
	t.Parallel()
	_, address, _ := strings.Cut(testdb.Mongo(t), "://")
	for _, url := range []string{
		"mongodb://ann:hunter2@" + address,
		"mongodb://ann:hunter2%zz@" + address,
		"mongodb://ann:hunter2/hunter2@" + address,
		"mongodb://ann:hunter2:hunter2@" + address,
		"mongodb://ann:hunter2@" + address + "&maxPoolSize=many",
		"mongodb://" + address + "&w=1;tlsCertificateKeyFilePassword=hunter2",
		"mongodb://" + address + "&w=1&authMechanismProperties=AWS_SESSION_TOKEN:hunter2",
	} {
		err := mongoOpenError(t, url)
		require.Error(t, err, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
	srv, err := backend.ParseURL("MongoDB+SRV://ann:hunter2@cluster.example/db")
	require.NoError(t, err)
	require.Equal(t, backend.KindMongo, srv.Kind())
	require.Equal(t, "mongodb+srv://ann:xxxxx@cluster.example/db", srv.String())
}

func TestAStandaloneMongoIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	url := testdb.StartMongo(t, 0).URL()
	require.ErrorContains(t, mongoOpenError(t, url), "--replSet")
	require.ErrorContains(t, mongoOpenError(t, url+"?replicaSet=rs0"), "--replSet")
}

// serverPEM returns a file that holds a key, its certificate and their authority's. The server's user can read it.
func serverPEM(t *testing.T) string {
	t.Helper()
	authority := tlstest.NewAuthority(t)
	certificate, key := authority.IssuePEM("mongo")
	root, err := os.ReadFile(authority.File)
	require.NoError(t, err)

	file, err := os.CreateTemp("/tmp", "sessiond-tls-") // The test's own folder is closed to other users.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.Remove(file.Name())) })
	_, err = file.Write(slices.Concat(certificate, root, key))
	require.NoError(t, err)
	require.NoError(t, file.Chmod(0o644))
	require.NoError(t, file.Close())
	return file.Name()
}

var mongoSchema = backend.Schema{Service: "test", Files: fstest.MapFS{
	"schema/mongo/001_first.json":  {Data: []byte(`[{"create": "capped", "capped": true, "size": 4096}]`)},
	"schema/mongo/002_second.json": {Data: []byte(`[{"create": "plain"}, {"createIndexes": "plain", "indexes": [{"name": "by_b_a", "key": {"b": 1, "a": 1}}]}]`)},
}}

func TestMongoWithTLSAndCredentialsThroughFaults(t *testing.T) {
	t.Parallel()
	certificate := serverPEM(t)
	server := testdb.StartMongo(t, 1,
		"--tlsMode=allowTLS", "--tlsCertificateKeyFile", certificate, "--tlsCAFile", certificate, "--tlsAllowConnectionsWithoutCertificates")
	server.Admin(bson.D{{Key: "createUser", Value: "ann"}, {Key: "pwd", Value: "p@ss/word"}, {Key: "roles", Value: bson.A{}}})
	url := strings.Replace(server.URL(), "://", "://ann:p%40ss%2Fword@", 1) + "&tls=true&tlsCAFile=" + certificate
	db := servicetest.Open(t, url)
	require.Equal(t, "aimon_session", db.Mongo.Name())

	server.Fail("createIndexes", 1, bson.M{"closeConnection": true})
	applied, err := mongoSchema.Migrate(t.Context(), db)
	require.True(t, backend.IsUnavailable(err), "error: %v", err)
	require.Equal(t, 1, applied)
	require.ErrorContains(t, mongoSchema.Require(t.Context(), db), "sessiond migrate")
	applied, err = mongoSchema.Migrate(t.Context(), db)
	require.NoError(t, err)
	require.Equal(t, 1, applied)
	require.Equal(t, []string{"capped capped 4096", "plain by_b_a (b a)"}, servicetest.MongoNames(t, db.Mongo))

	require.False(t, backend.IsUnavailable(db.Mongo.RunCommand(t.Context(), bson.M{"noSuchCommand": 1}).Err()))
	server.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err = db.Mongo.Now(ctx)
	require.True(t, backend.IsUnavailable(err), "error: %v", err)
	server.Start()
	require.NoError(t, mongoSchema.Require(t.Context(), db))
}

func TestMongoMigrationsMayRace(t *testing.T) {
	t.Parallel()
	url := testdb.Mongo(t)
	db := servicetest.Open(t, url)
	require.ErrorContains(t, mongoSchema.Require(t.Context(), db), "sessiond migrate")
	created, err := db.Mongo.ListCollectionNames(t.Context(), bson.M{"name": bson.M{"$in": bson.A{"capped", "plain", "sessiond_schema"}}})
	require.NoError(t, err)
	require.Empty(t, created, "checking creates nothing")

	var total atomic.Int64
	var rivals sync.WaitGroup
	for range 4 {
		rival := servicetest.Open(t, url)
		rivals.Go(func() {
			applied, err := mongoSchema.Migrate(t.Context(), rival)
			assert.NoError(t, err)
			total.Add(int64(applied))
		})
	}
	rivals.Wait()
	require.EqualValues(t, 2, total.Load())
	require.NoError(t, mongoSchema.Require(t.Context(), db))

	_, err = db.Mongo.Collection("sessiond_schema").UpdateByID(t.Context(), "test", bson.M{"$set": bson.M{"version": 4, "oldestReader": 3}})
	require.NoError(t, err)
	require.ErrorContains(t, mongoSchema.Require(t.Context(), db), "upgrade sessiond")
}

func TestMongoWritesAskForTheJournal(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	db := servicetest.Open(t, testdb.Mongo(t)).Mongo
	require.NoError(t, db.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	_, err := db.Collection("any").InsertOne(t.Context(), bson.M{})
	require.NoError(t, err)
	require.Len(t, servicetest.MongoDocuments(t, db, "system.profile", bson.M{"command.insert": "any", "command.writeConcern.j": true}), 1)
}
