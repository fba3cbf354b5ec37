package client

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	maxBatchCalls = 256
	// A larger request goes alone, so that it does not delay the others.
	maxBatchedBytes = 16 << 10
	// How long a call waits for the batch before its own to end.
	maxBatchDelay = 10 * time.Millisecond
)

var errSendAlone = errors.New("the batch was refused")

// A batcher sends the concurrent calls of a worker's sessions together. It retries nothing.
type batcher struct {
	ctx    context.Context
	client *Client
	due    *time.Timer // fires when the waiting calls must go

	mu      sync.Mutex
	waiting []*batchedCall
	running bool
}

type batchedCall struct {
	request *sessionv1.BatchCall
	done    chan struct{}
	result  *sessionv1.BatchResult
	err     error
}

func (b *batcher) Claim(ctx context.Context, r *sessionv1.ClaimRequest) (*sessionv1.ClaimResponse, error) {
	if r.GetWait().AsDuration() > 0 {
		return b.client.holders.Claim(ctx, r)
	}
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_Claim{Claim: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetClaim, b.client.holders.Claim, r)
}

func (b *batcher) ClaimNext(ctx context.Context, r *sessionv1.ClaimNextRequest) (*sessionv1.ClaimNextResponse, error) {
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_ClaimNext{ClaimNext: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetClaimNext, b.client.holders.ClaimNext, r)
}

func (b *batcher) Reclaim(ctx context.Context, r *sessionv1.ReclaimRequest) (*sessionv1.ReclaimResponse, error) {
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_Reclaim{Reclaim: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetReclaim, b.client.holders.Reclaim, r)
}

func (b *batcher) NextTurn(ctx context.Context, r *sessionv1.NextTurnRequest) (*sessionv1.NextTurnResponse, error) {
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_NextTurn{NextTurn: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetNextTurn, b.client.holders.NextTurn, r)
}

func (b *batcher) BeginTurn(ctx context.Context, r *sessionv1.BeginTurnRequest) (*sessionv1.BeginTurnResponse, error) {
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_BeginTurn{BeginTurn: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetBeginTurn, b.client.holders.BeginTurn, r)
}

func (b *batcher) CompleteTurn(ctx context.Context, r *sessionv1.CompleteTurnRequest) (*sessionv1.CompleteTurnResponse, error) {
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_CompleteTurn{CompleteTurn: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetCompleteTurn, b.client.holders.CompleteTurn, r)
}

func (b *batcher) Release(ctx context.Context, r *sessionv1.ReleaseRequest) (*sessionv1.ReleaseResponse, error) {
	call := &sessionv1.BatchCall{Request: &sessionv1.BatchCall_Release{Release: r}}
	return batch(ctx, b, call, (*sessionv1.BatchResult).GetRelease, b.client.holders.Release, r)
}

func batch[Request proto.Message, Reply any](
	ctx context.Context, b *batcher, call *sessionv1.BatchCall, replyOf func(*sessionv1.BatchResult) Reply,
	alone method[Request, Reply], request Request,
) (Reply, error) {
	if proto.Size(request) <= maxBatchedBytes {
		if result, err := b.do(ctx, call); !errors.Is(err, errSendAlone) {
			return replyOf(result), err
		}
	}
	return alone(ctx, request)
}

func (b *batcher) do(ctx context.Context, request *sessionv1.BatchCall) (*sessionv1.BatchResult, error) {
	request.Traceparent = traceparentOf(ctx)
	call := &batchedCall{request: request, done: make(chan struct{})}
	if ctx.Err() == nil {
		b.add(call)
	}
	select {
	case <-call.done:
		return call.result, call.err
	case <-ctx.Done():
		return nil, connect.NewError(connect.CodeDeadlineExceeded, ctx.Err().Error())
	}
}

func (b *batcher) add(call *batchedCall) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch b.waiting = append(b.waiting, call); len(b.waiting) {
	case 1:
		b.due.Reset(maxBatchDelay)
	case maxBatchCalls:
		b.due.Reset(0)
	}
	if !b.running {
		b.running = true
		go b.run()
	}
}

// run sends batches until no call waits.
func (b *batcher) run() {
	for {
		runtime.Gosched() // lets the calls that are ready join
		b.mu.Lock()
		b.due.Stop()
		waiting := b.waiting
		b.waiting, b.running = nil, len(waiting) > 0
		b.mu.Unlock()
		if len(waiting) == 0 {
			return
		}
		var ended chan struct{}
		for calls := range slices.Chunk(waiting, maxBatchCalls) {
			ended = make(chan struct{})
			go b.send(calls, ended)
		}
		select {
		case <-ended:
		case <-b.due.C:
		}
	}
}

func (b *batcher) send(calls []*batchedCall, ended chan<- struct{}) {
	defer close(ended)
	request := &sessionv1.BatchRequest{Calls: make([]*sessionv1.BatchCall, len(calls))}
	for i, call := range calls {
		request.Calls[i] = call.request
	}
	answered := false
	_, err := attempt(b.ctx, b.client, b.client.callTimeout, func(ctx context.Context, request *sessionv1.BatchRequest) (any, error) {
		stream, err := b.client.workers.Batch(ctx, request)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		for {
			reply, err := stream.Receive()
			if errors.Is(err, io.EOF) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			for _, result := range reply.GetResults() {
				if i := int(result.GetIndex()); i >= 0 && i < len(calls) && calls[i] != nil {
					calls[i].result, calls[i].err = result, errorOf(result.GetError())
					close(calls[i].done)
					calls[i], answered = nil, true
				}
			}
		}
	}, request)
	switch {
	case isRefusal(err) && !answered && len(calls) > 1:
		err = errSendAlone // A proxy's limit on size, or its rule against one call's content, must not fail the others.
	case err == nil || answered && !isTransient(err):
		err = &Error{Code: connect.CodeUnavailable, Reason: ErrUnavailable, Message: "sessiond did not answer every call of a batch"}
	}
	for _, call := range calls {
		if call != nil {
			call.err = err
			close(call.done)
		}
	}
}

// errorOf returns the error that a call would have had by itself.
func errorOf(failure *sessionv1.CallError) error {
	if failure == nil {
		return nil
	}
	reason := fault.Reason{Name: failure.GetReason(), Code: connect.Code(failure.GetCode())}
	return fault.RetryAfter(reason.Errorf("%s", failure.GetMessage()), failure.GetRetryDelay().AsDuration())
}
