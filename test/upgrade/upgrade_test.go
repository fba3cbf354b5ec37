// Package upgrade shows that this version opens and continues the data that each released format stored.
package upgrade

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/app"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// storedFormat rises with the first change to what is stored after a release. The earlier formats' files never change.
const storedFormat = 2

var freeze = flag.Bool("freeze", false, "write the dumps of the current stored format")

// A database can write out all that a store holds, schema included, and put it into an empty one.
type database struct {
	name, extension string
	newStore        func(testing.TB) string
	dump            func(t *testing.T, store string) string
	load            func(t *testing.T, store, dump string)
}

var databases = []database{
	{"sqlite", ".sql", testdb.SQLite, dumpSQLite, loadSQLite},
	{"postgres", ".sql", testdb.Postgres, dumpPostgres, loadPostgres},
	{"mongo", ".jsonl", testdb.Mongo, dumpMongo, loadMongo},
	{"redis", ".txt", privateRedis, dumpRedis, loadRedis},
}

const repliesExtension = ".replies.json"

func (d database) file(format int, extension string) string {
	return filepath.Join("..", "..", "testdata", "upgrade", d.name, fmt.Sprintf("format%d%s", format, extension))
}

func eachDatabase(t *testing.T, test func(*testing.T, database)) {
	for _, d := range databases {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

func TestStoredDataOpensAndContinues(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		for format := 1; format <= storedFormat; format++ {
			t.Run(fmt.Sprint("format", format), func(t *testing.T) {
				store := d.newStore(t)
				d.load(t, store, readFile(t, d.file(format, d.extension)))
				report := migrate(t, store, false)
				if format == storedFormat {
					require.NotRegexp(t, `\([1-9]\d* applied\)`, report,
						"the schema has changed: raise storedFormat, and run `make freeze-data`")
				}

				server := serve(t, store)
				then := decodeReplies(t, readFile(t, d.file(format, repliesExtension)))
				requireSameReplies(t, then, readEverything(server, format))
				continueScenes(t, server, format, then)
			})
		}
	})
}

func TestTurnsOfTheFirstFormatJoinChains(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store := d.newStore(t)
		d.load(t, store, readFile(t, d.file(1, d.extension)))
		migrate(t, store, false)
		useChains(serve(t, store).admins[0])
	})
}

func TestFreeze(t *testing.T) {
	if !*freeze {
		t.Skip("`make freeze-data` runs this")
	}
	eachDatabase(t, func(t *testing.T, d database) {
		store := d.newStore(t)
		writeForgottenScene(t, store)
		server := serve(t, store)
		beforeDelete := writeScenes(server)
		then := replies{BeforeDelete: beforeDelete, Reads: readEverything(server, storedFormat)}
		server.Stop()

		writeFile(t, d.file(storedFormat, d.extension), d.dump(t, store))
		writeFile(t, d.file(storedFormat, repliesExtension), then.encode(t))
	})
}

// migrate returns the output of `sessiond migrate`.
func migrate(t *testing.T, store string, onlyPrint bool) string {
	url, err := backend.ParseURL(store)
	require.NoError(t, err)
	var output strings.Builder
	config := &app.MigrateConfig{Layout: app.Layout{Target: []string{"all"}, Store: url}, Print: onlyPrint}
	require.NoError(t, app.Migrate(t.Context(), config, &output))
	return output.String()
}

func open(t *testing.T, store string) *backend.DB {
	url, err := backend.ParseURL(store)
	require.NoError(t, err)
	pools := new(backend.Pools)
	t.Cleanup(func() { require.NoError(t, pools.Close()) })
	db, err := pools.Open(t.Context(), url)
	require.NoError(t, err)
	return db
}

func readFile(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(content)
}

func writeFile(t *testing.T, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
}
