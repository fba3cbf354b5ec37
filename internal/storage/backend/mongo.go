package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	mongodriver "go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"aimon.example/sessiond.git/internal/storage/batch"
)

const (
	mongoDatabase       = "aimon_session"
	mongoAppName        = "sessiond"
	mongoConnectTimeout = 5 * time.Second
	// A call waits this long for a primary: enough for a step-down, and less than the gateway waits for a service.
	mongoSelectionTimeout = 5 * time.Second
	// This is the wire version of MongoDB 7.0.
	oldestMongoWire = 21
)

var errMongoStandalone = errors.New("the server is not in a replica set, which transactions and change streams need: " +
	"start mongod with --replSet rs0 and run rs.initiate() in mongosh (one member is enough)")

// Mongo is a client of one MongoDB database. It reads and writes by majority, on the primary.
type Mongo struct {
	*mongo.Database

	seen     mongoClock
	monitor  *mongoMonitor
	location URL
	sharded  bool
	swaps    *batch.Group[*pendingSwap]

	aborting sync.Mutex
	// aborter has a connection of its own, since blocked writes may hold all of the pool's. It is made on first use.
	aborter *mongo.Client
}

func openMongo(ctx context.Context, location URL) (*Mongo, error) {
	config, database, err := mongoConfig(location)
	if err != nil {
		return nil, err
	}
	// The driver selects neither a standalone server that the URL calls a set, nor a set that is not initiated.
	var outsideSet atomic.Bool
	noteKind := func(beat *event.ServerHeartbeatSucceededEvent) {
		if beat.Reply.Kind == "Standalone" || beat.Reply.Kind == "RSGhost" {
			outsideSet.Store(true)
		}
	}
	monitor := &mongoMonitor{poolSize: int(*config.MaxPoolSize)}
	config.SetServerMonitor(&event.ServerMonitor{ServerHeartbeatSucceeded: noteKind, ServerDescriptionChanged: monitor.serverChanged})
	config.SetPoolMonitor(&event.PoolMonitor{Event: monitor.poolChanged})
	client, err := mongo.Connect(config)
	if err != nil {
		return nil, err
	}
	m := &Mongo{Database: client.Database(database), monitor: monitor, location: location}
	m.swaps = batch.NewGroup(m.batchLimits(), m.swapTogether)
	if err := m.checkServer(ctx, config.Direct != nil && *config.Direct); err != nil {
		if outsideSet.Load() {
			err = errMongoStandalone
		}
		return nil, errors.Join(err, m.close())
	}
	return m, nil
}

func mongoConfig(location URL) (config *options.ClientOptions, database string, err error) {
	if err := location.checkCredentials(); err != nil {
		return nil, "", err
	}
	config = options.Client().SetConnectTimeout(mongoConnectTimeout).SetServerSelectionTimeout(mongoSelectionTimeout).ApplyURI(location.raw)
	if err := config.Validate(); err != nil {
		return nil, "", fmt.Errorf("the URL is not valid: %w", err)
	}
	if option, instead := weakerMongoOption(config); option != "" {
		return nil, "", fmt.Errorf("the URL's option %s could lose or hide an acknowledged write: remove it, or use %s=%s", option, option, instead)
	}
	config.SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Majority())
	// Whether a majority alone means the journal is a setting of the replica set.
	config.WriteConcern = &writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}

	// abortAbandoned knows sessiond's transactions by the start of this name.
	if config.AppName == nil {
		config.SetAppName(mongoAppName)
	} else {
		config.SetAppName(mongoAppName + " " + *config.AppName)
	}

	_, address, _ := strings.Cut(location.raw, "://")
	address, _, _ = strings.Cut(address, "?")
	_, database, _ = strings.Cut(address, "/")
	database, err = url.QueryUnescape(database)
	return config, cmp.Or(database, mongoDatabase), err
}

func weakerMongoOption(config *options.ClientOptions) (option, instead string) {
	write := cmp.Or(config.WriteConcern, writeconcern.Majority())
	switch read := cmp.Or(config.ReadConcern, readconcern.Majority()); {
	case write.W != nil && write.W != writeconcern.WCMajority:
		return "w", "majority"
	case write.Journal != nil && !*write.Journal:
		return "journal", "true"
	case !slices.Contains([]string{"majority", "snapshot", "linearizable"}, read.Level):
		return "readConcernLevel", "majority"
	case config.ReadPreference != nil && config.ReadPreference.Mode() != readpref.PrimaryMode:
		return "readPreference", "primary"
	}
	return "", ""
}

func (m *Mongo) checkServer(ctx context.Context, direct bool) error {
	var hello struct {
		SetName        string   `bson:"setName"`
		Hosts          []string `bson:"hosts"`
		Passives       []string `bson:"passives"`
		Router         string   `bson:"msg"`
		MaxWireVersion int      `bson:"maxWireVersion"`
	}
	switch err := m.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello); {
	case err != nil:
		return err
	case hello.SetName == "" && hello.Router == "":
		return errMongoStandalone
	case hello.MaxWireVersion < oldestMongoWire:
		return errors.New("the server is older than MongoDB 7.0: upgrade it")
	case direct && len(hello.Hosts)+len(hello.Passives) > 1:
		return errors.New("the URL's option directConnection would read from this member even when it is a secondary: remove it")
	}
	m.sharded = hello.Router != ""
	return nil
}

func (m *Mongo) batchLimits() batch.Limits { return batch.ForPool(m.monitor.poolSize) }

// mayShare is false within Do, whose session a batch cannot use, and behind a router, where a batch would need many shards.
func (m *Mongo) mayShare(ctx context.Context) bool {
	return !m.sharded && mongo.SessionFromContext(ctx) == nil
}

func (m *Mongo) ping(ctx context.Context) error { return m.Client().Ping(ctx, nil) }

func (m *Mongo) close() error {
	// Saying goodbye is a courtesy, which a server that is down must not hold up.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	err := m.Client().Disconnect(ctx)
	m.aborting.Lock()
	defer m.aborting.Unlock()
	if m.aborter != nil {
		err = errors.Join(err, m.aborter.Disconnect(ctx))
	}
	return err
}

// The server errors that may pass. The driver labels only those of operations that it could retry.
var mongoTransientCodes = []int{
	6, 7, 89, 9001, // A router cannot reach a shard.
	24, 50, 64, 202, 262, // A lock, an operation or replication took too long.
	91, 11600, 11601, 175, 43, 237, // A shutdown, or a killed operation or cursor.
	133, 134, 189, 10107, 11602, 13435, 13436, // There is no primary or majority.
	146, 365, 14031, // Memory, cache or disk has run out.
}

func mongoUnavailable(err error) bool {
	if server, ok := errors.AsType[mongo.ServerError](err); ok && slices.ContainsFunc(mongoTransientCodes, server.HasErrorCode) {
		return true
	}
	_, noServer := errors.AsType[topology.ServerSelectionError](err)
	_, noConnection := errors.AsType[topology.ConnectionError](err)
	var poolCleared mongodriver.RetryablePoolError
	return noServer || noConnection || errors.As(err, &poolCleared) || mongo.IsNetworkError(err) || mongo.IsTimeout(err) ||
		hasMongoLabel(err, mongodriver.RetryableWriteError, mongodriver.TransientTransactionError,
			mongodriver.UnknownTransactionCommitResult, "SystemOverloadedError")
}

func hasMongoLabel(err error, labels ...string) bool {
	labeled, ok := errors.AsType[mongo.LabeledError](err)
	return ok && slices.ContainsFunc(labels, labeled.HasErrorLabel)
}
