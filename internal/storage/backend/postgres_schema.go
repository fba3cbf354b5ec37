package backend

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A searchPath is the URL's search_path. Its first schema holds sessiond's tables.
type searchPath string

func searchPathOf(config *pgx.ConnConfig) searchPath {
	_, settings := splitSettings(config.RuntimeParams)
	return searchPath(settings["search_path"])
}

var firstSchema = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s,"]+))`)

// home returns the first schema's quoted name, or "" if the choice is the server's.
func (s searchPath) home() string {
	match := firstSchema.FindStringSubmatch(string(s))
	if match == nil {
		return ""
	}
	// The server folds only ASCII letters.
	name := strings.ReplaceAll(match[1], `""`, `"`) + asciiCapital.ReplaceAllStringFunc(match[2], strings.ToLower)
	if name == "$user" {
		return ""
	}
	return pgx.Identifier{name}.Sanitize()
}

var asciiCapital = regexp.MustCompile(`[A-Z]`)

// preamble opens a migration's transaction. The lock makes concurrent migrations take turns:
// IF NOT EXISTS alone races on the catalog.
func (s searchPath) preamble() string {
	block := "PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));"
	if s != "" {
		block += "\n  PERFORM set_config('search_path', " + postgresLiteral(string(s)) + ", true);"
	}
	if home := s.home(); home != "" {
		// CREATE SCHEMA IF NOT EXISTS would need the right to create one even where it exists.
		block += "\n  IF NOT EXISTS (SELECT FROM pg_namespace WHERE '\"' || replace(nspname, '\"', '\"\"') || '\"' = " +
			postgresLiteral(home) + ") THEN\n    CREATE SCHEMA " + home + ";\n  END IF;"
	}
	tag := "$$"
	for strings.Contains(block, tag) {
		tag = "$x" + tag[1:]
	}
	return "SET LOCAL client_min_messages = warning;\nDO " + tag + " BEGIN\n  " + block + "\nEND " + tag + ";\n" + schemaTable
}

// postgresLiteral quotes text so that it reads the same whatever standard_conforming_strings is.
func postgresLiteral(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

func postgresScript(step migration) string { return step.script + recordVersion(step) }

// printedPostgresScript is all that apply runs, but for its test of the version.
func printedPostgresScript(url URL, step migration) (string, error) {
	config, err := postgresConfig(url)
	if err != nil {
		return "", err
	}
	return searchPathOf(config.ConnConfig).preamble() + postgresScript(step), nil
}

func (p *Postgres) installed(ctx context.Context, service string) (have installedSchema, err error) {
	const undefinedTable = "42P01"
	// A bare name could find another deployment's table, further along the path.
	table := strings.TrimPrefix(p.searchPath.home()+".sessiond_schema", ".")
	err = p.QueryRow(ctx, `SELECT version, oldest_reader FROM `+table+` WHERE service = $1`, service).
		Scan(&have.version, &have.oldestReader)
	if errors.Is(err, pgx.ErrNoRows) || sqlState(err) == undefinedTable {
		return have, nil
	}
	return have, err
}

func (p *Postgres) apply(ctx context.Context, step migration) (applied bool, err error) {
	err = pgx.BeginFunc(ctx, p, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, p.searchPath.preamble()); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM sessiond_schema WHERE service = $1 AND version >= $2)`,
			step.service, step.version).Scan(&applied)
		if err != nil || !applied {
			return err
		}
		_, err = tx.Exec(ctx, postgresScript(step))
		return err
	})
	if err != nil {
		return false, err
	}
	// The commit's wait for the standby may have been cancelled.
	return applied, p.ping(ctx)
}
