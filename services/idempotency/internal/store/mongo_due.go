package store

import (
	"context"
	"crypto/rand"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// One transaction of Expire is small, so that it fits the server's cache and keeps no save waiting for long.
const (
	mongoExpireEntries = 100
	mongoExpireBytes   = 1 << 20
)

// A mongoTimes is a date field, with an index of the documents that have it.
type mongoTimes struct {
	in           backend.MongoCollection
	index, field string
}

func (s mongoStore) timers() mongoTimes { return mongoTimes{s.heads, "by_due", "dueAt"} }
func (s mongoStore) expiries() mongoTimes {
	return mongoTimes{s.entries, "by_key_expiry", "keyExpiresAt"}
}

// lateness reads one key of the index. It is negative if no time has passed. Otherwise now is the server's time.
func (t mongoTimes) lateness(ctx context.Context) (late time.Duration, now time.Time, err error) {
	var first bson.Raw
	found, err := t.in.First(ctx, t.index, &first,
		bson.M{"$match": bson.M{t.field: bson.M{"$gte": time.Time{}}}}, backend.MongoOrder(t.field), bson.M{"$project": bson.M{"_id": 0, t.field: 1}})
	if err != nil || !found {
		return -1, now, err
	}
	now = first.Lookup("now").Time()
	return now.Sub(first.Lookup(t.field).Time()), now, nil
}

// passed returns those fields of up to limit documents whose time has passed, and the filter that they met.
func (t mongoTimes) passed(ctx context.Context, limit int, fields bson.M) (found []mongoEntry, filter bson.M, err error) {
	late, now, err := t.lateness(ctx)
	if late < 0 {
		return nil, nil, err
	}
	filter = bson.M{t.field: bson.M{"$lte": now}}
	err = t.in.All(ctx, t.index, &found, bson.M{"$match": filter}, backend.MongoOrder(t.field), bson.M{"$limit": limit}, bson.M{"$project": fields})
	return found, filter, err
}

func mongoAmong(documents []mongoEntry) bson.M {
	return bson.M{"$in": column(documents, func(d mongoEntry) string { return d.ID })}
}

// take moves up to limit times that have passed to hideFor from now. It returns the filter for their documents, or nil.
func (t mongoTimes) take(ctx context.Context, db *backend.Mongo, hideFor time.Duration, limit int) (bson.M, error) {
	due, stillDue, err := t.passed(ctx, limit, bson.M{"_id": 1})
	if err != nil || len(due) == 0 {
		return nil, err
	}
	// The time is tested again, so a document goes to one of two rivals. The token tells which, with one write for all.
	token := rand.Text()
	stillDue["_id"] = mongoAmong(due)
	err = db.Contend(ctx, func(ctx context.Context) error {
		_, err := t.in.UpdateMany(ctx, stillDue, []bson.M{{"$set": bson.M{t.field: backend.MongoNowPlus(hideFor), "takenBy": token}}},
			options.UpdateMany().SetHint(backend.MongoByID))
		return err
	})
	if err != nil {
		return nil, err
	}
	return bson.M{"_id": mongoAmong(due), "takenBy": token}, nil
}

func (s mongoStore) TakeDue(ctx context.Context, hideFor time.Duration, limit int) ([]string, error) {
	won, err := s.timers().take(ctx, s.db, hideFor, limit)
	if won == nil {
		return nil, err
	}
	return s.heads.IDs(ctx, backend.MongoByID, bson.M{"$match": won})
}

func (s mongoStore) Overdue(ctx context.Context) (time.Duration, error) {
	late, _, err := s.timers().lateness(ctx)
	return max(late, 0), err
}

// MongoExpiryLag returns how long ago the earliest entry that Expire has yet to take was due, or 0.
func MongoExpiryLag(ctx context.Context, db *backend.Mongo) (time.Duration, error) {
	late, _, err := newMongoStore(db).expiries().lateness(ctx)
	return max(late, 0), err
}

func (s mongoStore) Expire(ctx context.Context, limit int) (expired int, err error) {
	due, stillDue, err := s.expiries().passed(ctx, limit, bson.M{"state": 1, "size": 1})
	for err == nil && expired < len(due) {
		end := expired
		for size := 0; end < min(len(due), expired+mongoExpireEntries) && size < mongoExpireBytes; end++ {
			if due[end].State != Succeeded {
				size += due[end].Size
			}
		}
		stillDue["_id"] = mongoAmong(due[expired:end])
		if err = s.db.Transact(ctx, func(ctx context.Context) error { return s.replaceExpired(ctx, stillDue) }); err == nil {
			expired = end
		}
	}
	return expired, err
}

// replaceExpired needs a transaction: the key is in the id, which cannot be updated.
func (s mongoStore) replaceExpired(ctx context.Context, filter bson.M) error {
	ifSucceeded := func(then, otherwise any) bson.M {
		return bson.M{"$cond": bson.A{bson.M{"$eq": bson.A{"$state", Succeeded}}, then, otherwise}}
	}
	texts := bson.M{"$sum": bson.A{bson.M{"$binarySize": "$input"}, bson.M{"$binarySize": "$turnResult"}}}
	var documents []bson.M
	err := s.entries.All(ctx, backend.MongoByID, &documents, bson.M{"$match": filter}, bson.M{"$set": bson.M{
		"keyExpiresAt": "$$REMOVE", "size": ifSucceeded(bson.M{"$subtract": bson.A{"$size", texts}}, "$size"),
		"input": ifSucceeded(nil, "$input"), "inputHash": ifSucceeded("", "$inputHash"), "turnResult": ifSucceeded(nil, "$turnResult"),
	}})
	if err != nil || len(documents) == 0 {
		return err
	}
	var deletes, inserts []mongo.WriteModel
	for _, document := range documents {
		sessionKey, _ := document["conversationId"].(string)
		seq, _ := document["seq"].(int64)
		deletes = append(deletes, mongo.NewDeleteOneModel().SetFilter(bson.M{"conversationId": sessionKey, "_id": document["_id"]}).SetHint(backend.MongoByID))
		document["_id"] = scopedKey(sessionKey, ExpiredKey(seq))
		inserts = append(inserts, mongo.NewInsertOneModel().SetDocument(document))
	}
	_, err = s.entries.BulkWrite(ctx, append(deletes, inserts...))
	return err
}
