package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

const (
	mongoBySeq  = "by_conv_seq"
	mongoByTurn = "by_conv_turn"
	// Making a chunk of a tail takes a transaction. So the tail may grow longer here, and Append leaves a full one to Save.
	mongoTailBytes = 8 << 10
)

// A whole stream is too much to delete in a transaction. So a save that drops events commits only the head's
// dropBefore, and deletes them afterwards. If it is cut short, the next Load does, and ListDue sees that there is one.
// Seqs are never used again, so a late delete harms nothing.
type mongoStore struct {
	db            *backend.Mongo
	heads, chunks backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{db: db, heads: db.Use("conversation_signal_heads"), chunks: db.Use("conversation_events")}
}

type mongoHead struct {
	SessionKey  string    `bson:"_id"`
	Revision    int64     `bson:"revision"`
	ReleasedAt  time.Time `bson:"releasedAt"`
	State       string    `bson:"state"`
	DropBefore  int64     `bson:"dropBefore"`
	RunKey      int64     `bson:"runKey"`
	RunBase     int64     `bson:"runBase"`
	RunNext     int64     `bson:"runNext"`
	KeptSize    int64     `bson:"keptSize"`
	TailFirst   int64     `bson:"tailFirst"`
	TailLast    int64     `bson:"tailLast"`
	Generation  int64     `bson:"generation"`
	TurnID      string    `bson:"turnId"`
	Attempt     int32     `bson:"attempt"`
	TailOffset  int64     `bson:"tailOffset"`
	TailSize    int64     `bson:"tailSize"`
	LastEventAt time.Time `bson:"lastEventAt"`
	Tail        mongoTail `bson:"tail"`
}

type mongoAddition struct {
	Body []byte `bson:"body"`
}

// A mongoTail is the Body of the tail. It is stored as an array of mongoAddition, oldest
// first, so that the oplog gets only the new one.
type mongoTail []byte

// UnmarshalBSONValue uses no reflection, because a reader gets the whole array again after each addition.
func (t *mongoTail) UnmarshalBSONValue(_ byte, array []byte) error {
	additions, err := bson.RawArray(array).Values()
	if err != nil {
		return err
	}
	*t = make(mongoTail, 0, len(array))
	for _, addition := range slices.Backward(additions) {
		document, _ := addition.DocumentOK()
		_, body, ok := document.Lookup("body").BinaryOK()
		if !ok {
			return errors.New("an addition to the tail has no body")
		}
		*t = append(*t, body...)
	}
	return nil
}

func (h mongoHead) head() Head {
	tail := Chunk{
		First: h.TailFirst, Last: h.TailLast, Generation: h.Generation, Kind: KindPacked, TurnID: h.TurnID, Attempt: h.Attempt,
		Offset: h.TailOffset, Size: h.TailSize, CreatedAt: h.LastEventAt, Body: h.Tail,
	}
	return Head{
		Revision: h.Revision, ReleasedAt: h.ReleasedAt, State: h.State,
		RunKey: h.RunKey, RunBase: h.RunBase, RunNext: h.RunNext, KeptSize: h.KeptSize, Tail: tail,
	}
}

