package store

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// mongoPassed is the filter for a date that is missing or has passed.
func mongoPassed(field string) bson.M {
	return bson.M{"$expr": bson.M{"$lte": bson.A{"$" + field, "$$NOW"}}}
}

// mongoDue is the pipeline for the first documents that have expired and are not hidden.
// $$NOW cannot be relied on to bound an index scan, so the limit does, and the expiry is tested after it.
func mongoDue(among bson.M, expiry string, limit int) []bson.M {
	return []bson.M{
		{"$match": among}, backend.MongoOrder(expiry), {"$match": mongoPassed("hiddenUntil")}, {"$limit": limit},
		{"$match": mongoPassed(expiry)}, {"$project": bson.M{"holderId": 1}},
	}
}

func (s mongoStore) TakeExpired(ctx context.Context, limit int, hideFor time.Duration) (expired Expired, err error) {
	due, err := s.leases(ctx, "by_held_expiry", append(
		mongoDue(bson.M{"holderId": mongoHeld, "leaseExpiresAt": bson.M{"$lt": mongoNever}}, "leaseExpiresAt", limit),
		bson.M{"$unionWith": bson.M{"coll": s.workers.Name(), "pipeline": mongoDue(bson.M{}, "expiresAt", limit)}})...)
	if err != nil {
		return expired, err
	}
	var sessionKeys, workerKeys []string
	for _, document := range due {
		if document.HolderID != "" {
			sessionKeys = append(sessionKeys, document.SessionKey)
		} else {
			workerKeys = append(workerKeys, document.SessionKey)
		}
	}
	if len(workerKeys) > 0 {
		taken, err := s.hide(ctx, s.workers, bson.M{"_id": bson.M{"$in": workerKeys}}, "expiresAt", hideFor, bson.M{"expired": true})
		if err != nil {
			return expired, err
		}
		if expired.WorkerKeys, err = s.workers.IDs(ctx, backend.MongoByID, taken); err != nil {
			return expired, err
		}
	}
	if len(sessionKeys) == 0 {
		return expired, nil
	}
	taken, err := s.hide(ctx, s.locks, bson.M{"_id": bson.M{"$in": sessionKeys}, "holderId": mongoHeld}, "leaseExpiresAt", hideFor, bson.M{})
	if err == nil {
		expired.Leases, err = s.leases(ctx, backend.MongoByID, taken)
	}
	return expired, err
}

// hide tests the times again, so that a document goes to one of two takers. It returns the stage that finds those that it hid.
func (s mongoStore) hide(ctx context.Context, c backend.MongoCollection, among bson.M, expiry string, hideFor time.Duration, set bson.M) (bson.M, error) {
	takeID := bson.NewObjectID()
	set["hiddenUntil"], set["takeId"] = backend.MongoNowPlus(hideFor), takeID
	return bson.M{"$match": bson.M{"_id": among["_id"], "takeId": takeID}}, s.db.Do(ctx, func(ctx context.Context) error {
		_, err := c.UpdateMany(ctx, bson.M{"$and": bson.A{among, mongoPassed(expiry), mongoPassed("hiddenUntil")}},
			[]bson.M{{"$set": set}}, options.UpdateMany().SetHint(backend.MongoByID))
		return err
	})
}
