// Package turnid makes and reads the ids of turns. An id holds the turn's number
// in its session, so that the ledger's stores need no index of ids.
package turnid

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// MaxLength is that of the longest id that New makes.
const MaxLength = 34

// New returns an id with a random part, which keeps it from coming up again in another session or in a replaced ledger.
func New(number int64) string {
	return fmt.Sprintf("t%d-%s", number, strings.ToLower(rand.Text()[:16]))
}

// Number returns 0, which no turn has, for an id that is not of New's making.
func Number(id string) int64 {
	digits, _, _ := strings.Cut(strings.TrimPrefix(id, "t"), "-")
	// The bound is exact in Lua, and leaves room to count on.
	number, err := strconv.ParseUint(digits, 10, 52)
	if err != nil {
		return 0
	}
	return int64(number)
}
