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
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestEveryFormOfStatementCarriesTheGuardAndKeepsItsRows(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, storeURL string) {
		db := servicetest.Open(t, with(t, storeURL, "synchronous_commit", "off"))
		exec(t, db, `CREATE TABLE notes (id integer)`)
		const result = `$1::integer, current_setting('synchronous_commit')` // Only the guard raises it before the statement runs.
		for _, statement := range []string{
			`SELECT ` + result + ` -- SELECT (`,
			`(SELECT ` + result + `)`,
			`INSERT INTO notes SELECT 1 RETURNING ` + result,
			`-- with (
			WITH "select" (id) AS (INSERT INTO notes VALUES (length(') select')) RETURNING id) /* update */ SELECT ` + result + ` FROM "select"`,
			`with recursive added as (insert into notes values (2)) update notes set id = 3 where id = 1 returning ` + result,
			`DELETE FROM notes WHERE id = 2 RETURNING ` + result,
		} {
			var number int
			var commit string
			require.NoError(t, db.Postgres.WriteRow(t.Context(), backend.RowLock{Table: "notes"}, statement, 7).Scan(&number, &commit), statement)
			require.Equal(t, 7, number, statement)
			require.Equal(t, "on", commit, statement)
		}
		require.Equal(t, []int{3, 8}, value[[]int](t, db, `SELECT array_agg(id ORDER BY id) FROM notes`))
	})
}

func TestAStandbyThatIsConfiguredLaterIsNoticedByTheNextCall(t *testing.T) {
	t.Parallel()
	r := replicated{T: t, primary: testdb.StartPostgres(t)}
	r.url = with(t, r.primary.URL(), "pool_max_conns", "1")
	r.primary.Exec(`CREATE TABLE notes (id text PRIMARY KEY)`)
	writer, other := r.open(), r.open()
	require.ErrorIs(t, find(other, "missing")(t.Context()), pgx.ErrNoRows)

	r.primary.StartSynchronousStandby().Stop()
	r.failsWhenCancelled(insert(writer, "local"))
	r.failsWhenCancelled(find(other, "missing"))
}

func TestALockedRowHoldsUpNoOtherInItsBatch(t *testing.T) {
	t.Parallel()
	db, ctx := servicetest.Open(t, testdb.Postgres(t)), t.Context()
	exec(t, db, setSQL.Statement("tables")+`; INSERT INTO parent SELECT n, 0 FROM generate_series(0, 19) AS n`)
	tx, err := db.Postgres.Begin(ctx)
	require.NoError(t, err)
	_, err = tx.Exec(ctx, `SELECT FROM parent WHERE id = '10' FOR UPDATE`)
	require.NoError(t, err)

	var locked, free sync.WaitGroup
	for n := range 20 {
		callers, id := &free, strconv.Itoa(n)
		if n == 10 {
			callers = &locked
		}
		callers.Go(func() {
			_, err := db.Postgres.WriteSetIf(ctx, backend.RowLock{Table: "parent", Key: id}, setSQL.Statement("add"),
				id, new("note"), backend.Children{[]int32{}, [][]byte{}})
			assert.NoError(t, err)
		})
	}
	free.Wait()
	require.NoError(t, tx.Rollback(ctx))
	locked.Wait()
	require.Equal(t, 20, value[int](t, db, `SELECT count(*) FROM parent WHERE count = 1`))
}
