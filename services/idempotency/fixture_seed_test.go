package idempotency_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A seeding writes ended turns straight to a migrated database, much faster than saves could.
type seeding struct {
	turns int
	// inFirstSession is how many of them share a session. Each of the others has its own.
	inFirstSession int
	// placeless makes them as stored format 1 has them.
	placeless bool
}

// About rareTurns of a seeding have failed, and as many wait. They are spread evenly among the others, which have succeeded.
const rareTurns = 125

var seededFrom = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

const seedBatch = 2000

type seeded struct {
	store.Entry
	sessionKey string
	// head is nil but for a session's first turn.
	head []byte
	// list and place are nil if it has none.
	list  *int32
	place *string
}

// sessionKey is as long as a UUID. It rises with n, which fills the indexes fastest.
func (s seeding) sessionKey(n int) string {
	if n < s.inFirstSession {
		n = 0
	}
	return fmt.Sprintf("%08d-%x", n, sha256.Sum256(fmt.Append(nil, n)))[:36]
}

func (s seeding) turn(t testing.TB, n int) seeded {
	row := seeded{sessionKey: s.sessionKey(n), Entry: store.Entry{Seq: 1, CreatedAt: seededFrom.Add(time.Duration(n) * time.Millisecond), Input: []byte("hello")}}
	if n < s.inFirstSession {
		row.Seq += int64(n)
	}
	at, result, head := timestamppb.New(row.CreatedAt), new(sessionv1.Turn), &pb.Head{Agent: "agent", LastSeq: int64(max(s.inFirstSession, 1))}
	turn := &sessionv1.Turn{TurnId: fmt.Sprintf("t%d-%d", row.Seq, n), State: succeeded, CreatedAt: at, EndedAt: at, Usage: &sessionv1.TurnUsage{TotalTokens: 5}}
	switch among := n % (s.turns / rareTurns); {
	case among == 0:
		turn.State = failed
	case among == 1 && !s.placeless:
		turn.State, row.Waiting, result.Waits = suspended, true, []*sessionv1.Wait{{Name: "approve", State: open}}
		head.Chain = &pb.OpenChain{TurnId: turn.GetTurnId(), WaitingSince: at}
	}
	encode := func(m proto.Message) []byte {
		encoded, err := proto.Marshal(m)
		require.NoError(t, err)
		return encoded
	}
	row.State, row.IdempotencyKey = int32(turn.GetState()), fmt.Sprint(row.Seq)
	row.Detail, row.Result = encode(&pb.Entry{Seq: row.Seq, Turn: turn}), encode(result)
	if row.Seq == 1 {
		row.head = encode(head)
	}
	if !s.placeless {
		row.list, row.place = new(row.List()), new(row.Place(row.sessionKey))
	}
	return row
}

func (s seeding) into(t testing.TB, db *backend.DB) {
	write := seedSQLite
	switch {
	case db.Postgres != nil:
		write = seedPostgres
	case db.Mongo != nil:
		write = seedMongo
	case db.Redis != nil:
		write = seedRedis
		t.Cleanup(func() { s.unlink(t, db.Redis) })
	}
	var writers errgroup.Group
	writers.SetLimit(4)
	for n := 0; n < s.turns; {
		var rows []seeded
		for ; n < s.turns && len(rows) < seedBatch; n++ {
			rows = append(rows, s.turn(t, n))
		}
		writers.Go(func() error { return write(t.Context(), db, rows) })
	}
	require.NoError(t, writers.Wait())
}

func seedSQLite(ctx context.Context, db *backend.DB, rows []seeded) error {
	return db.SQLite.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		for _, r := range rows {
			_, err = tx.Exec(`INSERT INTO idempotency_entry (conversation_id, seq, key, state, size, detail, input, result, list, place) VALUES (?, ?, ?, ?, 5, ?, ?, ?, ?, ?)`,
				r.sessionKey, r.Seq, r.IdempotencyKey, r.State, r.Detail, r.Input, r.Result, r.list, r.place)
			if err == nil && r.head != nil {
				_, err = tx.Exec(`INSERT INTO idempotency_head (conversation_id, revision, state) VALUES (?, 1, ?)`, r.sessionKey, r.head)
			}
			if err != nil {
				break
			}
		}
		return err
	})
}

