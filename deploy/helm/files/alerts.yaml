# Generated from dashboards/alerts.go by "make generate". Do not edit.
groups:
  - name: sessiond
    rules:
      - alert: SessiondDown
        annotations:
          runbook: docs/runbook.md#sessionddown
          summary: Prometheus cannot scrape {{ $labels.instance }}.
        expr: up{job=~".*sessiond.*"} == 0
        for: 5m
        labels:
          severity: critical
      - alert: SessiondGatewayErrors
        annotations:
          runbook: docs/runbook.md#sessiondgatewayerrors
          summary: '{{ $value | humanizePercentage }} of calls fail.'
        expr: sum by (namespace) (rate(aimon_session_gateway_rpc_seconds_count{code=~"unavailable|internal|unknown", reason!~"DRAINING|DELETING"}[5m])) / sum by (namespace) (rate(aimon_session_gateway_rpc_seconds_count{}[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
      - alert: SessiondGatewaySlow
        annotations:
          runbook: docs/runbook.md#sessiondgatewayslow
          summary: The slowest 1% of {{ $labels.method }} calls take {{ $value | humanizeDuration }}.
        expr: histogram_quantile(0.99, sum by (namespace, method, le) (rate(aimon_session_gateway_rpc_seconds_bucket{method=~"Submit|NextTurn|Renew|Heartbeat|Emit|CompleteTurn"}[5m]))) > 1
        for: 10m
        labels:
          severity: warning
      - alert: SessiondStoreErrors
        annotations:
          runbook: docs/runbook.md#sessiondstoreerrors
          summary: '{{ $value | humanizePercentage }} of {{ $labels.spi }} operations fail on {{ $labels.backend }}.'
        expr: sum by (namespace, spi, backend) (rate({__name__=~"aimon_session_.+_seconds_count", spi!="", outcome="error"}[5m])) / sum by (namespace, spi, backend) (rate({__name__=~"aimon_session_.+_seconds_count", spi!=""}[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
      - alert: SessiondTurnsWaiting
        annotations:
          runbook: docs/runbook.md#sessiondturnswaiting
          summary: A session of {{ $labels.tenant }}'s agent {{ $labels.agent }} has waited {{ $value | humanizeDuration }} for a worker.
        expr: max by (namespace, tenant, agent) (aimon_session_backlog_oldest_wait_seconds) > 300
        for: 5m
        labels:
          severity: warning
      - alert: SessiondQueueFull
        annotations:
          runbook: docs/runbook.md#sessiondqueuefull
          summary: Input is refused because a session's queue is full.
        expr: sum by (namespace) (rate(aimon_session_gateway_rpc_seconds_count{reason="QUEUE_FULL"}[5m])) > 0
        for: 5m
        labels:
          severity: warning
      - alert: SessiondWorkersLost
        annotations:
          runbook: docs/runbook.md#sessiondworkerslost
          summary: Workers keep losing their sessions in the middle of turns.
        expr: sum by (namespace) (rate(aimon_session_holder_loss_recovered_seconds_count{outcome="success"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
      - alert: SessiondStepsInDoubt
        annotations:
          runbook: docs/runbook.md#sessiondstepsindoubt
          summary: Steps of {{ $labels.tenant }} began and did not end, so their tools may or may not have acted.
        expr: sum by (namespace, tenant) (increase(aimon_session_step_in_doubt_total[1h]) > 0 or (aimon_session_step_in_doubt_total > 0 unless aimon_session_step_in_doubt_total offset 1h))
        for: 1m
        labels:
          severity: info
      - alert: SessiondOldWaits
        annotations:
          runbook: docs/runbook.md#sessiondoldwaits
          summary: A turn of {{ $labels.tenant }} has waited for --old-wait-age with no answer and no timeout.
        expr: sum by (namespace, tenant) (increase(aimon_session_wait_old_total[1h]) > 0 or (aimon_session_wait_old_total > 0 unless aimon_session_wait_old_total offset 1h))
        for: 1m
        labels:
          severity: warning
      - alert: SessiondTimersLate
        annotations:
          runbook: docs/runbook.md#sessiondtimerslate
          summary: Scheduled turns, timeouts and deadlines are {{ $value | humanizeDuration }} late.
        expr: max by (namespace) (aimon_session_timer_overdue_seconds) > 10 or histogram_quantile(0.99, sum by (namespace, le) (rate(aimon_session_timer_delay_seconds_bucket[5m]))) > 10
        for: 10m
        labels:
          severity: warning
      - alert: SessiondTenantThrottled
        annotations:
          runbook: docs/runbook.md#sessiondtenantthrottled
          summary: Calls of {{ $labels.tenant }} are refused with {{ $labels.reason }}.
        expr: sum by (namespace, tenant, reason) (rate(aimon_session_gateway_refusals_total[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
      - alert: SessiondPoolSaturated
        annotations:
          runbook: docs/runbook.md#sessiondpoolsaturated
          summary: '{{ $labels.instance }} uses nearly all the connections of its {{ $labels.pool }} pool.'
        expr: avg_over_time({__name__=~"aimon_session_(postgres|mongo|redis)_pool_connections_active"}[5m]) / {__name__=~"aimon_session_(postgres|mongo|redis)_pool_connections_max"} > 0.9
        for: 10m
        labels:
          severity: warning
      - alert: SessiondBellLinkFlapping
        annotations:
          runbook: docs/runbook.md#sessiondbelllinkflapping
          summary: '{{ $labels.instance }} keeps losing the connection on which it hears other replicas.'
        expr: increase({__name__=~"aimon_session_.+_signal_.+_(reconnects|resumes)_total"}[10m]) > 5
        for: 15m
        labels:
          severity: warning
      - alert: SessiondExpiryFailing
        annotations:
          runbook: docs/runbook.md#sessiondexpiryfailing
          summary: '{{ $labels.instance }} cannot expire turns.'
        expr: increase({__name__=~"aimon_session_.+_idempotency_sweeper_errors_total"}[10m]) > 0
        for: 30m
        labels:
          severity: warning
      - alert: SessiondWebhooksLate
        annotations:
          runbook: docs/runbook.md#sessiondwebhookslate
          summary: A turn's ending has waited {{ $value | humanizeDuration }} to be posted.
        expr: max by (namespace) (aimon_session_webhook_oldest_age_seconds) > 600
        for: 5m
        labels:
          severity: warning
      - alert: SessiondWebhooksDropped
        annotations:
          runbook: docs/runbook.md#sessiondwebhooksdropped
          summary: Endings were given up after they could not be posted for 24 hours.
        expr: sum by (namespace) (increase(aimon_session_webhook_dropped_total[1h])) > 0
        for: 1m
        labels:
          severity: critical
