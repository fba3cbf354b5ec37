package report

import (
	"fmt"
	"slices"
)

// SaverHistory is the number of turns at which LangGraph's checkpointers are compared.
const SaverHistory = 200

// The two ways to use LangGraph: as its tutorials do, and at the least cost.
const (
	DefaultGraph = "defaults"
	LeanGraph    = "lean"
)

// SaverSubject names a checkpointer under one language's LangGraph.
func SaverSubject(language, graph, saver string) string {
	return fmt.Sprintf("%s, %s, %s", language, graph, saver)
}

func (r *Results) saverTables(p *page) {
	r.figures(p, fmt.Sprintf("A thread of %d turns", SaverHistory), r.keys(Savers, Shape{}), slices.Concat(
		[]column{{"Turn, ms", Mean}, {"In another process", MovedMean}}, cpuColumns, []column{{"WAL, KB", WAL}, {"Stored, KB", Stored}}))
}

func (r *Results) saverTargets() (all []target) {
	for _, language := range []string{LangGraphPython, LangGraphJS} {
		for _, graph := range []string{DefaultGraph, LeanGraph} {
			of := func(saver string, metric Metric) float64 {
				return r.median(keyOf(Savers, SaverSubject(language, graph, saver)), metric)
			}
			for _, c := range []column{{"time", Mean}, {"time in another process", MovedMean}, {"bytes stored", Stored}} {
				all = append(all, target{
					name:     fmt.Sprintf("%s, %s: %s over the PostgreSQL saver's", language, graph, c.title),
					measured: of(SessiondSaver, c.metric) / of(PostgresSaver, c.metric), bound: 1,
				})
			}
		}
	}
	return all
}
