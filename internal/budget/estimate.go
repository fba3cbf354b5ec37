package budget

import (
	"context"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/reflect/protoreflect"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/limits"
	"aimon.example/sessiond.git/internal/telemetry"
)

// A reply's size is known only once it is in memory. Keeping room for the largest would let few calls run at once,
// so sizes are estimated, much as TCP's slow start finds a window. A few calls at a time keep room for a large reply.
// Each modest reply leaves a sample, with which one later call runs beside those. A large reply voids all samples.
const (
	largeBytes    = 1 << 20
	sampleLife    = 10 * time.Second
	maxEstimators = 4096
	maxSamples    = 256
)

type estimatorKey struct {
	tenant    string
	class     Class
	procedure string
}

// An estimator serves one tenant's calls to one procedure of an inner service.
type estimator struct {
	// unsampled is the semaphore of the calls that have no sample.
	unsampled chan struct{}
	samples   chan sample
	// count includes the samples that are in use.
	count atomic.Int64
	// most keeps the excess to the size of the budget if all samples are wrong at once.
	most func() int64
}

type sample struct {
	bytes int64
	taken time.Time
}

func (b *Budget) estimatorFor(key estimatorKey, large int64) *estimator {
	e, ok := b.estimators.Get(key)
	if !ok {
		e = &estimator{
			unsampled: make(chan struct{}, max(b.config.Bytes/(24*limits.TextBytes), 2)),
			samples:   make(chan sample, min(b.config.Bytes/large, maxSamples)),
			most:      func() int64 { return b.bytes() / large },
		}
		if earlier, ok, _ := b.estimators.PeekOrAdd(key, e); ok {
			return earlier
		}
	}
	return e
}

// poll returns a sample if there is one.
func (e *estimator) poll() (s sample, ok bool) {
	for {
		select {
		case s = <-e.samples:
			if time.Since(s.taken) < sampleLife {
				return s, true
			}
			e.count.Add(-1)
		default:
			return sample{}, false
		}
	}
}

// await returns with a sample, or else with a place among the unsampled calls.
func (e *estimator) await(ctx context.Context, patience time.Duration) (s sample, placed bool, err error) {
	select {
	case s = <-e.samples:
		return s, false, nil
	case e.unsampled <- struct{}{}:
		return s, true, nil
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return s, false, errNoRoom()
}

// learn takes a reply's size, or a negative one if the call has failed. used is the call's sample, if it had one.
func (e *estimator) learn(used sample, bytes int64) {
	if !used.taken.IsZero() {
		e.count.Add(-1)
	}
	switch {
	case bytes > largeBytes:
		for _, ok := e.poll(); ok; _, ok = e.poll() {
			e.count.Add(-1)
		}
	case bytes >= 0:
		e.add(sample{bytes, time.Now()})
	case !used.taken.IsZero():
		e.add(used)
	}
}

func (e *estimator) add(s sample) {
	if e.count.Add(1) > min(e.most(), int64(cap(e.samples))) {
		e.count.Add(-1)
		return
	}
	e.samples <- s
}

// largeReplyBytes returns the room to keep for a large reply to an inner call, or 0 if it is sure to be small.
func largeReplyBytes(spec connect.Spec, request any) int64 {
	switch request := request.(type) {
	case *recordsv1.ProvisionRequest:
		return 0
	case *recordsv1.LoadRequest:
		if request.GetBrief() {
			return 0
		}
	case *idempotencyv1.FindRequest:
		if request.GetTurnId() == "" {
			return 0
		}
	}
	method, ok := spec.Schema.(protoreflect.MethodDescriptor)
	if !ok {
		return 0
	}
	return textBytesOf(method.Output())
}

var textBytesOf = telemetry.Memo(textBytes)

// textBytes goes by a reply's type, so that a new RPC is covered without being listed. No reply's type contains itself.
func textBytes(message protoreflect.MessageDescriptor) (bytes int64) {
	switch message.FullName() {
	case "aimon.session.v1.Turn", "aimon.session.v1.SessionRecord", "aimon.session.v1.TranscriptEntry", "aimon.session.v1.Task":
		return limits.TextBytes
	}
	for i, fields := 0, message.Fields(); i < fields.Len(); i++ {
		if field := fields.Get(i); field.Message() != nil {
			within := textBytes(field.Message())
			if within > 0 && field.IsList() {
				return 2 * limits.TextBytes // A page that is nearly full takes one more item.
			}
			bytes = max(bytes, within)
		}
	}
	return bytes
}
