package main

func boards() []board {
	return []board{
		overview(), services(),
		backendBoard("postgres", "PostgreSQL", row{"LISTEN and NOTIFY", []panel{
			bellLag("postgres_signal_doorbell_lag_ms"),
			perReplica("Reconnects", "The listening connection failed, or heard nothing.", "postgres_signal_listen_reconnects_total"),
			perReplica("Notices missed", missedBells, "postgres_signal_notify_dropped_estimate_total"),
		}}),
		backendBoard("mongo", "MongoDB", row{"Change stream", []panel{
			bellLag("mongo_signal_changestream_lag_ms"),
			perReplica("Resumes", "The stream was opened again where it had stopped.", "mongo_signal_changestream_resumes_total"),
			perReplica("History lost", "The stream could not resume. "+missedBells, "mongo_signal_changestream_history_lost_total"),
		}}, row{"Replica set", []panel{
			perReplica("Failovers", "A primary was elected.", "mongo_failover_total"),
			{"Expiry lag", "s", "How long ago the oldest turn that has yet to be expired passed its retention.",
				[]query{aggregate("max", "", series("mongo_ttl_lag_seconds"))}},
		}}),
		backendBoard("redis", "Redis", row{"Pub/sub", []panel{
			bellLag("redis_signal_pubsub_lag_ms"),
			perReplica("Reconnects", "The subscription failed.", "redis_signal_pubsub_reconnects_total"),
			perReplica("Notices missed", missedBells, "redis_signal_pubsub_dropped_estimate_total"),
		}}),
		backendBoard("sqlite", "SQLite", row{"Other processes", []panel{
			perReplica("Wake-ups", "Batches of bells that were heard from the other processes that share the file.", "sqlite_signal_poll_wakeups_total"),
		}}),
	}
}

func overview() board {
	const tenant, rpc = `tenant=~"$tenant"`, "gateway_rpc_seconds"
	backlog := func(gauge string) []query {
		return []query{aggregate("max", "tenant, agent", series("backlog_"+gauge, tenant))}
	}
	return board{"overview", "Overview", []variable{{"tenant", `{__name__=~"aimon_session_(turn_ended_total|gateway_parked_calls)"}`}}, []row{
		{"Work waiting", []panel{
			{"Runnable sessions", "short", "Sessions with a queued turn and no running one. They need a worker.", backlog("runnable_sessions")},
			{"Running turns", "short", "", backlog("running_turns")},
			{"Longest wait for a worker", "s", "If this climbs, the agent has too few workers, or none.", backlog("oldest_wait_seconds")},
		}},
		{"Turns", []panel{
			{"Turns ended", "ops", "HOLDER_LOST should stay at zero.", []query{rate("state", "turn_ended_total", tenant)}},
			{"Queue wait", "s", "From Submit, or its notBefore, to the first start, including the wait behind the session's earlier turns.", spread("turn_queue_wait_seconds", tenant)},
			{"Run time", "s", "From the start to the commit.", spread("turn_run_seconds", tenant)},
		}},
		{"Steps, waits and timers", []panel{
			{"Steps in doubt", "ops", "They began and did not end, so a tool may or may not have acted.", []query{rate("tenant", "step_in_doubt_total", tenant)}},
			{"Waits that became old", "ops", "They have no timeout, and have been open for --old-wait-age.", []query{rate("tenant", "wait_old_total", tenant)}},
			{"Timer delay, all tenants", "s", "From when a timer was due until it fired. It should stay under a second.", append(spread("timer_delay_seconds"),
				aggregate("max", "", series("timer_overdue_seconds")).named("oldest not yet taken"))},
		}},
		{"Webhooks, all tenants", []panel{
			{"Endings not yet posted", "short", "", []query{aggregate("max", "", series("webhook_backlog"))}},
			{"Age of the oldest", "s", "It is dropped at 24 hours.", []query{aggregate("max", "", series("webhook_oldest_age_seconds"))}},
			{"Posts", "ops", "`refused` is a status other than 2xx.", []query{
				rate("outcome", "webhook_deliveries_total"), rate("", "webhook_dropped_total").named("dropped"),
			}},
		}},
		{"Gateway, all tenants", []panel{
			{"Calls", "reqps", "", []query{rate("method", rpc+"_count")}},
			{"Errors and refusals", "reqps", "Only unavailable and internal are sessiond's own trouble.", []query{rate("code, reason", rpc+"_count", `code!~"ok|canceled"`)}},
			{"Latency, p99", "s", "The time for which a call was parked is left out.", []query{percentile(99, "method", rpc, `method!~"Events|Attach"`)}},
		}},
		{"Tenant limits", []panel{
			{"Parked calls", "short", "--tenant-max-parked applies to each gateway.", []query{aggregate("sum", "tenant", series("gateway_parked_calls", tenant))}},
			{"Calls over a limit", "reqps", "Empty until a tenant meets a limit.", []query{rate("tenant, reason", "gateway_refusals_total", tenant)}},
		}},
		{"Processes", []panel{
			{"CPU", "short", "In cores.", []query{aggregate("sum", "instance", `rate(process_cpu_seconds_total{job=~"$job"}[$__rate_interval])`)}},
			{"Memory", "bytes", "", []query{aggregate("sum", "instance", `process_resident_memory_bytes{job=~"$job"}`)}},
			{"Goroutines", "short", "Each parked call has one.", []query{aggregate("sum", "instance", `go_goroutines{job=~"$job"}`)}},
		}},
	}}
}

