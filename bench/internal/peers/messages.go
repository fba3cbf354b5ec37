package peers

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/cli/load"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	messageTable  = `CREATE TABLE message (session_id text COLLATE "C", seq integer, body text NOT NULL, PRIMARY KEY (session_id, seq))`
	readMessages  = `SELECT body FROM message WHERE session_id = $1 ORDER BY seq`
	addMessages   = `INSERT INTO message VALUES ($1, $2, $3), ($1, $2 + 1, $4)`
	countMessages = `SELECT count(*) FROM message WHERE session_id = $1`
)

// messageRows keeps histories for the peers that have no place of their own for one.
type messageRows struct {
	keepsSessions
	pool *pgxpool.Pool
}

func (m messageRows) Prepare(ctx context.Context, ids []string, turns int) error {
	var rows [][]any
	for _, id := range ids {
		for turn := range turns {
			for i, message := range load.Messages(id, turn) {
				rows = append(rows, []any{id, 2*turn + i, string(message)})
			}
		}
	}
	_, err := m.pool.CopyFrom(ctx, pgx.Identifier{"message"}, []string{"session_id", "seq", "body"}, pgx.CopyFromRows(rows))
	return err
}

func (m messageRows) Stored(ctx context.Context, id string) (count int, err error) {
	err = m.pool.QueryRow(ctx, countMessages, id).Scan(&count)
	return count, err
}

type turnInput struct{ SessionID, Text string }

// A turnOutput is a reply, and the place in the history where its turn goes.
type turnOutput struct {
	Seq   int
	Reply string
}

// historyRows are the result of readMessages, from pgx or from DBOS.
type historyRows interface {
	Next() bool
	Scan(...any) error
	Err() error
}

func (in turnInput) answer(rows historyRows) (turnOutput, error) {
	var history []sessionmodel.Message
	var last string
	for rows.Next() {
		if err := rows.Scan(&last); err != nil {
			return turnOutput{}, err
		}
		history = append(history, sessionmodel.Message(last))
	}
	if err := rows.Err(); err != nil {
		return turnOutput{}, err
	}
	reply, err := load.Answer(in.SessionID, in.Text, len(history), sessionmodel.Message(last))
	return turnOutput{len(history), reply}, err
}

func (m messageRows) answer(ctx context.Context, in turnInput) (turnOutput, error) {
	rows, err := m.pool.Query(ctx, readMessages, in.SessionID)
	if err != nil {
		return turnOutput{}, err
	}
	defer rows.Close()
	return in.answer(rows)
}

// messages returns the arguments of addMessages.
func (in turnInput) messages(out turnOutput) []any {
	return []any{in.SessionID, out.Seq, string(codec.UserMessage(in.Text)), string(codec.AssistantMessage(out.Reply))}
}
