package store

import (
	"context"
	"math"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
)

const mongoBySeq = "by_conv_seq"

// A whole stream is too much to delete in a transaction. So a save that drops events commits only the head's
// dropBefore, and deletes them afterwards. If it is cut short, the next Load does, and ListDue sees that there is one.
// Seqs are never used again, so a late delete harms nothing.
type mongoStore struct{ heads, events backend.MongoCollection }

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{heads: db.Use("conversation_signal_heads"), events: db.Use("conversation_events")}
}

type mongoEvent struct {
	Seq        int64     `bson:"seq"`
	Generation int64     `bson:"generation"`
	Kind       Kind      `bson:"kind"`
	TurnID     string    `bson:"turnId"`
	Attempt    int32     `bson:"attempt"`
	Offset     int64     `bson:"offset"`
	Size       int64     `bson:"size"`
	Releases   bool      `bson:"releases,omitempty"`
	CreatedAt  time.Time `bson:"createdAt"`
	Body       []byte    `bson:"body,omitempty"`
}

func (s mongoStore) Load(ctx context.Context, sessionKey string) (Head, time.Time, error) {
	var head struct {
		Revision   int64     `bson:"revision"`
		ReleasedAt time.Time `bson:"releasedAt"`
		State      string    `bson:"state"`
		DropBefore int64     `bson:"dropBefore"`
	}
	_, now, err := s.heads.Load(ctx, sessionKey, &head)
	if err == nil {
		err = s.finishDrop(ctx, sessionKey, head.DropBefore)
	}
	return Head{Revision: head.Revision, ReleasedAt: head.ReleasedAt, State: head.State}, now, err
}

// Events are added only by the transaction that wins the head, so a seq is never visible before a lower one.
func (s mongoStore) Save(ctx context.Context, sessionKey string, change Change) error {
	head, dropBefore := change.Head, change.DropBefore
	if change.DropFrom >= dropBefore {
		dropBefore = 0
	}
	swap := backend.MongoSwap{ID: sessionKey, Create: head.Revision == 0, Revision: head.Revision, Update: backend.MongoSet(bson.M{
		"revision": head.Revision + 1, "state": head.State,
		"releasedAt": backend.MongoOptional(head.ReleasedAt), "dropBefore": backend.MongoOptional(dropBefore),
	})}
	if len(change.Append) > 0 {
		type document struct {
			SessionKey string     `bson:"conversationId"`
			Event      mongoEvent `bson:",inline"`
		}
		added := make([]document, len(change.Append))
		for i, event := range change.Append {
			added[i] = document{sessionKey, mongoEvent(event)}
		}
		swap.With = s.events.Inserting(added)
	}
	if err := s.heads.Swap(ctx, swap); err != nil {
		return err
	}
	return s.finishDrop(ctx, sessionKey, dropBefore)
}

func (s mongoStore) finishDrop(ctx context.Context, sessionKey string, before int64) error {
	if before == 0 {
		return nil
	}
	if _, err := s.events.Remove(ctx, mongoBySeq, bson.M{"conversationId": sessionKey, "seq": bson.M{"$lt": before}}); err != nil {
		return err
	}
	_, err := s.heads.Change(ctx, bson.M{"_id": sessionKey, "dropBefore": before}, backend.MongoSet(bson.M{"dropBefore": nil}))
	return err
}

func (s mongoStore) Read(ctx context.Context, sessionKey string, span Range) ([]Event, error) {
	filter := bson.M{"conversationId": sessionKey, "seq": bson.M{"$gte": span.From, "$lte": span.Through}}
	if span.From < span.Through && span.MaxBytes < math.MaxInt64 {
		var first mongoEvent
		found, err := s.events.First(ctx, mongoBySeq, &first,
			bson.M{"$match": bson.M{"conversationId": sessionKey, "seq": span.From}}, bson.M{"$project": bson.M{"_id": 0, "offset": 1}})
		if err != nil || !found {
			return nil, err
		}
		filter["offset"] = bson.M{"$lt": first.Offset + span.MaxBytes}
	}
	pipeline := []bson.M{{"$match": filter}, backend.MongoOrder("seq")}
	if !span.WithBodies {
		pipeline = append(pipeline, bson.M{"$unset": "body"})
	} else if span.TurnID != "" {
		ofTurn := bson.M{"$eq": bson.A{"$turnId", bson.M{"$literal": span.TurnID}}}
		pipeline = append(pipeline, bson.M{"$set": bson.M{"body": bson.M{"$cond": bson.A{ofTurn, "$body", "$$REMOVE"}}}})
	}
	var stored []mongoEvent
	err := s.events.All(ctx, mongoBySeq, &stored, pipeline...)
	events := make([]Event, len(stored))
	for i, event := range stored {
		events[i] = Event(event)
	}
	return events, err
}

func (s mongoStore) FirstOfTurn(ctx context.Context, sessionKey, turnID string, from int64) (int64, error) {
	var first mongoEvent
	_, err := s.events.First(ctx, "by_conv_turn", &first,
		bson.M{"$match": bson.M{"conversationId": sessionKey, "turnId": turnID, "seq": bson.M{"$gte": from}}},
		backend.MongoOrder("seq"), bson.M{"$project": bson.M{"_id": 0, "seq": 1}})
	return first.Seq, err
}

func (s mongoStore) ListDue(ctx context.Context, retention time.Duration, limit int) ([]string, error) {
	due, err := s.heads.Due(ctx, backend.MongoDue{Index: "by_released", Field: "releasedAt", Age: retention}, limit)
	if err != nil || len(due) == limit {
		return due, err
	}
	dropping, err := s.heads.IDs(ctx, "by_dropping", bson.M{"$match": bson.M{"dropBefore": bson.M{"$gt": 0}}}, bson.M{"$limit": limit - len(due)})
	return slices.Compact(slices.Sorted(slices.Values(append(due, dropping...)))), err
}
