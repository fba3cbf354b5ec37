package store

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// mongoStore never removes a lock's document, because it is also the session's token counter.
type mongoStore struct {
	db    *backend.Mongo
	locks backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore { return mongoStore{db, db.Use("conversation_locks")} }

type mongoLock struct {
	SessionKey string    `bson:"_id"`
	HolderID   string    `bson:"holderId"`
	Token      int64     `bson:"fencingToken"`
	AcquiredAt time.Time `bson:"acquiredAt"`
	ExpiresAt  time.Time `bson:"leaseExpiresAt"`
	// GrantID tells the call that won from another by the same holder.
	GrantID           bson.ObjectID `bson:"grantId"`
	backend.MongoTime `bson:",inline"`
}

func (l mongoLock) at(now time.Time) *Lease {
	return &Lease{SessionKey: l.SessionKey, HolderID: l.HolderID, Token: l.Token, ExpiresAt: l.ExpiresAt, Now: now}
}

var mongoLive = bson.M{"$and": bson.A{"$holderId", bson.M{"$gt": bson.A{"$leaseExpiresAt", "$$NOW"}}}}

// One update tests the expiry and issues the token, so of two rivals the second finds a live lease.
func (s mongoStore) TryAcquire(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (*Lease, error) {
	grantID := bson.NewObjectID()
	granted := bson.M{"$mergeObjects": bson.A{"$$ROOT", bson.M{
		"holderId":     bson.M{"$literal": holderID},
		"fencingToken": bson.M{"$add": bson.A{bson.M{"$ifNull": bson.A{"$fencingToken", 0}}, int64(1)}},
		"acquiredAt":   "$$NOW", "leaseExpiresAt": backend.MongoNowPlus(ttl), "grantId": grantID,
	}}}
	var lock mongoLock
	err := s.db.Do(ctx, func(ctx context.Context) error {
		return s.locks.FindOneAndUpdate(ctx, bson.M{"_id": sessionKey},
			[]bson.M{{"$replaceWith": bson.M{"$cond": bson.A{mongoLive, "$$ROOT", granted}}}},
			options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&lock)
	})
	if err != nil || lock.GrantID != grantID {
		return nil, err
	}
	return lock.at(lock.AcquiredAt), nil
}

func (s mongoStore) FindHolder(ctx context.Context, sessionKey string) (*Lease, error) {
	return s.lease(ctx, backend.MongoByID, bson.M{"_id": sessionKey, "$expr": mongoLive})
}

func (s mongoStore) FindHeld(ctx context.Context, holderID string) (*Lease, error) {
	return s.lease(ctx, "by_holder", bson.M{"holderId": holderID, "$expr": mongoLive})
}

func (s mongoStore) lease(ctx context.Context, index string, filter bson.M) (*Lease, error) {
	var lock mongoLock
	if found, err := s.locks.First(ctx, index, &lock, bson.M{"$match": filter}); err != nil || !found {
		return nil, err
	}
	return lock.at(lock.Now), nil
}

func (s mongoStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	return s.locks.Change(ctx, bson.M{"_id": sessionKey, "holderId": holderID, "$expr": mongoLive},
		[]bson.M{{"$set": bson.M{"leaseExpiresAt": backend.MongoNowPlus(ttl)}}})
}

func (s mongoStore) Release(ctx context.Context, sessionKey, holderID string) error {
	_, err := s.locks.Change(ctx, bson.M{"_id": sessionKey, "holderId": holderID},
		[]bson.M{{"$set": bson.M{"holderId": nil, "leaseExpiresAt": "$$NOW"}}})
	return err
}

func (s mongoStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	expired := backend.MongoDue{Index: "by_held_expiry", Among: bson.M{"holderId": bson.M{"$gt": ""}}, Field: "leaseExpiresAt"}
	sessionKeys, err := s.locks.Due(ctx, expired, limit)
	if err != nil || len(sessionKeys) == 0 {
		return 0, err
	}
	// The expiry is tested again, so a lease that was just taken over stays.
	result, err := s.locks.UpdateMany(ctx, expired.Still(bson.M{"$in": sessionKeys}), bson.M{"$set": bson.M{"holderId": nil}},
		options.UpdateMany().SetHint(backend.MongoByID))
	if err != nil {
		return 0, err
	}
	return int(result.ModifiedCount), nil
}
