package lease_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

// modelLease is one session. Only a lease that a move cuts short ever runs out.
type modelLease struct {
	holder string
	token  int64
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, first leases) {
		w, second := servicetest.NewWalk(t), start(t, first.url)
		model := map[string]*modelLease{"a": {}, "A": {}, "fence:a": {}, "tenant\x1fa": {}}
		var (
			l           leases
			key, holder string
			want        *modelLease
		)
		w.Run(func() {
			l, key, holder = servicetest.Pick(w, first, second), servicetest.Pick(w, "a", "A", "fence:a", "tenant\x1fa"), servicetest.Pick(w, "x", "x:1", "$y")
			want = model[key]
		}, map[string]servicetest.Move{
			"acquire": {Weight: 4, Make: func() {
				won := l.acquire(key, holder, long)
				require.Equal(t, want.holder == "", won != nil)
				if won != nil {
					require.Greater(t, won.GetToken(), want.token)
					*want = modelLease{holder, won.GetToken()}
				}
			}},
			"extend": {Weight: 2, Make: func() { require.Equal(t, want.holder == holder, l.extend(key, holder, long)) }},
			"release": {Weight: 3, Make: func() {
				if l.release(key, holder); want.holder == holder {
					want.holder = ""
				}
			}},
			"run out": {Weight: 2, Make: func() {
				require.Equal(t, want.holder == holder, l.extend(key, holder, time.Millisecond))
				if want.holder == holder {
					l.awaitExpiry(key)
					want.holder = ""
				}
			}},
		}, func() {
			found := l.holder(key)
			require.Equal(t, want.holder, found.GetHolderId())
			if found != nil {
				require.Equal(t, want.token, found.GetToken())
			}
			if held := l.heldBy(holder); held != "" {
				require.Equal(t, holder, model[held].holder)
				return
			}
			for key, lease := range model {
				require.NotEqual(t, holder, lease.holder, "FindHeld missed %q", key)
			}
		})
	})
}
