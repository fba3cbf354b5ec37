package signal_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func (r replica) storedMongoEvents() (count int) {
	r.t.Helper()
	cursor, err := r.host.DB.Mongo.Collection("conversation_events").Find(r.t.Context(), bson.M{"conversationId": r.key})
	require.NoError(r.t, err)
	for cursor.Next(r.t.Context()) {
		count += int(cursor.Current.Lookup("seq").Int64() - cursor.Current.Lookup("firstSeq").Int64() + 1)
	}
	require.NoError(r.t, cursor.Err())
	return count
}

// watchLinked returns a watcher on r that has heard a bell from the other replica, so r's change stream is open.
func (r replica) watchLinked(other replica) watcher {
	r.t.Helper()
	w := r.watch()
	w.awaitBell(other, "linked")
	return w
}

// awaitBell has the other replica ring again after each miss, until the bell itself arrives.
func (w watcher) awaitBell(other replica, key string) {
	w.t.Helper()
	other.ring(key)
	for {
		batch := w.next()
		if slices.ContainsFunc(batch.GetBells(), func(bell *signalv1.Bell) bool { return bell.GetKey() == key }) {
			return
		}
		if batch.GetMissed() {
			other.ring(key)
		}
	}
}

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t))
	start(t, r.url).watchLinked(r)
	r.publish("A", 1, "a")
	r.end("A", 1, 2)
	r.publish("B", 3, "b")
	servicetest.RequireFrozenMongo(t, r.url, map[string]string{
		"conversation_signals": `capped 67108864, ._id objectId, .conversationId string, .kind string, .originNodeId string, .payload.batch binary, .payload.timed int64`,
		"conversation_signal_heads": `._id string, .revision int64, .releasedAt date, .state string
			.runKey int64, .runBase int64, .runNext int64, .keptSize int64, .generation int64, .turnId string, .attempt int32
			.tailFirst int64, .tailLast int64, .tailOffset int64, .tailSize int64, .tailBytes int64, .lastEventAt date, .tail[].body binary
			by_released (releasedAt) partial, by_dropping (dropBefore) partial`,
		"conversation_events": `._id objectId, .conversationId string, .firstSeq int64, .seq int64, .generation int64, .kind string, .turnId string
			.attempt int32, .offset int64, .size int64, .releases bool, .createdAt date, .body binary
			by_conv_seq (conversationId seq offset), by_conv_turn (conversationId turnId seq)`,
	})
}

func TestAMongoStepDownLosesNoEventAndNoBell(t *testing.T) {
	t.Parallel()
	server := testdb.StartMongo(t, 3)
	writer, reader := start(t, server.URL()), start(t, server.URL())
	w := reader.watchLinked(writer)

	// The events take no number, so only the store keeps a repeated commit from doubling one.
	var publisher sync.WaitGroup
	var published []string
	begun, steppedDown := make(chan struct{}), make(chan struct{})
	publisher.Go(func() {
		for left := 10; left > 0; {
			text := numbered(len(published) + 1)[len(published)]
			if published = append(published, text); len(published) == 10 {
				close(begun)
			}
			assert.NoError(t, writer.tryPublish("A", 1, nil, text))
			_, err := writer.rpc.Ring(t.Context(), &signalv1.RingRequest{Bells: []*signalv1.Bell{eventBell(text)}})
			assert.NoError(t, err)
			select {
			case <-steppedDown:
				left--
			case <-t.Context().Done():
				return
			default:
			}
		}
	})
	t.Cleanup(publisher.Wait)
	<-begun
	before, cursor := reader.readAll(nil, "")
	server.StepDown()
	close(steppedDown)
	publisher.Wait()

	after, _ := reader.readAll(cursor, "")
	require.Equal(t, append([]string{"start A"}, published...), outline(append(before, after...)))
	require.Subset(t, w.keysThrough(published[len(published)-1]), published)
}

