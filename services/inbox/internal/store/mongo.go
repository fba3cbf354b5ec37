package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// A taker that loses one mailbox to a rival tries the others of these before it looks again.
const mongoCandidates = 8

type mongoStore struct {
	db                 *backend.Mongo
	mailboxes, foreign backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{db: db, mailboxes: db.Use("conversation_mailboxes"), foreign: db.Use("conversation_inbox")}
}

type mongoMailbox struct {
	Revision   int64     `bson:"revision"`
	Generation int64     `bson:"generation"`
	AgentKey   string    `bson:"agentKey"`
	QueuedAt   time.Time `bson:"queuedAt"`
	ReadyAt    time.Time `bson:"readyAt"`
	ExpiresAt  time.Time `bson:"expiresAt"`
}

func (s mongoStore) Load(ctx context.Context, sessionKey string) (Snapshot, error) {
	var box mongoMailbox
	_, now, err := s.mailboxes.Load(ctx, sessionKey, &box)
	return Snapshot{Mailbox: Mailbox(box), Now: now}, err
}

func (s mongoStore) Save(ctx context.Context, sessionKey string, loaded, next Mailbox) error {
	return s.mailboxes.Swap(ctx, backend.MongoSwap{ID: sessionKey, Create: loaded.Revision == 0, Revision: loaded.Revision, Update: backend.MongoSet(bson.M{
		"revision": next.Revision, "generation": next.Generation, "agentKey": next.AgentKey, "queuedAt": backend.MongoOptional(next.QueuedAt),
		"readyAt": backend.MongoOptional(next.ReadyAt), "expiresAt": backend.MongoOptional(next.ExpiresAt),
	})})
}

func mongoReady(agentKey string) backend.MongoDue {
	return backend.MongoDue{Index: "by_agent_ready", Among: bson.M{"agentKey": agentKey}, Field: "readyAt"}
}

func (s mongoStore) CountReady(ctx context.Context, agentKey string, limit int) (int, error) {
	ready, err := s.mailboxes.Due(ctx, mongoReady(agentKey), limit)
	return len(ready), err
}

// It looks before it writes, so an idle worker's poll writes nothing, and the write names its shard.
func (s mongoStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration, revision int64) (string, int64, error) {
	ready, hide := mongoReady(agentKey), []bson.M{{"$set": bson.M{"revision": revision, "readyAt": backend.MongoNowPlus(hideFor)}}}
	for {
		candidates, err := s.mailboxes.Due(ctx, ready, mongoCandidates)
		if err != nil || len(candidates) == 0 {
			return "", 0, err
		}
		// Rivals that all lost the first would otherwise meet again at the second.
		rest := candidates[1:]
		rand.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		for _, sessionKey := range candidates {
			var box mongoMailbox
			// The ready time is tested again, so a mailbox goes to one of two takers.
			err := s.db.Contend(ctx, func(ctx context.Context) error {
				return s.mailboxes.FindOneAndUpdate(ctx, ready.Still(sessionKey), hide, options.FindOneAndUpdate().SetHint(backend.MongoByID)).Decode(&box)
			})
			if !errors.Is(err, mongo.ErrNoDocuments) {
				return sessionKey, box.Generation, err
			}
		}
	}
}

func (s mongoStore) Dequeue(ctx context.Context, sessionKey string, expected, revision int64, keep time.Duration) error {
	_, err := s.mailboxes.Change(ctx, bson.M{"_id": sessionKey, "revision": expected},
		[]bson.M{{"$set": bson.M{"revision": revision, "expiresAt": backend.MongoNowPlus(keep)}}, {"$unset": bson.A{"queuedAt", "readyAt"}}})
	return err
}

func (s mongoStore) EraseForeign(ctx context.Context, sessionKey string) error {
	_, err := s.foreign.Remove(ctx, "by_conv_priority_fifo", bson.M{"conversationId": sessionKey})
	return err
}

func (s mongoStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	return s.mailboxes.RemoveDue(ctx, backend.MongoDue{Index: "by_expiry", Field: "expiresAt"}, limit)
}
