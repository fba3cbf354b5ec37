package backend

import (
	"cmp"
	"context"
	"errors"
)

const sqliteBatchItems = 64

type sqliteWrite struct {
	apply func(*SQLiteTx) error
	err   error
}

// Write runs fn with every other writer excluded, and commits what it did unless it fails.
// Concurrent writes share a commit.
func (s *SQLite) Write(ctx context.Context, fn func(*SQLiteTx) error) error {
	write := &sqliteWrite{apply: fn}
	err := s.writes.Do(ctx, write)
	return cmp.Or(err, write.err)
}

func (s *SQLite) commitTogether(ctx context.Context, writes []*sqliteWrite) {
	err := transact(ctx, s.writer, "BEGIN IMMEDIATE", func(tx *SQLiteTx) error {
		if len(writes) == 1 {
			return writes[0].apply(tx)
		}
		for _, write := range writes {
			if err := write.applyOrUndo(tx); err != nil {
				return err
			}
		}
		return nil
	})
	for _, write := range writes {
		write.err = cmp.Or(err, write.err)
	}
}

// applyOrUndo fails only if the transaction is lost. SQLite rolls all of it back when the disk is full.
func (w *sqliteWrite) applyOrUndo(tx *SQLiteTx) error {
	if _, err := tx.Exec("SAVEPOINT item"); err != nil {
		return err
	}
	if w.err = w.apply(tx); w.err != nil {
		if _, err := tx.Exec("ROLLBACK TO item"); err != nil {
			return errors.Join(w.err, err)
		}
	}
	_, err := tx.Exec("RELEASE item")
	return err
}
