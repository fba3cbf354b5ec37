package api

import (
	"mime"
	"net/http"
	"regexp"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const opaqueType = "application/octet-stream"

var isCharsetName = regexp.MustCompile(`^[\w-]+$`).MatchString

const (
	inline     = "inline"
	attachment = "attachment"
)

// passiveTypes are those that no browser runs as a page or a script of the file's origin, each with its disposition.
// Any other is served as opaqueType, since a page may make a blob of the reply, which keeps the type and no other header.
var passiveTypes = map[string]string{
	"image/avif": inline, "image/gif": inline, "image/jpeg": inline, "image/png": inline, "image/webp": inline,
	"audio/mp4": inline, "audio/mpeg": inline, "audio/ogg": inline, "audio/wav": inline, "audio/webm": inline,
	"video/mp4": inline, "video/webm": inline, "text/plain": inline,
	"application/json": attachment, "application/pdf": attachment, "image/heic": attachment, "image/heif": attachment,
	"text/csv": attachment, "text/markdown": attachment,
}

func etagOf(file *sessionv1.File) string { return `"` + file.GetSha256() + `"` }

// describeFile sets the headers of a file's content.
func describeFile(header http.Header, file *sessionv1.File) {
	served, disposition := opaqueType, attachment
	// The type is written anew, so that a browser cannot read another out of its parameters.
	if mediaType, parameters, _ := mime.ParseMediaType(file.GetContentType()); passiveTypes[mediaType] != "" {
		served, disposition = mediaType, passiveTypes[mediaType]
		if charset := parameters["charset"]; isCharsetName(charset) {
			served += "; charset=" + charset
		}
	}
	header.Set("Content-Type", served)
	header.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": file.GetName()}))
	header.Set("ETag", etagOf(file))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	// A gateway that asks for no token must not lend its files to any site's <img>.
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	// Each use of a cached copy is checked with the gateway, and so is its token.
	header.Set("Cache-Control", "private, no-cache")
	forbidBuffering(header.Set)
}
