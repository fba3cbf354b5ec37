package backend

import (
	"context"
	"errors"
	"maps"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/batch"
)

// A batch also ends at 16 MiB. The server's default of 101 would cost most pages a second round trip.
const mongoBatch = 10_001

// A MongoCollection has the operations that stores share. Each runs within Do.
type MongoCollection struct {
	*mongo.Collection
	db    *Mongo
	loads *batch.Group[*mongoLoad]
}

// Use returns a collection that a migration has created.
func (m *Mongo) Use(name string) MongoCollection {
	c := MongoCollection{Collection: m.Collection(name), db: m}
	c.loads = batch.NewGroup(m.batchLimits(), c.loadTogether)
	return c
}

// Now returns the server's time, in whole milliseconds.
func (m *Mongo) Now(ctx context.Context) (time.Time, error) {
	cursor, err := m.Aggregate(ctx, []bson.M{{"$documents": []bson.M{{"now": "$$NOW"}}}})
	if err != nil {
		return time.Time{}, err
	}
	var clock []MongoTime
	if err := cursor.All(ctx, &clock); err != nil {
		return time.Time{}, err
	}
	return clock[0].Now, nil
}

// MongoTime is the server's time, which First and Load add to a document.
type MongoTime struct {
	Now time.Time `bson:"now,omitempty"`
}

var mongoAddNow = bson.M{"$set": bson.M{"now": "$$NOW"}}

// MongoNowPlus is the expression for the server's time and d, rounded up to a millisecond.
func MongoNowPlus(d time.Duration) bson.M {
	return bson.M{"$add": bson.A{"$$NOW", (d + time.Millisecond - 1).Milliseconds()}}
}

// MongoOrder is the stage that sorts by the fields, ascending.
func MongoOrder(fields ...string) bson.M {
	var order bson.D
	for _, field := range fields {
		order = append(order, bson.E{Key: field, Value: 1})
	}
	return bson.M{"$sort": order}
}

// MongoOptional returns nil for a zero value. In a filter, that matches a missing field.
func MongoOptional[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// MongoSet is the update that sets the fields, and removes those that are nil.
// It is no pipeline, so no value is taken for an expression.
func MongoSet(fields bson.M) bson.M {
	set, unset := bson.M{}, bson.M{}
	for name, value := range fields {
		if value == nil {
			unset[name] = true
		} else {
			set[name] = value
		}
	}
	return bson.M{"$set": set, "$unset": unset}
}

// Scan runs a pipeline on the named index, and reads from its cursor.
// Naming the index keeps a plan that was cached for one session from walking the history of another.
func (c MongoCollection) Scan(ctx context.Context, index string, pipeline []bson.M, read func(context.Context, *mongo.Cursor) error) error {
	return c.db.Do(ctx, func(ctx context.Context) error {
		cursor, err := c.Aggregate(ctx, pipeline, options.Aggregate().SetHint(index).SetBatchSize(mongoBatch))
		if err != nil {
			return err
		}
		defer cursor.Close(ctx)
		return errors.Join(read(ctx, cursor), cursor.Err())
	})
}

// All decodes what a pipeline returns into a slice.
func (c MongoCollection) All(ctx context.Context, index string, slice any, pipeline ...bson.M) error {
	return c.Scan(ctx, index, pipeline, func(ctx context.Context, cursor *mongo.Cursor) error { return cursor.All(ctx, slice) })
}

// First decodes the first document that a pipeline returns, with MongoTime's field.
func (c MongoCollection) First(ctx context.Context, index string, document any, pipeline ...bson.M) (found bool, err error) {
	pipeline = append(pipeline, bson.M{"$limit": 1}, mongoAddNow)
	err = c.Scan(ctx, index, pipeline, func(ctx context.Context, cursor *mongo.Cursor) error {
		if found = cursor.Next(ctx); found {
			return cursor.Decode(document)
		}
		return nil
	})
	return found, err
}

// MongoByID names the index that every collection has.
const MongoByID = "_id_"

// Unchanged reports whether a head still has that revision. If so, what has been read since
// the head was loaded is one snapshot with it, because every save changes the revision.
func (c MongoCollection) Unchanged(ctx context.Context, id string, revision int64) (bool, error) {
	return c.First(ctx, MongoByID, new(MongoTime), bson.M{"$match": bson.M{"_id": id, "revision": revision}}, bson.M{"$project": bson.M{"_id": 1}})
}

// Change updates the one document that matches, if any does.
func (c MongoCollection) Change(ctx context.Context, filter bson.M, update any) (matched bool, err error) {
	err = c.db.Contend(ctx, func(ctx context.Context) error {
		result, err := c.UpdateOne(ctx, filter, update)
		matched = err == nil && result.MatchedCount > 0
		return err
	})
	return matched, err
}

// Remove deletes the documents that match. Outside a transaction, it keeps its progress if it is cut short.
func (c MongoCollection) Remove(ctx context.Context, index string, filter bson.M) (removed int, err error) {
	err = c.db.Contend(ctx, func(ctx context.Context) error {
		result, err := c.DeleteMany(ctx, filter, options.DeleteMany().SetHint(index))
		if err == nil {
			removed = int(result.DeletedCount)
		}
		return err
	})
	return removed, err
}

// A MongoDue selects the documents whose date Field is at least Age ago, by the server's clock.
type MongoDue struct {
	// Index has the fields of Among, and then Field.
	Index string
	Among bson.M
	Field string
	Age   time.Duration
}

func (d MongoDue) dated() bson.M {
	filter := bson.M{d.Field: bson.M{"$gte": time.Time{}}}
	maps.Copy(filter, d.Among)
	return filter
}

func (d MongoDue) passed() bson.M {
	return bson.M{"$lte": bson.A{bson.M{"$add": bson.A{"$" + d.Field, d.Age.Milliseconds()}}, "$$NOW"}}
}

// Still is the filter for the documents with that id, or condition on it, that have not stopped being due.
func (d MongoDue) Still(id any) bson.M {
	filter := d.dated()
	filter["_id"], filter["$expr"] = id, d.passed()
	return filter
}

// Due returns the ids of up to limit documents that are due, oldest first.
func (c MongoCollection) Due(ctx context.Context, due MongoDue, limit int) ([]string, error) {
	// $$NOW cannot be relied on to bound an index scan, so the limit does, and the time is tested after it.
	return c.IDs(ctx, due.Index, bson.M{"$match": due.dated()}, MongoOrder(due.Field), bson.M{"$limit": limit},
		bson.M{"$match": bson.M{"$expr": due.passed()}})
}

// IDs returns the ids of the documents that a pipeline returns.
func (c MongoCollection) IDs(ctx context.Context, index string, pipeline ...bson.M) (ids []string, err error) {
	err = c.Scan(ctx, index, append(pipeline, bson.M{"$project": bson.M{"_id": 1}}), func(ctx context.Context, cursor *mongo.Cursor) error {
		for cursor.Next(ctx) {
			if id, ok := cursor.Current.Lookup("_id").StringValueOK(); ok {
				ids = append(ids, id)
			}
		}
		return nil
	})
	return ids, err
}

// RemoveDue deletes up to limit documents that are due. It spares one that has been written since it was chosen.
func (c MongoCollection) RemoveDue(ctx context.Context, due MongoDue, limit int) (int, error) {
	ids, err := c.Due(ctx, due, limit)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return c.Remove(ctx, MongoByID, due.Still(bson.M{"$in": ids}))
}
