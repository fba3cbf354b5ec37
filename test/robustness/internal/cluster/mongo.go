//go:build linux

package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// mongoSet is a replica set of three.
type mongoSet struct {
	t       testing.TB
	servers *testdb.MongoServer
	db      *mongo.Database
}

func startMongo(t testing.TB) Database {
	m := &mongoSet{t: t, servers: testdb.StartMongo(t, 3)}
	client, err := mongo.Connect(options.Client().ApplyURI(m.servers.URL()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) })
	m.db = client.Database("sessions")

	// After a restart the members would otherwise wait ten seconds before they vote.
	var current struct{ Config bson.M }
	require.NoError(t, bson.Unmarshal(m.servers.Admin(bson.M{"replSetGetConfig": 1}), &current))
	current.Config["settings"] = bson.M{"electionTimeoutMillis": 3000, "heartbeatIntervalMillis": 500}
	await(t, "the set is reconfigured", func() error {
		current.Config["version"] = current.Config["version"].(int32) + 1
		return m.admin(bson.D{{Key: "replSetReconfig", Value: current.Config}})
	})
	return m
}

func (m *mongoSet) admin(command bson.D) error {
	return m.db.Client().Database("admin").RunCommand(m.t.Context(), command).Err()
}

func (m *mongoSet) flags() []string {
	return []string{"--store", strings.Replace(m.servers.URL(), "/?", "/"+m.db.Name()+"?", 1)}
}

func (m *mongoSet) faults(c *Cluster) []fault {
	return []fault{
		{kind: "database restart", aim: c.onDatabase(func(*rand.Rand) {
			m.servers.Stop()
			m.servers.Start()
		})},
		{kind: "primary steps down", aim: c.onDatabase(func(*rand.Rand) {
			await(m.t, "the primary has stepped down", func() error {
				return m.admin(bson.D{{Key: "replSetStepDown", Value: 5}, {Key: "secondaryCatchUpPeriodSecs", Value: 4}})
			})
			await(m.t, "there is a primary", func() error { return m.admin(bson.D{{Key: "ping", Value: 1}}) })
		})},
	}
}

func (m *mongoSet) wipeLeases(ctx context.Context) error {
	_, sessions := m.db.Collection("conversation_locks").DeleteMany(ctx, bson.M{})
	_, workers := m.db.Collection("worker_leases").DeleteMany(ctx, bson.M{})
	return errors.Join(sessions, workers)
}

func (m *mongoSet) Sizes(ctx context.Context) (map[string]float64, error) {
	var status struct{ Connections struct{ Current float64 } }
	if err := m.db.RunCommand(ctx, bson.M{"serverStatus": 1}).Decode(&status); err != nil {
		return nil, err
	}
	sizes := map[string]float64{"database connections": status.Connections.Current}
	// A capped collection grows until it is full, and no further.
	names, err := m.db.ListCollectionNames(ctx, bson.M{"options.capped": bson.M{"$ne": true}})
	for _, name := range names {
		count, err := m.db.Collection(name).EstimatedDocumentCount(ctx)
		if err != nil {
			return nil, err
		}
		sizes[name+" rows"] = float64(count)
	}
	return sizes, err
}
