package telemetry_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	pb "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const everyService = "lease,records,inbox,signal,idempotency,tasks"

// The names and labels below are frozen: dashboards, alerts and autoscalers depend on them.
// Each line is a metric, and then sets of labels that must move. BACKEND stands for the backend's name.
const (
	operationMetrics = `
aimon_session_lock_acquire_seconds outcome=success,spi=lock,op=acquire outcome=rejected
aimon_session_lock_extend_seconds outcome=success outcome=fenced
aimon_session_lock_find_holder_seconds outcome=success,spi=lock,op=find_holder
aimon_session_lock_find_held_seconds outcome=success
aimon_session_lock_release_seconds outcome=success
aimon_session_lock_open_worker_seconds outcome=success
aimon_session_lock_list_workers_seconds outcome=success
aimon_session_lock_list_held_seconds outcome=success
aimon_session_lock_take_expired_seconds outcome=success
aimon_session_lock_forget_seconds outcome=success
aimon_session_holder_loss_recovered_seconds outcome=success outcome=noop
aimon_session_inbox_deliver_seconds outcome=success
aimon_session_inbox_collect_seconds outcome=success outcome=empty
aimon_session_inbox_take_ready_seconds outcome=success outcome=empty
aimon_session_inbox_ack_seconds outcome=success
aimon_session_inbox_purge_seconds outcome=success
aimon_session_idempotency_put_seconds outcome=inserted outcome=existing outcome=rejected
aimon_session_idempotency_compare_and_reset_seconds outcome=reset outcome=noop
aimon_session_idempotency_find_seconds outcome=success
aimon_session_idempotency_find_heads_seconds outcome=success
aimon_session_idempotency_find_activity_seconds outcome=success
aimon_session_idempotency_list_seconds outcome=success
aimon_session_idempotency_list_backlogs_seconds outcome=success
aimon_session_idempotency_start_seconds outcome=success
aimon_session_idempotency_end_seconds outcome=success
aimon_session_idempotency_interrupt_seconds outcome=success
aimon_session_idempotency_answer_seconds outcome=success
aimon_session_idempotency_reserve_seconds outcome=success
aimon_session_idempotency_cancel_call_seconds outcome=success
aimon_session_idempotency_mark_sent_seconds outcome=success
aimon_session_idempotency_take_due_seconds outcome=success
aimon_session_idempotency_fire_seconds outcome=success
aimon_session_idempotency_hand_back_seconds outcome=success
aimon_session_idempotency_ask_yield_seconds outcome=success
aimon_session_idempotency_mark_settled_seconds outcome=success
aimon_session_idempotency_close_seconds outcome=success
aimon_session_idempotency_reopen_seconds outcome=success
aimon_session_idempotency_revisions_seconds outcome=success
aimon_session_idempotency_take_unchecked_seconds outcome=success
aimon_session_idempotency_take_snapshot_seconds outcome=success
aimon_session_idempotency_export_seconds outcome=success
aimon_session_idempotency_prepare_import_seconds outcome=success
aimon_session_idempotency_import_seconds outcome=success
aimon_session_idempotency_finish_import_seconds outcome=success
aimon_session_signal_publish_seconds outcome=success,kind=EVENT kind=INTERRUPT kind=EVICT kind=MESSAGE_ENQUEUED kind=TURN_RESULT kind=YIELD kind=RELEASED kind=WORK_READY kind=WORKER_FULL
aimon_session_signal_ring_seconds outcome=success
aimon_session_signal_read_seconds outcome=success
aimon_session_signal_stat_seconds outcome=success
aimon_session_records_provision_seconds outcome=success
aimon_session_records_stamp_seconds outcome=success
aimon_session_records_write_seconds outcome=success
aimon_session_records_begin_run_seconds outcome=success
aimon_session_records_write_step_seconds outcome=success
aimon_session_records_list_steps_seconds outcome=success
aimon_session_records_put_grant_seconds outcome=success
aimon_session_records_find_grant_seconds outcome=success
aimon_session_records_list_grants_seconds outcome=success
aimon_session_records_revoke_grant_seconds outcome=success
aimon_session_records_add_task_usage_seconds outcome=success
aimon_session_records_note_lost_turn_seconds outcome=success
aimon_session_records_touch_seconds outcome=success
aimon_session_records_load_seconds outcome=success
aimon_session_records_read_messages_seconds outcome=success
aimon_session_records_list_seconds outcome=success
aimon_session_records_list_idle_seconds outcome=success
aimon_session_records_erase_seconds outcome=success
aimon_session_tasks_put_seconds outcome=success
aimon_session_tasks_find_seconds outcome=success
aimon_session_tasks_list_seconds outcome=success
aimon_session_tasks_transition_seconds outcome=success
aimon_session_tasks_heartbeat_seconds outcome=success
aimon_session_tasks_remove_seconds outcome=success
aimon_session_tasks_erase_seconds outcome=success
aimon_session_tasks_take_notices_seconds outcome=success
aimon_session_tasks_reap_seconds outcome=success`

	otherMetrics = `
aimon_session_gateway_rpc_seconds method=Submit,code=ok method=Claim,code=aborted,reason=HELD
aimon_session_turn_ended_total tenant=default,state=SUCCEEDED state=INTERRUPTED state=HOLDER_LOST
aimon_session_turn_queue_wait_seconds tenant=default
aimon_session_turn_run_seconds tenant=default
aimon_session_step_in_doubt_total tenant=default
aimon_session_timer_delay_seconds
aimon_session_backlog_runnable_sessions tenant=default,agent=unserved
aimon_session_backlog_oldest_wait_seconds tenant=default,agent=unserved
aimon_session_BACKEND_inbox_deliver_bytes
aimon_session_BACKEND_inbox_collect_batch_size
aimon_session_BACKEND_idempotency_result_bytes
aimon_session_BACKEND_idempotency_sweeper_cleared_total
aimon_session_BACKEND_idempotency_sweeper_scan_ms
aimon_session_BACKEND_pool_connections_max pool=lease
aimon_session_postgres_signal_doorbell_lag_ms
aimon_session_mongo_signal_changestream_lag_ms
aimon_session_redis_signal_pubsub_lag_ms`

	// Tests of their own move these.
	quietMetrics = `
aimon_session_gateway_parked_calls
aimon_session_budget_used_bytes
aimon_session_budget_max_bytes
aimon_session_budget_waiting_calls
aimon_session_budget_slow_clients_total
aimon_session_connections_open
aimon_session_connections_max
aimon_session_connections_evicted_total
aimon_session_backlog_running_turns
aimon_session_wait_old_total
aimon_session_timer_overdue_seconds
aimon_session_webhook_backlog
aimon_session_webhook_oldest_age_seconds
aimon_session_webhook_dropped_total
aimon_session_BACKEND_pool_connections_active
aimon_session_BACKEND_idempotency_sweeper_errors_total
aimon_session_postgres_signal_listen_reconnects_total
aimon_session_postgres_signal_notify_dropped_estimate_total
aimon_session_mongo_signal_changestream_resumes_total
aimon_session_mongo_signal_changestream_history_lost_total
aimon_session_mongo_ttl_lag_seconds
aimon_session_mongo_failover_total
aimon_session_redis_signal_pubsub_reconnects_total
aimon_session_redis_signal_pubsub_dropped_estimate_total
aimon_session_sqlite_signal_poll_wakeups_total`

	refusalsMetric = "aimon_session_gateway_refusals_total"
)

