package backend

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/grafana/dskit/backoff"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	mongodriver "go.mongodb.org/mongo-driver/v2/x/mongo/driver"
)

const (
	mongoWriteConflict = 112

	mongoBlockedAfter   = 500 * time.Millisecond
	mongoAbandonedAfter = 3 * time.Second
	// This bounds the retries of a caller that has no deadline.
	mongoTransactionTimeout = 2 * time.Minute
)

var mongoBackoff = backoff.Config{MinBackoff: time.Millisecond, MaxBackoff: 100 * time.Millisecond}

// mongoClock is the latest point in the database's history that this process has seen.
type mongoClock struct {
	mu        sync.Mutex
	operation bson.Timestamp
	cluster   bson.Raw
}

// exchange brings the clock and the session both to the later of their times.
func (c *mongoClock) exchange(session *mongo.Session) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := session.OperationTime(); at != nil && at.After(c.operation) {
		c.operation, c.cluster = *at, session.ClusterTime()
	}
	if c.operation.IsZero() {
		return nil
	}
	return errors.Join(session.AdvanceClusterTime(c.cluster), session.AdvanceOperationTime(new(c.operation)))
}

// Do runs operations that see all that this process has seen before. Otherwise a read could go back in
// time on a deposed primary, or find on one shard a transaction that another has yet to commit.
func (m *Mongo) Do(ctx context.Context, operations func(context.Context) error) error {
	if mongo.SessionFromContext(ctx) != nil {
		return operations(ctx)
	}
	session, err := m.Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	if err := m.seen.exchange(session); err != nil {
		return err
	}
	if err := operations(mongo.NewSessionContext(ctx, session)); err != nil {
		return err
	}
	return m.seen.exchange(session)
}

// Contend is Do for a write to a document that a transaction may hold. The server makes such a write wait.
func (m *Mongo) Contend(ctx context.Context, write func(context.Context) error) error {
	defer m.unblockLater(ctx)()
	return m.Do(ctx, write)
}

// Transact runs operations in a transaction, for a change that goes through no head. They may be run again.
func (m *Mongo) Transact(ctx context.Context, operations func(context.Context) error) error {
	return m.Do(ctx, func(ctx context.Context) error { return m.transact(ctx, operations) })
}

// transact runs writes in a transaction, within Do. Unlike the driver's own loop, it keeps to ctx while it commits.
//
// It starts again only when the server says that nothing was committed. While the outcome is
// unknown it repeats the commit alone: repeating the writes would find them done, and report a conflict.
func (m *Mongo) transact(ctx context.Context, writes func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, mongoTransactionTimeout)
	defer cancel()
	var blockedSince time.Time
	for pause := backoff.New(ctx, mongoBackoff); ; pause.Wait() {
		err = tryTransaction(ctx, writes)
		if !hasMongoLabel(err, mongodriver.TransientTransactionError) || !pause.Ongoing() {
			return err
		}
		// A transaction is refused where a lone write would wait.
		if refusal, ok := errors.AsType[mongo.ServerError](err); !ok || !refusal.HasErrorCode(mongoWriteConflict) {
			continue
		}
		if blockedSince.IsZero() {
			blockedSince = time.Now()
		} else if time.Since(blockedSince) > mongoBlockedAfter {
			m.abortAbandoned(ctx)
			blockedSince = time.Now()
		}
	}
}

// tryTransaction is one try of transact. ctx must have a deadline.
func tryTransaction(ctx context.Context, writes func(context.Context) error) error {
	session := mongo.SessionFromContext(ctx)
	if err := session.StartTransaction(); err != nil {
		return err
	}
	err := writes(ctx)
	if err == nil {
		return commitMongo(ctx, session)
	}
	// A caller that has gone must still free the documents.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = session.AbortTransaction(ctx) // If it is lost, abortAbandoned follows.
	return err
}

func commitMongo(ctx context.Context, session *mongo.Session) error {
	// A cancelled commit would leave the transaction open, so only a deadline ends it.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	for pause := backoff.New(ctx, mongoBackoff); ; pause.Wait() {
		err := session.CommitTransaction(ctx)
		if !hasMongoLabel(err, mongodriver.UnknownTransactionCommitResult) || !pause.Ongoing() {
			return err
		}
	}
}

// unblockLater calls abortAbandoned now and then, from when a write has waited too long until stop is called.
func (m *Mongo) unblockLater(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(mongoBlockedAfter, func() {
		for pause := backoff.New(ctx, backoff.Config{MinBackoff: mongoBlockedAfter, MaxBackoff: mongoBlockedAfter}); pause.Ongoing(); pause.Wait() {
			m.abortAbandoned(ctx)
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}

// abortAbandoned ends the transactions that a dead or paused sessiond has left open. The server would let
// them hold their documents for transactionLifetimeLimitSeconds, a minute by default.
// An owner that is only slow is told that nothing was committed, and starts again.
func (m *Mongo) abortAbandoned(ctx context.Context) {
	if m.aborting.TryLock() {
		defer m.aborting.Unlock()
		// The blocked call's session must carry nothing else. Where this is not allowed, the server's own limit applies.
		_ = m.killIdleTransactions(mongo.NewSessionContext(ctx, nil))
	}
}

func (m *Mongo) killIdleTransactions(ctx context.Context) error {
	if m.aborter == nil {
		config, _, err := mongoConfig(m.location)
		if err != nil {
			return err
		}
		if m.aborter, err = mongo.Connect(config.SetMinPoolSize(0).SetMaxPoolSize(1)); err != nil {
			return err
		}
	}
	admin := m.aborter.Database("admin")
	// It lists this user's sessions only. $currentOp takes no read concern but the default.
	cursor, err := admin.RunCommandCursor(ctx, bson.D{
		{Key: "aggregate", Value: 1}, {Key: "cursor", Value: bson.M{}}, {Key: "pipeline", Value: []bson.M{
			{"$currentOp": bson.M{"idleSessions": true}},
			{"$match": bson.M{
				"type": "idleSession", "appName": bson.Regex{Pattern: "^" + mongoAppName + "( |$)"},
				"transaction.timeInactiveMicros": bson.M{"$gte": mongoAbandonedAfter.Microseconds()},
				"transaction.timePreparedMicros": bson.M{"$exists": false},
			}},
			{"$project": bson.M{"id": "$lsid.id"}},
		}},
	})
	if err != nil {
		return err
	}
	var idle []bson.Raw
	// An empty list would mean all of the user's sessions.
	if err := cursor.All(ctx, &idle); err != nil || len(idle) == 0 {
		return err
	}
	return admin.RunCommand(ctx, bson.M{"killSessions": idle}).Err()
}
