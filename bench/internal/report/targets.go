package report

import (
	"fmt"
	"math"
)

// MaxTokenDelayMillis is the p99 under which streams count as held.
const MaxTokenDelayMillis = 250

// The sizes that the targets speak of. A run of another size does not meet them.
const (
	targetStreams = 32
	targetStored  = 1_000_000
	targetBusy    = 10_000
	targetIdle    = 100_000
)

type target struct {
	name     string
	measured float64
	atLeast  bool
	bound    float64
}

func (t target) verdict() string {
	switch {
	case math.IsNaN(t.measured):
		return "not measured"
	case t.atLeast && t.measured >= t.bound, !t.atLeast && t.measured <= t.bound:
		return "met"
	default:
		return "**missed**"
	}
}

// best is NaN unless every peer was measured, since the missing one may be the best.
func best(peers []string, better func(a, b float64) float64, figure func(peer string) float64) float64 {
	result := figure(peers[0])
	for _, peer := range peers[1:] {
		result = better(result, figure(peer))
	}
	return result
}

// atSize is the median, if the run had as many sessions as the target speaks of.
func (r *Results) atSize(key Key, sessions float64, metric Metric) float64 {
	if r.median(key, Sessions) != sessions {
		return math.NaN()
	}
	return r.median(key, metric)
}

func (r *Results) stepTargets() (all []target) {
	for _, shape := range StepShapes {
		cpu := func(subject string) float64 { return r.median(Key{Steps, subject, shape}, CPU) }
		for _, peer := range []string{DBOS, Temporal} {
			all = append(all, target{name: fmt.Sprintf("Ten repeatable steps: CPU over %s's, %s", peer, shape), measured: cpu(Repeatable) / cpu(peer), bound: 1})
		}
	}
	overFirst := func(metric Metric) float64 {
		return r.median(keyOf(Journal, LastSteps), metric) / r.median(keyOf(Journal, FirstSteps), metric)
	}
	return append(all,
		target{name: "A turn's last 100 of 1,000 steps over its first: CPU", measured: overFirst(CPU), bound: 1.3},
		target{name: "A turn's last 100 of 1,000 steps over its first: bytes written", measured: overFirst(WAL), bound: 1.3})
}

func (r *Results) targets() (all []target) {
	atLeast := func(bound, measured float64, name string, args ...any) {
		all = append(all, target{fmt.Sprintf(name, args...), measured, true, bound})
	}
	atMost := func(bound, measured float64, name string, args ...any) {
		all = append(all, target{fmt.Sprintf(name, args...), measured, false, bound})
	}

	streamed := func(metric Metric) func(string) float64 {
		return func(subject string) float64 { return r.atSize(keyOf(Streamed, subject), targetStreams, metric) }
	}
	cpu, firstToken := streamed(CPU), streamed(FirstToken)
	atLeast(4, best(streamedPeers, math.Min, cpu)/cpu(GoWorker), "Streamed turn: the best peer's CPU over sessiond's")
	atMost(40, streamed(Statements)(GoWorker), "Streamed turn: statements")
	atMost(35, streamed(WAL)(GoWorker), "Streamed turn: WAL, KB")
	atMost(44, streamed(P50)(GoWorker), "Streamed turn: token delay p50, ms")
	atMost(99, streamed(P99)(GoWorker), "Streamed turn: token delay p99, ms")
	atMost(1, firstToken(GoWorker)/best(streamedPeers, math.Min, firstToken), "Streamed turn: the first token's delay over the best peer's")
	streams := func(subject string) float64 { return r.median(keyOf(Capacity, subject), Streams) }
	atLeast(4, streams(GoWorker)/best(capacityPeers, math.Max, streams), "Streams held over the best peer's")
	behindWorker := func(subject string) float64 { return streamed(ServerCPU)(subject) + streamed(DatabaseCPU)(subject) }
	atMost(1.3, behindWorker(PythonWorker)/behindWorker(GoWorker), "Python worker over Go's: server and database CPU")
	atMost(1.3, behindWorker(TypeScriptWorker)/behindWorker(GoWorker), "TypeScript worker over Go's: server and database CPU")
	atMost(3, cpu(OnMongo)/cpu(GoWorker), "MongoDB over PostgreSQL: CPU of a streamed turn")
	atMost(1.5, r.median(keyOf(Readers, ManyReaders), Statements)/r.median(keyOf(Readers, OneReader), Statements), "100 readers over one: statements")

	rate := func(subject string, shape Shape) float64 { return r.median(Key{Instant, subject, shape}, Rate) }
	overPeers := func(subject string, shape Shape) float64 {
		return rate(subject, shape) / best(instantPeers, math.Max, func(peer string) float64 { return rate(peer, shape) })
	}
	atLeast(1.5, overPeers(Held, Shape{32, 20}), "Held: rate over the fastest peer's, %s", Shape{32, 20})
	atLeast(2, overPeers(Held, Shape{32, 200}), "Held: rate over the fastest peer's, %s", Shape{32, 200})
	for _, shape := range []Shape{{32, 20}, {32, 200}} {
		atLeast(1, overPeers(Fresh, shape), "Fresh claims: rate over the fastest peer's, %s", shape)
	}
	for _, shape := range Shapes {
		atLeast(0.5, rate(Split, shape)/rate(OneGateway, shape), "Seven processes: rate over that of one, %s", shape)
	}

	short, long := keyOf(Growth, ShortHistory), keyOf(Growth, LongHistory)
	atMost(1.3, r.median(long, Mean)/r.median(short, Mean), "20 MB of history over 20 KB: time")
	atMost(1.3, r.median(long, WAL)/r.median(short, WAL), "20 MB of history over 20 KB: bytes written")

	for _, full := range []struct {
		subject, name string
		sessions      float64
	}{{StoredSessions, "A million stored", targetStored}, {BusySessions, "10,000 busy", targetBusy}} {
		overEmpty := func(metric Metric) float64 {
			return r.atSize(keyOf(Scale, full.subject), full.sessions, metric) / r.median(keyOf(Scale, EmptyStore), metric)
		}
		atMost(1.5, overEmpty(SubmitP50), "%s sessions over none: Submit's p50", full.name)
		atMost(1.5, overEmpty(ClaimNextP50), "%s sessions over none: ClaimNext's p50", full.name)
	}

	eventRate := func(subject string) float64 { return r.median(keyOf(Events, subject), Rate) }
	atLeast(3, eventRate(EventsOnPostgres)/eventRate(NotifyEach), "Events: rate over one insert and NOTIFY each")

	idle := func(metric Metric) float64 { return r.atSize(keyOf(Idle, Held), targetIdle, metric) }
	atMost(256, idle(PeakMemory), "100,000 idle sessions: the gateway's peak memory, MiB")
	atMost(50, idle(IdleStatements), "100,000 idle sessions: statements a second")
	atMost(0.1, idle(Looks)/idle(Workers), "A new turn: looks for work over waiting workers")
	return all
}
