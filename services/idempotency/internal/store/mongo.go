package store

import (
	"context"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"aimon.example/sessiond.git/internal/storage/backend"
)

const mongoBySeq = "by_conv_seq"

// mongoNever is every turn's expiresAt, which keeps the frozen TTL index away from it. Its ExpiresAt is in keyExpiresAt.
var mongoNever = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

type mongoStore struct {
	db             *backend.Mongo
	heads, entries backend.MongoCollection
	webhooks       backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore {
	return mongoStore{db: db, heads: db.Use("idempotency_heads"), entries: db.Use("idempotency_entries"), webhooks: db.Use("idempotency_webhooks")}
}

// The frozen field result is a document, so the result's exact bytes have a field of their own.
type mongoEntry struct {
	ID     string `bson:"_id"`
	Seq    int64  `bson:"seq"`
	State  int32  `bson:"state"`
	Size   int    `bson:"size"`
	Detail []byte `bson:"detail"`
	Input  []byte `bson:"input"`
	Result []byte `bson:"turnResult"`
	// Revision is that of the head that was saved with the entry. Stored format 1 has none.
	Revision int64 `bson:"revision"`
}

func (e mongoEntry) entry(sessionKey string) *Entry {
	return &Entry{
		Seq: e.Seq, State: e.State, Size: e.Size, Detail: e.Detail, Input: e.Input, Result: e.Result, IdempotencyKey: unscopedKey(sessionKey, e.ID),
	}
}

type mongoState struct {
	SessionKey string `bson:"_id"`
	State      []byte `bson:"state"`
}

// Either filter holds the shard key.
func (s mongoStore) loadEntry(ctx context.Context, sessionKey string, ref Ref) (entry mongoEntry, found bool, err error) {
	if ref.IdempotencyKey != "" {
		found, err = s.entries.Get(ctx, scopedKey(sessionKey, ref.IdempotencyKey), bson.M{"conversationId": sessionKey}, &entry)
	} else {
		found, err = s.entries.First(ctx, mongoBySeq, &entry, bson.M{"$match": bson.M{"conversationId": sessionKey, "seq": ref.Seq}})
	}
	return entry, found, err
}

func (s mongoStore) Load(ctx context.Context, sessionKey string, ref Ref) (Snapshot, error) {
	for {
		var head struct {
			Revision int64  `bson:"revision"`
			State    []byte `bson:"state"`
			FirstSeq int64  `bson:"firstSeq"`
		}
		stored, now, err := s.heads.Load(ctx, sessionKey, &head)
		loaded := Snapshot{Head: Head{head.Revision, head.State}, Now: now}
		ref := ref.given(head.FirstSeq)
		if err != nil || !stored || ref == (Ref{}) {
			return loaded, err
		}
		entry, found, err := s.loadEntry(ctx, sessionKey, ref)
		if err != nil {
			return loaded, err
		}
		if found {
			loaded.Entry = entry.entry(sessionKey)
		} else if ref.IdempotencyKey != "" {
			return loaded, nil // The key was free when the head was read too, or its entry has since expired.
		}
		if entry.Revision == head.Revision {
			return loaded, nil // One save wrote both.
		}
		// A save between the two reads would pair the head with an entry from its future.
		if same, err := s.heads.Unchanged(ctx, sessionKey, head.Revision); same || err != nil {
			return loaded, err
		}
	}
}

func (s mongoStore) Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error) {
	revisions := make(map[string]int64, len(sessionKeys))
	var heads []struct {
		SessionKey string `bson:"_id"`
		Revision   int64  `bson:"revision"`
	}
	err := s.heads.All(ctx, backend.MongoByID, &heads, bson.M{"$match": bson.M{"_id": bson.M{"$in": sessionKeys}}}, bson.M{"$project": bson.M{"revision": 1}})
	for _, head := range heads {
		revisions[head.SessionKey] = head.Revision
	}
	return revisions, err
}

