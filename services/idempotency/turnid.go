package idempotency

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// newTurnID holds the entry's seq, so that stores need no index of ids. The random
// part keeps an id from coming up again, in another session or in a replaced ledger.
func newTurnID(seq int64) string {
	return fmt.Sprintf("t%d-%s", seq, strings.ToLower(rand.Text()[:16]))
}

// seqOf returns 0, which no entry has, for an id that is not of newTurnID's making.
func seqOf(turnID string) int64 {
	digits, _, _ := strings.Cut(strings.TrimPrefix(turnID, "t"), "-")
	seq, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0
	}
	return seq
}
