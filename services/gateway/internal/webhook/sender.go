package webhook

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	pollInterval = 500 * time.Millisecond
	maxPosts     = 64
	// A webhook whose gateway has died is taken again after this.
	hideFor = 2 * postTimeout
	// The longest pause is short, so that the backlog goes soon after the receiver is back. The window spares a dead one.
	minPause, maxPause = time.Second, 128 * time.Second
	// At a shutdown, posts get this long to end. One that is cut off is posted again.
	stopGrace = 2 * time.Second
)

var (
	delivered   = telemetry.Labels("outcome", "delivered")
	refused     = telemetry.Labels("outcome", "refused")
	unreachable = telemetry.Labels("outcome", "unreachable")
)

// A Sender moves webhooks from the ledger's queue to the receiver.
type Sender struct {
	receiver   *Receiver
	queue      idempotencyv1.WebhookQueueServiceClient
	log        *slog.Logger
	deliveries metric.Int64Counter
	// An outage fails every call, so each kind is logged now and then.
	postFailures, queueFailures rate.Sometimes

	results  chan result
	inFlight int
	// window is how many posts may be in flight, though each poll may start one. A failure halves it.
	// One success restores it, or a receiver that refuses most webhooks would hardly get the others.
	window int
	// The queue has yet to hear of these keys. Those that failed are by their pause.
	accepted []string
	failed   map[time.Duration][]string
}

type result struct {
	webhook *idempotencyv1.Webhook
	err     error
}

// NewSender returns one that does nothing until Run.
func NewSender(receiver *Receiver, queue idempotencyv1.WebhookQueueServiceClient, log *slog.Logger, meter telemetry.Meter) *Sender {
	s := &Sender{
		receiver: receiver, queue: queue, log: log,
		deliveries:   meter.LabelledCounter("webhook.deliveries_total", "Attempts to post an ending, by outcome."),
		postFailures: rate.Sometimes{Interval: 10 * time.Second}, queueFailures: rate.Sometimes{Interval: 10 * time.Second},
		results: make(chan result, maxPosts), window: maxPosts, failed: map[time.Duration][]string{},
	}
	for _, outcome := range []metric.AddOption{delivered, refused, unreachable} {
		s.deliveries.Add(context.Background(), 0, outcome) // Or a rate would miss the first.
	}
	return s
}

// Run posts until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	work, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	defer s.receiver.Client.CloseIdleConnections()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()

	for more := false; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-poll.C:
			s.report(work)
			more = s.start(work)
		case ended := <-s.results:
			// Only a success spares the wait for the next poll, so a dead receiver gets one post for each.
			if s.note(work, ended); more && ended.err == nil && s.inFlight <= s.window/2 {
				s.report(work)
				more = s.start(work)
			}
		}
	}

	defer time.AfterFunc(stopGrace, cutOff).Stop()
	for s.inFlight > 0 {
		s.note(work, <-s.results)
	}
	s.report(context.WithoutCancel(ctx))
}

// start fills the window, and reports whether more webhooks may be due.
func (s *Sender) start(ctx context.Context) (more bool) {
	if s.inFlight == maxPosts {
		return true
	}
	limit := max(s.window-s.inFlight, 1)
	res, err := s.queue.TakeWebhooks(ctx, &idempotencyv1.TakeWebhooksRequest{HideFor: durationpb.New(hideFor), Limit: int32(limit)})
	s.logQueue(ctx, err)
	for _, webhook := range res.GetWebhooks() {
		s.inFlight++
		go func() { s.results <- result{webhook, s.receiver.post(ctx, webhook)} }()
	}
	// A rival may have taken a part of the batch. After a small one the next waits for the poll, so that a trickle shares calls.
	return 2*len(res.GetWebhooks()) >= limit
}

func (s *Sender) note(ctx context.Context, ended result) {
	s.inFlight--
	if ended.err == nil {
		s.deliveries.Add(ctx, 1, delivered)
		s.window, s.accepted = maxPosts, append(s.accepted, ended.webhook.GetKey())
		return
	}
	pause := pauseAt(ended.webhook.GetAge().AsDuration())
	s.window, s.failed[pause] = max(s.window/2, 1), append(s.failed[pause], ended.webhook.GetKey())
	outcome := unreachable
	if _, answered := errors.AsType[refusal](ended.err); answered {
		outcome = refused
	}
	s.deliveries.Add(ctx, 1, outcome)
	s.postFailures.Do(func() {
		s.log.WarnContext(ctx, "webhook failed", "webhook_id", ended.webhook.GetId(), "error", ended.err)
	})
}

// pauseAt is about the webhook's age, so the pauses double and no count of attempts is stored.
// It has few values, so that one call postpones many webhooks.
func pauseAt(age time.Duration) time.Duration {
	pause := minPause
	for pause < min(age, maxPause) {
		pause *= 2
	}
	return pause
}

// report tries once. A webhook that the queue has not heard of is due again after hideFor.
func (s *Sender) report(ctx context.Context) {
	if len(s.accepted) > 0 {
		_, err := s.queue.RemoveWebhooks(ctx, &idempotencyv1.RemoveWebhooksRequest{Keys: s.accepted})
		s.logQueue(ctx, err)
	}
	for pause, keys := range s.failed {
		_, err := s.queue.PostponeWebhooks(ctx, &idempotencyv1.PostponeWebhooksRequest{Keys: keys, Delay: durationpb.New(pause)})
		if s.logQueue(ctx, err); err != nil {
			break
		}
	}
	s.accepted = nil
	clear(s.failed)
}

func (s *Sender) logQueue(ctx context.Context, err error) {
	if err != nil {
		s.queueFailures.Do(func() { s.log.WarnContext(ctx, "background job failed", "job", "webhooks", "error", err) })
	}
}
