package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func loadPostgres(t *testing.T, store, dump string) {
	conn, err := pgx.Connect(t.Context(), store)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), dump)
	require.NoError(t, err)
}

// pg_dump would tie the dump to the name of the test's schema, and to psql.
func dumpPostgres(t *testing.T, store string) string {
	conn, err := pgx.Connect(t.Context(), store)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	query := func(statement string) [][][]byte {
		results, err := conn.PgConn().Exec(t.Context(), statement).ReadAll()
		require.NoError(t, err)
		return results[0].Rows
	}
	query(`SET bytea_output = escape; SET timezone = 'UTC'`)

	// This script also fills sessiond_schema. Printing connects to nothing, and this URL names no schema.
	var dump strings.Builder
	dump.WriteString(migrate(t, "postgres://localhost/unused", true))
	for _, table := range query(`SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename <> 'sessiond_schema' ORDER BY 1`) {
		for _, row := range query(fmt.Sprintf("SELECT * FROM %s ORDER BY 1, 2", table[0])) {
			var values []string
			for _, value := range row {
				values = append(values, postgresLiteral(value))
			}
			fmt.Fprintf(&dump, "INSERT INTO %s VALUES (%s);\n", table[0], strings.Join(values, ", "))
		}
	}
	for _, sequence := range query(`SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema() AND last_value IS NOT NULL ORDER BY 1`) {
		fmt.Fprintf(&dump, "SELECT setval('%s', %s);\n", sequence[0], sequence[1])
	}
	return dump.String()
}

func postgresLiteral(value []byte) string {
	if value == nil {
		return "NULL"
	}
	text := strings.ReplaceAll(string(value), "'", "''")
	if !controlCharacter.MatchString(text) {
		return "'" + text + "'"
	}
	return "E'" + controlCharacter.ReplaceAllStringFunc(strings.ReplaceAll(text, `\`, `\\`), func(c string) string {
		return fmt.Sprintf(`\x%02x`, c[0])
	}) + "'"
}
