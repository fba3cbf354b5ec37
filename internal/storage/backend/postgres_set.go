package backend

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// A set statement serves many callers in one execution. Each caller passes plain values for one item, and each
// parameter of the statement is an array of those values, with an element for each item. The first column of every
// row must be the ordinal of the item that the row is for, from 1, as unnest(...) WITH ORDINALITY gives it.
// The caller scans the other columns.
//
// All callers of a statement must pass the same Go types. A nil pointer or a nil []byte is NULL.

// Children is an argument of a set statement that holds any number of rows for one item, as one slice for each column.
// It takes one parameter more than it has columns: first comes a bigint[] with the ordinal of each row's item.
type Children []any

// ReadSetRow is ReadRow for a set statement.
func (p *Postgres) ReadSetRow(ctx context.Context, sql string, args ...any) Row {
	return setRow{ctx, p, &statement{sql: sql, args: args}}
}

// WriteSetRow is WriteRow for a set statement. The items of an execution are in the order of their locks' keys, and no key repeats.
func (p *Postgres) WriteSetRow(ctx context.Context, lock RowLock, sql string, args ...any) Row {
	return setRow{ctx, p, &statement{lock: lock, sql: sql, args: args}}
}

// WriteSetIf is WriteSetRow for a statement that returns only the ordinals of the items that it applied.
func (p *Postgres) WriteSetIf(ctx context.Context, lock RowLock, sql string, args ...any) (applied bool, err error) {
	s := &statement{lock: lock, sql: sql, args: args, each: func(Row) error { return nil }}
	err = p.share(ctx, s)
	return s.rows > 0 && err == nil, err
}

// ReadSetRows runs a set statement that changes nothing, and returns the item's rows in the order that they came.
func ReadSetRows[T any](ctx context.Context, p *Postgres, scan func(Row) (T, error), sql string, args ...any) ([]T, error) {
	return WriteSetRows(ctx, p, RowLock{}, scan, sql, args...)
}

// WriteSetRows is ReadSetRows for a statement that writes.
func WriteSetRows[T any](ctx context.Context, p *Postgres, lock RowLock, scan func(Row) (T, error), sql string, args ...any) ([]T, error) {
	var found []T
	s := &statement{lock: lock, sql: sql, args: args}
	s.each = func(row Row) error {
		value, err := scan(row)
		found = append(found[:s.rows], value) // The rows of a batch that was undone are overwritten.
		return err
	}
	if err := p.share(ctx, s); err != nil {
		return nil, err
	}
	return found[:s.rows], nil
}

type setRow struct {
	ctx context.Context
	db  *Postgres
	*statement
}

func (r setRow) Scan(dest ...any) error {
	r.each = func(row Row) error {
		if r.rows > 0 {
			return nil
		}
		return row.Scan(dest...)
	}
	if err := r.db.share(r.ctx, r.statement); err != nil || r.rows > 0 {
		return err
	}
	return pgx.ErrNoRows
}

// A set is the items of one execution: those of a set statement, or any other statement alone.
type set []*statement

// accepts keeps a row from being changed twice by one statement, which PostgreSQL does not do.
// Items must be offered in the order of their keys.
func (items set) accepts(s *statement) bool {
	last := items[len(items)-1]
	return last.each != nil && last.sql == s.sql && (!s.writes() || last.lock.Key != s.lock.Key)
}

func (items set) args() []any {
	if items[0].each == nil {
		return slices.Clip(items[0].args)
	}
	arrays := make([]any, 0, len(items[0].args)+2)
	for i, first := range items[0].args {
		if _, ok := first.(Children); ok {
			arrays = append(arrays, items.childArrays(i)...)
			continue
		}
		array := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(first)), len(items), len(items))
		for n, item := range items {
			array.Index(n).Set(reflect.ValueOf(item.args[i]))
		}
		arrays = append(arrays, array.Interface())
	}
	return arrays
}

func (items set) childArrays(arg int) []any {
	ordinals := []int64{}
	for n, item := range items {
		for range reflect.ValueOf(item.args[arg].(Children)[0]).Len() {
			ordinals = append(ordinals, int64(n+1))
		}
	}
	arrays := []any{ordinals}
	for column, first := range items[0].args[arg].(Children) {
		array := reflect.MakeSlice(reflect.TypeOf(first), 0, len(ordinals))
		for _, item := range items {
			array = reflect.AppendSlice(array, reflect.ValueOf(item.args[arg].(Children)[column]))
		}
		arrays = append(arrays, array.Interface())
	}
	return arrays
}

var errNoOrdinal = errors.New("the first column of a set statement is not the bigint ordinal of an item")

// read hands each row to its item.
func (items set) read(rows pgx.Rows) error {
	if only := items[0]; only.each == nil {
		only.err = only.read(rows)
		return nil
	}
	row := &afterOrdinal{rows: rows}
	for rows.Next() {
		n := ordinal(rows)
		if n < 1 || n > len(items) {
			return errNoOrdinal
		}
		item := items[n-1]
		item.err = cmp.Or(item.err, item.each(row))
		item.rows++
	}
	return nil
}

// ordinal returns 0 if the row has none. It does not use Scan, which plans only once for the targets of a result.
func ordinal(rows pgx.Rows) (n int) {
	values := rows.RawValues()
	switch {
	case len(values) == 0:
	case rows.FieldDescriptions()[0].Format == pgx.TextFormatCode:
		n, _ = strconv.Atoi(string(values[0]))
	case len(values[0]) == 8:
		n = int(binary.BigEndian.Uint64(values[0]))
	}
	return n
}

type afterOrdinal struct {
	rows pgx.Rows
	dest []any
}

func (r *afterOrdinal) Scan(dest ...any) error {
	r.dest = append(append(r.dest[:0], nil), dest...)
	return r.rows.Scan(r.dest...)
}