var backendNames = []string{"sqlite", "postgres", "mongo", "redis"}

// metricsOn maps the names in a list that apply to a backend to their sets of labels.
func metricsOn(kind, list string) map[string][]string {
	metrics := map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(strings.ReplaceAll(list, "BACKEND", kind))) {
		fields := strings.Fields(line)
		if owner := strings.Split(fields[0], "_")[2]; owner == kind || !slices.Contains(backendNames, owner) {
			metrics[fields[0]] = fields[1:]
		}
	}
	return metrics
}

func kindOf(t *testing.T, storeURL string) string {
	url, err := backend.ParseURL(storeURL)
	require.NoError(t, err)
	return string(url.Kind())
}

func TestEveryMetricHasItsFrozenNameAndMoves(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		kind := kindOf(t, storeURL)
		server := apptest.Start(t, storeURL, append([]string{"--target", "gateway," + everyService}, telemetrytest.BusyFlags...)...)
		const sessionID = "id-of-a-session"
		driver := telemetrytest.NewDriver(t, server.URL)
		driver.Exercise(sessionID, "agent")
		// Only a race between two gateways would otherwise recover a turn twice.
		ledger := idempotencyv1.NewLedgerServiceClient(telemetrytest.Connect(t, server.InternalURL))
		telemetrytest.Call(t, ledger.Recover, &idempotencyv1.RecoverRequest{SessionKey: sessionID})
		telemetrytest.Call(t, ledger.Revisions, &idempotencyv1.RevisionsRequest{SessionKeys: []string{sessionID}})
		records := recordsv1.NewRecordStoreServiceClient(telemetrytest.Connect(t, server.InternalURL))
		telemetrytest.Call(t, records.ListIdle, &recordsv1.ListIdleRequest{})
		// Turns that have ended may be past their retention by now, so the session to move is one whose turn is queued.
		driver.Move(sessionID+"-waiting", sessionID+"-copy")

		var scraped telemetrytest.Metrics
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			scraped = telemetrytest.Scrape(t, server.AdminURL)
			for name := range metricsOn(kind, otherMetrics) {
				assert.Positive(t, scraped.Sum(name), name)
			}
			for name, sets := range metricsOn(kind, operationMetrics+otherMetrics) {
				for _, labels := range sets {
					assert.Positive(t, scraped.Sum(name, strings.Split(labels, ",")...), "%s{%s}", name, labels)
				}
			}
			var names []string
			for name := range scraped {
				if strings.HasPrefix(name, "aimon") {
					names = append(names, name)
				}
			}
			assert.ElementsMatch(t, slices.Collect(maps.Keys(metricsOn(kind, operationMetrics+otherMetrics+quietMetrics))), names)
		}, telemetrytest.Patience, 500*time.Millisecond)

		for name := range metricsOn(kind, operationMetrics) {
			assert.Equal(t, scraped.Sum(name), scraped.Sum(name, "backend="+kind), name)
		}
		assert.Equal(t, 1.0, scraped.Sum("aimon_session_holder_loss_recovered_seconds", "outcome=success"), "a hand-back is no loss")
		assert.Equal(t, 5.0, scraped.Sum("aimon_session_turn_ended_total"))
		assert.Equal(t, 4.0, scraped.Sum("aimon_session_turn_queue_wait_seconds"))
		assert.Positive(t, scraped.Sum("go_goroutines"))
		assert.Positive(t, scraped.Sum("process_resident_memory_bytes"))
		for name, family := range scraped {
			for _, private := range []string{sessionID, telemetrytest.UserText, storeURL} {
				assert.NotContains(t, family.String(), private, name)
			}
		}
	})
}

