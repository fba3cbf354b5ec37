package store

import (
	"context"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"aimon.example/sessiond.git/internal/storage/backend"
)

const (
	mongoByGroup = "by_conv_group"
	mongoByName  = "by_conv_name"
)

var mongoExpired = backend.MongoDue{Index: "by_expiry", Field: "expiresAt"}

type mongoValue struct {
	ID       string `bson:"_id"`
	Key      string `bson:"conversationId"`
	Group    string `bson:"group"`
	Position int64  `bson:"position"`
	// Size is in the indexes, so that a page is measured without reading a body.
	Size      int64     `bson:"size"`
	ExpiresAt time.Time `bson:"expiresAt,omitempty"`
	Body      []byte    `bson:"body"`
}

func mongoValueID(key, group, name string) string { return key + "\x00" + group + "\x00" + name }

func splitMongoValueID(id string) (key, group, name string) {
	key, rest, _ := strings.Cut(id, "\x00")
	group, name, _ = strings.Cut(rest, "\x00")
	return key, group, name
}

func (d mongoValue) value() Value {
	_, _, name := splitMongoValueID(d.ID)
	return Value{Group: d.Group, Name: name, Position: d.Position, Body: d.Body, ExpiresAt: d.ExpiresAt}
}

func mongoValueIDs(key, group string, names []string) []string {
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = mongoValueID(key, group, name)
	}
	return ids
}

// changeValues makes the changes part of the swap's transaction.
func (s mongoStore) changeValues(swap *backend.MongoSwap, values []Value, removed []ValueKey) {
	key, others := swap.ID, swap.With
	for _, v := range values {
		swap.Bytes += backend.MongoDocumentBytes + len(v.Group) + len(v.Name) + len(v.Body)
	}
	gone := make([]string, len(removed))
	for i, v := range removed {
		gone[i] = mongoValueID(key, v.Group, v.Name)
		swap.Bytes += backend.MongoDocumentBytes + len(gone[i])
	}
	swap.With = func(ctx context.Context) error {
		if len(gone) > 0 {
			s.values.Queue(ctx, mongo.NewDeleteManyModel().SetFilter(bson.M{"_id": bson.M{"$in": gone}, "conversationId": key}).SetHint(backend.MongoByID))
		}
		for _, v := range values {
			d := mongoValue{
				ID: mongoValueID(key, v.Group, v.Name), Key: key, Group: v.Group, Position: v.Position,
				Size: int64(len(v.Body)), ExpiresAt: v.ExpiresAt, Body: v.Body,
			}
			s.values.Queue(ctx, mongo.NewReplaceOneModel().SetFilter(bson.M{"_id": d.ID, "conversationId": key}).
				SetHint(backend.MongoByID).SetReplacement(d).SetUpsert(true))
		}
		if others == nil {
			return nil
		}
		return others(ctx)
	}
}

func (s mongoStore) LoadWithValue(ctx context.Context, key, group, name string) (Snapshot, *Value, error) {
	found, err := s.Load(ctx, key, Brief)
	if err != nil || !found.Stored {
		return found, nil, err
	}
	var d mongoValue
	if exists, err := s.values.Get(ctx, mongoValueID(key, group, name), bson.M{"conversationId": key}, &d); err != nil || !exists {
		return found, nil, err
	}
	return found, new(d.value()), nil
}

func (s mongoStore) Values(ctx context.Context, key string, q ValueQuery) (values []Value, more bool, err error) {
	match := bson.M{"conversationId": key, "group": q.Group, "position": bson.M{"$gt": q.AfterPosition}}
	return s.pageOfValues(ctx, mongoByGroup, match, backend.MongoOrder("position"), q)
}

func (s mongoStore) ValuesByName(ctx context.Context, key string, q NameQuery) (values []Value, more bool, err error) {
	from, to := q.Range()
	match := bson.M{
		"conversationId": key, "position": bson.M{"$gt": q.AfterPosition},
		"_id": bson.M{"$gte": mongoValueID(key, q.Group, from), "$lt": mongoValueID(key, q.Group, to)},
	}
	order := backend.MongoOrder("_id")
	if q.Reverse {
		order = bson.M{"$sort": bson.M{"_id": -1}}
	}
	return s.pageOfValues(ctx, mongoByName, match, order, ValueQuery{Limit: q.Limit, MaxBytes: q.MaxBytes})
}

