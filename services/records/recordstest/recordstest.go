// Package recordstest runs the records service in memory.
package recordstest

import (
	"context"
	"slices"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// New returns the service with its table in db.
func New(db *memdb.DB) recordsv1.RecordStoreServiceHandler {
	return records.NewHandler(records.Config{MaxTranscriptBytes: 1 << 20, MaxValueBytes: 1 << 20}, memory{db: db, records: memdb.NewTable[record](db)})
}

type memory struct {
	db      *memdb.DB
	records memdb.Table[record]
}

type record struct {
	row      store.Row
	texts    store.Texts
	messages []store.Message
	// values are in the order of their positions.
	values []store.Value
}

func (m memory) Load(_ context.Context, key string, detail store.Detail) (store.Snapshot, error) {
	r := m.records.Get(key)
	found := store.Snapshot{Row: r.row, Now: m.db.Now()}
	if found.Key = key; detail == store.Full {
		found.Texts = r.texts
	}
	return found, nil
}

func (m memory) Save(_ context.Context, u store.Update) error {
	r := m.records.Get(u.Row.Key)
	if r.row.Revision != u.Row.Revision {
		return cas.ErrConflict
	}
	r.row = u.Row
	r.row.Stored, r.row.Revision, r.row.ActiveAt = true, cas.NewRevision(), u.Row.Active()
	replace(&r.texts.SystemPrompt, u.Texts.SystemPrompt)
	replace(&r.texts.State, u.Texts.State)
	replace(&r.texts.LastResult, u.Texts.LastResult)
	if u.Drop > 0 {
		r.messages = r.messages[:u.Keep]
	}
	r.messages = append(slices.Clip(r.messages), u.Append...)
	r.values = withValues(r.values, u.Values, u.Removed)
	m.records.Put(u.Row.Key, r)
	return nil
}

func replace(text *[]byte, with []byte) {
	if with != nil {
		*text = with
	}
}

func (m memory) Messages(_ context.Context, key string, fromSeq, toSeq int32, maxBytes int64) (found []store.Message, _ error) {
	for _, message := range m.records.Get(key).messages {
		if message.Seq >= fromSeq && message.Seq <= toSeq && (found == nil || message.Offset-found[0].Offset < maxBytes) {
			found = append(found, message)
		}
	}
	return found, nil
}

func (m memory) Offset(ctx context.Context, key string, seq int32) (offset int64, found bool, err error) {
	messages, err := m.Messages(ctx, key, seq, seq, 0)
	if messages == nil {
		return 0, false, err
	}
	return messages[0].Offset, true, err
}