type mongoChunk struct {
	// First is absent in format 1.
	First      int64     `bson:"firstSeq"`
	Last       int64     `bson:"seq"`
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

func (c mongoChunk) chunk() Chunk {
	c.First = cmp.Or(c.First, c.Last)
	return Chunk(c)
}

func (s mongoStore) Load(ctx context.Context, sessionKey string) (Head, time.Time, error) {
	var stored mongoHead
	_, now, err := s.heads.Load(ctx, sessionKey, &stored)
	if err == nil {
		err = s.finishDrop(ctx, sessionKey, stored.DropBefore)
	}
	return stored.head(), now, err
}

// Chunks are added only by the transaction that wins the head, so a seq is never visible before a lower one.
func (s mongoStore) Save(ctx context.Context, sessionKey string, change Change) error {
	head, tail, dropBefore := change.Head, change.Head.Tail, change.DropBefore
	if change.DropFrom >= dropBefore {
		dropBefore = 0
	}
	swap := backend.MongoSwap{ID: sessionKey, Create: change.Loaded == 0, Revision: change.Loaded, Update: backend.MongoSet(bson.M{
		"revision": head.Revision, "state": head.State,
		"releasedAt": backend.MongoOptional(head.ReleasedAt), "dropBefore": backend.MongoOptional(dropBefore),
		"runKey": head.RunKey, "runBase": head.RunBase, "runNext": head.RunNext, "keptSize": head.KeptSize,
		"tailFirst": tail.First, "tailLast": tail.Last, "generation": tail.Generation, "turnId": tail.TurnID, "attempt": tail.Attempt,
		"tailOffset": tail.Offset, "tailSize": int64(0), "tailBytes": int64(0), "lastEventAt": tail.CreatedAt, "tail": nil,
	})}
	if len(change.Add) > 0 {
		type document struct {
			SessionKey string     `bson:"conversationId"`
			Chunk      mongoChunk `bson:",inline"`
		}
		swap.With = s.chunks.Inserting(column(change.Add, func(c Chunk) document { return document{sessionKey, mongoChunk(c)} }))
	}
	for _, chunk := range change.Add {
		swap.Bytes += backend.MongoDocumentBytes + len(chunk.Body)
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
	if _, err := s.chunks.Remove(ctx, mongoBySeq, bson.M{"conversationId": sessionKey, "seq": bson.M{"$lt": before}}); err != nil {
		return err
	}
	_, err := s.heads.Change(ctx, bson.M{"_id": sessionKey, "dropBefore": before}, backend.MongoSet(bson.M{"dropBefore": nil}))
	return err
}

func (s mongoStore) Append(ctx context.Context, additions []Addition, limits AppendLimits) ([]bool, error) {
	revision, matched := cas.NewRevision(), 0
	updates := column(additions, func(a Addition) mongo.WriteModel {
		filter, update := mongoAppend(a, limits, revision)
		if len(additions) == 1 {
			return mongo.NewUpdateOneModel().SetFilter(filter).SetUpdate(update)
		}
		// UpdateOne is a retryable write, which makes the server write a second document each time, in config.transactions.
		// A set has no need of that: its additions are numbered, and its caller tries each again after an error.
		return mongo.NewUpdateManyModel().SetFilter(filter).SetUpdate(update)
	})
	err := s.db.Contend(ctx, func(ctx context.Context) error {
		result, err := s.heads.BulkWrite(ctx, updates, options.BulkWrite().SetOrdered(false))
		if err == nil {
			matched = int(result.MatchedCount)
		}
		return err
	})
	if err != nil || matched == 0 || matched == len(additions) {
		return slices.Repeat([]bool{matched > 0}, len(additions)), err
	}
	// The server only counts the matches. A head that has been written again since passes for declined.
	sessionKeys := column(additions, func(a Addition) string { return a.SessionKey })
	made, err := s.heads.IDs(ctx, backend.MongoByID, bson.M{"$match": bson.M{"_id": bson.M{"$in": sessionKeys}, "revision": revision}})
	slices.Sort(made)
	return column(sessionKeys, func(key string) bool {
		_, found := slices.BinarySearch(made, key)
		return found
	}), err
}

func mongoAppend(a Addition, limits AppendLimits, revision int64) (filter, update bson.M) {
	bytes := int64(len(a.Body))
	filter = bson.M{
		"_id": a.SessionKey, "runKey": a.RunKey, "keptSize": bson.M{"$lte": limits.KeptSize - a.Size},
		"tailSize": bson.M{"$lt": limits.TailSize - a.Size}, "tailBytes": bson.M{"$lte": mongoTailBytes - bytes},
	}
	set := bson.M{"revision": revision}
	if a.Number != Unnumbered {
		filter["runNext"], set["runNext"] = a.Number, a.Number+a.Count
	}
	switch a.Number {
	case 0:
		set["runBase"] = a.Number
	case 1:
		filter["runNext"] = bson.M{"$lte": a.Number}
	}
	return filter, bson.M{
		"$set": set, "$currentDate": bson.M{"lastEventAt": true}, "$push": bson.M{"tail": mongoAddition{a.Body}},
		"$inc": bson.M{"keptSize": a.Size, "tailLast": a.Count, "tailSize": a.Size, "tailBytes": bytes},
	}
}

func (s mongoStore) ListDue(ctx context.Context, retention time.Duration, limit int) ([]string, error) {
	due, err := s.heads.Due(ctx, backend.MongoDue{Index: "by_released", Field: "releasedAt", Age: retention}, limit)
	if err != nil || len(due) == limit {
		return due, err
	}
	dropping, err := s.heads.IDs(ctx, "by_dropping", bson.M{"$match": bson.M{"dropBefore": bson.M{"$gt": 0}}}, bson.M{"$limit": limit - len(due)})
	return slices.Compact(slices.Sorted(slices.Values(append(due, dropping...)))), err
}