func (s mongoStore) StatValues(ctx context.Context, key, group string, names []string) (map[string]ValueStat, error) {
	var found []mongoValue
	err := s.values.All(ctx, mongoByName, &found, bson.M{"$match": bson.M{"conversationId": key, "_id": bson.M{"$in": mongoValueIDs(key, group, names)}}},
		bson.M{"$project": bson.M{"position": 1, "size": 1}})
	stats := make(map[string]ValueStat, len(found))
	for _, d := range found {
		stats[d.value().Name] = ValueStat{Position: d.Position, Size: d.Size}
	}
	return stats, err
}

// pageOfValues takes only the limits from q.
func (s mongoStore) pageOfValues(ctx context.Context, index string, match, order bson.M, q ValueQuery) (values []Value, more bool, err error) {
	first := func(limit int, stages ...bson.M) (found []mongoValue, err error) {
		err = s.values.All(ctx, index, &found, append([]bson.M{{"$match": match}, order, {"$limit": limit}}, stages...)...)
		return found, err
	}
	measured, err := first(q.Limit+1, bson.M{"$project": bson.M{"_id": 0, "size": 1}})
	if err != nil || len(measured) == 0 {
		return nil, false, err
	}
	count := q.Fit(mongoSizes(measured))
	if count == len(measured) {
		count++ // A name that is added meanwhile must not push the last one out unnoticed.
	}
	stored, err := first(count)
	// A value may have grown since it was measured.
	for _, d := range stored[:q.Fit(mongoSizes(stored))] {
		values = append(values, d.value())
	}
	return values, len(stored) == count && count < len(measured) || len(values) < len(stored), err
}

func mongoSizes(values []mongoValue) []int64 {
	sizes := make([]int64, len(values))
	for i, d := range values {
		sizes[i] = d.Size
	}
	return sizes
}

func (s mongoStore) NextGroup(ctx context.Context, key, after string) (string, error) {
	var d mongoValue
	_, err := s.values.First(ctx, mongoByGroup, &d, bson.M{"$match": bson.M{"conversationId": key, "group": bson.M{"$gt": after}}},
		backend.MongoOrder("group"), bson.M{"$project": bson.M{"_id": 0, "group": 1}})
	return d.Group, err
}

func (s mongoStore) EraseValues(ctx context.Context, key string, throughPosition int64) (more bool, err error) {
	old := bson.M{"$lte": throughPosition}
	ids, err := s.values.IDs(ctx, mongoByGroup, bson.M{"$match": bson.M{"conversationId": key, "position": old}}, bson.M{"$limit": eraseBatch})
	if err != nil || len(ids) == 0 {
		return false, err
	}
	// The second test of the position spares a value that has been replaced meanwhile.
	_, err = s.values.Remove(ctx, backend.MongoByID, bson.M{"_id": bson.M{"$in": ids}, "conversationId": key, "position": old})
	return len(ids) == eraseBatch, err
}

// RemoveExpired removes the values that expire after the others, so that a group is found again if it is cut short.
func (s mongoStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	return inChunks(limit, func(limit int) (int, error) {
		ids, err := s.values.Due(ctx, mongoExpired, limit)
		if err != nil || len(ids) == 0 {
			return 0, err
		}
		var others, all []bson.M
		seen := map[[2]string]bool{}
		for _, id := range ids {
			if key, group, _ := splitMongoValueID(id); !seen[[2]string{key, group}] {
				seen[[2]string{key, group}] = true
				others = append(others, bson.M{"conversationId": key, "group": group, "expiresAt": nil})
				all = append(all, bson.M{"conversationId": key, "group": group})
			}
		}
		for _, groups := range [][]bson.M{others, all} {
			if _, err := s.values.Remove(ctx, mongoByGroup, bson.M{"$or": groups}); err != nil {
				return 0, err
			}
		}
		return len(all), nil
	})
}
