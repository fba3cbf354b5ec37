package store

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

// sqliteStore has no foreign rows, since no other implementation writes SQLite.
type sqliteStore struct{ db *backend.SQLite }

//go:embed sql/sqlite.sql
var sqliteFile string

var (
	sqliteSQL = backend.ParseSQL(sqliteFile)

	sqliteLoad           = sqliteRows("load")
	sqliteCreate         = sqliteSQL.Statement("create")
	sqliteUpdate         = sqliteSQL.Statement("update")
	sqliteUpdateProgress = sqliteSQL.Statement("update_progress")
	sqliteTexts          = sqliteSQL.Statement("texts")
	sqlitePutText        = sqliteSQL.Statement("put_text")
	sqliteRemoveText     = sqliteSQL.Statement("remove_text")
	sqliteAppendMessage  = sqliteSQL.Statement("append_message")
	sqliteDropMessages   = sqliteSQL.Statement("drop_messages")
	sqliteMessages       = sqliteSQL.Statement("messages")
	sqliteOffset         = sqliteSQL.Statement("offset")
	sqliteListOfTenant   = sqliteRows("list_of_tenant")
	sqliteListOfAgent    = sqliteRows("list_of_agent")
	sqliteListOfOwner    = sqliteRows("list_of_owner")
	sqliteRecentOfTenant = sqliteRows("recent_of_tenant")
	sqliteRecentOfOwner  = sqliteRows("recent_of_owner")
	sqliteNextTenant     = sqliteSQL.Statement("next_tenant")
	sqliteOwnerFileBytes = sqliteSQL.Statement("owner_file_bytes")
	sqliteNextWithLabel  = sqliteSQL.Statement("next_with_label")
	sqliteNextOfAgent    = sqliteSQL.Statement("next_of_agent")
)

func sqliteRows(name string) string {
	return sqliteSQL.Statement("rows") + " " + sqliteSQL.Statement(name)
}

func scanSQLiteRow(row backend.Row) (Row, error) {
	r := Row{Stored: true}
	var updatedAt, activeAt int64
	err := row.Scan(&r.Key, &r.Revision, &r.Erased, &r.Agent, &r.CompactionFailures, &r.Totals, &r.BudgetOverride,
		&updatedAt, &r.Labels, &r.Protocol, &r.Owner, &activeAt, &r.FileBytes)
	r.UpdatedAt, r.ActiveAt = time.UnixMicro(updatedAt), time.UnixMicro(activeAt)
	return r, err
}

func loadSQLiteRow(tx *backend.SQLiteTx, key string) (Snapshot, error) {
	row, err := scanSQLiteRow(tx.QueryRow(sqliteLoad, key))
	if errors.Is(err, sql.ErrNoRows) {
		row, err = Row{Key: key}, nil
	}
	return Snapshot{Row: row, Now: tx.Now}, err
}

// textsByName gives each text its name in session_text.
func textsByName(t *Texts) map[string]*[]byte {
	return map[string]*[]byte{"system_prompt": &t.SystemPrompt, "worker_state": &t.State, "last_result": &t.LastResult}
}

func (s sqliteStore) Load(ctx context.Context, key string, detail Detail) (found Snapshot, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		if found, err = loadSQLiteRow(tx, key); err != nil || !found.Stored || detail == Brief {
			return err
		}
		texts := textsByName(&found.Texts)
		return tx.Query(func(row backend.Row) error {
			var name string
			var body []byte
			err := row.Scan(&name, &body)
			if text, known := texts[name]; known {
				*text = body
			}
			return err
		}, sqliteTexts, key)
	})
	return found, err
}

func sqliteSaving(u Update) (statement string, args []any) {
	r := u.Row
	args = []any{r.Key, r.Revision, cas.NewRevision(), r.Totals, r.UpdatedAt.UnixMicro(), r.Protocol}
	if r.Stored && u.OnlyProgress {
		return sqliteUpdateProgress, args
	}
	tenant, _ := keys.Split(r.Key)
	args = append(args, r.Erased, r.Agent, r.CompactionFailures, r.BudgetOverride, r.Labels, tenant, r.Owner, r.Active().UnixMicro(), r.FileBytes)
	if r.Stored {
		return sqliteUpdate, args
	}
	return sqliteCreate, args
}

func (s sqliteStore) Save(ctx context.Context, u Update) error {
	statement, args := sqliteSaving(u)
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		// Another process may have saved since the load, which was a transaction of its own.
		changed, err := tx.Exec(statement, args...)
		if err != nil || changed == 0 {
			return cmp.Or(err, cas.ErrConflict)
		}
		if err := saveSQLiteTexts(tx, u); err != nil {
			return err
		}
		if err := saveSQLiteValues(tx, u); err != nil {
			return err
		}
		return saveSQLiteMessages(tx, u)
	})
}

func saveSQLiteTexts(tx *backend.SQLiteTx, u Update) (err error) {
	for name, text := range textsByName(&u.Texts) {
		switch {
		case len(*text) > 0:
			_, err = tx.Exec(sqlitePutText, u.Row.Key, name, *text)
		case *text != nil:
			_, err = tx.Exec(sqliteRemoveText, u.Row.Key, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func saveSQLiteMessages(tx *backend.SQLiteTx, u Update) error {
	if u.Drop > 0 {
		if _, err := tx.Exec(sqliteDropMessages, u.Row.Key, u.Keep); err != nil {
			return err
		}
	}
	for _, m := range u.Append {
		_, err := tx.Exec(sqliteAppendMessage, u.Row.Key, m.Seq, m.Offset, m.TurnID, m.CreatedAt.UnixMicro(), m.Body)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s sqliteStore) Messages(ctx context.Context, key string, fromSeq, toSeq int32, maxBytes int64) (messages []Message, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			var m Message
			var createdAt int64
			err := row.Scan(&m.Seq, &m.Offset, &m.TurnID, &createdAt, &m.Body)
			m.CreatedAt = time.UnixMicro(createdAt)
			messages = append(messages, m)
			return err
		}, sqliteMessages, key, fromSeq, toSeq, maxBytes)
	})
	return messages, err
}

func (s sqliteStore) Offset(ctx context.Context, key string, seq int32) (offset int64, found bool, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.QueryRow(sqliteOffset, key, seq).Scan(&offset) })
	if errors.Is(err, sql.ErrNoRows) {
		return 0, false, nil
	}
	return offset, err == nil, err
}
