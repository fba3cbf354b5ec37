package testdb

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

// mongoShardKeys holds the field whose hash shards each collection, by service. A capped collection cannot be sharded.
var mongoShardKeys = map[string]map[string]string{
	"lease":       {"conversation_locks": "_id", "worker_leases": "_id"},
	"records":     {"session_records": "_id", "session_messages": "conversationId", "session_values": "conversationId"},
	"inbox":       {"conversation_mailboxes": "_id", "conversation_inbox": "conversationId"},
	"signal":      {"conversation_signal_heads": "_id", "conversation_events": "conversationId"},
	"idempotency": {"idempotency_heads": "_id", "idempotency_entries": "conversationId", "idempotency_webhooks": "_id"},
	"tasks":       {"background_task": "_id"},
}

// MongoSharded reports whether Mongo's stores are behind a mongos, with their collections created and sharded.
func MongoSharded() bool { return os.Getenv(dbserver.MongoShardedVariable) != "" }

// Mongo returns the URL of a fresh database on the shared server. The database is dropped when the test ends.
func Mongo(t testing.TB) string {
	t.Helper()
	server, database := sharedServerURL(t, dbserver.MongoVariable), uniqueName()
	client := connectMongo(t, server)
	t.Cleanup(func() {
		// The test's own context has ended by the time its clean-ups run.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
		defer cancel()
		require.NoError(t, client.Database(database).Drop(ctx))
	})
	if MongoSharded() {
		shardMongo(t, client, database)
	}

	address, query, _ := strings.Cut(server, "?")
	scheme, hosts, _ := strings.Cut(address, "://")
	hosts, _, _ = strings.Cut(hosts, "/")
	// The server is shared by all tests, and on a busy machine can take longer than the defaults to answer a new client.
	const timeouts = "connectTimeoutMS=60000&serverSelectionTimeoutMS=60000"
	return scheme + "://" + hosts + "/" + database + "?" + strings.TrimSuffix(timeouts+"&"+query, "&")
}

// Sharding is slow, so a service's own package gets only that service's collections.
func shardMongo(t testing.TB, client *mongo.Client, database string) {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	own := filepath.Base(dir)
	for service, collections := range mongoShardKeys {
		if service != own && mongoShardKeys[own] != nil {
			continue
		}
		for collection, field := range collections {
			require.NoError(t, client.Database("admin").RunCommand(t.Context(), bson.D{
				{Key: "shardCollection", Value: database + "." + collection}, {Key: "key", Value: bson.M{field: "hashed"}},
			}).Err())
		}
	}
}

func connectMongo(t testing.TB, url string) *mongo.Client {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Second)
		defer cancel()
		_ = client.Disconnect(ctx) // The test may have stopped the server.
	})
	return client
}

// MongoServer is a replica set that belongs to one test, which may crash it or set its fail points.
type MongoServer struct {
	t      testing.TB
	server *dbserver.Mongo
	client *mongo.Client
}

// StartMongo starts a private replica set, which is removed when the test ends.
// With no members it starts a standalone server. The arguments go to each mongod.
func StartMongo(t testing.TB, members int, args ...string) *MongoServer {
	t.Helper()
	server, err := dbserver.StartMongo(t.Context(), members, args...)
	if errors.Is(err, dbserver.ErrNotInstalled) {
		skipOutsideCI(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return &MongoServer{t: t, server: server, client: connectMongo(t, server.URL())}
}

// URL returns the store URL, which names no database.
func (s *MongoServer) URL() string { return s.server.URL() }

// Admin runs a command on the primary's admin database.
func (s *MongoServer) Admin(command any) bson.Raw {
	s.t.Helper()
	reply, err := s.client.Database("admin").RunCommand(s.t.Context(), command).Raw()
	require.NoError(s.t, err)
	return reply
}

// Fail makes the next calls of a command by sessiond fail, as the data of MongoDB's failCommand fail point says.
// With 0 times it turns failures off.
func (s *MongoServer) Fail(command string, times int, how bson.M) {
	s.t.Helper()
	how["failCommands"], how["appName"] = bson.A{command}, "sessiond"
	s.Admin(bson.D{{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: bson.M{"times": times}}, {Key: "data", Value: how}})
}

// StepDown returns once another member is the primary.
func (s *MongoServer) StepDown() {
	s.t.Helper()
	primary := func() string { return s.Admin(bson.M{"hello": 1}).Lookup("primary").String() }
	before := primary()
	s.Admin(bson.D{{Key: "replSetStepDown", Value: 60}, {Key: "secondaryCatchUpPeriodSecs", Value: 50}})
	require.Eventually(s.t, func() bool { return primary() != before }, 2*time.Minute, 50*time.Millisecond)
}

// Stop kills every member.
func (s *MongoServer) Stop() {
	s.t.Helper()
	require.NoError(s.t, s.server.Stop(context.WithoutCancel(s.t.Context())))
}

// Start brings stopped members back on the same ports and data, and returns once there is a primary.
func (s *MongoServer) Start() {
	s.t.Helper()
	require.NoError(s.t, s.server.Start(context.WithoutCancel(s.t.Context())))
}
