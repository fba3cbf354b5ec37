package peers

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/cli/load"
)

type floor struct {
	keepsSessions
	pool *pgxpool.Pool
	// skipped counts the messages of the prepared history, which is never read and so is not stored.
	skipped int
}

// Floor commits the input, commits the reply, and does nothing else.
func Floor(ctx context.Context, databaseURL string) (*Peer[load.Target], error) {
	pool, err := openPool(ctx, databaseURL, messageTable)
	return &Peer[load.Target]{Target: &floor{pool: pool}, Close: closerOf(pool)}, err
}

func (f *floor) Prepare(_ context.Context, _ []string, turns int) error {
	f.skipped = 2 * turns
	return nil
}

func (f *floor) Turn(ctx context.Context, id string, turn int) (string, error) {
	reply := load.Reply(id, turn)
	for i, text := range []string{load.Input(id, turn), reply} {
		if _, err := f.pool.Exec(ctx, `INSERT INTO message VALUES ($1, $2, $3)`, id, 2*turn+i, text); err != nil {
			return "", err
		}
	}
	return reply, nil
}

func (f *floor) Stored(ctx context.Context, id string) (count int, err error) {
	err = f.pool.QueryRow(ctx, countMessages, id).Scan(&count)
	return f.skipped + count, err
}
