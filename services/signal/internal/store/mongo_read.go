package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// mongoReaders bounds the connections that one Read takes.
const mongoReaders = 8

func (s mongoStore) Read(ctx context.Context, queries []Query, limits ReadLimits) ([]Page, error) {
	heads, err := s.findHeads(ctx, column(queries, func(q Query) string { return q.SessionKey })...)
	if err != nil {
		return nil, err
	}
	pages := make([]Page, len(queries))
	var readers errgroup.Group
	readers.SetLimit(mongoReaders)
	for i, q := range queries {
		if pages[i].Head = heads[q.SessionKey].head(); q.needsChunks(pages[i].Head) {
			readers.Go(func() error {
				page, err := s.readPage(ctx, heads[q.SessionKey], q, limits)
				page.Err = err
				pages[i] = page
				return nil
			})
		}
	}
	_ = readers.Wait() // Each page has its own error.
	return unlessAllFailed(pages)
}

func (s mongoStore) findHeads(ctx context.Context, sessionKeys ...string) (map[string]mongoHead, error) {
	var found []mongoHead
	err := s.heads.All(ctx, backend.MongoByID, &found, bson.M{"$match": bson.M{"_id": bson.M{"$in": sessionKeys}}})
	heads := make(map[string]mongoHead, len(found))
	for _, head := range found {
		heads[head.SessionKey] = head
	}
	return heads, err
}

// readPage reads the chunks that go with a head. If a trim may have come between the two, it starts again.
func (s mongoStore) readPage(ctx context.Context, head mongoHead, q Query, limits ReadLimits) (Page, error) {
	for {
		page, err := s.findChunks(ctx, head, q, limits)
		if err != nil || page.missesNothing(q) {
			return page, err
		}
		heads, err := s.findHeads(ctx, q.SessionKey)
		current := heads[q.SessionKey]
		if err != nil || current.Revision == 0 {
			return Page{}, err
		}
		if current.droppedSize() == head.droppedSize() {
			return page, nil
		}
		head = current
	}
}

func (h mongoHead) droppedSize() int64 { return h.TailOffset + h.TailSize - h.KeptSize }

// missesNothing reports whether the page shows by itself that no trim has cut into it.
func (p Page) missesNothing(q Query) bool {
	next := p.Start
	for _, chunk := range p.Chunks {
		if chunk.First != next {
			return false
		}
		next = chunk.Last + 1
	}
	if q.From == 0 && q.TurnID != "" {
		// This reader asks for whatever is left of the turn.
		return p.Start == 0 || len(p.Chunks) > 0 && p.Chunks[0].Kind == KindTurnStarted
	}
	return len(p.Chunks) > 0 && p.Start <= q.From
}

func (s mongoStore) findChunks(ctx context.Context, head mongoHead, q Query, limits ReadLimits) (Page, error) {
	page, from := Page{Head: head.head()}, max(q.From, head.DropBefore)
	var err error

	// A reader that is a little behind needs no search for its first chunk: the tail's offset bounds what it gets.
	if q.From > 0 && head.TailFirst > from && head.TailFirst-from <= limits.Events {
		page.Chunks, err = s.findRange(ctx, q, limits, bson.M{
			"seq": bson.M{"$gte": from, "$lt": head.TailFirst}, "offset": bson.M{"$gt": head.TailOffset - limits.Size},
		})
		if err != nil {
			return page, err
		}
		if len(page.Chunks) > 0 && page.Chunks[0].First <= from {
			page.Start = page.Chunks[0].First
			return page, nil
		}
		page.Chunks = nil
	}

	index, filter := mongoBySeq, bson.M{"conversationId": q.SessionKey, "seq": bson.M{"$gte": from}}
	if q.TurnID != "" {
		index, filter["turnId"] = mongoByTurn, q.TurnID
	}
	var stored mongoChunk
	found, err := s.chunks.First(ctx, index, &stored, bson.M{"$match": filter}, backend.MongoOrder("seq"), bson.M{"$unset": "body"})
	if err != nil || !found {
		return page, err
	}
	start := stored.chunk()
	page.Start = start.First
	if start.Kind == KindTurnStarted && start.Last+1 == head.TailFirst {
		page.Chunks = []Chunk{start} // It has no body, and the rest of its run is in the tail.
		return page, nil
	}
	end := start.Offset + limits.Size
	filter = bson.M{"seq": bson.M{"$gte": start.Last, "$lt": start.Last + limits.Events}, "offset": bson.M{"$lt": end}}
	if limits.Strict {
		filter["$expr"] = bson.M{"$lt": bson.A{bson.M{"$add": bson.A{"$offset", "$size"}}, end}}
	}
	page.Chunks, err = s.findRange(ctx, q, limits, filter)
	return page, err
}

func (s mongoStore) findRange(ctx context.Context, q Query, limits ReadLimits, filter bson.M) ([]Chunk, error) {
	filter["conversationId"] = q.SessionKey
	pipeline := []bson.M{{"$match": filter}, backend.MongoOrder("seq")}
	if !limits.WithBodies {
		pipeline = append(pipeline, bson.M{"$unset": "body"})
	} else if q.TurnID != "" {
		ofTurn := bson.M{"$eq": bson.A{"$turnId", bson.M{"$literal": q.TurnID}}}
		pipeline = append(pipeline, bson.M{"$set": bson.M{"body": bson.M{"$cond": bson.A{ofTurn, "$body", "$$REMOVE"}}}})
	}
	var stored []mongoChunk
	err := s.chunks.All(ctx, mongoBySeq, &stored, pipeline...)
	return column(stored, mongoChunk.chunk), err
}
