package store

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// seekCounter counts queries, and requires each to go straight to one entry of an index.
type seekCounter struct {
	t     *testing.T
	tx    *backend.SQLiteTx
	seeks int
}

func (c *seekCounter) QueryRow(query string, args ...any) backend.Row {
	var plan []string
	require.NoError(c.t, c.tx.Query(func(row backend.Row) error {
		plan = append(plan, "")
		return row.Scan(new(int), new(int), new(int), &plan[len(plan)-1])
	}, "EXPLAIN QUERY PLAN "+query, args...))
	require.Regexp(c.t, `^SEARCH .* \((session_id=\?|tenant=\? AND (name=\? AND value|agent_ref)=\? AND session_id>\?)\)$`, strings.Join(plan, "\n"))
	c.seeks++
	return c.tx.QueryRow(query, args...)
}

func TestSQLiteFindsValuesAndPagesInIndexes(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.SQLite(t))
	_, err := backend.Schema{Service: "records", Files: SchemaFiles}.Migrate(t.Context(), db)
	require.NoError(t, err)
	for query, want := range map[string]string{
		sqliteValue:              "(session_id=? AND group_name=? AND name=?)",
		sqliteValueSizes:         "(session_id=? AND group_name=? AND position>?)",
		sqliteValues:             "(session_id=? AND group_name=? AND position>?)",
		sqliteNames:              "(session_id=? AND group_name=? AND name>? AND name<?)",
		sqliteNamesInReverse:     "(session_id=? AND group_name=? AND name>? AND name<?)",
		sqliteListOfOwner:        "(tenant=? AND owner=? AND session_id>?)",
		sqliteRecentOfOwner:      "(tenant=? AND owner=? AND (active_at,session_id)<(?,?))",
		sqliteRecentOfTenant:     "(tenant=? AND (active_at,session_id)<(?,?))",
		sqliteOwnerFileBytes:     "(tenant=? AND owner=? AND file_bytes>?)",
		sqliteNextTenant:         "(tenant>?)",
		sqliteEraseValues:        "(session_id=?)",
		sqliteRemoveExpiredGroup: "(session_id=? AND group_name=?)",
	} {
		var plan string
		require.NoError(t, db.SQLite.Read(t.Context(), func(tx *backend.SQLiteTx) error {
			return tx.Query(func(row backend.Row) error {
				var line string
				err := row.Scan(new(int), new(int), new(int), &line)
				plan += line + "\n"
				return err
			}, "EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?"))...)
		}))
		require.Contains(t, plan, want)
		require.NotRegexp(t, "SCAN session|TEMP B-TREE", plan)
	}
}

func TestSQLiteSearchesByLabelWithoutReadingEveryRecord(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.SQLite(t))
	write := func(script string) {
		require.NoError(t, db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(script)
			return err
		}))
	}
	insert := func(from, through int) {
		write(fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
			INSERT INTO session_record (session_id, tenant, revision, erased, agent_ref, compaction_failure_count,
				session_totals, budget_override, updated_at, protocol, labels)
			SELECT printf('%%04d', n), '', 1, 0, iif(n %% 1000 = 7, 'rare', 'common'), 0, '', '', 0, '',
				iif(n %% 10 = 0, '', json_object('all', 'yes', 'user', printf('%%d', n %% 500))) FROM numbers`, from, through))
	}
	// Half of the records are older than the index.
	const initial = "schema/sqlite/001_initial.sql"
	script, err := fs.ReadFile(SchemaFiles, initial)
	require.NoError(t, err)
	_, err = backend.Schema{Service: "records", Files: fstest.MapFS{initial: {Data: script}}}.Migrate(t.Context(), db)
	require.NoError(t, err)
	insert(1, 1000)
	_, err = backend.Schema{Service: "records", Files: SchemaFiles}.Migrate(t.Context(), db)
	require.NoError(t, err)
	insert(1001, 2000)
	write(`UPDATE session_record SET labels = '{"all":"yes","user":"7"}' WHERE session_id = '0008';
		UPDATE session_record SET labels = '', erased = 1 WHERE session_id = '0507'`)

	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{Labels: `{"user":"7"}`}, "0007 0008 1007 1507"},
		{Filter{Labels: `{"user":"8"}`}, "0508 1008 1508"},
		{Filter{Labels: `{"user":"nobody"}`}, ""},
		{Filter{Labels: `{"user":"7"}`, Tenant: "other"}, ""},
		{Filter{Labels: `{"all":"yes","user":"7"}`}, "0007 0008 1007 1507"},
		{Filter{Labels: `{"all":"yes","user":"7"}`, AfterKey: "0008"}, "1007 1507"},
		{Filter{Labels: `{"all":"yes","user":"7"}`, Agent: "common"}, "0008 1507"},
		{Filter{Labels: `{"all":"yes"}`, Agent: "rare"}, "0007 1007"},
		{Filter{Labels: `{"all":"yes"}`, AfterKey: "1497"}, "1498 1499 1501 1502 1503"},
	} {
		c.filter.Limit = 5
		rows, err := New(db).List(t.Context(), c.filter)
		require.NoError(t, err)
		var found []string
		for _, row := range rows {
			found = append(found, row.Key)
		}
		require.Equal(t, c.want, strings.Join(found, " "), "%+v", c.filter)

		var labels map[string]string
		require.NoError(t, json.Unmarshal([]byte(c.filter.Labels), &labels))
		require.NoError(t, db.SQLite.Read(t.Context(), func(tx *backend.SQLiteTx) error {
			counter := &seekCounter{t: t, tx: tx}
			_, err := searchSQLite(counter, c.filter, labels)
			require.LessOrEqual(t, counter.seeks, 25, "%+v", c.filter)
			return err
		}))
	}
}
