package codec

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Version is the one format version that this package reads and writes.
const Version = 1

// UnknownKeys holds the members of a JSON object that this package has no field
// for, and must hold no other. They are written after the known ones, sorted by
// key, with their values unchanged but for white space.
type UnknownKeys map[string]stdjson.RawMessage

// UnknownVersionError reports a document of a version other than [Version].
type UnknownVersionError struct {
	// Document is "transcript", "totals" or "budget override".
	Document string
	Version  int64
}

func (e *UnknownVersionError) Error() string {
	return fmt.Sprintf("%s version %d is not supported: only version %d is", e.Document, e.Version, Version)
}

var errNotUTF8 = errors.New("not valid UTF-8")

var options = json.JoinOptions(
	// What passes through may repeat a key or escape a lone surrogate. Text
	// that really is not UTF-8 is refused by decode and by quote.
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
	json.WithMarshalers(json.MarshalFunc(quote)),
	json.Deterministic(true),
	json.ExperimentalSupportFormatTag(true), // for ISO 8601 durations
)

func quote(s string) ([]byte, error) { return jsontext.AppendQuote(nil, s) }

// trim removes what an editor or an export may put around a document.
func trim(document string) string {
	return strings.TrimSpace(strings.TrimPrefix(document, "\uFEFF"))
}

func isAbsent(document string) bool {
	document = trim(document)
	return document == "" || document == "null"
}

// decode fills in v, or leaves it alone if the document is absent.
func decode(name, document string, v any) error {
	if isAbsent(document) {
		return nil
	}
	err := errNotUTF8
	if utf8.ValidString(document) {
		err = json.Unmarshal([]byte(trim(document)), v, options)
	}
	if err != nil {
		return fmt.Errorf("decode %s: %w", name, err)
	}
	return nil
}

// decodeVersioned reads the version on its own first: another version may give
// a known key another type, and the error must name the version, not that key.
func decodeVersioned(name, document string, v any) error {
	var header struct {
		Version *int64 `json:"version"`
	}
	if err := decode(name, document, &header); err != nil {
		return err
	}
	if header.Version != nil && *header.Version != Version {
		return &UnknownVersionError{Document: name, Version: *header.Version}
	}
	return decode(name, document, v)
}

func encode(name string, v any) (string, error) {
	document, err := json.Marshal(v, options)
	if err == nil && !utf8.Valid(document) {
		err = errNotUTF8
	}
	if err != nil {
		return "", fmt.Errorf("encode %s: %w", name, err)
	}
	return string(document), nil
}

// nullable returns nil, written as null, for an optional text that is empty.
func nullable(s string, required bool) *string {
	if s == "" && !required {
		return nil
	}
	return &s
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
