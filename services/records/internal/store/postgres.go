package store

import (
	"context"
	_ "embed"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type postgresStore struct{ db *backend.Postgres }

var (
	//go:embed sql/postgres.sql
	postgresFile string
	//go:embed sql/postgres_save.sql
	postgresSaveFile string
	//go:embed sql/postgres_values.sql
	postgresValuesFile string

	postgresSQL  = backend.ParseSQL(postgresFile + postgresSaveFile + postgresValuesFile)
	postgresPart = regexp.MustCompile(`\{\w+\}`)
)

// postgresStatement replaces each {name} in a statement with the part of that name.
func postgresStatement(name string) string {
	return postgresPart.ReplaceAllStringFunc(postgresSQL.Statement(name), func(part string) string {
		return postgresStatement(strings.Trim(part, "{}"))
	})
}

var (
	postgresLoad             = postgresStatement("load")
	postgresCreate           = postgresStatement("create")
	postgresCreateWithValues = postgresStatement("create_with_values")
	postgresUpdate           = postgresStatement("update")
	postgresUpdateWithValue  = postgresStatement("update_with_value")
	postgresUpdateWithValues = postgresStatement("update_with_values")
	postgresRewrite          = postgresStatement("rewrite")
	postgresMessages         = postgresStatement("messages")
	postgresOffset           = postgresStatement("offset")
)

func postgresRowFields(r *Row) []any {
	return []any{
		&r.Stored, &r.Revision, &r.Erased, &r.Agent, &r.CompactionFailures, &r.Totals, &r.BudgetOverride,
		&r.UpdatedAt, &r.Labels, &r.Protocol, &r.Owner, &r.ActiveAt, &r.FileBytes,
	}
}

func (s postgresStore) Load(ctx context.Context, key string, detail Detail) (Snapshot, error) {
	found := Snapshot{Row: Row{Key: key}}
	err := s.db.ReadSetRow(ctx, postgresLoad, key, bool(detail)).Scan(append(postgresRowFields(&found.Row),
		&found.Texts.SystemPrompt, &found.Texts.State, &found.Texts.LastResult, &found.Transcript, &found.Now)...)
	return found, err
}

func (s postgresStore) Save(ctx context.Context, u Update) error {
	statement, args := postgresSaving(u)
	lock := backend.RowLock{Table: "session_record", Key: u.Row.Key, Drops: int64(u.Drop) + int64(len(u.Removed))}
	return cas.Outcome(s.db.WriteSetIf(ctx, lock, statement, args...))
}

// postgresSaving chooses the smallest statement that can do the update.
func postgresSaving(u Update) (statement string, args []any) {
	const mostArgs = 24
	r, t := u.Row, u.Texts
	keepsTexts := t.SystemPrompt == nil && t.State == nil && t.LastResult == nil && u.Transcript == nil
	removes := u.Drop > 0 || len(u.Removed) > 0
	if r.Stored && u.OnlyProgress && len(u.Values) == 1 && keepsTexts && !removes && len(u.Append) == 0 {
		v := u.Values[0]
		return postgresUpdateWithValue, []any{
			r.Key, r.Revision, cas.NewRevision(), r.Totals, r.UpdatedAt, r.Protocol, v.Group, v.Name, v.Position, postgresExpiry(v), v.Body,
		}
	}
	tenant, _ := keys.Split(r.Key)
	args = append(make([]any, 0, mostArgs), r.Key, r.Revision, cas.NewRevision(), tenant, r.Erased, r.Agent, r.CompactionFailures,
		r.Totals, r.BudgetOverride, r.UpdatedAt, r.Labels, r.Protocol, r.Owner, r.Active(), r.FileBytes)
	args = append(args, t.SystemPrompt, t.State, t.LastResult, u.Transcript, postgresColumns(u.Append))
	switch {
	case !r.Stored && len(u.Values) > 0:
		return postgresCreateWithValues, append(args, postgresValueColumns(u.Values))
	case !r.Stored:
		return postgresCreate, args
	case removes:
		return postgresRewrite, append(args, postgresValueColumns(u.Values), u.Keep+int32(len(u.Append)), u.Keep+u.Drop, postgresKeyColumns(u.Removed))
	case len(u.Values) > 0:
		return postgresUpdateWithValues, append(args, postgresValueColumns(u.Values))
	}
	return postgresUpdate, args
}

func postgresColumns(messages []Message) backend.Children {
	n := len(messages)
	seqs, offsets, turnIDs, times, bodies := make([]int32, n), make([]int64, n), make([]string, n), make([]time.Time, n), make([][]byte, n)
	for i, m := range messages {
		seqs[i], offsets[i], turnIDs[i], times[i], bodies[i] = m.Seq, m.Offset, m.TurnID, m.CreatedAt, m.Body
	}
	return backend.Children{seqs, offsets, turnIDs, times, bodies}
}

func (s postgresStore) Messages(ctx context.Context, key string, fromSeq, toSeq int32, maxBytes int64) ([]Message, error) {
	var m Message // One for all rows, since what is scanned into lives on the heap.
	fields := []any{&m.Seq, &m.Offset, &m.TurnID, &m.CreatedAt, &m.Body}
	return backend.ReadSetRows(ctx, s.db, func(row backend.Row) (Message, error) {
		err := row.Scan(fields...)
		return m, err
	}, postgresMessages, key, fromSeq, toSeq, maxBytes)
}

func (s postgresStore) Offset(ctx context.Context, key string, seq int32) (offset int64, found bool, err error) {
	err = s.db.ReadRow(ctx, postgresOffset, key, seq).Scan(&offset)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, false, nil
	}
	return offset, err == nil, err
}
