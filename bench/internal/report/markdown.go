package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

func (s Shape) String() string {
	if s.Sessions == 1 {
		return fmt.Sprintf("1 session, %d turns of history", s.History)
	}
	return fmt.Sprintf("%d sessions, %d turns of history", s.Sessions, s.History)
}

func number(value float64) string {
	switch {
	case math.IsNaN(value):
		return "–"
	case value >= 100 || value == math.Trunc(value):
		return humanize.Comma(int64(math.Round(value)))
	case value >= 10:
		return strconv.FormatFloat(value, 'f', 1, 64)
	default:
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
}

type column struct {
	title  string
	metric Metric
}

var (
	costColumns     = []column{{"WAL, KB", WAL}, {"Database CPU, ms", DatabaseCPU}, {"Server CPU, ms", ServerCPU}, {"Client CPU, ms", ClientCPU}}
	delayColumns    = []column{{"Token delay p50, ms", P50}, {"p99", P99}, {"First token", FirstToken}}
	cpuColumns      = []column{{"CPU, ms", CPU}, {"Database", DatabaseCPU}, {"Servers", ServerCPU}, {"Clients", ClientCPU}}
	streamedColumns = slices.Concat(cpuColumns, []column{{"Statements", Statements}, {"WAL, KB", WAL}}, delayColumns, []column{{"Streams", Streams}})
	turnColumns     = slices.Concat([]column{{"Turns/s", Rate}, {"p50, ms", P50}, {"p99, ms", P99}}, costColumns, []column{{"Mean history", MeanHistory}})
)

type page struct{ strings.Builder }

func (p *page) table(title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(p, "\n### %s\n\n| %s |\n|---%s|\n", title, strings.Join(header, " | "), strings.Repeat("|---:", len(header)-1))
	for _, row := range rows {
		fmt.Fprintf(p, "| %s |\n", strings.Join(row, " | "))
	}
}

// figures gives the range of the passes in the first column.
func (r *Results) figures(p *page, title string, keys []Key, columns []column) {
	header := []string{""}
	for _, c := range columns {
		header = append(header, c.title)
	}
	var rows [][]string
	for _, key := range keys {
		row := []string{key.Subject}
		for i, c := range columns {
			cell := number(r.median(key, c.metric))
			if passes := r.passes(key, c.metric); i == 0 && len(passes) > 1 && passes[0] != slices.Max(passes) {
				cell += fmt.Sprintf(" (%s to %s)", number(passes[0]), number(passes[len(passes)-1]))
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	p.table(title, header, rows)
}

// A Part is a set of tables that is published as one.
type Part struct {
	// Name is the one in the page's markers.
	Name     string
	Markdown string
}

// The names of the parts.
const (
	TurnsPart  = "turns"
	StepsPart  = "steps"
	SaversPart = "checkpointers"
)

// Parts returns those of which the run has any scenario, each with the run's setting first and its targets last.
func (r *Results) Parts() (parts []Part) {
	add := func(name string, tables func(*page), targets []target, scenarios ...string) {
		if slices.ContainsFunc(scenarios, r.has) {
			p := new(page)
			r.setting(p, scenarios)
			tables(p)
			p.targets("Targets for "+name, targets)
			parts = append(parts, Part{name, p.String()})
		}
	}
	add(TurnsPart, r.turnTables, r.targets(), Streamed, Capacity, Readers, Instant, Growth, Scale, Idle, Events)
	add(StepsPart, r.stepTables, r.stepTargets(), Steps, Journal)
	add(SaversPart, r.saverTables, r.saverTargets(), Savers)
	return parts
}

// Markdown returns every part.
func (r *Results) Markdown() string {
	var texts []string
	for _, part := range r.Parts() {
		texts = append(texts, part.Markdown)
	}
	return strings.Join(texts, "\n")
}

func (r *Results) setting(p *page, scenarios []string) {
	for _, fact := range r.Setting {
		fmt.Fprintf(p, "- %s\n", fact)
	}
	for _, failure := range r.Failures {
		if scenario, _, _ := strings.Cut(failure, ":"); slices.Contains(scenarios, scenario) {
			firstLine, _, _ := strings.Cut(failure, "\n")
			fmt.Fprintf(p, "- **Failed:** %s\n", firstLine)
		}
	}
}

func (r *Results) stepTables(p *page) {
	for _, shape := range StepShapes {
		r.figures(p, "A turn of ten steps: "+shape.String(), r.keys(Steps, shape),
			slices.Concat(cpuColumns, []column{{"WAL, KB", WAL}, {"Turns/s", Rate}, {"p50, ms", P50}, {"p99, ms", P99}}))
	}
	r.figures(p, "One step of a long turn", r.keys(Journal, Shape{}), slices.Concat(cpuColumns, []column{{"WAL, KB", WAL}, {"Mean, ms", Mean}}))
}

func (r *Results) turnTables(p *page) {
	r.figures(p, "The streamed turn", r.keys(Streamed, Shape{}), streamedColumns)
	r.figures(p, fmt.Sprintf("Streams held with a p99 token delay under %d ms", MaxTokenDelayMillis), r.keys(Capacity, Shape{}),
		slices.Concat([]column{{"Streams", Streams}, {"Sessions", Sessions}}, delayColumns, []column{{"CPU, ms", CPU}, {"Servers' memory, MiB", PeakMemory}}))
	r.figures(p, "Readers of one session", r.keys(Readers, Shape{}), streamedColumns)
	for _, shape := range Shapes {
		r.figures(p, "The instant turn: "+shape.String(), r.keys(Instant, shape), turnColumns)
	}
	r.figures(p, "Long histories", r.keys(Growth, Shape{}), append([]column{{"Mean, ms", Mean}, {"p99, ms", P99}}, costColumns...))
	r.figures(p, "Many sessions", r.keys(Scale, Shape{}), []column{
		{"Sessions", Sessions}, {"Submit p50, ms", SubmitP50}, {"p99", SubmitP99}, {"ClaimNext p50, ms", ClaimNextP50}, {"p99", ClaimNextP99},
	})
	r.figures(p, "Events", r.keys(Events, Shape{}), []column{{"Events/s", Rate}, {"Delay p50, ms", P50}, {"Delay p99, ms", P99}})
	r.figures(p, "Idle sessions", r.keys(Idle, Shape{}), []column{
		{"Sessions", Sessions}, {"Workers", Workers}, {"Peak memory, MiB", PeakMemory}, {"Statements/s", IdleStatements},
		{"Server cores", IdleServerCores}, {"Database cores", IdleDatabaseCores}, {"WAL, KB/s", IdleWAL}, {"Looks for work a new turn", Looks},
	})
	p.table("A million live sessions, on paper", []string{"", "Streamed turns", "Holding the sessions", "Together"}, r.sizing())
}

func (p *page) targets(title string, targets []target) {
	var rows [][]string
	for _, t := range targets {
		bound := "at most "
		if t.atLeast {
			bound = "at least "
		}
		rows = append(rows, []string{t.name, number(t.measured), bound + fmt.Sprint(t.bound), t.verdict()})
	}
	p.table(title, []string{"", "Measured", "Target", ""}, rows)
}

// sizing scales the measured costs to a million live sessions that each take a streamed turn a minute.
func (r *Results) sizing() (rows [][]string) {
	const sessions, turnsPerSecond = 1e6, 1e6 / 60
	const streams = turnsPerSecond * 2 // a turn streams for two seconds
	turn, full, idle := keyOf(Streamed, GoWorker), keyOf(Capacity, GoWorker), keyOf(Idle, Held)
	forTurns := func(metric Metric) float64 { return r.median(turn, metric) * turnsPerSecond / 1000 }
	forHolding := func(metric Metric) float64 { return r.median(idle, metric) * sessions / r.median(idle, Sessions) }
	add := func(name string, turns, holding float64) {
		if !math.IsNaN(turns + holding) {
			rows = append(rows, []string{name, number(turns), number(holding), number(turns + holding)})
		}
	}
	add("sessiond, busy cores", forTurns(ServerCPU), forHolding(IdleServerCores))
	add("sessiond, GiB", r.median(full, PeakMemory)*streams/r.median(full, Streams)/1024, forHolding(PeakMemory)/1024)
	add("PostgreSQL, busy cores", forTurns(DatabaseCPU), forHolding(IdleDatabaseCores))
	add("PostgreSQL, WAL in MB/s", forTurns(WAL), forHolding(IdleWAL)/1000)
	return rows
}
