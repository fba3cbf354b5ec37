package store

import (
	"cmp"
	"strings"
	"time"
)

// EndOfTime is later than any ActiveAt.
var EndOfTime = time.Date(10001, time.January, 1, 0, 0, 0, 0, time.UTC)

// Active returns the ActiveAt that the row has once it is stored.
func (r Row) Active() time.Time {
	if r.ActiveAt.IsZero() {
		return r.UpdatedAt
	}
	return r.ActiveAt
}

// Compare is below 0 if a comes before b in the filter's order.
func (f Filter) Compare(a, b Row) int {
	if f.Recent {
		return cmp.Or(b.ActiveAt.Compare(a.ActiveAt), strings.Compare(b.Key, a.Key))
	}
	return strings.Compare(a.Key, b.Key)
}

// Follows reports whether a row comes after the filter's start.
func (f Filter) Follows(r Row) bool {
	return f.Compare(Row{Key: f.AfterKey, ActiveAt: f.AfterActiveAt}, r) < 0
}
