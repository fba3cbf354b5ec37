package backend_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

var setSQL = backend.ParseSQL(`
-- name: tables
CREATE TABLE parent (id text PRIMARY KEY, count bigint NOT NULL, note text);
CREATE TABLE child (id text, seq integer CHECK (seq >= 0), body bytea, PRIMARY KEY (id, seq));
ANALYZE parent, child;

-- name: add
WITH saved AS (
  UPDATE parent SET count = count + 1, note = item.note
  FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS item (id, note, n)
  WHERE parent.id = ANY (ARRAY[item.id])
  RETURNING item.n, item.id
), added AS (
  INSERT INTO child SELECT saved.id, added.seq, added.body
  FROM saved JOIN unnest($3::bigint[], $4::integer[], $5::bytea[]) AS added (n, seq, body) USING (n)
)
SELECT n FROM saved;

-- name: count
SELECT item.n, count FROM unnest($1::text[]) WITH ORDINALITY AS item (id, n) JOIN parent ON parent.id = ANY (ARRAY[item.id]);

-- name: children
SELECT item.n, found.body FROM unnest($1::text[]) WITH ORDINALITY AS item (id, n),
  LATERAL (SELECT body FROM child WHERE child.id = item.id ORDER BY seq OFFSET 0) AS found;
`)

func TestEachItemOfASetGetsItsOwnOutcome(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, storeURL string) {
		opened := servicetest.Open(t, storeURL)
		exec(t, opened, setSQL.Statement("tables"))
		for _, name := range []string{"add", "count", "children"} {
			servicetest.RequireIndexProbes(t, opened, setSQL.Statement(name))
		}
		exec(t, opened, `INSERT INTO parent SELECT n, 0 FROM generate_series(0, 9) AS n`)
		db, ctx := opened.Postgres, t.Context()
		add := func(id string, seqs []int32, bodies [][]byte) (bool, error) {
			return db.WriteSetIf(ctx, backend.RowLock{Table: "parent", Key: id}, setSQL.Statement("add"),
				id, (*string)(nil), backend.Children{seqs, bodies})
		}

		var callers sync.WaitGroup
		for n := range 60 {
			id, seq := strconv.Itoa(n%12), int32(n/12)
			callers.Go(func() {
				applied, err := add(id, []int32{2 * seq, 2*seq + 1}, [][]byte{[]byte(id), {0, byte(seq)}})
				assert.NoError(t, err)
				assert.Equal(t, n%12 < 10, applied)
				_, err = add(id, nil, nil)
				assert.NoError(t, err)
				if n == 30 {
					_, err = add(id, []int32{-1}, [][]byte{nil})
					assert.ErrorContains(t, err, "check constraint")
				}
			})
		}
		callers.Wait()

		for n := range 12 {
			callers.Go(func() {
				id, count := strconv.Itoa(n), 0
				countErr := db.ReadSetRow(ctx, setSQL.Statement("count"), id).Scan(&count)
				bodies, err := backend.ReadSetRows(ctx, db, func(row backend.Row) (body []byte, err error) {
					err = row.Scan(&body)
					return body, err
				}, setSQL.Statement("children"), id)
				assert.NoError(t, err)
				if n >= 10 {
					assert.ErrorIs(t, countErr, pgx.ErrNoRows)
					assert.Empty(t, bodies)
					return
				}
				var want [][]byte
				for seq := range byte(5) {
					want = append(want, []byte(id), []byte{0, seq})
				}
				assert.NoError(t, countErr)
				assert.Equal(t, 10, count)
				assert.Equal(t, want, bodies)
			})
		}
		callers.Wait()
	})
}

func TestAWrongStatementNamePanics(t *testing.T) {
	t.Parallel()
	require.PanicsWithValue(t, "no SQL statement is named other", func() { setSQL.Statement("other") })
	require.Panics(t, func() { backend.ParseSQL("-- name: a\nSELECT 1;\n-- name: a\nSELECT 2;") })
}
