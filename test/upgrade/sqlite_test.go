package upgrade

import (
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func openSQLite(t *testing.T, store string) *sql.DB {
	db, err := sql.Open("sqlite", strings.TrimPrefix(store, "sqlite:"))
	require.NoError(t, err)
	return db
}

func loadSQLite(t *testing.T, store, dump string) {
	db := openSQLite(t, store)
	defer db.Close()
	_, err := db.ExecContext(t.Context(), dump)
	require.NoError(t, err)
}

func dumpSQLite(t *testing.T, store string) string {
	db := openSQLite(t, store)
	defer db.Close()
	var dump strings.Builder
	for _, object := range sqliteRows(t, db, `SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%' ORDER BY rowid`) {
		fmt.Fprintf(&dump, "%s;\n", object[2])
		if object[0] != "table" {
			continue
		}
		for _, row := range sqliteRows(t, db, fmt.Sprintf("SELECT * FROM %s", object[1])) {
			var values []string
			for _, value := range row {
				values = append(values, sqliteLiteral(value))
			}
			fmt.Fprintf(&dump, "INSERT INTO %s VALUES (%s);\n", object[1], strings.Join(values, ", "))
		}
	}
	return "BEGIN;\n" + dump.String() + "COMMIT;\n"
}

func sqliteRows(t *testing.T, db *sql.DB, query string) (all [][]any) {
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		require.NoError(t, rows.Scan(targets...))
		all = append(all, row)
	}
	require.NoError(t, rows.Err())
	return all
}

// Control characters are escaped in the SQL dumps, so that git and editors treat them as plain text.
var controlCharacter = regexp.MustCompile(`[\x00-\x1f\x7f]`)

func sqliteLiteral(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + controlCharacter.ReplaceAllStringFunc(strings.ReplaceAll(value, "'", "''"), func(c string) string {
			return fmt.Sprintf("'||char(%d)||'", c[0])
		}) + "'"
	case []byte:
		if utf8.Valid(value) {
			return "CAST(" + sqliteLiteral(string(value)) + " AS BLOB)"
		}
		return fmt.Sprintf("X'%x'", value)
	default:
		return fmt.Sprint(value)
	}
}
