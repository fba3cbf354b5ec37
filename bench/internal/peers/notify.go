package peers

import (
	"context"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
)

// A NotifyBus carries each event with one insert and one NOTIFY. One connection listens, and the rows that
// it has heard of by then are fetched together.
type NotifyBus struct {
	pool      *pgxpool.Pool
	receivers sync.Map // of func(string), by session
	listening context.Context
	stop      func()
}

// NewNotifyBus returns once it listens.
func NewNotifyBus(ctx context.Context, databaseURL string) (*NotifyBus, error) {
	pool, err := openPool(ctx, databaseURL, directSchema)
	if err != nil {
		return nil, err
	}
	listener, err := pool.Acquire(ctx)
	if err != nil {
		pool.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	b := &NotifyBus{pool: pool, listening: ctx, stop: func() {
		cancel()
		_ = group.Wait() // Stream has reported any failure.
		listener.Release()
		pool.Close()
	}}
	if _, err := listener.Exec(ctx, "LISTEN "+doorbell); err != nil {
		b.stop()
		return nil, err
	}
	heard := make(chan int64, 1<<16)
	group.Go(func() error { return hear(ctx, listener.Conn(), heard) })
	group.Go(func() error { return b.fetch(ctx, heard) })
	return b, nil
}

func hear(ctx context.Context, listener *pgx.Conn, heard chan<- int64) error {
	defer close(heard)
	for {
		notification, err := listener.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		id, err := strconv.ParseInt(notification.Payload, 10, 64)
		if err != nil {
			return err
		}
		heard <- id
	}
}

func (b *NotifyBus) fetch(ctx context.Context, heard <-chan int64) error {
	for id := range heard {
		ids := []int64{id}
		for range len(heard) {
			ids = append(ids, <-heard)
		}
		rows, _ := b.pool.Query(ctx, `SELECT conversation_id, payload->>'data' FROM conversation_signal WHERE id = ANY($1) ORDER BY id`, ids)
		var sessionID, event string
		_, err := pgx.ForEachRow(rows, []any{&sessionID, &event}, func() error {
			if receive, ok := b.receivers.Load(sessionID); ok {
				receive.(func(string))(event)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Stream runs produce, and hands each event that it emits to receive.
func (b *NotifyBus) Stream(ctx context.Context, sessionID string, produce func(context.Context, func(string) error) error, receive func(string)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(b.listening, func() { cancel(context.Cause(b.listening)) })()
	b.receivers.Store(sessionID, receive)
	defer b.receivers.Delete(sessionID)
	return produce(ctx, func(event string) error {
		_, err := b.pool.Exec(ctx, publish, sessionID, "EVENT", map[string]string{"data": event})
		return err
	})
}

// Close stops listening.
func (b *NotifyBus) Close() { b.stop() }
