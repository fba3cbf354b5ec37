# In each test the alert fires once, for each namespace that starts with "bad", and not for the near misses beside it.
rule_files:
  - ../../deploy/helm/files/alerts.yaml

tests:
  - name: SessiondDown
    interval: 1m
    input_series:
      - series: 'up{namespace="bad", job="sessiond-gateway"}'
        values: 0x60
      - series: 'up{namespace="good", job="sessiond-gateway"}'
        values: 1 0 0 1x57
      - series: 'up{namespace="other", job="node"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondDown", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondGatewayErrors
    interval: 1m
    input_series:
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="bad", code="ok"}'
        values: 0+90x60
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="bad", code="unavailable", reason="STORE_UNAVAILABLE"}'
        values: 0+10x60
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="good", code="aborted", reason="HELD"}'
        values: 0+90x60
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="good", code="unavailable", reason="DRAINING"}'
        values: 0+10x60
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="good", code="internal", reason="INTERNAL"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondGatewayErrors", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondGatewaySlow
    interval: 1m
    input_series:
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="bad", method="Submit", le="1"}'
        values: 0+90x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="bad", method="Submit", le="2.5"}'
        values: 0+100x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="bad", method="Submit", le="+Inf"}'
        values: 0+100x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="good", method="Submit", le="1"}'
        values: 0+100x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="good", method="Submit", le="2.5"}'
        values: 0+100x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="good", method="Submit", le="+Inf"}'
        values: 0+100x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="good", method="Events", le="1"}'
        values: 0+0x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="good", method="Events", le="2.5"}'
        values: 0+100x60
      - series: 'aimon_session_gateway_rpc_seconds_bucket{namespace="good", method="Events", le="+Inf"}'
        values: 0+100x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondGatewaySlow", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondStoreErrors
    interval: 1m
    input_series:
      - series: 'aimon_session_lock_acquire_seconds_count{namespace="bad", spi="lock", op="acquire", backend="redis", outcome="error"}'
        values: 0+5x60
      - series: 'aimon_session_lock_extend_seconds_count{namespace="bad", spi="lock", op="extend", backend="redis", outcome="error"}'
        values: 0+5x60
      - series: 'aimon_session_lock_extend_seconds_count{namespace="bad", spi="lock", op="extend", backend="redis", outcome="success"}'
        values: 0+90x60
      - series: 'aimon_session_lock_acquire_seconds_count{namespace="good", spi="lock", op="acquire", backend="redis", outcome="rejected"}'
        values: 0+99x60
      - series: 'aimon_session_lock_acquire_seconds_count{namespace="good", spi="lock", op="acquire", backend="redis", outcome="error"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondStoreErrors", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondTurnsWaiting
    interval: 1m
    input_series:
      - series: 'aimon_session_backlog_oldest_wait_seconds{namespace="bad", tenant="t", agent="a"}'
        values: 0+60x60
      - series: 'aimon_session_backlog_oldest_wait_seconds{namespace="good", tenant="t", agent="a", instance="1"}'
        values: 200x60
      - series: 'aimon_session_backlog_oldest_wait_seconds{namespace="good", tenant="t", agent="a", instance="2"}'
        values: 200x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondTurnsWaiting", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondQueueFull
    interval: 1m
    input_series:
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="bad", method="Submit", code="resource_exhausted", reason="QUEUE_FULL"}'
        values: 0+1x60
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="good", method="Submit", code="resource_exhausted", reason="QUEUE_FULL"}'
        values: 0+1x10 10x50
      - series: 'aimon_session_gateway_rpc_seconds_count{namespace="good", method="Submit", code="aborted", reason="BUSY"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondQueueFull", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondWorkersLost
    interval: 1m
    input_series:
      - series: 'aimon_session_holder_loss_recovered_seconds_count{namespace="bad", outcome="success"}'
        values: 0+1x60
      - series: 'aimon_session_holder_loss_recovered_seconds_count{namespace="good", outcome="success"}'
        values: 1x45 20x15
      - series: 'aimon_session_holder_loss_recovered_seconds_count{namespace="good", outcome="noop"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondWorkersLost", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondStepsInDoubt
    interval: 1m
    input_series:
      - series: 'aimon_session_step_in_doubt_total{namespace="bad", tenant="acme"}'
        values: 0x100 1x30
      - series: 'aimon_session_step_in_doubt_total{namespace="bad-after-restart", tenant="acme"}'
        values: _x100 1x30
      - series: 'aimon_session_step_in_doubt_total{namespace="good", tenant="acme"}'
        values: 0x30 1x100
      - series: 'aimon_session_step_in_doubt_total{namespace="good", tenant="new"}'
        values: _x100 0x30
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondStepsInDoubt", alertstate="firing"})
        eval_time: 120m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}
          - {labels: '{namespace="bad-after-restart"}', value: 1}

  - name: SessiondOldWaits
    interval: 1m
    input_series:
      - series: 'aimon_session_wait_old_total{namespace="bad", tenant="acme"}'
        values: 0x100 1x30
      - series: 'aimon_session_wait_old_total{namespace="bad-after-restart", tenant="acme"}'
        values: _x100 1x30
      - series: 'aimon_session_wait_old_total{namespace="good", tenant="acme"}'
        values: 0x30 1x100
      - series: 'aimon_session_wait_old_total{namespace="good", tenant="new"}'
        values: _x100 0x30
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondOldWaits", alertstate="firing"})
        eval_time: 120m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}
          - {labels: '{namespace="bad-after-restart"}', value: 1}

  - name: SessiondTimersLate
    interval: 1m
    input_series:
      - series: 'aimon_session_timer_overdue_seconds{namespace="bad"}'
        values: 0+60x60
      - series: 'aimon_session_timer_overdue_seconds{namespace="good"}'
        values: 0.4x45 60x15
      - series: 'aimon_session_timer_delay_seconds_bucket{namespace="bad-but-taken", le="10"}'
        values: 0+90x60
      - series: 'aimon_session_timer_delay_seconds_bucket{namespace="bad-but-taken", le="30"}'
        values: 0+100x60
      - series: 'aimon_session_timer_delay_seconds_bucket{namespace="bad-but-taken", le="+Inf"}'
        values: 0+100x60
      - series: 'aimon_session_timer_delay_seconds_bucket{namespace="good", le="10"}'
        values: 0+100x60
      - series: 'aimon_session_timer_delay_seconds_bucket{namespace="good", le="+Inf"}'
        values: 0+100x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondTimersLate", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}
          - {labels: '{namespace="bad-but-taken"}', value: 1}

  - name: SessiondTenantThrottled
    interval: 1m
    input_series:
      - series: 'aimon_session_gateway_refusals_total{namespace="bad", tenant="t", reason="RATE_LIMITED"}'
        values: 0+60x60
      - series: 'aimon_session_gateway_refusals_total{namespace="good", tenant="t", reason="RATE_LIMITED"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondTenantThrottled", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondPoolSaturated
    interval: 1m
    input_series:
      - series: 'aimon_session_postgres_pool_connections_active{namespace="bad", pool="lease"}'
        values: 20x60
      - series: 'aimon_session_postgres_pool_connections_max{namespace="bad", pool="lease"}'
        values: 20x60
      - series: 'aimon_session_redis_pool_connections_active{namespace="bad", pool="inbox"}'
        values: 3x60
      - series: 'aimon_session_redis_pool_connections_max{namespace="bad", pool="inbox"}'
        values: 20x60
      - series: 'aimon_session_mongo_pool_connections_active{namespace="good", pool="lease"}'
        values: 10x60
      - series: 'aimon_session_mongo_pool_connections_max{namespace="good", pool="lease"}'
        values: 20x60
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondPoolSaturated", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondBellLinkFlapping
    interval: 1m
    input_series:
      - series: 'aimon_session_postgres_signal_listen_reconnects_total{namespace="bad"}'
        values: 0+2x60
      - series: 'aimon_session_mongo_signal_changestream_resumes_total{namespace="good"}'
        values: 0x25 2x35
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondBellLinkFlapping", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondExpiryFailing
    interval: 1m
    input_series:
      - series: 'aimon_session_redis_idempotency_sweeper_errors_total{namespace="bad"}'
        values: 0+1x60
      - series: 'aimon_session_sqlite_idempotency_sweeper_errors_total{namespace="good"}'
        values: 0x45 1x15
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondExpiryFailing", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondWebhooksLate
    interval: 1m
    input_series:
      - series: 'aimon_session_webhook_oldest_age_seconds{namespace="bad", instance="a"}'
        values: 0+60x60
      - series: 'aimon_session_webhook_oldest_age_seconds{namespace="bad", instance="b"}'
        values: 0+60x60
      - series: 'aimon_session_webhook_oldest_age_seconds{namespace="good"}'
        values: 0x40 60+60x20
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondWebhooksLate", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}

  - name: SessiondWebhooksDropped
    interval: 1m
    input_series:
      - series: 'aimon_session_webhook_dropped_total{namespace="bad"}'
        values: 0x70 1x20
      - series: 'aimon_session_webhook_dropped_total{namespace="good"}'
        values: 0x5 7x85
    promql_expr_test:
      - expr: count by (namespace) (ALERTS{alertname="SessiondWebhooksDropped", alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{namespace="bad"}', value: 1}
