package backend_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestSettingsOfTheDatabaseAndTheURLDoNotChangeResults(t *testing.T) {
	t.Parallel()
	odd := map[string]string{
		"default_transaction_isolation": "serializable", "client_min_messages": "error", "gin_fuzzy_search_limit": "1",
		"client_encoding": "LATIN1", "standard_conforming_strings": "off", "bytea_output": "escape",
		"DateStyle": "German", "TimeZone": "America/Caracas",
	}
	plain, inDatabase := testdb.PostgresDatabase(t), testdb.PostgresDatabase(t)
	admin, inURL, options := servicetest.Open(t, inDatabase), plain, ""
	database := value[string](t, admin, `SELECT current_database()`)
	for name, setting := range odd {
		exec(t, admin, `ALTER DATABASE `+database+` SET `+name+` = '`+setting+`'`)
		inURL, options = with(t, inURL, name, setting), options+" -c "+name+"="+setting
	}

	for _, direct := range []string{inDatabase, inURL, with(t, plain, "options", options)} {
		for _, storeURL := range []string{direct, testdb.PgBouncer(t, direct)} {
			db := servicetest.Open(t, storeURL)
			require.Equal(t, "read committed warning 0", value[string](t, db, `SELECT concat_ws(' ', current_setting('transaction_isolation'),
				current_setting('client_min_messages'), current_setting('gin_fuzzy_search_limit'))`))
			require.Equal(t, 1, value[int](t, db, `SELECT length($1::text)`, "🙂"))
			require.Equal(t, `\n`, value[string](t, db, `SELECT '\n'`))
			require.Equal(t, []byte("\x00\\\xff"), value[[]byte](t, db, `SELECT $1::bytea`, []byte("\x00\\\xff")))
			require.True(t, value[time.Time](t, db, `SELECT $1::timestamptz`, time.Time{}).IsZero())

			require.NoError(t, pgx.BeginFunc(t.Context(), db.Postgres, func(tx pgx.Tx) error {
				var level string
				err := tx.QueryRow(t.Context(), `SHOW transaction_isolation`).Scan(&level)
				require.Equal(t, "read committed", level, "a migration must see those that it has waited for")
				return err
			}))
		}
	}
}

func TestACommitWaitsAtLeastForTheDisk(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, storeURL string) {
		// A deferred trigger runs as the transaction commits.
		exec(t, servicetest.Open(t, storeURL), `
			CREATE TABLE commits (asked text, used text);
			CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				UPDATE commits SET used = current_setting('synchronous_commit') WHERE asked = NEW.asked; RETURN NULL; END $$;
			CREATE CONSTRAINT TRIGGER note AFTER INSERT ON commits INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`)
		for asked, used := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "on": "on", "remote_apply": "remote_apply"} {
			db := servicetest.Open(t, with(t, storeURL, "synchronous_commit", asked))
			require.NoError(t, db.Postgres.WriteRow(t.Context(), backend.RowLock{}, `INSERT INTO commits VALUES ($1) RETURNING 1`, asked).Scan(nil))
			require.Equal(t, used, value[string](t, db, `SELECT used FROM commits WHERE asked = $1`, asked))
		}
	})
}

func TestAnUnfitServerIsRefusedAtStartAndAfterAReload(t *testing.T) {
	t.Parallel()
	server := testdb.StartPostgres(t)
	routes := []string{server.URL(), testdb.PgBouncer(t, server.URL())}
	running := []*backend.DB{servicetest.Open(t, routes[0]), servicetest.Open(t, routes[1])}
	read := func(db *backend.DB) error { return db.Postgres.ReadRow(t.Context(), `SELECT 1`).Scan(nil) }

	for _, c := range []struct{ setting, unfit, fit, remedy string }{
		{"fsync", "off", "on", "ALTER SYSTEM SET fsync = on"},
		{"full_page_writes", "off", "on", "ALTER SYSTEM SET full_page_writes = on"},
		{"default_transaction_read_only", "on", "off", "name the primary"},
	} {
		server.Set(c.setting, c.unfit)
		for i, storeURL := range routes {
			require.ErrorContains(t, openError(t, storeURL), c.remedy)
			require.Eventually(t, func() bool { return read(running[i]) != nil }, time.Minute, 10*time.Millisecond)
			require.ErrorContains(t, read(running[i]), c.remedy)
			require.True(t, backend.IsUnavailable(read(running[i])))
			if c.unfit == "off" {
				require.NoError(t, openError(t, with(t, storeURL, "sessiond.check_durability", "OFF")))
			}
		}
		server.Set(c.setting, c.fit)
		for _, db := range running {
			require.Eventually(t, func() bool { return read(db) == nil }, time.Minute, 10*time.Millisecond)
		}
	}

	server.Exec(`CREATE DATABASE latin ENCODING 'LATIN1' LOCALE_PROVIDER libc TEMPLATE template0`)
	for _, storeURL := range routes {
		require.ErrorContains(t, openError(t, edited(t, storeURL, func(u *url.URL) { u.Path = "/latin" })), "encoding is LATIN1")
	}
}