func (s mongoStore) Heads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	return s.states(ctx, bson.M{"_id": bson.M{"$in": sessionKeys}})
}

func (s mongoStore) ActiveHeads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	return s.states(ctx, bson.M{"_id": bson.M{"$in": sessionKeys}, "$or": []bson.M{{"checkedAt": bson.M{"$exists": true}}, {"yieldAsked": true}}})
}

func (s mongoStore) states(ctx context.Context, filter bson.M) (map[string][]byte, error) {
	var heads []mongoState
	err := s.heads.All(ctx, backend.MongoByID, &heads, bson.M{"$match": filter}, bson.M{"$project": bson.M{"state": 1}})
	states := make(map[string][]byte, len(heads))
	for _, head := range heads {
		states[head.SessionKey] = head.State
	}
	return states, err
}

func (s mongoStore) Save(ctx context.Context, sessionKey string, change Change) error {
	var checkedAt any = "$$REMOVE"
	if change.Unfinished {
		checkedAt = bson.M{"$ifNull": bson.A{"$checkedAt", "$$NOW"}}
	}
	var dueAt any = "$$REMOVE"
	if !change.DueAt.IsZero() {
		dueAt = change.dueAt(time.Millisecond)
	}
	swap := backend.MongoSwap{ID: sessionKey, Create: change.Expected == 0, Revision: change.Expected, Update: []bson.M{{"$set": bson.M{
		"revision": change.Head.Revision, "state": bson.M{"$literal": change.Head.State},
		"checkedAt": checkedAt, "yieldAsked": change.YieldAsked, "firstSeq": change.FirstSeq, "dueAt": dueAt,
	}}}}
	swap.Bytes = len(change.Head.State)
	var writes []mongo.WriteModel
	if e := change.Entry; e != nil {
		swap.Bytes += len(e.Detail) + len(e.Result)
		if e.New {
			swap.Bytes += len(e.Input)
		}
		writes = append(writes, mongoSaveEntry(sessionKey, change.Head.Revision, e, true).SetUpsert(e.New).
			SetFilter(bson.M{"conversationId": sessionKey, "_id": scopedKey(sessionKey, e.IdempotencyKey)}).SetHint(backend.MongoByID))
	}
	for _, e := range change.Others {
		swap.Bytes += backend.MongoDocumentBytes + len(e.Detail) + len(e.Result)
		// If Expire replaces the document meanwhile, one of the two transactions conflicts, and starts again.
		writes = append(writes, mongoSaveEntry(sessionKey, change.Head.Revision, e, e.Result != nil).
			SetFilter(bson.M{"conversationId": sessionKey, "seq": e.Seq}).SetHint(mongoBySeq))
	}
	if len(writes) > 0 {
		swap.With = func(ctx context.Context) error {
			for _, write := range writes {
				s.entries.Queue(ctx, write)
			}
			return nil
		}
	}
	s.addWebhooks(&swap, change.Webhooks)
	return s.heads.Swap(ctx, swap)
}

func mongoSaveEntry(sessionKey string, revision int64, e *Entry, withResult bool) *mongo.UpdateOneModel {
	set, stamped := bson.M{"revision": revision, "state": e.State, "list": e.List(), "detail": e.Detail}, bson.M{"lastTouchedAt": true}
	if withResult {
		set["size"], set["turnResult"] = e.Size, e.Result
	}
	if e.New {
		stamped["createdAt"] = true
		set["seq"], set["inputHash"], set["input"], set["result"] = e.Seq, e.InputHash, e.Input, nil
		set["status"], set["expiresAt"], set["place"] = "IN_FLIGHT", mongoNever, e.Place(sessionKey)
	}
	if !e.ExpiresAt.IsZero() {
		set["status"], set["keyExpiresAt"], set["holderId"] = "DONE", e.ExpiresAt, nil
	}
	return mongo.NewUpdateOneModel().SetUpdate(bson.M{"$set": set, "$currentDate": stamped})
}

