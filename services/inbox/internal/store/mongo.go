package store

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
)

const (
	mongoByTurn = "by_conv_turn"
	// A taker that loses one mailbox to a rival tries the next of these before it looks again.
	mongoCandidates = 8
)

type mongoStore struct {
	db               *backend.Mongo
	mailboxes, items backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{db: db, mailboxes: db.Use("conversation_mailboxes"), items: db.Use("conversation_inbox")}
}

type mongoMailbox struct {
	Revision    int64     `bson:"revision"`
	Generation  int64     `bson:"generation"`
	AgentKey    string    `bson:"agentKey"`
	ItemCount   int       `bson:"itemCount"`
	Fence       int64     `bson:"fence"`
	Released    bool      `bson:"released"`
	HiddenUntil time.Time `bson:"hiddenUntil"`
	ReadyAt     time.Time `bson:"readyAt"`
	ExpiresAt   time.Time `bson:"expiresAt"`
}

type mongoItem struct {
	TurnID   string `bson:"turnId"`
	Priority int    `bson:"priority"`
	Seq      int64  `bson:"seq"`
}

func mongoTurns(sessionKey string, turnIDs []string) bson.M {
	return bson.M{"conversationId": sessionKey, "turnId": bson.M{"$in": turnIDs}}
}

func (s mongoStore) Load(ctx context.Context, sessionKey string, turnIDs []string) (Snapshot, error) {
	for {
		var box struct {
			Mailbox mongoMailbox `bson:",inline"`
			SavedAt time.Time    `bson:"savedAt"`
		}
		stored, now, err := s.mailboxes.Load(ctx, sessionKey, &box)
		// $$NOW is fixed before the read, so by it a mailbox that had just become ready would seem not to be.
		if box.SavedAt.After(now) {
			now = box.SavedAt
		}
		loaded := Snapshot{Mailbox: Mailbox(box.Mailbox), Now: now}
		if err != nil || !stored || box.Mailbox.ItemCount == 0 || len(turnIDs) == 0 {
			return loaded, err
		}
		var present []mongoItem
		if err := s.items.All(ctx, mongoByTurn, &present, bson.M{"$match": mongoTurns(sessionKey, turnIDs)}); err != nil {
			return loaded, err
		}
		for _, item := range present {
			loaded.Present = append(loaded.Present, item.TurnID)
		}
		// A save between the two reads would pair the mailbox with items from its future.
		if same, err := s.mailboxes.Unchanged(ctx, sessionKey, box.Mailbox.Revision); same || err != nil {
			return loaded, err
		}
	}
}

// Items are written only if the mailbox is, so an Ack that empties it cannot unset the ready time of an item delivered meanwhile.
func (s mongoStore) Save(ctx context.Context, c Change) error {
	update := backend.MongoSet(bson.M{
		"revision": c.Revision, "generation": c.Generation, "agentKey": c.AgentKey, "itemCount": c.ItemCount,
		"fence": c.Fence, "released": c.Released, "hiddenUntil": backend.MongoOptional(c.HiddenUntil),
		"readyAt": backend.MongoOptional(c.ReadyAt), "expiresAt": backend.MongoOptional(c.ExpiresAt),
	})
	update["$currentDate"] = bson.M{"savedAt": true}
	swap := backend.MongoSwap{ID: c.SessionKey, Create: c.Expected == 0, Revision: c.Expected, Update: update}
	if writes := mongoItemWrites(c); len(writes) > 0 {
		swap.With = func(ctx context.Context) error {
			_, err := s.items.BulkWrite(ctx, writes)
			return err
		}
	}
	return s.mailboxes.Swap(ctx, swap)
}

func mongoItemWrites(c Change) (writes []mongo.WriteModel) {
	if c.Clear {
		writes = append(writes, mongo.NewDeleteManyModel().SetFilter(bson.M{"conversationId": c.SessionKey}))
	}
	if len(c.Remove) > 0 {
		writes = append(writes, mongo.NewDeleteManyModel().SetFilter(mongoTurns(c.SessionKey, c.Remove)).SetHint(mongoByTurn))
	}
	_, agent := keys.Split(c.AgentKey)
	for _, item := range c.Add {
		// An insert could not ask for the server's time.
		writes = append(writes, mongo.NewUpdateOneModel().SetUpsert(true).SetHint(mongoByTurn).
			SetFilter(bson.M{"conversationId": c.SessionKey, "turnId": item.TurnID}).
			SetUpdate(bson.M{
				"$set":         bson.M{"priority": int32(item.Priority), "seq": item.Seq, "payload": bson.M{"agentRef": agent}},
				"$currentDate": bson.M{"deliveredAt": true},
			}))
	}
	return writes
}

// Documents without a seq were left by another implementation, and have no ledger entry.
//
// A read of several documents is no snapshot, but the scan follows the queue's order. So it
// cannot pass over an item that was there before it began, and return one that comes later.
func (s mongoStore) Peek(ctx context.Context, sessionKey string, limit int) ([]Item, error) {
	var stored []mongoItem
	err := s.items.All(ctx, "by_conv_order", &stored, bson.M{"$match": bson.M{"conversationId": sessionKey, "seq": bson.M{"$exists": true}}},
		backend.MongoOrder("priority", "seq"), bson.M{"$limit": limit})
	items := make([]Item, len(stored))
	for i, item := range stored {
		items[i] = Item(item)
	}
	return items, err
}

// It looks before it writes, so an idle worker's poll writes nothing, and the write names its shard.
func (s mongoStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration) (string, int64, error) {
	ready := backend.MongoDue{Index: "by_agent_ready", Among: bson.M{"agentKey": agentKey}, Field: "readyAt"}
	hide := []bson.M{{"$set": bson.M{
		"revision": bson.M{"$add": bson.A{"$revision", 1}}, "hiddenUntil": backend.MongoNowPlus(hideFor), "readyAt": backend.MongoNowPlus(hideFor),
	}}}
	for {
		candidates, err := s.mailboxes.Due(ctx, ready, mongoCandidates)
		if err != nil || len(candidates) == 0 {
			return "", 0, err
		}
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

func (s mongoStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	return s.mailboxes.RemoveDue(ctx, backend.MongoDue{Index: "by_expiry", Field: "expiresAt"}, limit)
}
