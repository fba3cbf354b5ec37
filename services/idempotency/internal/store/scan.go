package store

import "aimon.example/sessiond.git/internal/storage/backend"

func scanEntry(row backend.Row) (*Entry, error) {
	var e Entry
	return &e, row.Scan(&e.Seq, &e.State, &e.Size, &e.Detail, &e.Input, &e.Result, &e.IdempotencyKey)
}

// scanIndexedEntry reads an index, and then an entry.
func scanIndexedEntry(row backend.Row) (int, *Entry, error) {
	var i int
	var e Entry
	err := row.Scan(&i, &e.Seq, &e.State, &e.Size, &e.Detail, &e.Input, &e.Result, &e.IdempotencyKey)
	return i, &e, err
}

// scanInto reads a session's key and its value.
func scanInto[T any](values map[string]T, row backend.Row) error {
	var sessionKey string
	var value T
	err := row.Scan(&sessionKey, &value)
	values[sessionKey] = value
	return err
}

// column returns one value of each row.
func column[R, T any](rows []R, value func(R) T) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = value(row)
	}
	return values
}
