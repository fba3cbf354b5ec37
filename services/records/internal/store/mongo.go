package store

import (
	"context"
	"math/rand/v2"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
)

const mongoBySeq = "by_conv_seq"

// mongoStore keeps each message in a document of its own, so 16 MiB does not bound a transcript.
//
// A whole transcript is too much to delete in a transaction. So a save that drops messages commits only a note
// of them, and deletes them afterwards. If it is cut short, the next Load does: no revision is handed
// out while a dropped message is left, so a repeated Erase finishes the first, and a seq names one message.
type mongoStore struct {
	db                        *backend.Mongo
	records, messages, values backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{db: db, records: db.Use("session_records"), messages: db.Use("session_messages"), values: db.Use("session_values")}
}

// A mongoDrop selects the messages after the first Keep that were saved before Revision.
// So however late it is carried out, it spares those that have taken their place.
type mongoDrop struct {
	Keep     int32 `bson:"keep"`
	Revision int64 `bson:"revision"`
}

// nextMongoRevision takes a random step up, because a mongoDrop needs revisions in order. There is room for 2^31 saves or more.
func nextMongoRevision(revision int64) int64 { return revision + 1 + rand.Int64N(1<<32-1) }

type mongoMessage struct {
	Key       string    `bson:"conversationId"`
	Seq       int32     `bson:"seq"`
	Offset    int64     `bson:"offset"`
	Revision  int64     `bson:"revision"`
	TurnID    string    `bson:"turnId"`
	CreatedAt time.Time `bson:"createdAt"`
	Body      []byte    `bson:"body"`
}

func (s mongoStore) Load(ctx context.Context, key string, detail Detail) (Snapshot, error) {
	stages := []bson.M{{"$set": bson.M{"transcript": bson.M{"$cond": bson.A{"$revision", "$$REMOVE", "$transcript"}}}}}
	if detail == Brief {
		stages = append(stages, bson.M{"$unset": mongoTexts})
	}
	var d mongoRecord
	stored, now, err := s.records.Load(ctx, key, &d, stages...)
	if err != nil || !stored {
		return Snapshot{Row: Row{Key: key, UpdatedAt: now}, Now: now}, err
	}
	if err := s.finishDrop(ctx, key, d.Dropping); err != nil {
		return Snapshot{}, err
	}
	row, err := d.row()
	return Snapshot{Row: row, Texts: Texts{d.SystemPrompt, d.State, d.LastResult}, Transcript: d.Transcript, Now: now}, err
}

func (s mongoStore) Save(ctx context.Context, u Update) error {
	fields, err := mongoFields(u)
	if err != nil {
		return err
	}
	key, revision := u.Row.Key, nextMongoRevision(u.Row.Revision)
	var drop *mongoDrop
	if u.Drop > 0 {
		drop = &mongoDrop{Keep: u.Keep, Revision: revision}
	}
	tenant, _ := keys.Split(key)
	fields["revision"], fields["tenant"], fields["dropping"] = revision, backend.MongoOptional(tenant), backend.MongoOptional(drop)

	// Messages are added only if the record is saved, so of two saves from one load only the first applies.
	swap := backend.MongoSwap{ID: key, Create: !u.Row.Stored, Revision: u.Row.Revision, Update: backend.MongoSet(fields)}
	swap.Bytes = len(u.Texts.SystemPrompt) + len(u.Texts.State) + len(u.Texts.LastResult)
	if len(u.Append) > 0 {
		added := make([]mongoMessage, len(u.Append))
		for i, m := range u.Append {
			added[i] = mongoMessage{Key: key, Seq: m.Seq, Offset: m.Offset, Revision: revision, TurnID: m.TurnID, CreatedAt: m.CreatedAt, Body: m.Body}
			swap.Bytes += backend.MongoDocumentBytes + len(m.Body)
		}
		swap.With = s.messages.Inserting(added)
	}
	if len(u.Values)+len(u.Removed) > 0 {
		s.changeValues(&swap, u.Values, u.Removed)
	}
	if err := s.records.Swap(ctx, swap); err != nil {
		return err
	}
	return s.finishDrop(ctx, key, drop)
}

func (s mongoStore) finishDrop(ctx context.Context, key string, drop *mongoDrop) error {
	if drop == nil {
		return nil
	}
	dropped := bson.M{"conversationId": key, "seq": bson.M{"$gt": drop.Keep}, "revision": bson.M{"$lt": drop.Revision}}
	if _, err := s.messages.Remove(ctx, mongoBySeq, dropped); err != nil {
		return err
	}
	_, err := s.records.Change(ctx, bson.M{"_id": key, "dropping.revision": drop.Revision}, backend.MongoSet(bson.M{"dropping": nil}))
	return err
}

func (s mongoStore) Messages(ctx context.Context, key string, fromSeq, toSeq int32, maxBytes int64) ([]Message, error) {
	var start int64
	if fromSeq != 1 {
		offset, found, err := s.Offset(ctx, key, fromSeq)
		if err != nil || !found {
			return nil, err
		}
		start = offset
	}
	var stored []mongoMessage
	err := s.messages.All(ctx, mongoBySeq, &stored, bson.M{"$match": bson.M{
		"conversationId": key, "seq": bson.M{"$gte": fromSeq, "$lte": toSeq}, "offset": bson.M{"$lt": start + maxBytes},
	}}, backend.MongoOrder("seq"))
	messages := make([]Message, len(stored))
	for i, m := range stored {
		messages[i] = Message{Seq: m.Seq, Offset: m.Offset, TurnID: m.TurnID, CreatedAt: m.CreatedAt, Body: m.Body}
	}
	return messages, err
}

func (s mongoStore) Offset(ctx context.Context, key string, seq int32) (int64, bool, error) {
	var m mongoMessage
	found, err := s.messages.First(ctx, mongoBySeq, &m,
		bson.M{"$match": bson.M{"conversationId": key, "seq": seq}}, bson.M{"$project": bson.M{"_id": 0, "offset": 1}})
	return m.Offset, found, err
}
