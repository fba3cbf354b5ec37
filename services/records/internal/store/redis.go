package store

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad = redisdb.Repeatable(redisdb.Source(luaFiles, "load") + "return loaded")
	redisSave = redisdb.Once(redisdb.Source(luaFiles, "save"))
	// A full server must still let a record be erased, a file be deleted, and the upload that filled it be dropped.
	redisFree     = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "save"))
	redisMessages = redisdb.Repeatable(redisdb.Source(luaFiles, "messages"))
	redisOffset   = redisdb.Repeatable(`return {(redis.call('HGET', KEYS[1], ARGV[1]) or ''):match('^%S+')}`)
)

const redisRecords = "session:record:"

type redisStore struct {
	db *redisdb.Client
	// unconfirmed is for writes that may be lost.
	unconfirmed *redisdb.Client
	index       listing.Index
}

func newRedisStore(unconfirmed, db *redisdb.Client) redisStore {
	return redisStore{db, unconfirmed, listing.New(db, "session:index")}
}

func (s redisStore) record(key string) string { return s.db.Key(redisRecords + key) }

func (s redisStore) messages(key string) string {
	return s.db.Beside(s.record(key), "session:messages", key)
}

func (s redisStore) Load(ctx context.Context, key string, detail Detail) (Snapshot, error) {
	found, _, err := scanRedis(key, s.db.Run(ctx, redisLoad, []string{s.record(key)}, bool(detail), true))
	if err == nil && found.Erased {
		// So a repeated Erase finishes one that was cut short after its save.
		err = s.sweep(ctx, key)
	}
	return found, err
}

// loadEach reads no texts and no transcript.
func (s redisStore) loadEach(ctx context.Context, keys []string) ([]Snapshot, []listing.Ticket, error) {
	calls := make([]redisdb.Call, len(keys))
	for i, key := range keys {
		calls[i] = redisdb.Call{Keys: []string{s.record(key)}, Args: []any{false, false}}
	}
	replies, err := s.db.RunEach(ctx, redisLoad, calls)
	if err != nil {
		return nil, nil, err
	}
	records, tickets := make([]Snapshot, len(keys)), make([]listing.Ticket, len(keys))
	for i, reply := range replies {
		if records[i], tickets[i], err = scanRedis(keys[i], reply); err != nil {
			return nil, nil, err
		}
	}
	return records, tickets, nil
}

func scanRedis(key string, reply *redisdb.Reply) (found Snapshot, ticket listing.Ticket, err error) {
	found.Key = key
	err = reply.Scan(&found.Now, &found.Stored, &found.Revision, &found.Erased, &found.Agent, &found.CompactionFailures,
		&found.Totals, &found.BudgetOverride, &found.UpdatedAt, &found.Labels, &found.Protocol, (*string)(&ticket),
		&found.Owner, &found.ActiveAt, &found.FileBytes, &found.Texts.SystemPrompt, &found.Texts.State, &found.Texts.LastResult, &found.Transcript)
	if found.Revision == 0 && found.UpdatedAt.IsZero() {
		found.UpdatedAt = found.Now
	}
	if found.Stored {
		found.ActiveAt = found.Active()
	}
	return found, ticket, err
}

func (s redisStore) Save(ctx context.Context, u Update) error {
	ticket, earlier, err := s.takeTicket(ctx, u)
	if err != nil {
		return err
	}
	// After any other error the save may have applied, so its ticket must stay.
	switch err = s.save(ctx, u, listing.Ticket(ticket)); {
	case errors.Is(err, cas.ErrConflict):
		s.dropTickets(ctx, u.Row.Key, ticket)
	case err == nil && u.Row.Erased:
		return s.sweep(ctx, u.Row.Key)
	case err == nil:
		s.dropTickets(ctx, u.Row.Key, earlier...)
	}
	return err
}

