// Package memdb is a database in memory for simulations. Its clock is its user's, and it can forget its last writes.
package memdb

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"time"
)

// A DB has any number of tables. It has no transactions, so calls that use the same row must not overlap.
type DB struct {
	Now func() time.Time

	mu     sync.Mutex
	writes []write
}

type write struct {
	at   time.Time
	undo func()
}

// ForgetAfter undoes the writes that were made after a time, as a failover or a restore does.
func (db *DB) ForgetAfter(t time.Time) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for last := len(db.writes) - 1; last >= 0 && db.writes[last].at.After(t); last-- {
		db.writes[last].undo()
		db.writes = db.writes[:last]
	}
}

// A Table keeps its rows without copying them, so nothing that a stored row points to may change.
type Table[Row any] struct {
	db   *DB
	rows map[string]Row
}

// NewTable adds an empty table to db.
func NewTable[Row any](db *DB) Table[Row] { return Table[Row]{db, map[string]Row{}} }

// Get returns the zero Row if there is none.
func (t Table[Row]) Get(key string) Row {
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	return t.rows[key]
}

// Put adds or replaces a row.
func (t Table[Row]) Put(key string, row Row) { t.change(key, func() { t.rows[key] = row }) }

// Delete removes a row, if there is one.
func (t Table[Row]) Delete(key string) { t.change(key, func() { delete(t.rows, key) }) }

func (t Table[Row]) change(key string, apply func()) {
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	before, existed := t.rows[key]
	t.db.writes = append(t.db.writes, write{t.db.Now(), func() {
		if delete(t.rows, key); existed {
			t.rows[key] = before
		}
	}})
	apply()
}

// All yields the rows in the order of their keys.
func (t Table[Row]) All() iter.Seq2[string, Row] {
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	keys := slices.Sorted(maps.Keys(t.rows))
	return func(yield func(string, Row) bool) {
		for _, key := range keys {
			if !yield(key, t.Get(key)) {
				return
			}
		}
	}
}