func (s mongoStore) List(ctx context.Context, sessionKey string, q Query) ([]*Entry, error) {
	index, filter := mongoBySeq, bson.M{"conversationId": sessionKey, "seq": bson.M{"$gt": q.AfterSeq}}
	if q.State != 0 {
		index, filter["state"] = "by_conv_state", q.State
	}
	order := backend.MongoOrder("seq")
	if q.Reverse {
		filter["seq"], order = bson.M{"$lt": q.AfterSeq}, bson.M{"$sort": bson.M{"seq": -1}}
	}
	pipeline := []bson.M{{"$match": filter}, order, {"$limit": q.Limit}}
	if !q.Texts {
		pipeline = append(pipeline, bson.M{"$unset": bson.A{"input", "turnResult"}})
	}
	for {
		var stored []mongoEntry
		err := s.entries.All(ctx, index, &stored, pipeline...)
		entries := make([]*Entry, len(stored))
		for i, e := range stored {
			entries[i] = e.entry(sessionKey)
		}
		// A scan may meet an entry both before and after Expire has replaced its document.
		if err != nil || len(slices.CompactFunc(stored, func(a, b mongoEntry) bool { return a.Seq == b.Seq })) == len(entries) {
			return entries, err
		}
	}
}

// It counts the entries chosen, not those deleted, which a concurrent Erase would make fewer.
func (s mongoStore) Erase(ctx context.Context, sessionKey string, throughSeq int64, limit int) (erased int, err error) {
	through := func(seq int64) bson.M { return bson.M{"conversationId": sessionKey, "seq": bson.M{"$lte": seq}} }
	for {
		var chosen []mongoEntry
		err := s.entries.All(ctx, mongoBySeq, &chosen,
			bson.M{"$match": through(throughSeq)}, backend.MongoOrder("seq"), bson.M{"$limit": limit}, bson.M{"$project": bson.M{"_id": 0, "seq": 1}})
		if err != nil || len(chosen) == 0 {
			return erased, err
		}
		erased, throughSeq = max(erased, len(chosen)), chosen[len(chosen)-1].Seq
		// A delete may miss a document that Expire replaces meanwhile.
		if removed, err := s.entries.Remove(ctx, mongoBySeq, through(throughSeq)); err != nil || removed == len(chosen) {
			return erased, err
		}
	}
}

func (s mongoStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) (taken []string, err error) {
	unchecked := backend.MongoDue{Index: "by_checked", Field: "checkedAt", Age: uncheckedFor}
	sessionKeys, err := s.heads.Due(ctx, unchecked, limit)
	if err != nil {
		return nil, err
	}
	for _, sessionKey := range sessionKeys {
		// The time is tested again, so a session goes to one of two sweepers, and a finished one is not marked.
		won, err := s.heads.Change(ctx, unchecked.Still(sessionKey), []bson.M{{"$set": bson.M{"checkedAt": "$$NOW"}}})
		if err != nil {
			return nil, err
		}
		if won {
			taken = append(taken, sessionKey)
		}
	}
	return taken, nil
}

// A sweeper only moves a session forward in the index, so the scan may meet it again but cannot miss it.
func (s mongoStore) EachUnfinished(ctx context.Context, visit func(string, []byte) error) (time.Time, error) {
	pipeline := []bson.M{{"$match": bson.M{"checkedAt": bson.M{"$exists": true}}}, {"$project": bson.M{"state": 1}}}
	err := s.heads.Scan(ctx, "by_checked", pipeline, func(ctx context.Context, cursor *mongo.Cursor) (err error) {
		for err == nil && cursor.Next(ctx) {
			var head mongoState
			if err = cursor.Decode(&head); err == nil {
				err = visit(head.SessionKey, head.State)
			}
		}
		return err
	})
	if err != nil {
		return time.Time{}, err
	}
	return s.db.Now(ctx)
}
