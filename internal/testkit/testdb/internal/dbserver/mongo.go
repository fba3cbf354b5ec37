package dbserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grafana/dskit/backoff"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const (
	// MongoVariable is the environment variable that holds the shared server's URL.
	MongoVariable = "SESSIOND_TEST_MONGO_URL"
	// MongoShardedVariable, if set, makes the shared server a mongos with two shards, and shards each test's collections.
	MongoShardedVariable = "SESSIOND_TEST_MONGO_SHARDED"
)

// Mongo is a group of MongoDB processes whose data lasts until Close.
type Mongo struct {
	account account
	bin     string
	dir     string
	url     string
	// commands holds each process's command line, in the order in which they start.
	commands [][]string
	janitor  *janitor
}

// StartSharedMongo starts the server that tests share. It is never crashed, so its writes do not wait for the disk.
func StartSharedMongo(ctx context.Context) (*Mongo, error) {
	return startMongo(ctx, func(m *Mongo) error {
		if os.Getenv(MongoShardedVariable) != "" {
			return m.startCluster(ctx)
		}
		hosts, err := m.startSet(ctx, "rs0", 1, bson.M{"writeConcernMajorityJournalDefault": false})
		m.url = "mongodb://" + hosts + "/?replicaSet=rs0"
		return err
	})
}

// StartMongo starts a replica set and returns once it has a primary. With no members it
// starts a standalone server. The context bounds only the start.
func StartMongo(ctx context.Context, members int, args ...string) (*Mongo, error) {
	return startMongo(ctx, func(m *Mongo) error {
		if members == 0 {
			host, err := m.startMongod(ctx, args...)
			m.url = "mongodb://" + host + "/"
			return err
		}
		hosts, err := m.startSet(ctx, "rs0", members, bson.M{}, args...)
		m.url = "mongodb://" + hosts + "/?replicaSet=rs0"
		return err
	})
}

func startMongo(ctx context.Context, startProcesses func(*Mongo) error) (*Mongo, error) {
	as, err := serverAccount()
	if err != nil {
		return nil, err
	}
	m := &Mongo{account: as}
	if m.bin, err = findMongo(ctx, as); err != nil {
		return nil, err
	}
	if m.dir, err = os.MkdirTemp(as.tempDir, "sessiond-mongo-"); err != nil {
		return nil, err
	}
	if err = as.own(m.dir); err == nil {
		m.janitor, err = startJanitor(as, m.dir, m.stopCommand()...)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(m.dir))
	}
	if err := startProcesses(m); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// URL returns the connection URL, which names no database.
func (m *Mongo) URL() string { return m.url }

// Stop kills every process and keeps their data.
func (m *Mongo) Stop(ctx context.Context) error { return m.run(ctx, m.stopCommand()) }

// Start starts stopped processes, and returns once there is a primary.
func (m *Mongo) Start(ctx context.Context) error {
	for _, command := range m.commands {
		if err := m.run(ctx, command); err != nil {
			return err
		}
	}
	return mongoAdmin(ctx, m.url, bson.D{{Key: "ping", Value: 1}})
}

// Close stops every process and removes their data.
func (m *Mongo) Close() error { return m.janitor.cleanUp() }

// A killed process has let go of its files once ps shows it as a zombie, or not at all.
func (m *Mongo) stopCommand() []string {
	const script = `for file in "$1"/*/pid; do
		pid=$(cat "$file") && rm "$file" && kill -KILL "$pid" || continue
		while ps -o stat= -p "$pid" | grep -qv '^Z[^l]*$'; do sleep 0.05; done
	done; true`
	return []string{"/bin/sh", "-c", script, "stop", m.dir}
}

func (m *Mongo) run(ctx context.Context, command []string) error {
	_, err := run(m.account.command(ctx, command[0], command[1:]...))
	return err
}

