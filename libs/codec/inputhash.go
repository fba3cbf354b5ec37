package codec

import (
	"crypto/sha256"
	"encoding/hex"
)

// InputHash returns the lowercase hex SHA-256 of a turn's input alone. It tells
// a retry from the reuse of an idempotency key for other input.
func InputHash(input string) string {
	sum := sha256.Sum256([]byte(input))
	return hex.EncodeToString(sum[:])
}
