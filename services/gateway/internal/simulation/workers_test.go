package simulation

import (
	"slices"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// A worker has a lease for each claim, as one in curl does, or else one for all, as an SDK's does.
type worker struct {
	*process
	w        *world
	tenant   string
	holdings []*holding
	// sdk is nil in a worker of the first kind.
	sdk *sdk
	// listener is the task that bells wake.
	listener *task
}

func (w *world) startWorker(tenant string) *worker {
	k := &worker{w: w, tenant: tenant}
	if w.chance(w.mix.sdk) {
		k.process = &process{name: w.name("sdk")}
		k.startSDK()
	} else {
		k.process = &process{name: w.name("curl")}
		w.spawn(k.process, k.runCurl)
	}
	return k
}

// A grant is the reply to a claim.
type grant struct {
	protocol.Grant
	started *protocol.Started
}

// claimCall asks for any session that has work, or now and then for a particular one.
func (k *worker) claimCall(terms protocol.Terms, start bool) call[grant] {
	w := k.w
	terms.Handler = w.handler()
	if s := pick(w, w.roots...); w.mishap(0.1) && tenantOf(s) == k.tenant {
		return newCall("Claim", s, func(r *request) (got grant, err error) {
			got.Grant, err = r.TryClaim(r, s.key, terms)
			w.granted(got.Grant)
			return got, err
		})
	}
	return newCall("ClaimNext", nil, func(r *request) (got grant, err error) {
		if got.Grant, got.started, err = r.ClaimNext(r, k.tenant, terms, start); err == nil {
			w.granted(got.Grant)
			w.handedOut(r, got.Claim, got.started)
		}
		return got, err
	})
}

func (w *world) handler() protocol.Handler { return protocol.Handler{Durable: w.mix.durable} }

func tenantOf(s *session) string {
	tenant, _ := keys.Split(s.key)
	return tenant
}

// hold serves a session in a task of its own.
func (k *worker) hold(got grant) *holding {
	h := &holding{worker: k, claim: got.Claim, session: k.w.session(got.Claim.SessionKey), version: -1}
	k.holdings = append(k.holdings, h)
	h.task = k.w.spawn(k.process, func() {
		h.serve(got.started)
		k.holdings = slices.DeleteFunc(k.holdings, func(other *holding) bool { return other == h })
	})
	return h
}

func (k *worker) runCurl() {
	w := k.w
	for ; ; w.sleep(w.upTo(time.Second)) {
		terms := protocol.Terms{Agent: agent, HolderID: w.name(k.name + "#"), Lease: lease, Retryable: w.chance(0.7)}
		send := call[grant].try
		if terms.Retryable {
			send = call[grant].retry
		}
		if got, err := send(k.claimCall(terms, w.chance(0.5)), w); err == nil && got.Record != nil {
			k.renew(k.hold(got))
		}
	}
}

// renew goes on until the holding is over. Now and then it forgets to for longer than the lease.
func (k *worker) renew(h *holding) {
	w := k.w
	for w.sleep(w.upTo(lease / 3)); len(k.holdings) > 0; w.sleep(lease / 3) {
		if w.mishap(w.mix.mischief) {
			w.sleep(w.trouble(lease + w.upTo(lease)))
		}
		news, err := newCall("Renew", h.session, func(r *request) (*sessionv1.RenewResponse, error) {
			if err := r.Renew(r, h.claim); err != nil {
				return nil, err
			}
			return r.News(r, h.claim)
		}).retry(w)
		h.stop(news.GetInterruptTurnId())
		h.yield, h.lost = h.yield || news.GetYield(), h.lost || fault.LeaseLost.Is(err)
		w.wake(h.task)
	}
}
