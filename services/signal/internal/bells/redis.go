package bells

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/grafana/dskit/backoff"
	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/redisdb"
)

const (
	// RedisChannel follows the key prefix. A message is "b1 <sender> " and then a WatchResponse.
	RedisChannel = "conv:bells"

	redisTimeout = 5 * time.Second
)

var redisBackoff = backoff.Config{MinBackoff: 50 * time.Millisecond, MaxBackoff: 2 * time.Second}

// Redis carries a hub's bells to and from other replicas, with PUBLISH and SUBSCRIBE.
type Redis struct {
	hub *Hub
	db  *redisdb.Client
	log *slog.Logger
	id  string
}

// NewRedis attaches to a hub that is not in use yet. Run both Send and Listen.
func NewRedis(hub *Hub, db *redisdb.Client, log *slog.Logger) *Redis {
	hub.outbox = newQueue()
	return &Redis{hub: hub, db: db, log: log, id: rand.Text()}
}

// Send publishes until ctx ends, and then sends what is left. Whatever is rung during one PUBLISH shares the next.
func (r *Redis) Send(ctx context.Context) { r.hub.send(ctx, r.log, r.publish) }

func (r *Redis) publish(ctx context.Context, batch *signalv1.WatchResponse) error {
	if batch == nil {
		return nil
	}
	message, err := proto.MarshalOptions{}.MarshalAppend([]byte(payloadVersion+" "+r.id+" "), batch)
	if err != nil {
		return err
	}
	// A shutdown lets the command finish: if it were cancelled, the flush might send its bells again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisTimeout)
	defer cancel()
	return r.db.Publish(ctx, r.db.Key(RedisChannel), message).Err()
}

// Listen keeps one subscription until ctx ends. After a silent interval it checks that the connection still answers.
func (r *Redis) Listen(ctx context.Context, checkEvery time.Duration) {
	for pause := backoff.New(ctx, redisBackoff); pause.Ongoing(); pause.Wait() {
		err := r.subscribeAndHear(ctx, checkEvery, pause.Reset)
		if ctx.Err() == nil && pause.NumRetries() == 0 {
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
			r.hear(received.Payload)
		}
	}
}

func (r *Redis) hear(message string) {
	fields, batch := strings.SplitN(message, " ", 3), new(signalv1.WatchResponse)
	// Ring has delivered this process's own bells already.
	if len(fields) == 3 && fields[0] == payloadVersion && fields[1] != r.id && proto.Unmarshal([]byte(fields[2]), batch) == nil {
		r.hub.deliver(batch.GetBells(), batch.GetMissed())
	}
}
