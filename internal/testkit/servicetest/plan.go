package servicetest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
)

var (
	parameter = regexp.MustCompile(`\$(\d+)`)
	indexScan = regexp.MustCompile(`Index (Only )?Scan`)
)

// RequireIndexProbes fails if the plan that PostgreSQL would keep for the statement reads a whole table or index.
// It returns the plan. ANALYZE the tables while they are empty first: that tempts the planner most.
func RequireIndexProbes(t *testing.T, db *backend.DB, statement string) string {
	t.Helper()
	ctx, count := t.Context(), 0
	for _, match := range parameter.FindAllStringSubmatch(statement, -1) {
		n, _ := strconv.Atoi(match[1])
		count = max(count, n)
	}
	var arguments string
	if count > 0 {
		arguments = "(" + strings.Join(slices.Repeat([]string{"NULL"}, count), ", ") + ")"
	}
	var lines []string
	require.NoError(t, pgx.BeginFunc(ctx, db.Postgres, func(tx pgx.Tx) error {
		results, err := tx.Conn().PgConn().Exec(ctx, "SET LOCAL enable_seqscan = off; PREPARE probed AS "+statement+
			"\n; EXPLAIN (COSTS OFF) EXECUTE probed"+arguments+"; DEALLOCATE probed").ReadAll()
		for _, result := range results {
			for _, row := range result.Rows {
				lines = append(lines, string(row[0]))
			}
		}
		return err
	}))
	plan := strings.Join(lines, "\n")
	require.NotContains(t, plan, "Seq Scan", plan)
	require.Equal(t, len(indexScan.FindAllString(plan, -1)), strings.Count(plan, "Index Cond:"), "an index is read whole:\n%s", plan)
	return plan
}
