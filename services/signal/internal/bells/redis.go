package bells

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/grafana/dskit/backoff"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	// RedisChannel follows the key prefix. A message is "b1 <sender> <number> " and then a WatchResponse.
	RedisChannel = "conv:bells"
)

// Redis carries a hub's bells to and from other replicas, with PUBLISH and SUBSCRIBE.
type Redis struct {
	hub *Hub
	db  *redisdb.Client
	log *slog.Logger
	id  string
	// sent is the number of the last message. Only Send uses it.
	sent int64

	stopwatch  *stopwatch
	gaps       *gaps
	reconnects metric.Int64Counter
}

// NewRedis attaches to a hub. Run both Send and Listen.
func NewRedis(hub *Hub, db *redisdb.Client, log *slog.Logger, meter telemetry.Meter) *Redis {
	return &Redis{
		hub: hub, db: db, log: log, id: rand.Text(),
		stopwatch:  newStopwatch(meter, "signal.pubsub.lag_ms"),
		gaps:       newGaps(meter, "signal.pubsub.dropped_estimate_total"),
		reconnects: meter.Counter("signal.pubsub.reconnects_total", "Subscriptions that failed."),
	}
}

// Send publishes until ctx ends, and then sends what is left. Whatever is rung during one PUBLISH shares the next.
func (r *Redis) Send(ctx context.Context) { r.hub.send(ctx, r.log, r.publish) }

func (r *Redis) publish(ctx context.Context, batch *signalv1.WatchResponse) error {
	if batch == nil {
		return nil
	}
	r.sent++
	r.stopwatch.sending(r.sent)
	message, err := proto.MarshalOptions{}.MarshalAppend(fmt.Appendf(nil, "%s %s %d ", payloadVersion, r.id, r.sent), batch)
	if err != nil {
		return err
	}
	return r.db.Publish(ctx, r.db.Key(RedisChannel), message).Err()
}

// Listen keeps one subscription until ctx ends. After a silent interval it checks that the connection still answers.
func (r *Redis) Listen(ctx context.Context, checkEvery time.Duration) {
	for pause := backoff.New(ctx, linkBackoff); pause.Ongoing(); pause.Wait() {
		err := r.subscribeAndHear(ctx, checkEvery, pause.Reset)
		if ctx.Err() != nil {
			return
		}
		r.reconnects.Add(ctx, 1)
		if pause.NumRetries() == 0 {
			r.log.WarnContext(ctx, "the subscription failed; reconnecting", "error", err)
		}
	}
}

func (r *Redis) subscribeAndHear(ctx context.Context, checkEvery time.Duration, subscribed func()) error {
	subscription := r.db.Subscribe(ctx)
	defer subscription.Close()
	// A read does not notice that its context has been cancelled.
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	if err := subscription.Subscribe(ctx, r.db.Key(RedisChannel)); err != nil {
		return err
	}
	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, checkEvery)
		if pinged = errors.Is(err, os.ErrDeadlineExceeded) && !pinged; pinged {
			err = subscription.Ping(ctx)
		}
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *redis.Subscription:
			// Only once the server has confirmed: a change is then either rung here, or seen by the waiters that look again.
			r.hub.deliver(nil, true)
			subscribed()
		case *redis.Message:
			r.hear(ctx, received.Payload)
		}
	}
}

func (r *Redis) hear(ctx context.Context, message string) {
	fields := strings.SplitN(message, " ", 4)
	if len(fields) != 4 || fields[0] != payloadVersion {
		return
	}
	number, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return
	}
	sender, batch := fields[1], new(signalv1.WatchResponse)
	r.gaps.heard(ctx, sender, number)
	if sender == r.id { // Ring has delivered these already.
		r.stopwatch.heard(ctx, number)
	} else if proto.Unmarshal([]byte(fields[3]), batch) == nil {
		r.hub.deliver(batch.GetBells(), batch.GetMissed())
	}
}
