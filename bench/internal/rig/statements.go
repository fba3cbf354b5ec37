package rig

import (
	"context"
	"errors"
)

// CountStatements returns how many statements PostgreSQL ran in the store while during did, BEGIN and COMMIT
// among them. Counting takes CPU time, so it is off otherwise.
func (s *Store) CountStatements(ctx context.Context, during func() error) (count float64, err error) {
	defer func() { err = errors.Join(err, s.track(context.WithoutCancel(ctx), "none")) }()
	if err := s.track(ctx, "top"); err != nil {
		return 0, err
	}
	if _, err := s.SQL.Exec(ctx, `SELECT pg_stat_statements_reset()`); err != nil {
		return 0, err
	}
	if err := during(); err != nil {
		return 0, err
	}
	err = s.SQL.QueryRow(ctx, `SELECT coalesce(sum(calls), 0)::float8 FROM pg_stat_statements
		WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND query NOT LIKE '%pg_stat_statements%'`).Scan(&count)
	return count, err
}

// track changes the setting for the connections that are open, too. The server signals them all at once, so it
// has reached them when it has reached this one.
func (s *Store) track(ctx context.Context, level string) error {
	for _, statement := range []string{`ALTER SYSTEM SET pg_stat_statements.track = '` + level + `'`, `SELECT pg_reload_conf()`} {
		if _, err := s.SQL.Exec(ctx, statement); err != nil {
			return err
		}
	}
	for {
		var current string
		if err := s.SQL.QueryRow(ctx, `SHOW pg_stat_statements.track`).Scan(&current); err != nil || current == level {
			return err
		}
	}
}