func (u Update) onlyFrees() bool {
	added := len(u.Values) + len(u.Append) + len(u.Texts.SystemPrompt) + len(u.Texts.State) + len(u.Texts.LastResult)
	return added == 0 && (u.Row.Erased || len(u.Removed) > 0)
}

// save touches the index only if the record is new, or the script finds that its terms have changed. It must apply by taken's deadline.
func (s redisStore) save(ctx context.Context, u Update, taken listing.Ticket) error {
	key, script := u.Row.Key, redisSave
	if u.onlyFrees() {
		script = redisFree
	}
	terms, err := termsOfRow(u.Row)
	if err != nil {
		return err
	}
	keys, args := []string{s.record(key), s.messages(key)}, redisSaveArgs(u)
	if len(u.Values)+len(u.Removed) > 0 {
		if err := s.announceExpiries(ctx, u); err != nil {
			return err
		}
		keys, args = append(keys, s.valueKeys(key)...), appendRedisValues(args, u)
	}
	for relist := !u.Row.Stored; ; relist = true {
		var ticket, replaced listing.Ticket
		if relist {
			if ticket, err = s.index.Add(ctx, key, terms); err != nil {
				return err
			}
		}
		var deadline, outcome string
		if first := cmp.Or(taken, ticket); first != "" {
			deadline = first.Deadline()
		}
		reply := s.db.Run(ctx, script, keys, append([]any{string(ticket), deadline, listing.Join(terms)}, args...)...)
		// After an error the save may have applied, so its ticket must stay.
		if err := reply.Scan(&outcome, (*string)(&replaced)); err != nil {
			return err
		}
		switch outcome {
		case "saved":
			s.index.Drop(ctx, key, replaced)
			return nil
		case "conflict":
			s.index.Drop(ctx, key, ticket)
			return cas.ErrConflict
		}
	}
}

func redisSaveArgs(u Update) []any {
	r := u.Row
	fields := []any{
		"sessionId", r.Key, "erased", r.Erased, "agentRef", r.Agent, "compactionFailureCount", r.CompactionFailures,
		"sessionTotals", r.Totals, "budgetOverride", r.BudgetOverride,
		"updatedAt", redisdb.Time(r.UpdatedAt), "labels", r.Labels, "protocol", r.Protocol,
		"owner", r.Owner, "activeAt", redisdb.Time(r.Active()), "fileBytes", r.FileBytes,
	}
	for field, text := range map[string][]byte{"systemPrompt": u.Texts.SystemPrompt, "workerState": u.Texts.State, "lastResult": u.Texts.LastResult} {
		if text != nil {
			fields = append(fields, field, text)
		}
	}
	if u.Transcript != nil {
		fields = append(fields, "transcript", *u.Transcript)
	}
	args := append([]any{r.Stored, r.Revision, cas.NewRevision(), u.Keep, u.Drop}, redisdb.Fields(fields...)...)
	args = append(args, len(u.Append))
	for _, m := range u.Append {
		args = append(args, m.Seq, fmt.Sprintf("%d %s %s", m.Offset, redisdb.Time(m.CreatedAt), m.TurnID), m.Body)
	}
	return args
}

func (s redisStore) Messages(ctx context.Context, key string, fromSeq, toSeq int32, maxBytes int64) (messages []Message, err error) {
	reply := s.db.Run(ctx, redisMessages, []string{s.messages(key)}, fromSeq, toSeq, maxBytes)
	for reply.More() {
		var m Message
		if err := reply.Scan(&m.Seq, &m.Offset, &m.CreatedAt, &m.TurnID, &m.Body); err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, reply.Err()
}

func (s redisStore) Offset(ctx context.Context, key string, seq int32) (offset int64, found bool, err error) {
	reply := s.db.Run(ctx, redisOffset, []string{s.messages(key)}, seq)
	if !reply.More() {
		return 0, false, reply.Err()
	}
	err = reply.Scan(&offset)
	return offset, err == nil, err
}
