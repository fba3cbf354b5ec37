package api

import (
	"context"
	"net/http"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// Connect flushes a stream after each message, which costs both ends a system call. A flusher lets messages that are ready together share one.
type flusher struct {
	http.ResponseWriter
	paused bool
}

type flusherKey struct{}

func deferFlushes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == sessionv1.TurnServiceEventsProcedure || r.URL.Path == sessionv1.WorkerServiceBatchProcedure {
			f := &flusher{ResponseWriter: w}
			w, r = f, r.WithContext(context.WithValue(r.Context(), flusherKey{}, f))
		}
		next.ServeHTTP(w, r)
	})
}

func flusherOf(ctx context.Context) *flusher { return ctx.Value(flusherKey{}).(*flusher) }

// pause ignores Connect's flushes until resume is called.
func (f *flusher) pause() (resume func()) {
	f.paused = true
	return func() { f.paused = false }
}

// Flush is what Connect calls. The next write reports a failure.
func (f *flusher) Flush() {
	if !f.paused {
		_ = f.flushNow()
	}
}

func (f *flusher) flushNow() error { return http.NewResponseController(f.ResponseWriter).Flush() }