func services() board {
	const backend = `backend=~"$backend"`
	service := func(title, spi string, own panel) row {
		// The label keeps out the metrics that only share the prefix.
		operations, matchers := spi+"_.+_seconds", []string{`spi="` + spi + `"`, backend}
		return row{title, []panel{
			{"Operations", "ops", "", []query{rate("op", operations+"_count", matchers...)}},
			{"Outcomes", "ops", "Only `error` is the store's trouble.", []query{rate("outcome", operations+"_count", matchers...)}},
			{"Latency, p99", "s", "", []query{percentile(99, "op", operations, matchers...)}},
			own,
		}}
	}
	detail := func(title, about, by, operation string) panel {
		return panel{title, "ops", about, []query{rate(by, operation+"_seconds_count", backend)}}
	}
	return board{"services", "Services", []variable{{"backend", `{__name__=~"aimon_session_.+_seconds_count", spi!=""}`}}, []row{
		service("Lease", "lock", detail("Renewals", "`fenced` is a worker that had lost its lease.", "outcome", "lock_extend")),
		service("Records", "records", detail("Writes", "`fenced` is a write under a superseded claim.", "outcome", "records_write")),
		service("Inbox", "inbox", detail("Workers looking for work", "", "outcome", "inbox_take_ready")),
		service("Signal", "signal", detail("Signals", "", "kind", "signal_publish")),
		service("Ledger", "idempotency", detail("Turns put", "`existing` is a repeated idempotency key.", "outcome", "idempotency_put")),
		service("Tasks", "tasks", detail("Heartbeats", "", "outcome", "tasks_heartbeat")),
		{"Recovery", []panel{
			detail("Turns of lost workers", "Empty until a worker is lost.", "outcome", "holder_loss_recovered"),
			detail("Turns taken back", "Those of workers that were lost or shut down, and those handed back.", "outcome", "idempotency_compare_and_reset"),
		}},
	}}
}

const missedBells = "No event is lost: parked calls look again."

func backendBoard(name, title string, own ...row) board {
	sweeper := name + "_idempotency_sweeper_"
	return board{name, title, nil, append(own,
		row{"Connections and expiry", []panel{
			{"Connections in use", "short", "Calls queue when a pool is at its limit.", []query{
				aggregate("max", "instance, pool", series(name+"_pool_connections_active")),
				aggregate("max", "", series(name+"_pool_connections_max")).named("limit"),
			}},
			{"Expired turns", "ops", "", []query{rate("", sweeper+"cleared_total").named("expired"), rate("", sweeper+"errors_total").named("failed passes")}},
			{"Time to expire a batch", "ms", "", spread(sweeper + "scan_ms")},
		}},
		row{"Sizes", []panel{
			{"Inbox delivery", "bytes", "The inbox holds ids, and no input.", []query{mean(name + "_inbox_deliver_bytes")}},
			{"Sessions waiting for a worker", "short", "The mean of the polls, each of which counts up to 64 for one agent.", []query{mean(name + "_inbox_collect_batch_size")}},
			{"Turn result", "bytes", "", spread(name + "_idempotency_result_bytes")},
		}},
	)}
}

func bellLag(histogram string) panel {
	return panel{"Bell lag", "ms", "From sending a bell through the database to hearing it.", spread(histogram)}
}

func perReplica(title, about, counter string) panel {
	return panel{title, "ops", about, []query{rate("instance", counter)}}
}
