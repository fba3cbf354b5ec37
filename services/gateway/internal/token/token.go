// Package token makes the opaque strings of the API: claims, workers, cursors and page tokens.
//
// A token is not signed, and grants nothing: it is checked against the
// stores, within the caller's tenant. Its checksum turns a damaged token, or
// one made for something else, into a clear error.
package token

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"

	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	checksumSize = 4
	maxLength    = 8 << 10
)

// A Kind is one sort of token, holding a T.
type Kind[T any] struct {
	// Field is the request field that carries it.
	Field string
	// Purpose completes the sentence "it is not ...".
	Purpose string
}

// Seal encodes a value, for use within one scope: a tenant or a session key.
func (k Kind[T]) Seal(scope string, value T) string {
	payload, err := json.Marshal(value)
	if err != nil {
		panic(err) // Tokens hold only strings and integers.
	}
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(payload, k.checksum(scope, payload)))
}

// Open undoes Seal.
func (k Kind[T]) Open(scope, token string) (value T, err error) {
	if token == "" {
		return value, fault.InvalidField.Errorf("%s is empty", k.Field)
	}
	if len(token) <= maxLength {
		raw, err := base64.RawURLEncoding.DecodeString(token)
		if end := len(raw) - checksumSize; err == nil && end > 0 &&
			binary.BigEndian.Uint32(raw[end:]) == k.checksum(scope, raw[:end]) && json.Unmarshal(raw[:end], &value) == nil {
			return value, nil
		}
	}
	return value, k.Refuse()
}

// Refuse returns the error for a token that is not of this kind.
func (k Kind[T]) Refuse() error { return fault.InvalidField.Errorf("%s is not %s", k.Field, k.Purpose) }

// OpenOptional is Open, but gives the zero value for an empty token.
func (k Kind[T]) OpenOptional(scope, token string) (value T, err error) {
	if token == "" {
		return value, nil
	}
	return k.Open(scope, token)
}

func (k Kind[T]) checksum(scope string, payload []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(k.Field+"\x00"+scope+"\x00")), crc32.IEEETable, payload)
}
