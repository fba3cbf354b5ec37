package backend

import (
	"cmp"
	"context"
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	mongodriver "go.mongodb.org/mongo-driver/v2/x/mongo/driver"

	"aimon.example/sessiond.git/internal/storage/cas"
)

// A larger swap goes alone: others would wait while it is sent, and their transaction could outgrow the server's cache.
const mongoSharedBytes = 16 << 10

// MongoDocumentBytes is about what a document takes beside its texts.
const MongoDocumentBytes = 128

// A MongoSwap is a compare-and-set of a head: a document with a revision, which all of a session's writes go through.
type MongoSwap struct {
	ID string
	// Create expects no head. Otherwise one must have Revision, which is 0 if it has none.
	Create   bool
	Revision int64
	Update   any
	// With, unless nil, writes other documents in one transaction with the head, best through Queue. It may be called again.
	With func(context.Context) error
	// Bytes is about how much Update and With write. It may be left out where that is always little.
	Bytes int
}

type pendingSwap struct {
	MongoSwap
	heads MongoCollection

	err error
	// undone means that a shared transaction changed nothing, perhaps through no fault of this swap.
	undone bool
}

// Swap does all of a swap, or nothing and returns cas.ErrConflict. After any other error, either may have happened.
// Small concurrent swaps share a transaction, and so one wait for the journal and the majority.
//
// A write that the driver repeats carries the number of the first, and the server answers
// with the first's result. So a swap that has succeeded never comes back as a conflict.
func (c MongoCollection) Swap(ctx context.Context, swap MongoSwap) error {
	s := &pendingSwap{MongoSwap: swap, heads: c}
	if swap.Bytes <= mongoSharedBytes && c.db.mayShare(ctx) {
		if err := c.db.swaps.Do(ctx, s); err != nil || !s.undone {
			return cmp.Or(err, s.err)
		}
	}
	return c.db.swapAlone(ctx, s)
}

func (m *Mongo) swapAlone(ctx context.Context, s *pendingSwap) error {
	writes := func(ctx context.Context) error { return writeSwaps(ctx, s) }
	if s.With == nil {
		return m.Contend(ctx, writes)
	}
	return m.Transact(ctx, writes)
}

// swapTogether tries only once, so that a head which is held or has changed keeps no other waiting.
func (m *Mongo) swapTogether(ctx context.Context, swaps []*pendingSwap) {
	if len(swaps) == 1 {
		swaps[0].err = m.swapAlone(ctx, swaps[0])
		return
	}
	written := false
	err := m.Do(ctx, func(ctx context.Context) error {
		return tryTransaction(ctx, func(ctx context.Context) error {
			err := writeSwaps(ctx, swaps...)
			written = err == nil
			return err
		})
	})
	for _, s := range swaps {
		s.err, s.undone = err, !written || hasMongoLabel(err, mongodriver.TransientTransactionError)
	}
}

func writeSwaps(ctx context.Context, swaps ...*pendingSwap) error {
	heads, others := mongoWrites{}, mongoWrites{}
	for _, s := range swaps {
		filter := bson.M{"_id": s.ID, "revision": MongoOptional(s.Revision)}
		if s.Create {
			filter["revision"] = bson.M{"$lt": 0} // Nothing matches, so the upsert inserts or meets a duplicate.
		}
		heads.add(s.heads, mongo.NewUpdateOneModel().SetFilter(filter).SetUpdate(s.Update).SetUpsert(s.Create))
	}
	// The server only counts the matches, so a conflict does not say whose it is.
	switch updated, err := heads.send(ctx); {
	case mongo.IsDuplicateKeyError(err), err == nil && updated != len(swaps):
		return cas.ErrConflict
	case err != nil:
		return err
	}
	queueing := context.WithValue(ctx, mongoQueueKey{}, others)
	for _, s := range swaps {
		if s.With != nil {
			if err := s.With(queueing); err != nil {
				return err
			}
		}
	}
	_, err := others.send(ctx)
	return err
}

// mongoWrites gathers one bulk write for each collection.
type mongoWrites map[*mongo.Collection][]mongo.WriteModel

type mongoQueueKey struct{}

func (w mongoWrites) add(c MongoCollection, writes ...mongo.WriteModel) {
	w[c.Collection] = append(w[c.Collection], writes...)
}

func (w mongoWrites) send(ctx context.Context) (updated int, err error) {
	for collection, writes := range w {
		result, err := collection.BulkWrite(ctx, writes)
		if err != nil {
			return 0, err
		}
		updated += int(result.MatchedCount + result.UpsertedCount)
	}
	return updated, nil
}

// Queue adds a write to a swap's transaction, where it shares a command with those of other swaps. Only a With may call it.
func (c MongoCollection) Queue(ctx context.Context, write mongo.WriteModel) {
	ctx.Value(mongoQueueKey{}).(mongoWrites).add(c, write)
}

// Inserting returns the With of a swap that adds a slice of documents to c.
func (c MongoCollection) Inserting(documents any) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, document := range reflect.ValueOf(documents).Seq2() {
			c.Queue(ctx, mongo.NewInsertOneModel().SetDocument(document.Interface()))
		}
		return nil
	}
}
