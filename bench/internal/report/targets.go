package report

import (
	"fmt"
	"math"
)

// The sizes that the targets speak of. A smaller run does not meet them.
const (
	TargetStored = 1_000_000
	TargetBusy   = 10_000
	TargetLive   = 10_000
)

// A target bounds a ratio.
type target struct {
	name    string
	ratio   float64
	atLeast bool
	bound   float64
}

func (t target) verdict() string {
	switch {
	case math.IsNaN(t.ratio):
		return "not measured"
	case t.atLeast && t.ratio >= t.bound, !t.atLeast && t.ratio <= t.bound:
		return "met"
	default:
		return "**missed**"
	}
}

// bestPeer is NaN unless every peer was measured, since the missing one may be the best.
func (r *Results) bestPeer(shape Shape, metric Metric, better func(a, b float64) float64) float64 {
	best := r.median(Key{Turns, Peers[0], shape}, metric)
	for _, peer := range Peers[1:] {
		best = better(best, r.median(Key{Turns, peer, shape}, metric))
	}
	return best
}

// atSize is the median, if the run had as many sessions as the target speaks of.
func (r *Results) atSize(key Key, sessions float64, metric Metric) float64 {
	if r.median(key, Sessions) < sessions {
		return math.NaN()
	}
	return r.median(key, metric)
}

func (r *Results) targets() (all []target) {
	atLeast := func(bound, ratio float64, name string, args ...any) {
		all = append(all, target{fmt.Sprintf(name, args...), ratio, true, bound})
	}
	atMost := func(bound, ratio float64, name string, args ...any) {
		all = append(all, target{fmt.Sprintf(name, args...), ratio, false, bound})
	}
	rate := func(subject string, shape Shape) float64 { return r.median(Key{Turns, subject, shape}, Rate) }
	overPeers := func(subject string, shape Shape) float64 {
		return rate(subject, shape) / r.bestPeer(shape, Rate, math.Max)
	}

	atLeast(2, overPeers(Held, Shape{32, 20}), "Held: rate over the fastest peer's, %s", Shape{32, 20})
	atLeast(4, overPeers(Held, Shape{32, 200}), "Held: rate over the fastest peer's, %s", Shape{32, 200})
	for _, shape := range []Shape{{1, 20}, {1, 200}} {
		atMost(1, r.median(Key{Turns, Held, shape}, P50)/r.bestPeer(shape, P50, math.Min), "Held: p50 over the best peer's, %s", shape)
	}
	for _, shape := range Shapes {
		atLeast(1, overPeers(Fresh, shape), "Fresh claims: rate over the fastest peer's, %s", shape)
	}
	for _, shape := range Shapes {
		atLeast(0.5, rate(Split, shape)/rate(Held, shape), "Seven processes: rate over that of one, %s", shape)
	}

	short, long := Key{Scenario: Growth, Subject: ShortHistory}, Key{Scenario: Growth, Subject: LongHistory}
	atMost(1.3, r.median(long, Mean)/r.median(short, Mean), "20 MB of history over 20 KB: time")
	atMost(1.3, r.median(long, WAL)/r.median(short, WAL), "20 MB of history over 20 KB: bytes written")

	for _, full := range []struct {
		subject, name string
		sessions      float64
	}{{StoredSessions, "A million stored", TargetStored}, {BusySessions, "10,000 busy", TargetBusy}} {
		overEmpty := func(metric Metric) float64 {
			return r.atSize(Key{Scenario: Scale, Subject: full.subject}, full.sessions, metric) / r.median(Key{Scenario: Scale, Subject: EmptyStore}, metric)
		}
		atMost(1.5, overEmpty(SubmitP50), "%s sessions over none: Submit's p50", full.name)
		atMost(1.5, overEmpty(ClaimNextP50), "%s sessions over none: ClaimNext's p50", full.name)
	}

	eventRate := func(subject string) float64 { return r.median(Key{Scenario: Events, Subject: subject}, Rate) }
	atLeast(3, eventRate(EventsOnPostgres)/eventRate(NotifyEach), "Events: rate over one insert and NOTIFY each")

	live := func(metric Metric) float64 { return r.atSize(Key{Scenario: Live, Subject: HTTP2}, TargetLive, metric) }
	atMost(1, live(PeakMemory)/1024, "10,000 live sessions: peak memory over 1 GiB")
	atMost(1.5, live(IdleStatements)/live(RenewalsDue), "10,000 idle sessions: statements over renewals")
	atMost(0.1, live(Looks)/live(WaitingWorkers), "A new turn: looks for work over waiting workers")
	return all
}
