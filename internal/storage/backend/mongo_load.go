package backend

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

type mongoLoad struct {
	id     string
	stages []bson.M

	// found is nil if there is no document.
	found bson.Raw
	err   error
}

// Load decodes the document with that id, if there is one, and returns the server's time either way.
func (c MongoCollection) Load(ctx context.Context, id string, document any, stages ...bson.M) (found bool, now time.Time, err error) {
	var raw bson.Raw
	if found, err = c.Get(ctx, id, nil, &raw, stages...); err != nil {
		return false, now, err
	}
	if !found {
		now, err = c.db.Now(ctx)
		return false, now, err
	}
	return true, raw.Lookup("now").Time().UTC(), bson.Unmarshal(raw, document)
}

// Get is First for the document with that id. shardKey is nil if the id is the shard key.
// Concurrent calls with the same stages share a query, so the stages must treat each document by itself, and keep its id.
func (c MongoCollection) Get(ctx context.Context, id string, shardKey bson.M, document any, stages ...bson.M) (found bool, err error) {
	if !c.db.mayShare(ctx) {
		filter := bson.M{"_id": id}
		maps.Copy(filter, shardKey)
		return c.First(ctx, MongoByID, document, append([]bson.M{{"$match": filter}}, stages...)...)
	}
	load := &mongoLoad{id: id, stages: stages}
	err = c.loads.Do(ctx, load)
	if err = cmp.Or(err, load.err); err != nil || load.found == nil {
		return false, err
	}
	return true, bson.Unmarshal(load.found, document)
}

func (c MongoCollection) loadTogether(ctx context.Context, loads []*mongoLoad) {
	for len(loads) > 0 {
		stages, byID := loads[0].stages, map[string][]*mongoLoad{}
		loads = slices.DeleteFunc(loads, func(load *mongoLoad) bool {
			alike := reflect.DeepEqual(load.stages, stages)
			if alike {
				byID[load.id] = append(byID[load.id], load)
			}
			return alike
		})
		match := bson.M{"$match": bson.M{"_id": bson.M{"$in": slices.Collect(maps.Keys(byID))}}}
		err := c.Scan(ctx, MongoByID, slices.Concat([]bson.M{match}, stages, []bson.M{mongoAddNow}), func(ctx context.Context, cursor *mongo.Cursor) error {
			for cursor.Next(ctx) {
				for _, load := range byID[cursor.Current.Lookup("_id").StringValue()] {
					load.found = slices.Clone(cursor.Current)
				}
			}
			return nil
		})
		for _, same := range byID {
			for _, load := range same {
				load.err = err
			}
		}
	}
}