func TestTheDocsNameEveryMetric(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/telemetry.md")
	require.NoError(t, err)
	for name, sets := range metricsOn("BACKEND", operationMetrics) {
		require.NotEmpty(t, sets)
		spi, op, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(name, "aimon_session_"), "_seconds"), "_")
		if spi == "holder" {
			spi, op = "holder_loss", "recovered"
		}
		assert.Regexp(t, "(?m)^\\| `"+spi+"` \\|.*`"+op+"`", string(page), name)
	}
	for line := range strings.Lines(strings.TrimSpace(otherMetrics + quietMetrics + "\n" + refusalsMetric)) {
		name := strings.TrimPrefix(strings.Fields(line)[0], "aimon_session_")
		assert.Contains(t, strings.ReplaceAll(string(page), ".", "_"), "`"+strings.Replace(name, "BACKEND", "<backend>", 1)+"`")
	}
}

func TestPoolsShowTheirConnectionsInUse(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		server := apptest.Start(t, storeURL)
		driver, done := telemetrytest.NewDriver(t, server.URL), make(chan struct{})
		var callers sync.WaitGroup
		defer callers.Wait()
		defer close(done)
		for caller := range 4 {
			callers.Go(func() {
				for i := 0; ; i++ {
					select {
					case <-done:
						return
					default:
					}
					_, err := driver.Turns.Submit(t.Context(), &pb.SubmitRequest{SessionId: fmt.Sprint(caller, "-", i), Agent: "agent"})
					assert.NoError(t, err)
				}
			})
		}
		// MongoDB's change stream keeps one connection busy by itself.
		telemetrytest.AwaitRise(t, server.AdminURL, 1, "aimon_session_"+kindOf(t, storeURL)+"_pool_connections_active")
	})
}

func TestParkedTimeIsNotLatency(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, "sqlite::memory:")
	driver, wait := telemetrytest.NewDriver(t, server.URL), durationpb.New(4*time.Second)
	turn := driver.Submit("s", "agent", "")
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() {
			_, err := driver.Holders.ClaimNext(t.Context(), &pb.ClaimNextRequest{Agent: "idle", Holder: "worker", Wait: wait})
			assert.NoError(t, err)
		})
	}
	telemetrytest.Call(t, driver.Turns.GetTurn, &pb.GetTurnRequest{SessionId: "s", TurnId: turn.GetTurnId(), Wait: wait})
	calls.Wait()

	const name = "aimon_session_gateway_rpc_seconds"
	telemetrytest.AwaitRise(t, server.AdminURL, 3, name)
	for _, series := range telemetrytest.Scrape(t, server.AdminURL)[name].GetMetric() {
		if !strings.Contains(series.String(), "Submit") {
			assert.Less(t, series.GetHistogram().GetSampleSum(), 3.0, series.GetLabel())
		}
	}
}

func TestTenantLimitsShow(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, "sqlite::memory:", "--tenant-max-parked", "1", "--tenant-rate", "5")
	driver := telemetrytest.NewDriver(t, server.URL)
	driver.Submit("s", "agent", "")
	events := telemetrytest.Call(t, driver.Turns.Events, &pb.EventsRequest{SessionId: "s"})
	telemetrytest.AwaitRise(t, server.AdminURL, 0, "aimon_session_gateway_parked_calls", "tenant=default")
	_, err := driver.Holders.ClaimNext(t.Context(), &pb.ClaimNextRequest{Agent: "idle", Holder: "worker", Wait: durationpb.New(time.Minute)})
	require.Equal(t, fault.TooManyParked.Name, fault.ReasonOf(err))
	driver.Overrun()
	require.NoError(t, events.Close())

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		scraped := telemetrytest.Scrape(t, server.AdminURL)
		assert.Equal(t, 1.0, scraped.Sum(refusalsMetric, "tenant=default", "reason=TOO_MANY_PARKED"))
		assert.Equal(t, 1.0, scraped.Sum(refusalsMetric, "tenant=default", "reason=RATE_LIMITED"))
		assert.Zero(t, scraped.Sum("aimon_session_gateway_parked_calls"))
	}, telemetrytest.Patience, 100*time.Millisecond)
}
