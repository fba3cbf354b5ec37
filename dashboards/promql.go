package main

import (
	"fmt"
	"strings"
)

// series selects a metric of the chosen jobs. A name with a + in it is a pattern.
func series(name string, matchers ...string) string {
	name, matchers = "aimon_session_"+name, append([]string{`job=~"$job"`}, matchers...)
	if strings.Contains(name, "+") {
		name, matchers = "", append([]string{fmt.Sprintf("__name__=~%q", name)}, matchers...)
	}
	return name + "{" + strings.Join(matchers, ", ") + "}"
}

// aggregate groups by a list of labels, and names the lines after them.
func aggregate(operator, by, expr string) query {
	if by == "" {
		return query{fmt.Sprintf("%s(%s)", operator, expr), "all"}
	}
	return query{fmt.Sprintf("%s by (%s) (%s)", operator, by, expr), "{{" + strings.ReplaceAll(by, ", ", "}} {{") + "}}"}
}

func rate(by, counter string, matchers ...string) query {
	return aggregate("sum", by, "rate("+series(counter, matchers...)+"[$__rate_interval])")
}

func percentile(p int, by, histogram string, matchers ...string) query {
	buckets := rate(strings.TrimPrefix(by+", le", ", "), histogram+"_bucket", matchers...)
	q := query{fmt.Sprintf("histogram_quantile(%g, %s)", float64(p)/100, buckets.expr), fmt.Sprint("p", p)}
	if by != "" {
		q.legend = aggregate("sum", by, "").legend
	}
	return q
}

func spread(histogram string, matchers ...string) []query {
	return []query{percentile(50, "", histogram, matchers...), percentile(99, "", histogram, matchers...)}
}

func mean(histogram string) query {
	return query{rate("", histogram+"_sum").expr + " / " + rate("", histogram+"_count").expr, "mean"}
}

func (q query) named(legend string) query { return query{q.expr, legend} }
