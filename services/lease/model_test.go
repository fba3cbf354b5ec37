package lease_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

// modelLease is one session. Only a lease that a move cuts short ever runs out.
type modelLease struct {
	holder, worker string
	token          int64
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, first leases) {
		w, second, sessions := servicetest.NewWalk(t), start(t, first.url), []string{"A", "a", "fence:a", "tenant\x1fa"}
		model, live, workers := map[string]*modelLease{}, map[string]bool{"0": true}, []string{"0"}
		for _, key := range sessions {
			model[key] = &modelLease{}
		}
		first.open("0")
		holderOf := func(lease *modelLease) string {
			if lease.worker != "" && !live[lease.worker] {
				return ""
			}
			return lease.holder
		}
		var (
			l                   leases
			key, holder, worker string
			want                *modelLease
		)
		acquired := func(token int64, worker string) {
			require.Equal(t, holderOf(want) == "", token != 0)
			if token != 0 {
				require.Greater(t, token, want.token)
				*want = modelLease{holder, worker, token}
			}
		}
		w.Run(func() {
			l, key, holder = servicetest.Pick(w, first, second), servicetest.Pick(w, sessions...), servicetest.Pick(w, "x", "x:1", "$y")
			want, worker = model[key], servicetest.Pick(w, workers[max(0, len(workers)-3):]...)
		}, map[string]servicetest.Move{
			"acquire":              {Weight: 2, Make: func() { acquired(l.acquire(key, holder, long).GetToken(), "") }},
			"acquire for a worker": {Weight: 5, Make: func() { acquired(l.acquireFor(key, holder, worker).GetToken(), worker) }},
			"extend":               {Weight: 2, Make: func() { require.Equal(t, holderOf(want) == holder, l.extend(key, holder, long)) }},
			"release": {Weight: 4, Make: func() {
				if l.release(key, holder); want.holder == holder {
					want.holder, want.worker = "", ""
				}
			}},
			"run out": {Weight: 3, Make: func() {
				require.Equal(t, holderOf(want) == holder, l.extend(key, holder, time.Millisecond))
				if want.holder == holder && want.worker == "" {
					l.awaitExpiry(key)
					want.holder = ""
				}
			}},
			"open a worker": {Weight: 1, Make: func() {
				worker := fmt.Sprint(len(workers))
				l.open(worker)
				workers, live[worker] = append(workers, worker), true
			}},
			"extend a worker": {Weight: 1, Make: func() { require.Equal(t, live[worker], l.extendWorker(worker, long)) }},
			"lose a worker": {Weight: 1, Make: func() {
				l.runOut(worker)
				live[worker] = false
			}},
			"forget a worker": {Weight: 1, Make: func() {
				l.forget([]string{worker})
				for _, lease := range model {
					if lease.worker == worker && !live[worker] {
						lease.holder, lease.worker = "", ""
					}
				}
			}},
		}, func() {
			found := l.holder(key)
			require.Equal(t, holderOf(want), found.GetHolderId())
			if found != nil {
				require.Equal(t, *want, modelLease{found.GetHolderId(), found.GetWorkerKey(), found.GetToken()})
			}
			named := slices.DeleteFunc(slices.Clone(sessions), func(key string) bool { return model[key].worker != worker })
			require.ElementsMatch(t, named, l.held(worker))
			if held := l.heldBy(holder); held != "" {
				require.Equal(t, holder, holderOf(model[held]))
				return
			}
			for key, lease := range model {
				require.NotEqual(t, holder, holderOf(lease), "FindHeld missed %q", key)
			}
		})
	})
}
