package simulation

import (
	"slices"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

// sdk is what a worker with one lease keeps.
type sdk struct {
	*worker
	registered protocol.Worker
	stream     *workers.Attachment

	heart, claimer *task
	// sent and confirmed number the heartbeats. Another is due at once while wanted is ahead of them.
	sent, confirmed, wanted int
	offers                  int32
	lastNumber              int64
	asking, unanswered      []int64
}

func (k *worker) startSDK() {
	w, s := k.w, &sdk{worker: k}
	k.sdk = s
	s.heart = w.spawn(k.process, func() {
		s.register()
		s.claimer, k.listener = w.spawn(k.process, s.findSessions), w.spawn(k.process, s.listen)
		for {
			w.await(lease/3, func() bool { return s.wanted > s.sent })
			s.heartbeat()
		}
	})
}

func (s *sdk) register() {
	for {
		next := protocol.Worker{Key: keys.Scope(s.tenant, s.w.name(s.name+"-")), Agent: agent, Lease: lease}
		if _, err := command("Register", nil, func(r *request) error { return r.Register(r, next, nil) }).try(s.w); err == nil {
			if s.stream != nil {
				s.stream.Close()
			}
			s.registered, s.stream = next, s.w.attached.Attach(next.Key, next.AgentKey())
			return
		}
		s.w.sleep(lease / 6)
	}
}

func (s *sdk) heartbeat() {
	s.sent++
	registered := s.registered
	known := &sessionv1.HeartbeatRequest{Claims: slices.Clone(s.asking), LastClaimNumber: s.lastNumber, UnansweredClaims: slices.Clone(s.unanswered)}
	for _, h := range s.holdings {
		if known.Claims = append(known.Claims, h.id()); h.running {
			known.RunningSessionIds = append(known.RunningSessionIds, h.session.id)
		}
	}
	hints, err := newCall("Heartbeat", nil, func(r *request) ([]*sessionv1.Hint, error) {
		err := r.Heartbeat(r, registered, nil)
		if err != nil && !fault.LeaseLost.Is(err) {
			return nil, err
		}
		hints, _, checkErr := r.CheckClaims(r, registered, known, "")
		s.w.checkError(nil, r.name, checkErr)
		return hints, err
	}).try(s.w)
	switch {
	case fault.LeaseLost.Is(err):
		s.register()
		for _, h := range s.holdings {
			h.lost = true
			s.w.wake(h.task)
		}
	case err != nil:
		return
	default:
		s.hear(hints)
	}
	s.confirmed = s.sent
	s.offer(1)
}

// askForHeartbeat returns the number of one that has yet to be sent.
func (s *sdk) askForHeartbeat() int {
	s.wanted = s.sent + 1
	s.w.wake(s.heart)
	return s.wanted
}

// currentKey makes sure that the worker's lease has not expired.
func (s *sdk) currentKey() string {
	for wanted := s.askForHeartbeat(); s.confirmed < wanted; {
		s.w.sleep(s.w.upTo(20 * time.Millisecond))
	}
	return s.registered.Key
}

func (s *sdk) listen() {
	for {
		var news workers.News
		s.w.await(time.Hour, func() bool {
			news = s.stream.Take()
			return news.Expired || len(news.Hints)+len(news.Interrupted)+int(news.Offers) > 0
		})
		s.hear(news.Hints)
		if s.offer(news.Offers); news.Expired {
			s.askForHeartbeat()
		}
		if registered := s.registered; len(news.Interrupted) > 0 {
			hints, _ := newCall("Attach", nil, func(r *request) ([]*sessionv1.Hint, error) {
				return r.RunningHints(r, registered, news.Interrupted)
			}).try(s.w) // A heartbeat repeats them.
			s.hear(hints)
		}
	}
}

func (s *sdk) hear(hints []*sessionv1.Hint) {
	for _, hint := range hints {
		for _, h := range s.holdings {
			if hint.GetClaimId() != h.id() && (hint.GetClaimId() != 0 || hint.GetSessionId() != h.session.id) {
				continue
			}
			s.w.logf(h.session, "%s hears %v", s.name, hint.GetKind())
			switch hint.GetKind() {
			case sessionv1.HintKind_HINT_KIND_INTERRUPT:
				h.stop(hint.GetTurnId())
			case sessionv1.HintKind_HINT_KIND_YIELD:
				h.yield = true
			case sessionv1.HintKind_HINT_KIND_LOST:
				h.lost = true
			default:
				h.inputWaiting = true
			}
			s.w.wake(h.task)
		}
	}
}

func (s *sdk) offer(count int32) {
	s.offers += count
	s.w.wake(s.claimer)
}

func (s *sdk) findSessions() {
	for {
		s.w.await(time.Hour, func() bool { return s.offers > 0 })
		s.offers--
		s.lastNumber++
		number := s.lastNumber
		s.asking = append(s.asking, number)
		s.w.spawn(s.process, func() { s.claim(number) })
	}
}

// claim never repeats a number.
func (s *sdk) claim(number int64) {
	terms := protocol.Terms{Agent: agent, HolderID: s.registered.HolderID(s.name, number), WorkerKey: s.registered.Key, Lease: lease, Retryable: true}
	got, err := s.claimCall(terms, true).try(s.w)
	s.asking = slices.DeleteFunc(s.asking, func(other int64) bool { return other == number })
	if fault.IsUnavailable(err) {
		s.unanswered = append(s.unanswered, number)
	} else if err == nil && got.Record != nil {
		s.hold(got)
		s.offer(1)
	}
}