// The cases take turns, because they share one server's fail points.
func TestMongoFaults(t *testing.T) {
	t.Parallel()
	server := testdb.StartMongo(t, 1)
	writer, reader := start(t, server.URL()), start(t, server.URL())
	run := func(name string, test func(t *testing.T, writer, reader replica)) {
		t.Run(name, func(t *testing.T) {
			writer, reader := writer.session(name), reader.session(name)
			writer.t, reader.t = t, t
			test(t, writer, reader)
		})
	}

	const invalidResumeToken, historyLost = 260, 286
	for name, code := range map[string]int{"an invalid resume token": invalidResumeToken, "an expired resume token": historyLost} {
		run(name+" loses no event", func(t *testing.T, writer, reader replica) {
			w := reader.watchLinked(writer)
			writer.publish("A", 1, "before")
			cursor := reader.cursor()

			server.Fail("getMore", 1000, bson.M{"errorCode": code})
			w.awaitMissed()
			writer.publish("A", 1, "unheard")
			server.Fail("getMore", 0, bson.M{})
			reader.requireRead(cursor, "", "unheard")
			w.awaitBell(writer, name)
		})
	}

	run("a broken stream resumes with the bells that it missed", func(_ *testing.T, writer, reader replica) {
		w := reader.watchLinked(writer)
		// The driver's own attempt to resume fails too, so the listener has to open the stream again.
		server.Admin(bson.D{{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: "alwaysOn"}, {Key: "data", Value: bson.M{
			"failCommands": bson.A{"getMore", "aggregate"}, "errorCode": 6, "errorLabels": bson.A{"ResumableChangeStreamError"},
		}}})
		sent := func(key string) {
			count := len(servicetest.MongoDocuments(writer.t, writer.host.DB.Mongo, "conversation_signals", bson.M{}))
			writer.ring(key)
			require.Eventually(writer.t, func() bool {
				return len(servicetest.MongoDocuments(writer.t, writer.host.DB.Mongo, "conversation_signals", bson.M{})) > count
			}, patience, 10*time.Millisecond)
		}
		sent("ends the wait in progress")
		sent("unheard")
		server.Fail("getMore", 0, bson.M{})
		w.keysThrough("unheard")
	})

	run("a set is no retryable write, and is stored once through a lost connection", func(t *testing.T, writer, _ replica) {
		other := writer.session("the other of a set")
		writer.open("A", 1)
		other.open("A", 1)
		publish := func(seq int64, text string) {
			refusals, err := writer.publishSet(writer.publication(1, &seq, text), other.publication(1, &seq, text))
			require.NoError(t, err)
			require.Empty(t, refusals)
		}
		publish(0, "a")
		oplog := writer.host.DB.Mongo.Client().Database("local").Collection("oplog.rs", options.Collection().SetReadConcern(readconcern.Local()))
		entry, err := oplog.FindOne(t.Context(), bson.M{"op": "u", "o2._id": other.key}).Raw()
		require.NoError(t, err)
		require.Zero(t, entry.Lookup("txnNumber"))

		server.Fail("update", 1, bson.M{"closeConnection": true})
		publish(1, "b")
		writer.requireKept("start A", "a", "b")
		other.requireKept("start A", "a", "b")
	})

	run("a trim that is cut short is finished by the sweeper", func(t *testing.T, writer, _ replica) {
		writer.publish("A", 1, "a")
		writer.end("A", 1, 2)
		server.Fail("delete", 1, bson.M{"closeConnection": true})
		_, err := writer.ago(0).TrimDue(t.Context(), 10)
		require.Error(t, err)
		require.Equal(t, 3, writer.storedEvents())
		require.Equal(t, 1, writer.sweep(time.Hour))
		require.Zero(t, writer.storedEvents())
		require.Zero(t, writer.sweep(0))
	})

	run("a full stream is evicted across a crash", func(t *testing.T, writer, _ replica) {
		for range 4 {
			writer.publish("A", 1, slices.Repeat([]string{strings.Repeat("1", limits.TextBytes-1024)}, 4)...)
		}
		server.Fail("delete", 1, bson.M{"closeConnection": true})
		_, err := writer.rpc.Evict(t.Context(), &signalv1.EvictRequest{SessionKey: writer.key})
		servicetest.RequireReason(t, fault.StoreUnavailable, err)
		server.Stop()
		server.Start()

		restarted := start(t, writer.url).session(writer.key)
		require.Equal(t, 18, restarted.storedEvents())
		restarted.evict()
		require.Equal(t, 1, restarted.storedEvents())
		restarted.requireKept("evict")
	})
}
