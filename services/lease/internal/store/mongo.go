package store

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// mongoStore never removes a lock's document, because it is also the session's token counter.
type mongoStore struct {
	db             *backend.Mongo
	locks, workers backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{db, db.Use("conversation_locks"), db.Use("worker_leases")}
}

type mongoLease struct {
	SessionKey string `bson:"_id"`
	HolderID   string `bson:"holderId"`
	Token      int64  `bson:"fencingToken"`
	WorkerKey  string `bson:"workerKey"`
}

type mongoLock struct {
	Lease      mongoLease `bson:",inline"`
	AcquiredAt time.Time  `bson:"acquiredAt"`
	ExpiresAt  time.Time  `bson:"leaseExpiresAt"`
	// GrantID tells the call that won from another by the same holder.
	GrantID bson.ObjectID `bson:"grantId"`
	// Workers has the worker that the lock names, unless it is missing.
	Workers           []mongoWorker `bson:"workers"`
	backend.MongoTime `bson:",inline"`
}

func (l mongoLock) at(now time.Time) *TimedLease {
	lease := &TimedLease{Lease: Lease(l.Lease), ExpiresAt: l.ExpiresAt, Now: now}
	if len(l.Workers) > 0 {
		lease.ExpiresAt, lease.WorkerExpired = l.Workers[0].ExpiresAt, l.Workers[0].Expired
	} else if lease.WorkerKey != "" {
		lease.ExpiresAt = now
	}
	return lease
}

// mongoNever is the expiry of a lock that names a worker.
var mongoNever = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

var (
	mongoHeld      = bson.M{"$gt": ""}
	mongoUnexpired = bson.M{"$gt": bson.A{"$leaseExpiresAt", "$$NOW"}}
	mongoRelease   = []bson.M{{"$set": bson.M{"holderId": nil, "leaseExpiresAt": "$$NOW"}}, {"$unset": bson.A{"workerKey", "hiddenUntil", "takeId"}}}
)

// One update tests the expiry and issues the token, so of two rivals the second finds a live lease.
func (s mongoStore) Acquire(ctx context.Context, g Grant) (*TimedLease, error) {
	grantID := bson.NewObjectID()
	granted := bson.M{
		"_id": "$_id", "holderId": bson.M{"$literal": g.HolderID},
		"fencingToken": bson.M{"$add": bson.A{bson.M{"$ifNull": bson.A{"$fencingToken", 0}}, int64(1)}},
		"acquiredAt":   "$$NOW", "leaseExpiresAt": backend.MongoNowPlus(g.TTL), "grantId": grantID,
	}
	if g.WorkerKey != "" {
		granted["workerKey"], granted["leaseExpiresAt"] = bson.M{"$literal": g.WorkerKey}, mongoNever
	}
	taken := bson.M{"$and": bson.A{"$holderId", mongoUnexpired, bson.M{"$ne": bson.A{
		bson.A{"$holderId", "$fencingToken", "$workerKey"}, bson.M{"$literal": bson.A{g.Replaces.HolderID, g.Replaces.Token, g.Replaces.WorkerKey}},
	}}}}
	var lock mongoLock
	err := s.db.Do(ctx, func(ctx context.Context) error {
		return s.locks.FindOneAndUpdate(ctx, bson.M{"_id": g.SessionKey}, []bson.M{{"$replaceWith": bson.M{"$cond": bson.A{taken, "$$ROOT", granted}}}},
			options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&lock)
	})
	if err != nil || lock.GrantID != grantID {
		return nil, err
	}
	if g.WorkerKey == "" {
		return lock.at(lock.AcquiredAt), nil
	}
	return s.withWorker(ctx, lock)
}

// Two reads by id cost the server less than one $lookup, and concurrent calls share them.
func (s mongoStore) Find(ctx context.Context, sessionKey string) (*TimedLease, error) {
	var lock mongoLock
	found, err := s.locks.Get(ctx, sessionKey, nil, &lock)
	switch {
	case err != nil || !found || lock.Lease.HolderID == "":
		return nil, err
	case lock.Lease.WorkerKey == "":
		return lock.at(lock.Now), nil
	}
	return s.withWorker(ctx, lock)
}

func (s mongoStore) withWorker(ctx context.Context, lock mongoLock) (*TimedLease, error) {
	var worker mongoWorker
	found, now, err := s.workers.Load(ctx, lock.Lease.WorkerKey, &worker)
	if found {
		lock.Workers = []mongoWorker{worker}
	}
	return lock.at(now), err
}

func (s mongoStore) SessionsOf(ctx context.Context, holderID string) ([]string, error) {
	return s.locks.IDs(ctx, "by_holder", bson.M{"$match": bson.M{"holderId": holderID}})
}

// $$NOW is fixed before the update waits, so by it a lease that TakeExpired has hidden since could seem live.
func (s mongoStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	return s.locks.Change(ctx, bson.M{"_id": sessionKey, "holderId": holderID, "workerKey": nil, "hiddenUntil": nil, "$expr": mongoUnexpired},
		[]bson.M{{"$set": bson.M{"leaseExpiresAt": backend.MongoNowPlus(ttl)}}})
}

func (s mongoStore) Release(ctx context.Context, sessionKey, holderID string) error {
	_, err := s.locks.Change(ctx, bson.M{"_id": sessionKey, "holderId": holderID}, mongoRelease)
	return err
}

func (s mongoStore) Remove(ctx context.Context, leases []Lease) error {
	writes := make([]mongo.WriteModel, len(leases))
	for i, l := range leases {
		filter := bson.M{"_id": l.SessionKey, "holderId": l.HolderID, "fencingToken": l.Token, "workerKey": backend.MongoOptional(l.WorkerKey)}
		if l.WorkerKey == "" {
			filter["$expr"] = bson.M{"$not": mongoUnexpired}
		}
		writes[i] = mongo.NewUpdateOneModel().SetFilter(filter).SetUpdate(mongoRelease).SetHint(backend.MongoByID)
	}
	return s.db.Do(ctx, func(ctx context.Context) error {
		_, err := s.locks.BulkWrite(ctx, writes, options.BulkWrite().SetOrdered(false))
		return err
	})
}

func (s mongoStore) leases(ctx context.Context, index string, pipeline ...bson.M) ([]Lease, error) {
	var stored []mongoLease
	err := s.locks.All(ctx, index, &stored, pipeline...)
	leases := make([]Lease, len(stored))
	for i, lease := range stored {
		leases[i] = Lease(lease)
	}
	return leases, err
}
