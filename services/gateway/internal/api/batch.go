package api

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/storage/batch"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// Results that are ready wait this long for the rest of their batch, so that most batches are answered in one message.
const batchDelay = 10 * time.Millisecond

// A message takes no more results once it has this many bytes.
const batchMessageBytes = 256 << 10

// A part is one call of a batch that has been made. It keeps its room in the budget until its result is sent.
type part struct {
	result *sessionv1.BatchResult
	free   func()
}

// Batch implements WorkerService. Its calls run side by side, so the services can share statements among them.
func (s workerService) Batch(ctx context.Context, req *sessionv1.BatchRequest, stream sessionv1.WorkerServiceBatchServerStream) error {
	left := len(req.GetCalls())
	if left > limits.CallsPerBatch {
		return fault.TooLarge.Errorf("calls has %d items, over the limit of %d", left, limits.CallsPerBatch)
	}
	done, cohort := make(chan part, left), batch.NewCohort(left)
	for i, call := range req.GetCalls() {
		ctx, free := budget.WithPart(telemetry.WithParent(cohort.Join(ctx), call.GetTraceparent()))
		go func() {
			growStack()
			result := s.callPart(ctx, call)
			batch.Leave(ctx)
			result.Index = int32(i)
			done <- part{result, free}
		}()
	}
	flusher := flusherOf(ctx)
	defer flusher.pause()()
	// Even after a failure every call is awaited, since each has room to free.
	var err error
	for left > 0 {
		ready := gather(done, left)
		res := new(sessionv1.BatchResponse)
		for _, p := range ready {
			res.Results = append(res.Results, p.result)
		}
		if left -= len(ready); err == nil {
			if err = stream.Send(res); err == nil && left > 0 {
				err = flusher.flushNow()
			}
		}
		for _, p := range ready {
			p.free()
		}
	}
	return err
}

// growStack gives a new goroutine the stack that a call needs, while there are few frames to move.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

// gather waits for one result, and then briefly for the others.
func gather(done <-chan part, left int) []part {
	ready := []part{<-done}
	patience := time.NewTimer(batchDelay)
	defer patience.Stop()
	for size := 0; len(ready) < left; {
		if size += proto.Size(ready[len(ready)-1].result); size >= batchMessageBytes {
			break
		}
		select {
		case p := <-done:
			ready = append(ready, p)
		case <-patience.C:
			return ready
		}
	}
	return ready
}

func (s workerService) callPart(ctx context.Context, call *sessionv1.BatchCall) *sessionv1.BatchResult {
	var err error
	result := new(sessionv1.BatchResult)
	switch call := call.GetRequest().(type) {
	case *sessionv1.BatchCall_Claim:
		res := new(sessionv1.BatchResult_Claim)
		res.Claim, err = admitPart(ctx, s.Server, sessionv1.HolderServiceClaimProcedure, s.Claim, call.Claim)
		result.Response = res
	case *sessionv1.BatchCall_ClaimNext:
		res := new(sessionv1.BatchResult_ClaimNext)
		res.ClaimNext, err = admitPart(ctx, s.Server, sessionv1.HolderServiceClaimNextProcedure, s.ClaimNext, call.ClaimNext)
		result.Response = res
	case *sessionv1.BatchCall_Reclaim:
		res := new(sessionv1.BatchResult_Reclaim)
		res.Reclaim, err = admitPart(ctx, s.Server, sessionv1.HolderServiceReclaimProcedure, s.Reclaim, call.Reclaim)
		result.Response = res
	case *sessionv1.BatchCall_NextTurn:
		res := new(sessionv1.BatchResult_NextTurn)
		res.NextTurn, err = admitPart(ctx, s.Server, sessionv1.HolderServiceNextTurnProcedure, s.NextTurn, call.NextTurn)
		result.Response = res
	case *sessionv1.BatchCall_BeginTurn:
		res := new(sessionv1.BatchResult_BeginTurn)
		res.BeginTurn, err = admitPart(ctx, s.Server, sessionv1.HolderServiceBeginTurnProcedure, s.BeginTurn, call.BeginTurn)
		result.Response = res
	case *sessionv1.BatchCall_CompleteTurn:
		res := new(sessionv1.BatchResult_CompleteTurn)
		res.CompleteTurn, err = admitPart(ctx, s.Server, sessionv1.HolderServiceCompleteTurnProcedure, s.CompleteTurn, call.CompleteTurn)
		result.Response = res
	case *sessionv1.BatchCall_Release:
		res := new(sessionv1.BatchResult_Release)
		res.Release, err = admitPart(ctx, s.Server, sessionv1.HolderServiceReleaseProcedure, s.Release, call.Release)
		result.Response = res
	case *sessionv1.BatchCall_BeginStep:
		res := new(sessionv1.BatchResult_BeginStep)
		res.BeginStep, err = admitPart(ctx, s.Server, sessionv1.HolderServiceBeginStepProcedure, s.BeginStep, call.BeginStep)
		result.Response = res
	case *sessionv1.BatchCall_EndStep:
		res := new(sessionv1.BatchResult_EndStep)
		res.EndStep, err = admitPart(ctx, s.Server, sessionv1.HolderServiceEndStepProcedure, s.endStepByFence, call.EndStep)
		result.Response = res
	case *sessionv1.BatchCall_TakeInput:
		res := new(sessionv1.BatchResult_TakeInput)
		res.TakeInput, err = admitPart(ctx, s.Server, sessionv1.HolderServiceTakeInputProcedure, s.TakeInput, call.TakeInput)
		result.Response = res
	default:
		err = fault.InvalidField.Errorf("the call has no request that this gateway knows")
	}
	if err != nil {
		result.Response = &sessionv1.BatchResult_Error{Error: callError(err)}
	}
	return result
}

// admitPart treats a call of a batch as it would be treated alone: by its own policy, quota, metric and span.
func admitPart[Request, Response any](
	ctx context.Context, s *Server, procedure string, handler func(context.Context, Request) (Response, error), req Request,
) (res Response, err error) {
	// net/http recovers only the goroutine that it has started.
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.ErrorContext(ctx, "recovered from a panic", "procedure", procedure, "panic", cause, "stack", string(debug.Stack()))
			err = fault.Internal.Errorf("the gateway failed: see its log")
		}
	}()
	err = s.Gate.AdmitPart(ctx, procedure, func(ctx context.Context) error {
		commit, _ := any(req).(*sessionv1.CompleteTurnRequest)
		if admit.Waits(req) || commit.GetNextTurnWait() != nil {
			return fault.InvalidField.Errorf("a call in a batch cannot wait")
		}
		if err := s.allow(ctx, req); err != nil {
			return err
		}
		res, err = handler(ctx, req)
		return err
	})
	return res, err
}

func callError(err error) *sessionv1.CallError {
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok {
		refusal = fault.ServiceUnavailable.Errorf("the call was cut short") // Only the end of its context has no code.
	}
	res := &sessionv1.CallError{Code: int32(refusal.Code()), Reason: fault.ReasonOf(refusal), Message: refusal.Message()}
	if delay := fault.RetryDelayOf(err); delay > 0 {
		res.RetryDelay = durationpb.New(delay)
	}
	return res
}
