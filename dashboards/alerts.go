package main

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

type alert struct{ name, severity, pending, summary, expr string }

// Rules keep the label `namespace`, so that deployments which share a Prometheus stay apart.
var alerts = []alert{
	{"SessiondDown", "critical", "5m", "Prometheus cannot scrape {{ $labels.instance }}.",
		`up{job=~".*sessiond.*"} == 0`},
	{"SessiondGatewayErrors", "critical", "5m", "{{ $value | humanizePercentage }} of calls fail.",
		share("namespace", `aimon_session_gateway_rpc_seconds_count{`, `code=~"unavailable|internal|unknown", reason!~"DRAINING|DELETING"`) + " > 0.05"},
	{"SessiondGatewaySlow", "warning", "10m", "The slowest 1% of {{ $labels.method }} calls take {{ $value | humanizeDuration }}.",
		`histogram_quantile(0.99, sum by (namespace, method, le) (rate(aimon_session_gateway_rpc_seconds_bucket{method=~"Submit|NextTurn|Renew|Heartbeat|Emit|CompleteTurn"}[5m]))) > 1`},
	{"SessiondStoreErrors", "critical", "5m", "{{ $value | humanizePercentage }} of {{ $labels.spi }} operations fail on {{ $labels.backend }}.",
		share("namespace, spi, backend", `{__name__=~"aimon_session_.+_seconds_count", spi!="", `, `outcome="error"`) + " > 0.05"},
	{"SessiondTurnsWaiting", "warning", "5m", "A session of {{ $labels.tenant }}'s agent {{ $labels.agent }} has waited {{ $value | humanizeDuration }} for a worker.",
		`max by (namespace, tenant, agent) (aimon_session_backlog_oldest_wait_seconds) > 300`},
	{"SessiondQueueFull", "warning", "5m", "Input is refused because a session's queue is full.",
		`sum by (namespace) (rate(aimon_session_gateway_rpc_seconds_count{reason="QUEUE_FULL"}[5m])) > 0`},
	{"SessiondWorkersLost", "warning", "15m", "Workers keep losing their sessions in the middle of turns.",
		`sum by (namespace) (rate(aimon_session_holder_loss_recovered_seconds_count{outcome="success"}[10m])) > 0`},
	{"SessiondStepsInDoubt", "info", "1m", "Steps of {{ $labels.tenant }} began and did not end, so their tools may or may not have acted.",
		roseInTheLastHour("aimon_session_step_in_doubt_total")},
	{"SessiondOldWaits", "warning", "1m", "A turn of {{ $labels.tenant }} has waited for --old-wait-age with no answer and no timeout.",
		roseInTheLastHour("aimon_session_wait_old_total")},
	{"SessiondTimersLate", "warning", "10m", "Scheduled turns, timeouts and deadlines are {{ $value | humanizeDuration }} late.",
		`max by (namespace) (aimon_session_timer_overdue_seconds) > 10 or ` +
			`histogram_quantile(0.99, sum by (namespace, le) (rate(aimon_session_timer_delay_seconds_bucket[5m]))) > 10`},
	{"SessiondTenantThrottled", "warning", "15m", "Calls of {{ $labels.tenant }} are refused with {{ $labels.reason }}.",
		`sum by (namespace, tenant, reason) (rate(aimon_session_gateway_refusals_total[5m])) > 0.1`},
	{"SessiondPoolSaturated", "warning", "10m", "{{ $labels.instance }} uses nearly all the connections of its {{ $labels.pool }} pool.",
		`avg_over_time({__name__=~"aimon_session_(postgres|mongo|redis)_pool_connections_active"}[5m]) / {__name__=~"aimon_session_(postgres|mongo|redis)_pool_connections_max"} > 0.9`},
	{"SessiondBellLinkFlapping", "warning", "15m", "{{ $labels.instance }} keeps losing the connection on which it hears other replicas.",
		`increase({__name__=~"aimon_session_.+_signal_.+_(reconnects|resumes)_total"}[10m]) > 5`},
	{"SessiondExpiryFailing", "warning", "30m", "{{ $labels.instance }} cannot expire turns.",
		`increase({__name__=~"aimon_session_.+_idempotency_sweeper_errors_total"}[10m]) > 0`},
	{"SessiondWebhooksLate", "warning", "5m", "A turn's ending has waited {{ $value | humanizeDuration }} to be posted.",
		`max by (namespace) (aimon_session_webhook_oldest_age_seconds) > 600`},
	{"SessiondWebhooksDropped", "critical", "1m", "Endings were given up after they could not be posted for 24 hours.",
		`sum by (namespace) (increase(aimon_session_webhook_dropped_total[1h])) > 0`},
}

// share divides the rate of some series by that of all. selector lacks its closing brace.
func share(by, selector, some string) string {
	return fmt.Sprintf("sum by (%[1]s) (rate(%[2]s%[3]s}[5m])) / sum by (%[1]s) (rate(%[4]s}[5m]))", by, selector, some, strings.TrimSuffix(selector, ", "))
}

// roseInTheLastHour also counts a tenant's series that was above zero when it was first scraped, which increase alone would miss.
func roseInTheLastHour(counter string) string {
	return fmt.Sprintf("sum by (namespace, tenant) (increase(%[1]s[1h]) > 0 or (%[1]s > 0 unless %[1]s offset 1h))", counter)
}

func ruleFile() ([]byte, error) {
	type fields = map[string]any
	var rules []fields
	for _, a := range alerts {
		rules = append(rules, fields{
			"alert": a.name, "expr": a.expr, "for": a.pending, "labels": fields{"severity": a.severity},
			"annotations": fields{"summary": a.summary, "runbook": "docs/runbook.md#" + strings.ToLower(a.name)},
		})
	}
	text := bytes.NewBufferString("# Generated from dashboards/alerts.go by \"make generate\". Do not edit.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(fields{"groups": []fields{{"name": "sessiond", "rules": rules}}}); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}
