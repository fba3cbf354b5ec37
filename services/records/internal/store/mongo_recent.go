package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

const mongoByRecent = "by_recent"

var mongoRecentFirst = bson.M{"$sort": bson.D{{Key: "activeAt", Value: -1}, {Key: "_id", Value: -1}}}

// listRecent asks apart for the records that tie with the start, so that each query is one range of an index.
func (s mongoStore) listRecent(ctx context.Context, f Filter) (rows []Row, err error) {
	tenant, start := backend.MongoOptional(f.Tenant), f.AfterActiveAt.UnixMicro()
	among := mongoRange{"by_owner_recent", bson.M{"tenant": tenant, "owner": f.Owner}}
	if f.Owner == "" {
		among = mongoRange{mongoByRecent, bson.M{"tenant": tenant, "erased": nil}}
		if err := s.placeStrays(ctx, tenant); err != nil {
			return nil, err
		}
	}
	if f.AfterKey != "" {
		among.filter["activeAt"], among.filter["_id"] = start, bson.M{"$lt": f.AfterKey}
		if rows, err = s.rows(ctx, among, mongoRecentFirst, f.Limit); err != nil || len(rows) == f.Limit {
			return rows, err
		}
		delete(among.filter, "_id")
	}
	among.filter["activeAt"] = bson.M{"$lt": start}
	older, err := s.rows(ctx, among, mongoRecentFirst, f.Limit-len(rows))
	return append(rows, older...), err
}

// placeStrays does as the migration did, for records that another program has written since. They would escape retention.
func (s mongoStore) placeStrays(ctx context.Context, tenant any) error {
	const leavesRoom = 16<<20 - len("activeAt") - 10
	strays := bson.M{"tenant": tenant, "erased": nil, "activeAt": nil, "$expr": bson.M{"$lt": bson.A{bson.M{"$bsonSize": "$$ROOT"}, leavesRoom}}}
	if found, err := s.records.IDs(ctx, mongoByRecent, bson.M{"$match": strays}, bson.M{"$limit": 1}); err != nil || len(found) == 0 {
		return err
	}
	milliseconds := bson.M{"$convert": bson.M{"input": "$updatedAt", "to": "long", "onNull": 0, "onError": 0}}
	place := []bson.M{{"$set": bson.M{"activeAt": bson.M{"$multiply": bson.A{int64(1000), milliseconds}}}}}
	return s.db.Contend(ctx, func(ctx context.Context) error {
		_, err := s.records.UpdateMany(ctx, strays, place, options.UpdateMany().SetHint(mongoByRecent))
		return err
	})
}
