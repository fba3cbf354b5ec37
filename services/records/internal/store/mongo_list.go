package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// Conditions that hold for more records than this count as equally common.
const mongoCountLimit = 10_000

// A mongoRange is a part of an index that holds all the records of a listing, in order.
type mongoRange struct {
	index  string
	filter bson.M
}

// rangesOf returns a range for each of a filter's conditions.
func rangesOf(f Filter, labels []mongoLabel) (ranges []mongoRange) {
	after, tenant := bson.M{"$gt": f.AfterKey}, backend.MongoOptional(f.Tenant)
	if f.Owner != "" {
		return []mongoRange{{"by_owner", bson.M{"tenant": tenant, "owner": f.Owner, "_id": after}}}
	}
	for _, label := range labels {
		ranges = append(ranges, mongoRange{"by_label", bson.M{"tenant": tenant, "labels": label, "_id": after}})
	}
	if f.Agent != "" {
		ranges = append(ranges, mongoRange{"by_agent", bson.M{"tenant": tenant, "agentRef": f.Agent, "_id": after}})
	}
	if ranges == nil {
		return []mongoRange{{"by_tenant", bson.M{"tenant": tenant, "erased": nil, "_id": after}}}
	}
	return ranges
}

// shortest keeps a label that every record has from deciding how many are read.
func (s mongoStore) shortest(ctx context.Context, ranges []mongoRange) (mongoRange, error) {
	if len(ranges) == 1 {
		return ranges[0], nil
	}
	// The limit grows, so that no range is counted far past the end of the shortest.
	for limit := 10; limit <= mongoCountLimit; limit *= 10 {
		for _, r := range ranges {
			var past []bson.Raw
			err := s.records.All(ctx, r.index, &past,
				bson.M{"$match": r.filter}, bson.M{"$skip": limit}, bson.M{"$limit": 1}, bson.M{"$project": bson.M{"_id": 1}})
			if err != nil || len(past) == 0 {
				return r, err
			}
		}
	}
	return ranges[0], nil
}

func (s mongoStore) List(ctx context.Context, f Filter) ([]Row, error) {
	if f.Recent {
		return s.listRecent(ctx, f)
	}
	document, err := mongoLabels(f.Labels)
	if err != nil {
		return nil, err
	}
	labels, _ := document.([]mongoLabel)
	chosen, err := s.shortest(ctx, rangesOf(f, labels))
	if err != nil {
		return nil, err
	}
	filter := chosen.filter
	if filter["erased"] = nil; f.Agent != "" {
		filter["agentRef"] = f.Agent
	}
	if len(labels) > 1 || (len(labels) == 1 && filter["labels"] == nil) {
		// No index serves an expression, so the server cannot walk another label's range instead.
		filter["$expr"] = bson.M{"$setIsSubset": bson.A{bson.M{"$literal": labels}, bson.M{"$ifNull": bson.A{"$labels", bson.A{}}}}}
	}
	return s.rows(ctx, chosen, backend.MongoOrder("_id"), f.Limit)
}

func (s mongoStore) rows(ctx context.Context, among mongoRange, order bson.M, limit int) ([]Row, error) {
	var stored []mongoRecord
	err := s.records.All(ctx, among.index, &stored, bson.M{"$match": among.filter}, order, bson.M{"$limit": limit},
		bson.M{"$unset": append(bson.A{"transcript"}, mongoTexts...)})
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(stored))
	for i, d := range stored {
		if rows[i], err = d.row(); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (s mongoStore) NextTenant(ctx context.Context, after string) (string, error) {
	var d struct {
		Tenant string `bson:"tenant"`
	}
	_, err := s.records.First(ctx, "by_tenant", &d, bson.M{"$match": bson.M{"tenant": bson.M{"$gt": after}}},
		backend.MongoOrder("tenant"), bson.M{"$project": bson.M{"_id": 0, "tenant": 1}})
	return d.Tenant, err
}

func (s mongoStore) OwnerFileBytes(ctx context.Context, tenant, owner string) (int64, error) {
	var sum struct {
		Total int64 `bson:"total"`
	}
	_, err := s.records.First(ctx, "by_owner_files", &sum,
		bson.M{"$match": bson.M{"tenant": backend.MongoOptional(tenant), "owner": owner, "fileBytes": bson.M{"$gt": 0}}},
		bson.M{"$group": bson.M{"_id": nil, "total": bson.M{"$sum": "$fileBytes"}}})
	return sum.Total, err
}
