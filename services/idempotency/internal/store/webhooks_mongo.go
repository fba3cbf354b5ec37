package store

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

const mongoByCreation = "by_created"

type mongoWebhook struct {
	Key               string    `bson:"_id"`
	CreatedAt         time.Time `bson:"createdAt"`
	DueAt             time.Time `bson:"dueAt"`
	Body              []byte    `bson:"body"`
	backend.MongoTime `bson:",inline"`
}

// addWebhooks makes them part of a swap's transaction.
func (s mongoStore) addWebhooks(swap *backend.MongoSwap, webhooks []Webhook) {
	if len(webhooks) == 0 {
		return
	}
	for _, w := range webhooks {
		swap.Bytes += backend.MongoDocumentBytes + len(w.Body)
	}
	others := swap.With
	swap.With = func(ctx context.Context) error {
		for _, w := range webhooks {
			s.webhooks.Queue(ctx, mongo.NewInsertOneModel().SetDocument(mongoWebhook{Key: w.Key, CreatedAt: w.CreatedAt, DueAt: w.DueAt, Body: w.Body}))
		}
		if others == nil {
			return nil
		}
		return others(ctx)
	}
}

func (s mongoStore) TakeWebhooks(ctx context.Context, hideFor time.Duration, limit int) ([]Webhook, error) {
	won, err := mongoTimes{s.webhooks, "by_due", "dueAt"}.take(ctx, s.db, hideFor, limit)
	if won == nil {
		return nil, err
	}
	var taken []mongoWebhook
	err = s.webhooks.All(ctx, backend.MongoByID, &taken, bson.M{"$match": won}, bson.M{"$set": bson.M{"now": "$$NOW"}})
	return column(taken, func(w mongoWebhook) Webhook { return Webhook{Key: w.Key, Body: w.Body, Age: w.Now.Sub(w.CreatedAt)} }), err
}

func (s mongoStore) PostponeWebhooks(ctx context.Context, keys []string, delay time.Duration) error {
	return s.db.Contend(ctx, func(ctx context.Context) error {
		_, err := s.webhooks.UpdateMany(ctx, bson.M{"_id": bson.M{"$in": keys}}, []bson.M{{"$set": bson.M{"dueAt": backend.MongoNowPlus(delay)}}},
			options.UpdateMany().SetHint(backend.MongoByID))
		return err
	})
}

func (s mongoStore) RemoveWebhooks(ctx context.Context, keys []string) error {
	_, err := s.webhooks.Remove(ctx, backend.MongoByID, bson.M{"_id": bson.M{"$in": keys}})
	return err
}

func (s mongoStore) DropWebhooks(ctx context.Context, age time.Duration, limit int) (int, error) {
	return s.webhooks.RemoveDue(ctx, backend.MongoDue{Index: mongoByCreation, Field: "createdAt", Age: age}, limit)
}

func (s mongoStore) CountWebhooks(ctx context.Context) (count int, oldest time.Duration, err error) {
	var all struct {
		Count             int       `bson:"count"`
		First             time.Time `bson:"first"`
		backend.MongoTime `bson:",inline"`
	}
	_, err = s.webhooks.First(ctx, mongoByCreation, &all, bson.M{"$match": bson.M{"createdAt": bson.M{"$gte": time.Time{}}}},
		bson.M{"$group": bson.M{"_id": nil, "count": bson.M{"$sum": 1}, "first": bson.M{"$min": "$createdAt"}}})
	return all.Count, all.Now.Sub(all.First), err
}
