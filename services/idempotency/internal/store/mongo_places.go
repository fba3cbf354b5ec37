package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const mongoByPlace = "by_list_place"

type mongoPlaced struct {
	Entry      mongoEntry `bson:",inline"`
	SessionKey string     `bson:"conversationId"`
}

// The server merges the lists as it reads them.
func (s mongoStore) Places(ctx context.Context, q PlaceQuery) ([]string, bool, error) {
	type key struct {
		Place string `bson:"place"`
	}
	var found []key
	err := s.entries.All(ctx, mongoByPlace, &found,
		bson.M{"$match": bson.M{"list": bson.M{"$in": q.Lists}, "place": bson.M{"$gte": q.From, "$lt": q.Before}}},
		bson.M{"$sort": bson.M{"place": -1}}, bson.M{"$limit": q.Limit + 1}, bson.M{"$project": bson.M{"_id": 0, "place": 1}})
	places, more := q.Greatest(column(found, func(k key) string { return k.Place }))
	return places, more, err
}

func (s mongoStore) EntriesAt(ctx context.Context, places []Place, texts bool) ([]*Entry, error) {
	indexes := make(map[Place]int, len(places))
	wanted := make([]bson.M, len(places))
	for i, p := range places {
		indexes[Place{SessionKey: p.SessionKey, Seq: p.Seq}], wanted[i] = i, bson.M{"conversationId": p.SessionKey, "seq": p.Seq}
	}
	fields := bson.M{"conversationId": 1, "seq": 1, "state": 1, "size": 1, "detail": 1}
	if texts {
		fields["input"], fields["turnResult"] = 1, 1
	}
	var found []mongoPlaced
	err := s.entries.All(ctx, mongoBySeq, &found, bson.M{"$match": bson.M{"$or": wanted}}, bson.M{"$project": fields})
	entries := make([]*Entry, len(places))
	for _, e := range found {
		entries[indexes[Place{SessionKey: e.SessionKey, Seq: e.Entry.Seq}]] = e.Entry.entry(e.SessionKey)
	}
	return entries, err
}

// A document without a seq is no turn: another implementation has left it.
func (s mongoStore) unplaced(ctx context.Context, _ oldEntry, limit int) ([]oldEntry, error) {
	var found []mongoPlaced
	err := s.entries.All(ctx, mongoByPlace, &found, bson.M{"$match": bson.M{"list": nil, "seq": bson.M{"$exists": true}}},
		bson.M{"$limit": limit}, bson.M{"$project": bson.M{"conversationId": 1, "seq": 1, "state": 1, "detail": 1}})
	return column(found, func(e mongoPlaced) oldEntry { return oldEntry{e.Entry.entry(e.SessionKey), e.SessionKey} }), err
}

func (s mongoStore) setPlaces(ctx context.Context, entries []oldEntry) error {
	writes := column(entries, func(e oldEntry) mongo.WriteModel {
		return mongo.NewUpdateManyModel().SetFilter(bson.M{"conversationId": e.sessionKey, "seq": e.Seq, "list": nil}).SetHint(mongoBySeq).
			SetUpdate(bson.M{"$set": bson.M{"list": e.List(), "place": e.Place(e.sessionKey)}})
	})
	return s.db.Contend(ctx, func(ctx context.Context) error {
		_, err := s.entries.BulkWrite(ctx, writes, options.BulkWrite().SetOrdered(false))
		return err
	})
}
