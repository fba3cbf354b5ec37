package store

import "aimon.example/sessiond.git/internal/storage/backend"

func scanEntry(row backend.Row) (*Entry, error) {
	var e Entry
	return &e, row.Scan(&e.Seq, &e.State, &e.Size, &e.Detail, &e.Input, &e.Result, &e.IdempotencyKey)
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
