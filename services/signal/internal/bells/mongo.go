package bells

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/grafana/dskit/backoff"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	mongoKind = "BELLS"
	// The server answers an idle stream every second, so this much silence is a dead connection.
	mongoSilenceTimeout = 20 * time.Second
)

var errStreamEnded = errors.New("the collection was dropped or renamed")

// Mongo carries a hub's bells to and from other replicas, through a capped collection and a change stream on it.
type Mongo struct {
	hub     *Hub
	signals *mongo.Collection
	log     *slog.Logger
	id      string
	// sent is the number of the last notice. Only Send uses it.
	sent int64

	stopwatch            *stopwatch
	resumes, historyLost metric.Int64Counter
}

// A mongoNotice holds a batch of bells, which may be for many sessions.
type mongoNotice struct {
	SessionKey string `bson:"conversationId"`
	Kind       string `bson:"kind"`
	Sender     string `bson:"originNodeId"`
	Payload    struct {
		Batch []byte `bson:"batch"`
		// Timed is the notice's number, if its sender wants to hear it.
		Timed int64 `bson:"timed,omitempty"`
	} `bson:"payload"`
}

// NewMongo attaches to a hub. Run both Send and Listen.
func NewMongo(hub *Hub, db *backend.Mongo, log *slog.Logger, meter telemetry.Meter) *Mongo {
	return &Mongo{
		hub: hub, signals: db.Collection("conversation_signals"), log: log, id: rand.Text(),
		stopwatch:   newStopwatch(meter, "signal.changestream.lag_ms"),
		resumes:     meter.Counter("signal.changestream.resumes_total", "Change streams that were opened again where they had stopped."),
		historyLost: meter.Counter("signal.changestream.history_lost_total", "Change streams that could not resume, and started afresh."),
	}
}

// Send inserts notices until ctx ends, and then sends what is left. Whatever is rung during one insert shares the next.
func (m *Mongo) Send(ctx context.Context) { m.hub.send(ctx, m.log, m.notify) }

func (m *Mongo) notify(ctx context.Context, batch *signalv1.WatchResponse) (err error) {
	if batch == nil {
		return nil
	}
	notice := mongoNotice{Kind: mongoKind, Sender: m.id}
	if m.sent++; m.stopwatch.sending(m.sent) {
		notice.Payload.Timed = m.sent
	}
	if notice.Payload.Batch, err = proto.Marshal(batch); err != nil {
		return err
	}
	_, err = m.signals.InsertOne(ctx, notice)
	return err
}

// Listen keeps one change stream open until ctx ends, and resumes it after the last notice that it saw.
func (m *Mongo) Listen(ctx context.Context) {
	var token bson.Raw
	for pause := backoff.New(ctx, linkBackoff); pause.Ongoing(); pause.Wait() {
		stream, err := m.open(ctx, token)
		if err == nil {
			if token != nil {
				m.resumes.Add(ctx, 1)
			}
			// Only once the stream is open: a change is then either rung here, or seen by the waiters that look again.
			m.hub.deliver(nil, true)
			err = m.hear(ctx, stream, pause.Reset)
			token = stream.ResumeToken()
		}
		switch {
		case ctx.Err() != nil:
		case token != nil && !backend.IsUnavailable(err):
			token = nil
			m.historyLost.Add(ctx, 1)
			m.log.WarnContext(ctx, "the change stream cannot resume, so it starts again from now; no event is lost", "error", err)
		case pause.NumRetries() == 0:
			m.log.WarnContext(ctx, "the change stream failed; reconnecting", "error", err)
		}
	}
}

func (m *Mongo) open(ctx context.Context, token bson.Raw) (*mongo.ChangeStream, error) {
	ctx, cancel := context.WithTimeout(ctx, mongoSilenceTimeout)
	defer cancel()
	from := options.ChangeStream()
	if token != nil {
		from.SetResumeAfter(token)
	}
	// Ring has delivered this replica's own bells already, so only those that are timed come back.
	wanted := bson.M{"operationType": "insert", "fullDocument.kind": mongoKind, "$or": []bson.M{
		{"fullDocument.originNodeId": bson.M{"$ne": m.id}}, {"fullDocument.payload.timed": bson.M{"$exists": true}},
	}}
	return m.signals.Watch(ctx, []bson.M{{"$match": wanted}}, from)
}

// hear delivers bells until the stream fails, and closes it.
func (m *Mongo) hear(ctx context.Context, stream *mongo.ChangeStream, answered func()) error {
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = stream.Close(ctx) // The server ends an idle cursor by itself.
	}()
	// The first answer is the one that opened the stream, which says nothing of its health.
	for first := true; ; first = false {
		waitCtx, cancel := context.WithTimeout(ctx, mongoSilenceTimeout)
		cursor := stream.ID()
		changed := stream.TryNext(waitCtx)
		cancel()
		// The driver resumes once by itself, which only the new cursor shows.
		if now := stream.ID(); now != cursor && now != 0 {
			m.resumes.Add(ctx, 1)
		}
		switch {
		case changed:
			var change struct {
				Notice mongoNotice `bson:"fullDocument"`
			}
			batch := new(signalv1.WatchResponse)
			unreadable := stream.Decode(&change) != nil || proto.Unmarshal(change.Notice.Payload.Batch, batch) != nil
			if change.Notice.Sender == m.id {
				m.stopwatch.heard(ctx, change.Notice.Payload.Timed)
			} else {
				m.hub.deliver(batch.GetBells(), batch.GetMissed() || unreadable)
			}
		case stream.Err() != nil:
			return stream.Err()
		case stream.ID() == 0:
			return errStreamEnded
		}
		if !first {
			answered()
		}
	}
}
