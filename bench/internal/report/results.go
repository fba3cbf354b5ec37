// Package report holds what the benchmark measured, and writes it as tables and a plot.
package report

import (
	"math"
	"slices"
	"strings"
)

// The scenarios.
const (
	Streamed = "streamed"
	Capacity = "capacity"
	Readers  = "readers"
	Instant  = "instant"
	Steps    = "steps"
	Journal  = "journal"
	Growth   = "growth"
	Scale    = "scale"
	Idle     = "idle"
	Events   = "events"
	Savers   = "savers"
)

// The subjects.
const (
	GoWorker         = "sessiond, Go worker"
	PythonWorker     = "sessiond, Python worker"
	TypeScriptWorker = "sessiond, TypeScript worker"
	OnMongo          = "sessiond on MongoDB"
	OnRedis          = "sessiond on Redis"
	OnSQLite         = "sessiond on SQLite"
	DBOSDefaults     = "DBOS Go, defaults"
	DBOSBatched      = "DBOS Go, batched by the application"
	Temporal         = "Temporal"
	Bound            = "Bound"

	OneReader   = "1 reader"
	ManyReaders = "100 readers"

	Held            = "sessiond, held"
	Fresh           = "sessiond, fresh claims"
	OneGateway      = "sessiond, one gateway"
	Split           = "sessiond, seven processes"
	Direct          = "Direct SQL"
	DBOS            = "DBOS Go"
	LangGraphJS     = "LangGraph JS"
	LangGraphPython = "LangGraph Python"
	Floor           = "Floor"

	Repeatable    = "sessiond, repeatable steps"
	NotRepeatable = "sessiond, steps that are not repeatable"
	NoSteps       = "sessiond, a plain turn with no steps"
	TemporalLocal = "Temporal, local activities"

	PostgresSaver = "PostgreSQL saver"
	SessiondSaver = "SessiondSaver"

	FirstSteps = "Steps 1 to 100"
	LastSteps  = "Steps 901 to 1,000"

	ShortHistory = "20 KB"
	LongHistory  = "20 MB"

	EmptyStore     = "Empty"
	StoredSessions = "Stored sessions"
	BusySessions   = "Busy sessions"

	EventsOnPostgres = "sessiond on PostgreSQL"
	NotifyEach       = "One insert and NOTIFY each"
)

// The peers that sessiond is to beat. The floor and the bound are none, since they read no history.
var (
	streamedPeers = []string{DBOS, DBOSDefaults, Temporal}
	capacityPeers = []string{DBOS, Temporal}
	instantPeers  = []string{Direct, DBOS, LangGraphJS, LangGraphPython}
)

// A Metric names a figure.
type Metric string

// The metrics. Bytes, statements and CPU times are for one turn, unless they are named idle or the journal scenario has them, for one step.
// For streamed turns and events, P50 and P99 are of the delay.
const (
	Rate        Metric = "perSecond"
	Mean        Metric = "meanMs"
	P50         Metric = "p50Ms"
	P99         Metric = "p99Ms"
	MeanHistory Metric = "meanHistory"
	WAL         Metric = "walKB"
	Statements  Metric = "statements"
	CPU         Metric = "cpuMs"
	DatabaseCPU Metric = "databaseCpuMs"
	ServerCPU   Metric = "serverCpuMs"
	ClientCPU   Metric = "clientCpuMs"

	// MovedMean is Mean for turns whose thread was last in another process.
	MovedMean Metric = "movedMeanMs"
	Stored    Metric = "storedKB"

	FirstToken Metric = "firstTokenP50Ms"
	Streams    Metric = "streams"

	Sessions     Metric = "sessions"
	SubmitP50    Metric = "submitP50Ms"
	SubmitP99    Metric = "submitP99Ms"
	ClaimNextP50 Metric = "claimNextP50Ms"
	ClaimNextP99 Metric = "claimNextP99Ms"

	PeakMemory        Metric = "peakMiB"
	IdleStatements    Metric = "idleStatementsPerSecond"
	IdleServerCores   Metric = "idleServerCores"
	IdleDatabaseCores Metric = "idleDatabaseCores"
	IdleWAL           Metric = "idleWalKBPerSecond"
	Workers           Metric = "workers"
	Looks             Metric = "looksForWorkPerTurn"
)

// Values are the figures of one measurement.
type Values map[Metric]float64

// A Shape is the size of a load of turns.
type Shape struct {
	Sessions int `json:"sessions"`
	History  int `json:"history"`
}

// Shapes are those at which instant turns are compared.
var Shapes = []Shape{{32, 20}, {32, 200}, {1, 20}, {1, 200}}

// StepShapes are those at which turns of steps are compared.
var StepShapes = []Shape{{32, 20}, {1, 20}}

// A Key says what was measured.
type Key struct {
	Scenario string `json:"scenario"`
	Subject  string `json:"subject"`
	Shape    Shape  `json:"shape,omitzero"`
}

func keyOf(scenario, subject string) Key { return Key{Scenario: scenario, Subject: subject} }

// A Sample is one pass's measurement.
type Sample struct {
	Key
	Values Values `json:"values"`
}

// Results are all that a run found.
type Results struct {
	// Setting describes the run, the machine and the servers, one fact to a line.
	Setting []string `json:"setting"`
	Samples []Sample `json:"samples"`
	// Failures each start with their scenario and a colon.
	Failures []string `json:"failures,omitempty"`
}

// Note adds the facts that Setting lacks.
func (r *Results) Note(facts []string) {
	for _, fact := range facts {
		if !slices.Contains(r.Setting, fact) {
			r.Setting = append(r.Setting, fact)
		}
	}
}

// Forget drops a scenario's samples and failures.
func (r *Results) Forget(scenario string) {
	r.Samples = slices.DeleteFunc(r.Samples, func(s Sample) bool { return s.Scenario == scenario })
	r.Failures = slices.DeleteFunc(r.Failures, func(failure string) bool { return strings.HasPrefix(failure, scenario+":") })
}

// has reports whether the scenario has a sample or a failure.
func (r *Results) has(scenario string) bool {
	return slices.ContainsFunc(r.Samples, func(s Sample) bool { return s.Scenario == scenario }) ||
		slices.ContainsFunc(r.Failures, func(failure string) bool { return strings.HasPrefix(failure, scenario+":") })
}

// passes returns the figure of each pass, from least to most.
func (r *Results) passes(key Key, metric Metric) (values []float64) {
	for _, sample := range r.Samples {
		if value, ok := sample.Values[metric]; ok && sample.Key == key {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// median is NaN for what was not measured, and so is all that is worked out from it.
func (r *Results) median(key Key, metric Metric) float64 {
	values := r.passes(key, metric)
	if len(values) == 0 {
		return math.NaN()
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// keys returns what a scenario measured at a shape, in the order of its first pass.
func (r *Results) keys(scenario string, shape Shape) (keys []Key) {
	for _, sample := range r.Samples {
		if sample.Scenario == scenario && sample.Shape == shape && !slices.Contains(keys, sample.Key) {
			keys = append(keys, sample.Key)
		}
	}
	return keys
}
