// Package report holds what the benchmark measured, and writes it as tables and a plot.
package report

import (
	"math"
	"slices"
	"strings"
)

// The scenarios.
const (
	Turns    = "turns"
	Slow     = "slow"
	Growth   = "growth"
	Scale    = "scale"
	Live     = "live"
	Backends = "backends"
	Events   = "events"
)

// The subjects that a target names.
const (
	Held            = "sessiond, held"
	Fresh           = "sessiond, fresh claims"
	Split           = "sessiond, seven processes"
	Direct          = "Direct SQL"
	DBOS            = "DBOS Go"
	LangGraphJS     = "LangGraph JS"
	LangGraphPython = "LangGraph Python"
	Floor           = "Floor"

	ShortHistory = "20 KB"
	LongHistory  = "20 MB"

	EmptyStore     = "Empty"
	StoredSessions = "Stored sessions"
	BusySessions   = "Busy sessions"

	EventsOnPostgres = "sessiond on PostgreSQL"
	NotifyEach       = "One insert and NOTIFY each"

	HTTP2 = "HTTP/2"
	HTTP1 = "HTTP/1.1"
)

// Peers are those that sessiond is to beat. The floor is not one: it keeps no history.
var Peers = []string{Direct, DBOS, LangGraphJS, LangGraphPython}

// A Metric names a figure.
type Metric string

// The metrics. Bytes and CPU times are for one turn, unless they are named idle.
const (
	Rate        Metric = "perSecond"
	Mean        Metric = "meanMs"
	P50         Metric = "p50Ms"
	P99         Metric = "p99Ms"
	MeanHistory Metric = "meanHistory"
	WAL         Metric = "walKB"
	DatabaseCPU Metric = "databaseCpuMs"
	ServerCPU   Metric = "serverCpuMs"
	ClientCPU   Metric = "clientCpuMs"

	Sessions     Metric = "sessions"
	SubmitP50    Metric = "submitP50Ms"
	SubmitP99    Metric = "submitP99Ms"
	ClaimNextP50 Metric = "claimNextP50Ms"
	ClaimNextP99 Metric = "claimNextP99Ms"

	PeakMemory        Metric = "peakMiB"
	RenewalsDue       Metric = "renewalsDuePerSecond"
	IdleStatements    Metric = "idleStatementsPerSecond"
	IdleServerCores   Metric = "idleServerCores"
	IdleDatabaseCores Metric = "idleDatabaseCores"
	IdleWAL           Metric = "idleWalKBPerSecond"
	WaitingWorkers    Metric = "waitingWorkers"
	Looks             Metric = "looksForWorkPerTurn"
)

// Values are the figures of one measurement.
type Values map[Metric]float64

// A Shape is the size of a load of turns.
type Shape struct {
	Sessions int `json:"sessions"`
	History  int `json:"history"`
}

// Shapes are those at which contenders are compared.
var Shapes = []Shape{{1, 20}, {32, 20}, {1, 200}, {32, 200}}

// A Key says what was measured.
type Key struct {
	Scenario string `json:"scenario"`
	Subject  string `json:"subject"`
	Shape    Shape  `json:"shape,omitzero"`
}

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
