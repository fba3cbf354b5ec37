package peers

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	boundTick = 20 * time.Millisecond

	boundSchema = messageTable + `;
		CREATE TABLE head (session_id text COLLATE "C" PRIMARY KEY, run integer NOT NULL, seq integer NOT NULL) WITH (fillfactor = 50);
		CREATE TABLE batch (session_id text COLLATE "C", seq integer, tokens text[] NOT NULL, PRIMARY KEY (session_id, seq))`
	openHeads = `INSERT INTO head SELECT unnest($1::text[]), 1, 0`
	// The test of the run stands for a fence.
	storeTick = `WITH sent AS (
			SELECT session_id, array_agg(token ORDER BY n) AS tokens
			FROM unnest($1::text[], $2::text[]) WITH ORDINALITY t (session_id, token, n) GROUP BY session_id
		), moved AS (
			UPDATE head SET seq = seq + 1 FROM sent WHERE head.session_id = sent.session_id AND run = 1 RETURNING head.session_id, seq, tokens
		), stored AS (INSERT INTO batch SELECT * FROM moved)
		SELECT pg_notify('tick', '')`
	readTicks = `SELECT session_id, seq, tokens FROM unnest($1::text[], $2::integer[]) c (id, after),
		LATERAL (SELECT * FROM batch WHERE session_id = id AND seq > after ORDER BY seq) b`
)

type bound struct {
	messageRows
	failed context.Context

	mu               sync.Mutex
	sessions, unsent []string // a session for each token
	cursors          map[string]int32
	streams          map[string]chan string
}

// Bound is about the least that storing each token before it is read can cost. One statement stores all sessions'
// tokens every 20 ms, and one reads them back after its NOTIFY. A turn has no other step than adding its messages.
func Bound(ctx context.Context, databaseURL string) (_ *Peer[load.StreamTarget], err error) {
	var started closers
	defer started.closeIf(&err)
	b := &bound{cursors: map[string]int32{}, streams: map[string]chan string{}}
	if b.pool, err = openPool(ctx, databaseURL, boundSchema); err != nil {
		return nil, err
	}
	started.add(b.pool.Close)
	listener, err := b.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	started.add(listener.Release)
	if _, err := listener.Exec(ctx, "LISTEN tick"); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	b.failed = ctx
	group.Go(func() error { return b.store(ctx) })
	group.Go(func() error { return b.read(ctx, listener.Conn()) })
	started.add(func() {
		cancel()
		_ = group.Wait() // StreamTurn has reported any failure.
	})
	return &Peer[load.StreamTarget]{Target: b, Close: started.close}, nil
}

func (b *bound) Prepare(ctx context.Context, ids []string, turns int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		b.cursors[id], b.streams[id] = 0, make(chan string, load.Tokens)
	}
	if _, err := b.pool.Exec(ctx, openHeads, ids); err != nil {
		return err
	}
	return b.messageRows.Prepare(ctx, ids, turns)
}

func (b *bound) store(ctx context.Context) error {
	for ticks := time.Tick(boundTick); ctx.Err() == nil; <-ticks {
		b.mu.Lock()
		sessions, tokens := b.sessions, b.unsent
		b.sessions, b.unsent = nil, nil
		b.mu.Unlock()
		if len(tokens) == 0 {
			continue
		}
		if _, err := b.pool.Exec(ctx, storeTick, sessions, tokens); err != nil {
			return err
		}
	}
	return nil
}

// read has the cursors to itself, since no notification comes before Prepare has ended.
func (b *bound) read(ctx context.Context, listener *pgx.Conn) error {
	for {
		if _, err := listener.WaitForNotification(ctx); err != nil {
			return err
		}
		ids := slices.Collect(maps.Keys(b.cursors))
		cursors := make([]int32, len(ids))
		for i, id := range ids {
			cursors[i] = b.cursors[id]
		}
		rows, _ := listener.Query(ctx, readTicks, ids, cursors)
		var id string
		var seq int32
		var tokens []string
		_, err := pgx.ForEachRow(rows, []any{&id, &seq, &tokens}, func() error {
			b.cursors[id] = seq
			for _, token := range tokens {
				b.streams[id] <- token
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

func (b *bound) StreamTurn(ctx context.Context, id string, turn int, receive func(string)) (string, error) {
	in, out := turnInput{id, load.Input(id, turn)}, turnOutput{2 * turn, load.Reply(id, turn)}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		err := load.Generate(ctx, out.Reply, func(token string) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.sessions, b.unsent = append(b.sessions, id), append(b.unsent, token)
			return nil
		})
		if err == nil {
			_, err = b.pool.Exec(ctx, addMessages, in.messages(out)...)
		}
		return err
	})
	group.Go(func() error {
		for range load.Tokens {
			select {
			case token := <-b.streams[id]:
				receive(token)
			case <-b.failed.Done():
				return context.Cause(b.failed)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	})
	return out.Reply, group.Wait()
}
