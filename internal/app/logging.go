package app

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"aimon.example/sessiond.git/internal/telemetry"
)

// Logging holds the flags of the log.
type Logging struct {
	LogLevel  slog.Level `default:"info" help:"The least level that is logged: debug, info, warn or error."`
	LogFormat logFormat  `default:"text" help:"The format of the log: text or json."`
}

type logFormat string

func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(strings.ToLower(strings.TrimSpace(string(text)))); *f != "text" && *f != "json" {
		return fmt.Errorf("%q is neither text nor json", text)
	}
	return nil
}

func (l Logging) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.LogLevel}
	if l.LogFormat == "json" {
		return slog.New(telemetry.LogTraces(slog.NewJSONHandler(w, options)))
	}
	return slog.New(telemetry.LogTraces(slog.NewTextHandler(w, options)))
}
