package check

import (
	"mime"
	"strings"
)

const maxContentTypeBytes = 255

// ContentType checks a file's media type.
func ContentType(field, contentType string) error {
	mediaType, _, err := mime.ParseMediaType(contentType)
	printable := !strings.ContainsFunc(contentType, func(r rune) bool { return r < ' ' || r > '~' })
	return That(err == nil && strings.Contains(mediaType, "/") && printable && len(contentType) <= maxContentTypeBytes,
		"%s must be a media type such as image/jpeg, in at most %d characters of ASCII", field, maxContentTypeBytes)
}
