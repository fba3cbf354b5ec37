package store

import (
	"strings"
	"unicode/utf8"
)

// eraseBatch is how many values one EraseValues removes. If they are chunks, that is one file of the largest size,
// which SQLite must overwrite while every other write waits.
const eraseBatch = 128

// expiryChunk is how many groups one transaction removes. Each may be large, and a call that is cut short must keep its progress.
const expiryChunk = 16

// inChunks calls remove until it has removed limit groups, or finds none.
func inChunks(limit int, remove func(limit int) (int, error)) (total int, err error) {
	for total < limit {
		removed, err := remove(min(limit-total, expiryChunk))
		if total += removed; err != nil || removed == 0 {
			return total, err
		}
	}
	return total, nil
}

// Fit returns how many of the values with these sizes, which come in order, the query takes.
func (q ValueQuery) Fit(sizes []int64) (count int) {
	for start := int64(0); count < min(len(sizes), q.Limit) && start < q.MaxBytes; count++ {
		start += sizes[count]
	}
	return count
}

// Fit is as in ValueQuery.
func (q NameQuery) Fit(sizes []int64) int {
	return ValueQuery{Limit: q.Limit, MaxBytes: q.MaxBytes}.Fit(sizes)
}

// pastAllNames sorts after any name of up to 1 KiB. It is UTF-8, since some databases take no other text.
var pastAllNames = strings.Repeat(string(utf8.MaxRune), 1<<10/utf8.UTFMax+1)

// Range returns the least name that the query may select, and the least after that which it may not.
func (q NameQuery) Range() (from, to string) {
	from, to = q.Prefix, q.Prefix+pastAllNames
	switch {
	case q.After == "":
		return from, to
	case q.Reverse:
		return from, min(to, q.After)
	}
	return max(from, q.After+"\x01"), to
}
