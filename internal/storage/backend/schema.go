package backend

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// A Schema is one service's migrations: the files schema/<kind>/001_name.*,
// numbered without gaps. A released file never changes. On a database server, each must be harmless to run twice.
//
// Older servers go on running after a migration, so it may only add, unless it is named 001_name.breaking.*.
// Then servers that do not know it refuse to start.
type Schema struct {
	Service string
	Files   fs.FS
	// Backfill, if set, follows the migrations.
	Backfill Backfill
	// RedisSteps has, by version, the migrations that must do more on Redis than record it.
	RedisSteps map[int]RedisStep
	RedisNeeds redisdb.Needs
}

// A Backfill changes old rows in a way that no script can. The rows themselves show whether it is done,
// so it need not run on a database that has none. It must be safe to repeat, race and interrupt.
type Backfill interface {
	// Pending must be quick, since each start asks.
	Pending(ctx context.Context, db *DB) (bool, error)
	Run(ctx context.Context, db *DB) error
}

type migration struct {
	service string
	version int
	// oldestReader is the version of the last breaking migration up to this one, or else 1.
	oldestReader int
	script       string
	redis        RedisStep
}

// installedSchema is a service's row in sessiond_schema.
type installedSchema struct {
	version int
	// oldestReader is the oldest schema version whose code can still run on this one.
	oldestReader int
}

func (s Schema) migrations(kind Kind) ([]migration, error) {
	dir := path.Join("schema", string(kind))
	files, err := fs.ReadDir(s.Files, dir)
	if err != nil {
		return nil, fmt.Errorf("read the %s schema: %w", s.Service, err)
	}
	steps, oldestReader := make([]migration, len(files)), 1
	for i, file := range files {
		if !strings.HasPrefix(file.Name(), fmt.Sprintf("%03d_", i+1)) {
			return nil, fmt.Errorf("the %s schema has %s in place of migration %d", s.Service, file.Name(), i+1)
		}
		script, err := fs.ReadFile(s.Files, path.Join(dir, file.Name()))
		if err != nil {
			return nil, fmt.Errorf("read the %s schema: %w", s.Service, err)
		}
		if strings.Contains(file.Name(), ".breaking.") {
			oldestReader = i + 1
		}
		steps[i] = migration{service: s.Service, version: i + 1, oldestReader: oldestReader, script: string(script), redis: s.RedisSteps[i+1]}
	}
	return steps, nil
}

// pending returns the migrations that db lacks, unless the service cannot run on db at all.
func (s Schema) pending(ctx context.Context, db *DB) ([]migration, error) {
	steps, err := s.migrations(db.url.kind)
	if err != nil {
		return nil, err
	}
	if err := s.checkRedisSettings(ctx, db); err != nil {
		return nil, err
	}
	have, err := db.driver.installed(ctx, s.Service)
	if err != nil {
		return nil, fmt.Errorf("check the %s schema in %s: %w", s.Service, db.url, err)
	}
	if have.oldestReader > len(steps) {
		return nil, fmt.Errorf("the %s schema in %s is version %d, and this sessiond knows only version %d: upgrade sessiond",
			s.Service, db.url, have.version, len(steps))
	}
	return steps[min(have.version, len(steps)):], nil
}

// Migrate brings db up to date, and returns how many migrations it applied.
func (s Schema) Migrate(ctx context.Context, db *DB) (int, error) {
	steps, err := s.pending(ctx, db)
	if err != nil {
		return 0, err
	}
	count := 0
	for _, step := range steps {
		applied, err := db.driver.apply(ctx, step)
		if err != nil {
			return count, fmt.Errorf("migrate the %s schema in %s to version %d: %w", s.Service, db.url, step.version, err)
		}
		if applied {
			count++
		}
	}
	if s.Backfill != nil {
		if err := s.Backfill.Run(ctx, db); err != nil {
			return count, fmt.Errorf("bring the %s data in %s up to date: %w", s.Service, db.url, err)
		}
	}
	return count, s.checkRedisData(ctx, db)
}

// Require makes sure that the service can run on db. It changes no database
// server; SQLite has no operator, so it is migrated.
func (s Schema) Require(ctx context.Context, db *DB) error {
	if db.SQLite != nil {
		// On a large file, this and the opening before it can outlast the time that a server is given to answer.
		_, err := s.Migrate(context.WithoutCancel(ctx), db)
		return err
	}
	steps, err := s.pending(ctx, db)
	if err != nil {
		return err
	}
	behind := len(steps) > 0
	if !behind && s.Backfill != nil {
		if behind, err = s.Backfill.Pending(ctx, db); err != nil {
			return fmt.Errorf("check the %s data in %s: %w", s.Service, db.url, err)
		}
	}
	if !behind {
		return s.checkRedisData(ctx, db)
	}
	var caution string
	if db.Redis != nil && len(steps) > 0 && steps[0].version == 1 {
		caution = " (if this Redis had data, it has been wiped: restore it instead)"
	}
	return fmt.Errorf("the %s schema is missing or out of date%s: run sessiond migrate --store '%s'",
		s.Service, caution, strings.ReplaceAll(db.url.String(), "'", `'\''`))
}

// Print writes a script that does what Migrate does, but for the Backfill, whatever version is installed.
// It connects to nothing.
func (s Schema) Print(w io.Writer, url URL) error {
	kind := url.kind
	steps, err := s.migrations(kind)
	if err != nil {
		return err
	}
	if kind == KindRedis {
		return printRedis(w, steps)
	}
	for _, step := range steps {
		if kind == KindMongo {
			if _, err := io.WriteString(w, mongoScript(step)); err != nil {
				return err
			}
			continue
		}
		script := sqliteScript(step)
		if kind == KindPostgres {
			if script, err = printedPostgresScript(url, step); err != nil {
				return err
			}
		}
		if _, err := fmt.Fprintf(w, "-- %s, version %d\nBEGIN;\n%sCOMMIT;\n\n", step.service, step.version, script); err != nil {
			return err
		}
	}
	return nil
}

// schemaTable is valid in both SQL dialects.
const schemaTable = `CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
`

// recordVersion is valid in both SQL dialects. The service's name is a constant of the program.
func recordVersion(step migration) string {
	return fmt.Sprintf(`INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('%s', %d, %d)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
`, step.service, step.version, step.oldestReader)
}