// startProcess returns once the process listens. It tries again if another takes the port first.
func (m *Mongo) startProcess(ctx context.Context, program string, args func(dir string) []string) (host string, err error) {
	dir := filepath.Join(m.dir, strconv.Itoa(len(m.commands)))
	if err := errors.Join(os.Mkdir(dir, 0o700), m.account.own(dir)); err != nil {
		return "", err
	}
	logFile, pidFile := filepath.Join(dir, "log"), filepath.Join(dir, "pid")
	for attempt := 1; ; attempt++ {
		port, err := freePort(ctx)
		if err != nil {
			return "", err
		}
		command := append([]string{
			filepath.Join(m.bin, program), "--fork", "--quiet", "--logpath", logFile, "--pidfilepath", pidFile,
			"--bind_ip", loopback, "--port", port, "--nounixsocket",
			"--setParameter=enableTestCommands=1", "--setParameter=diagnosticDataCollectionEnabled=false",
		}, args(dir)...)
		if err = m.run(ctx, command); err == nil {
			m.commands = append(m.commands, command)
			return net.JoinHostPort(loopback, port), nil
		}
		serverLog, _ := os.ReadFile(logFile)
		if attempt == 3 || !strings.Contains(string(serverLog), "Address already in use") {
			return "", fmt.Errorf("%w%s", err, serverLog[max(0, len(serverLog)-4096):])
		}
	}
}

func (m *Mongo) startMongod(ctx context.Context, args ...string) (host string, err error) {
	return m.startProcess(ctx, "mongod", func(dir string) []string {
		// The files of a dropped database stay open for as long as history is kept.
		return append([]string{"--dbpath", dir, "--wiredTigerCacheSizeGB=0.5", "--setParameter=minSnapshotHistoryWindowInSeconds=5"}, args...)
	})
}

// startSet returns the members' addresses, joined by commas.
func (m *Mongo) startSet(ctx context.Context, name string, size int, config bson.M, args ...string) (string, error) {
	hosts, members := make([]string, size), make([]bson.M, size)
	for i := range size {
		var err error
		// An idle shard holds back a cluster's change streams until its next no-op.
		hosts[i], err = m.startMongod(ctx, slices.Concat(args, []string{"--replSet", name, "--oplogSize=256", "--setParameter=periodicNoopIntervalSecs=1"})...)
		if err != nil {
			return "", err
		}
		members[i] = bson.M{"_id": i, "host": hosts[i]}
	}
	config["_id"], config["members"] = name, members
	first := "mongodb://" + hosts[0] + "/?directConnection=true"
	if err := mongoAdmin(ctx, first, bson.D{{Key: "replSetInitiate", Value: config}}); err != nil {
		return "", err
	}
	if size > 1 {
		// This spares the wait for an election timeout. It fails until the others can vote.
		pause := backoff.New(ctx, backoff.Config{MinBackoff: 100 * time.Millisecond, MaxBackoff: 100 * time.Millisecond, MaxRetries: 100})
		for pause.Ongoing() && mongoAdmin(ctx, first, bson.D{{Key: "replSetStepUp", Value: 1}}) != nil {
			pause.Wait()
		}
	}
	list := strings.Join(hosts, ",")
	return list, mongoAdmin(ctx, "mongodb://"+list+"/?replicaSet="+name, bson.D{{Key: "ping", Value: 1}})
}

// startCluster saves a process by making the config server one of the two shards.
func (m *Mongo) startCluster(ctx context.Context) error {
	config, err := m.startSet(ctx, "config", 1, bson.M{"configsvr": true}, "--configsvr")
	if err != nil {
		return err
	}
	shard, err := m.startSet(ctx, "shard", 1, bson.M{}, "--shardsvr")
	if err != nil {
		return err
	}
	router, err := m.startProcess(ctx, "mongos", func(string) []string { return []string{"--configdb", "config/" + config} })
	if err != nil {
		return err
	}
	m.url = "mongodb://" + router + "/"
	return mongoAdmin(ctx, m.url, bson.D{{Key: "addShard", Value: "shard/" + shard}}, bson.D{{Key: "transitionFromDedicatedConfigServer", Value: 1}})
}

func mongoAdmin(ctx context.Context, url string, commands ...bson.D) error {
	client, err := mongo.Connect(options.Client().ApplyURI(url).SetServerSelectionTimeout(2 * time.Minute))
	if err != nil {
		return err
	}
	defer client.Disconnect(ctx) //nolint:errcheck // The commands have been answered.
	for _, command := range commands {
		if err := client.Database("admin").RunCommand(ctx, command).Err(); err != nil {
			return fmt.Errorf("%s: %w", command[0].Key, err)
		}
	}
	return nil
}
