package app

import (
	"context"
	"io"
	"net/http"
	"time"

	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

func (a *App) serveAdmin(recorder *telemetry.Telemetry, pools *backend.Pools, loops *lifecycle.Loops) (err error) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", recorder.Scrape)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if !a.ready.Load() {
			http.Error(w, "starting or draining", http.StatusServiceUnavailable)
		} else if err := pools.Ping(ctx); err != nil {
			a.log.WarnContext(ctx, "not ready", "error", err)
			http.Error(w, "a store cannot be used: the log has the cause", http.StatusServiceUnavailable)
		} else {
			_, _ = io.WriteString(w, "ok\n")
		}
	})
	a.Admin, err = a.listen(loops, recorder, endpoint{"admin", "--admin-listen", a.config.AdminListen, a.config.Security.AdminTLS, "", adminConnections}, mux)
	return err
}
