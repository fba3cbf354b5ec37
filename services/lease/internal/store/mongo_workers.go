package store

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

type mongoWorker struct {
	ExpiresAt time.Time `bson:"expiresAt"`
	Expired   bool      `bson:"expired"`
}

func ifMissing(field string, value any) bson.M { return bson.M{"$ifNull": bson.A{"$" + field, value}} }

// upsertWorker returns the worker as the stage has left it.
func (s mongoStore) upsertWorker(ctx context.Context, workerKey string, set bson.M) (worker mongoWorker, err error) {
	err = s.db.Do(ctx, func(ctx context.Context) error {
		return s.workers.FindOneAndUpdate(ctx, bson.M{"_id": workerKey}, []bson.M{{"$set": set}},
			options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&worker)
	})
	return worker, err
}

func (s mongoStore) OpenWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) error {
	_, err := s.upsertWorker(ctx, workerKey, bson.M{
		"expiresAt": ifMissing("expiresAt", backend.MongoNowPlus(ttl)), "expired": ifMissing("expired", false),
		"tenant": bson.M{"$literal": tenantOf(workerKey)}, "report": ifMissing("report", report),
		"openedAt": ifMissing("openedAt", "$$NOW"), "reportedAt": ifMissing("reportedAt", "$$NOW"),
	})
	return err
}

// $$NOW is fixed before the update waits. Counting from extendedAt keeps an extension that was overtaken from shortening the lease.
func (s mongoStore) ExtendWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) (bool, error) {
	latest := bson.M{"$max": bson.A{"$extendedAt", "$$NOW"}}
	expired := bson.M{"$lte": bson.A{"$expiresAt", "$$NOW"}}
	extend := []bson.M{{"$set": bson.M{
		"extendedAt": latest, "expired": expired, "report": report, "reportedAt": latest,
		"expiresAt": bson.M{"$cond": bson.A{expired, "$expiresAt", bson.M{"$add": bson.A{latest, ttl.Milliseconds()}}}},
	}}}
	var worker mongoWorker
	err := s.db.Do(ctx, func(ctx context.Context) error {
		return s.workers.FindOneAndUpdate(ctx, bson.M{"_id": workerKey, "expired": false}, extend,
			options.FindOneAndUpdate().SetReturnDocument(options.After)).Decode(&worker)
	})
	if errors.Is(err, mongo.ErrNoDocuments) {
		return false, nil
	}
	return err == nil && !worker.Expired, err
}

func (s mongoStore) ListWorkers(ctx context.Context, tenant string) (workers []LiveWorker, err error) {
	live := bson.M{"tenant": tenant, "expired": false, "$expr": bson.M{"$gt": bson.A{"$expiresAt", "$$NOW"}}}
	err = s.workers.All(ctx, "by_tenant", &workers, bson.M{"$match": live})
	return workers, err
}

// Of two writes to one document, the server runs the second again on what the first has left.
func (s mongoStore) ExpireWorker(ctx context.Context, workerKey string) (bool, error) {
	expiresAt := ifMissing("expiresAt", "$$NOW")
	worker, err := s.upsertWorker(ctx, workerKey, bson.M{
		"expiresAt": expiresAt, "expired": bson.M{"$or": bson.A{"$expired", bson.M{"$lte": bson.A{expiresAt, "$$NOW"}}}},
	})
	return worker.Expired, err
}

func (s mongoStore) RemoveWorker(ctx context.Context, workerKey string) error {
	_, err := s.workers.Remove(ctx, backend.MongoByID, bson.M{"_id": workerKey})
	return err
}

func (s mongoStore) ListHeld(ctx context.Context, workerKey, after string, limit int) ([]Lease, error) {
	return s.leases(ctx, "by_worker", bson.M{"$match": bson.M{"workerKey": workerKey, "_id": bson.M{"$gt": after}}},
		backend.MongoOrder("_id"), bson.M{"$limit": limit})
}

// Each read jumps over all of one worker's leases.
func (s mongoStore) MissingWorkers(ctx context.Context, limit int) (missing []string, err error) {
	for after := ""; len(missing) < limit; {
		var lock mongoLock
		found, err := s.locks.First(ctx, "by_worker", &lock, bson.M{"$match": bson.M{"workerKey": bson.M{"$gt": after}}},
			backend.MongoOrder("workerKey"), bson.M{"$limit": 1}, s.lookUpWorker())
		if err != nil || !found {
			return missing, err
		}
		if after = lock.Lease.WorkerKey; len(lock.Workers) == 0 {
			missing = append(missing, after)
		}
	}
	return missing, nil
}

func (s mongoStore) lookUpWorker() bson.M {
	return bson.M{"$lookup": bson.M{"from": s.workers.Name(), "localField": "workerKey", "foreignField": "_id", "as": "workers"}}
}
