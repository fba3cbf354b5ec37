package client

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const (
	emitInterval = 65 * time.Millisecond
	// A turn with this much waiting does not wait for the interval.
	urgentEvents = 32
	urgentBytes  = 32 << 10
	// A turn's last events go with its commit if they are under this size, and too few to be urgent.
	commitEventBytes = 8 << 10

	maxEmitTurns = 1000

	firstEmitTimeout = 3 * time.Second
	slowLinkBytes    = 32 << 10 // per second
)

// An emitter sends the events of all of a worker's turns, many turns in one call.
type emitter struct {
	ctx    context.Context
	client *Client
	epoch  time.Time // from which the intervals count

	mu     sync.Mutex
	urgent []*eventQueue
	due    []*eventQueue // at the end of this interval
}

// schedule sees to it that the queue's waiting events are sent. e.mu is held.
func (e *emitter) schedule(q *eventQueue) {
	if q.dropping {
		q.waiting, q.waitingBytes = nil, 0
	}
	if q.sending != nil || len(q.waiting) == 0 || q.err != nil || q.closed && q.fitsInCommit() {
		return
	}
	list := &e.due
	if q.seq == 0 || q.closed || len(q.waiting) >= urgentEvents || q.waitingBytes >= urgentBytes {
		list = &e.urgent
	}
	if q.listed == list {
		return
	}
	switch q.listed, *list = list, append(*list, q); {
	case len(*list) > 1:
	case list == &e.urgent:
		go e.sendList(list)
	default:
		time.AfterFunc(emitInterval-time.Since(e.epoch)%emitInterval, func() { e.sendList(list) })
	}
}

// sendList empties a list, in as few calls as their limits allow.
func (e *emitter) sendList(list *[]*eventQueue) {
	runtime.Gosched() // lets the turns that are ready join
	e.mu.Lock()
	defer e.mu.Unlock()
	var queues []*eventQueue
	var events, bytes int
	for _, q := range *list {
		if q.listed != list { // It has become urgent since.
			continue
		}
		events, bytes = events+len(q.waiting), bytes+q.waitingBytes
		if len(queues) > 0 && (len(queues) == maxEmitTurns || events > limits.ItemsPerRequest || bytes > maxWaitingBytes) {
			go e.send(queues)
			queues, events, bytes = nil, len(q.waiting), q.waitingBytes
		}
		q.take()
		queues = append(queues, q)
	}
	if *list = nil; len(queues) > 0 {
		go e.send(queues)
	}
}

// send tries a shared call once. Each turn that fails goes on alone, so that it holds up and fails no other.
func (e *emitter) send(queues []*eventQueue) {
	if len(queues) == 1 {
		e.sendAlone(queues[0], true)
		return
	}
	request := &sessionv1.WorkerServiceEmitRequest{Emits: make([]*sessionv1.EmitRequest, len(queues))}
	for i, q := range queues {
		request.Emits[i] = q.sending
	}
	reply, err := attempt(e.ctx, e.client, e.firstTimeout(request), e.client.workers.Emit, request)
	for i, q := range queues {
		if failure := cmp.Or(err, errorOf(reply.GetErrors()[int32(i)])); failure == nil {
			q.sent(nil)
		} else {
			time.AfterFunc(fault.RetryDelayOf(failure), func() { e.sendAlone(q, false) })
		}
	}
}

// firstTimeout is short if there is another gateway to try, since readers wait meanwhile.
// Retries get the whole call timeout, so a slow Emit still gets through.
func (e *emitter) firstTimeout(request proto.Message) time.Duration {
	if !e.client.severalGateways {
		return e.client.callTimeout
	}
	return min(e.client.callTimeout, firstEmitTimeout+time.Duration(proto.Size(request)/slowLinkBytes)*time.Second)
}

func (e *emitter) sendAlone(q *eventQueue, first bool) {
	_, err := persistInTurn(q.ctx, q.session, func(ctx context.Context, emit *sessionv1.EmitRequest) (any, error) {
		if first {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, e.firstTimeout(emit))
			defer cancel()
			first = false
		}
		reply, err := e.client.workers.Emit(ctx, &sessionv1.WorkerServiceEmitRequest{Emits: []*sessionv1.EmitRequest{emit}})
		if err != nil {
			return nil, err
		}
		return nil, errorOf(reply.GetErrors()[0])
	}, q.sending)
	if errors.Is(err, Reason(fault.SeqGap.Name)) {
		q.session.logger().Warn("sessiond has lost some of the turn's events; dropping the rest", "turn", q.turnID)
		e.mu.Lock()
		q.dropping, err = true, nil
		e.mu.Unlock()
	}
	q.sent(err)
}
