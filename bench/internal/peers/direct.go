package peers

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/cli/load"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

//go:embed direct.sql
var directSchema string

// Each statement is one operation of a store, and its own commit. Each returns one row.
const (
	claim = `WITH lease AS (INSERT INTO conversation_lock VALUES ($1, 'bench', 1, now(), now() + '10 min'))
		INSERT INTO session_record (session_id, transcript, agent_ref) VALUES ($1, $2, 'bench')`
	putIfAbsent = `INSERT INTO idempotency_entry VALUES ($1, $2, $3, 'IN_FLIGHT', 'bench', NULL, now(), now(), now() + '30 s')
		ON CONFLICT DO NOTHING RETURNING key`
	deliver = `INSERT INTO conversation_inbox (conversation_id, agent_ref, priority, payload) VALUES ($1, 'bench', 1, $2) RETURNING id`
	collect = `DELETE FROM conversation_inbox WHERE id IN (
		SELECT id FROM conversation_inbox WHERE conversation_id = $1 AND priority <= 2 ORDER BY priority, id LIMIT 1024 FOR UPDATE SKIP LOCKED
		) RETURNING payload->>'userInput'`
	findHolder        = `SELECT fencing_token FROM conversation_lock WHERE conversation_id = $1 AND holder_id = 'bench' AND lease_expires_at > now()`
	mergeFromSnapshot = `UPDATE session_record SET transcript = $2, updated_at = now() WHERE session_id = $1 RETURNING 1`
	setTotals         = `UPDATE session_record SET session_totals = $2, budget_override = NULL, updated_at = now() WHERE session_id = $1 RETURNING 1`
	markDone          = `UPDATE idempotency_entry SET status = 'DONE', holder_id = NULL, result_blob = $2, last_touched_at = now(),
		expires_at = now() + '24 h' WHERE key = $1 RETURNING 1`
	publish = `WITH signal AS (
		INSERT INTO conversation_signal (conversation_id, kind, origin_node_id, payload) VALUES ($1, $2, 'bench', $3) RETURNING id
		) SELECT pg_notify('` + doorbell + `', id::text) FROM signal`

	doorbell = "conversation_signal_doorbell"
)

type direct struct {
	keepsSessions
	pool *pgxpool.Pool
	held map[string]*[]sessionmodel.Message
}

// Direct runs a turn's steps as plain SQL, on sessions that it holds and whose transcripts it keeps in memory.
// The caller is the holder too, so nothing waits for a signal.
func Direct(ctx context.Context, databaseURL string) (*Peer[load.Target], error) {
	pool, err := openPool(ctx, databaseURL, directSchema)
	return &Peer[load.Target]{Target: &direct{pool: pool}, Close: closerOf(pool)}, err
}

// document joins messages that are JSON already, so that no time goes on encoding them again.
func document(id string, messages []sessionmodel.Message) string {
	parts := make([]string, 0, 2*len(messages)+2)
	parts = append(parts, `{"version":1,"conversationId":"`+id+`","systemPrompt":null,"messages":[`)
	for i, message := range messages {
		if i > 0 {
			parts = append(parts, ",")
		}
		parts = append(parts, string(message))
	}
	return strings.Join(append(parts, "]}"), "")
}

func (d *direct) Prepare(ctx context.Context, ids []string, turns int) error {
	d.held = map[string]*[]sessionmodel.Message{}
	for _, id := range ids {
		var history []sessionmodel.Message
		for turn := range turns {
			history = append(history, load.Messages(id, turn)...)
		}
		d.held[id] = &history
		if _, err := d.pool.Exec(ctx, claim, id, document(id, history)); err != nil {
			return err
		}
	}
	return nil
}

func (d *direct) Turn(ctx context.Context, id string, turn int) (reply string, err error) {
	step := func(into any, statement string, args ...any) {
		if err == nil {
			err = d.pool.QueryRow(ctx, statement, args...).Scan(into)
		}
	}
	key, input := load.Key(id, turn), load.Input(id, turn)
	hash := sha256.Sum256([]byte(input))
	step(nil, putIfAbsent, key, id, hex.EncodeToString(hash[:]))
	step(nil, deliver, id, map[string]any{"conversationId": id, "agentRef": "bench", "userInput": input, "priority": "NEXT", "idempotencyKey": key})
	step(nil, publish, id, "MESSAGE_ENQUEUED", "{}")

	var collected string
	step(&collected, collect, id)
	if err != nil {
		return "", err
	}
	history := *d.held[id]
	reply, err = load.Answer(id, collected, len(history), history[len(history)-1])
	history = append(history, codec.UserMessage(collected), codec.AssistantMessage(reply))
	*d.held[id] = history

	step(nil, findHolder, id)
	step(nil, mergeFromSnapshot, id, document(id, history))
	step(nil, findHolder, id)
	step(nil, setTotals, id, fmt.Sprintf(`{"version":1,"turnCount":%d}`, turn+1))
	step(nil, markDone, key, map[string]any{"success": true, "finalAnswer": reply, "completionReason": "COMPLETED"})
	step(nil, publish, id, "TURN_RESULT", map[string]any{"idem": key, "success": true, "answer": reply, "completion": "COMPLETED"})
	return reply, err
}

func (d *direct) Stored(ctx context.Context, id string) (count int, err error) {
	err = d.pool.QueryRow(ctx, `SELECT json_array_length(transcript::json->'messages') FROM session_record WHERE session_id = $1`, id).Scan(&count)
	return count, err
}
