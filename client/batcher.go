package client

import (
	"context"
	"errors"
	"io"
	"runtime"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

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

type batchedCall struct {
	request *sessionv1.BatchCall
	done    chan struct{}
	result  *sessionv1.BatchResult
	err     error
}

// batched returns a method of HolderService that shares a request with the worker's concurrent calls. It retries nothing.
func batched[Request, Reply proto.Message](w *Worker, alone method[Request, Reply]) method[Request, Reply] {
	return func(ctx context.Context, request Request) (reply Reply, _ error) {
		waits, ok := any(request).(interface{ GetWait() *durationpb.Duration })
		// Only in a batch does an EndStep outlast the lease, so a large one gets a batch of its own.
		_, endsStep := any(request).(*sessionv1.EndStepRequest)
		large := proto.Size(request) > maxBatchedBytes
		if ok && waits.GetWait().AsDuration() > 0 || large && !endsStep {
			return alone(ctx, request)
		}
		call := &batchedCall{request: &sessionv1.BatchCall{Traceparent: traceparentOf(ctx)}, done: make(chan struct{})}
		call.request.ProtoReflect().Set(fieldFor(call.request, request), protoreflect.ValueOf(request.ProtoReflect()))
		queue := w.calls
		if large {
			queue = nil
			go w.sendBatch([]*batchedCall{call}, make(chan struct{}))
		}
		for ctx.Err() == nil {
			select {
			case queue <- call:
				queue = nil
			case <-ctx.Done():
			case <-call.done:
				if errors.Is(call.err, errSendAlone) {
					return alone(ctx, request)
				}
				return call.result.ProtoReflect().Get(fieldFor(call.result, reply)).Message().Interface().(Reply), call.err
			}
		}
		return reply, connect.NewError(connect.CodeDeadlineExceeded, ctx.Err().Error())
	}
}

// fieldFor returns the field of a BatchCall or a BatchResult that has the type of content.
func fieldFor(wrapper, content proto.Message) protoreflect.FieldDescriptor {
	fields := wrapper.ProtoReflect().Descriptor().Fields()
	for i := 0; ; i++ {
		if fields.Get(i).Message() == content.ProtoReflect().Descriptor() {
			return fields.Get(i)
		}
	}
}

// sendBatches sends the waiting calls whenever the last batch has ended or has kept them too long, until the worker has closed.
func (w *Worker) sendBatches() {
	ended := make(chan struct{})
	close(ended)
	for {
		var calls []*batchedCall
		select {
		case call := <-w.calls:
			calls = append(calls, call)
		case <-w.connected.Done():
			return
		}
		select {
		case <-ended:
		case <-time.After(maxBatchDelay):
		}
		runtime.Gosched() // lets the calls that are ready join
		for len(w.calls) > 0 && len(calls) < maxBatchCalls {
			calls = append(calls, <-w.calls)
		}
		ended = make(chan struct{})
		go w.sendBatch(calls, ended)
	}
}

func (w *Worker) sendBatch(calls []*batchedCall, ended chan<- struct{}) {
	defer close(ended)
	request := &sessionv1.BatchRequest{Calls: make([]*sessionv1.BatchCall, len(calls))}
	for i, call := range calls {
		request.Calls[i] = call.request
	}
	answered := false
	_, err := attempt(w.connected, w.client, w.client.callTimeout, func(ctx context.Context, request *sessionv1.BatchRequest) (any, error) {
		stream, err := w.client.workers.Batch(ctx, request)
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
