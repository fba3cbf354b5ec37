package client

import "context"

// BeginClaims leaves n claim calls under way, which count as held sessions do.
func (w *Worker) BeginClaims(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		_, err = w.beginClaim(nil)
	}
	return err
}

// RenewNow returns the outcome of a heartbeat.
func (w *Worker) RenewNow(ctx context.Context) error { return w.renewNow(ctx) }

// CheckAllClaims does what follows a release that has failed.
func (w *Worker) CheckAllClaims() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.releaseByHeartbeat(0, false)
}

// KnownVersion is -1 if the next turn has to load the transcript.
func (s *LiveSession) KnownVersion() int64 { return *s.stored.knownVersion() }