func seedPostgres(ctx context.Context, db *backend.DB, rows []seeded) error {
	_, err := db.Postgres.Exec(ctx, `
		WITH item AS (
		  SELECT * FROM unnest($1::text[], $2::bigint[], $3::integer[], $4::bytea[], $5::bytea[], $6::integer[], $7::text[], $8::bytea[])
		  AS item (id, seq, state, detail, result, list, place, head)
		), heads AS (
		  INSERT INTO idempotency_head (conversation_id, revision, state) SELECT id, 1, head FROM item WHERE head IS NOT NULL
		)
		INSERT INTO idempotency_entry (key, conversation_id, seq, state, size, detail, input, result, list, place, input_hash, status, created_at, last_touched_at, expires_at)
		SELECT id || chr(31) || seq, id, seq, state, 5, detail, 'hello', result, list, place, '', 'DONE', now(), now(), 'infinity' FROM item`,
		each(rows, func(r seeded) string { return r.sessionKey }), each(rows, func(r seeded) int64 { return r.Seq }),
		each(rows, func(r seeded) int32 { return r.State }), each(rows, func(r seeded) []byte { return r.Detail }),
		each(rows, func(r seeded) []byte { return r.Result }), each(rows, func(r seeded) *int32 { return r.list }),
		each(rows, func(r seeded) *string { return r.place }), each(rows, func(r seeded) []byte { return r.head }))
	return err
}

func seedMongo(ctx context.Context, db *backend.DB, rows []seeded) error {
	var heads, entries []bson.M
	for _, r := range rows {
		entry := bson.M{
			"_id": r.sessionKey + "\x1f" + r.IdempotencyKey, "conversationId": r.sessionKey, "seq": r.Seq, "state": r.State, "size": 5,
			"detail": r.Detail, "input": r.Input, "turnResult": r.Result,
		}
		if entries = append(entries, entry); r.place != nil {
			entry["list"], entry["place"] = r.list, r.place
		}
		if r.head != nil {
			heads = append(heads, bson.M{"_id": r.sessionKey, "revision": int64(1), "state": r.head})
		}
	}
	return db.Mongo.Do(ctx, func(ctx context.Context) error {
		_, err := db.Mongo.Collection("idempotency_entries").InsertMany(ctx, entries)
		if err == nil && len(heads) > 0 {
			_, err = db.Mongo.Collection("idempotency_heads").InsertMany(ctx, heads)
		}
		return err
	})
}

func seedRedis(ctx context.Context, db *backend.DB, rows []seeded) error {
	pipe := db.Redis.Pipeline()
	for _, r := range rows {
		seq := redisdb.Ordered(r.Seq)
		fields := []any{
			"key:" + r.IdempotencyKey, seq, seq + ":key", r.IdempotencyKey, seq + ":state", r.State, seq + ":size", 5,
			seq + ":detail", r.Detail, seq + ":input", r.Input, seq + ":result", r.Result,
		}
		if r.place != nil {
			listed := fmt.Sprintf("%d:%s", *r.list, *r.place)
			fields = append(fields, seq+":listed", listed)
			pipe.ZAdd(ctx, db.Redis.BucketKey("ledger:places", redisdb.BucketOf(r.sessionKey)), redis.Z{Member: listed})
		}
		pipe.HSet(ctx, db.Redis.InBucket("ledger:entries", r.sessionKey), fields...)
		pipe.ZAdd(ctx, db.Redis.InBucket("ledger:order", r.sessionKey), redis.Z{Member: "0:" + seq}, redis.Z{Member: fmt.Sprintf("%d:%s", r.State, seq)})
		if r.head != nil {
			pipe.HSet(ctx, db.Redis.InBucket("ledger:head", r.sessionKey), "revision", 1, "state", r.head)
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// unlink spares the test's store the removal of each key by itself.
func (s seeding) unlink(t testing.TB, db *backend.Redis) {
	ctx, sessionKeys := context.WithoutCancel(t.Context()), make([]string, s.turns)
	for n := range sessionKeys {
		sessionKeys[n] = s.sessionKey(n)
	}
	for batch := range slices.Chunk(sessionKeys, seedBatch) {
		pipe := db.Pipeline()
		for _, key := range batch {
			pipe.Unlink(ctx, db.InBucket("ledger:head", key), db.InBucket("ledger:entries", key), db.InBucket("ledger:order", key))
		}
		_, err := pipe.Exec(ctx)
		require.NoError(t, err)
	}
}
