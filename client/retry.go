package client

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/grafana/dskit/backoff"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	firstContactRetryTimeout = 3 * time.Second
	defaultRetryTimeout      = 30 * time.Second
	forever                  = time.Duration(math.MaxInt64)

	// A draining gateway answers parked calls at once. This keeps their loops from spinning.
	minPollInterval = 100 * time.Millisecond
	// A delete first gives the session's holder time to yield.
	deleteAllowance = 30 * time.Second
	// A fork copies the whole session, with its files.
	forkAllowance = 2 * time.Minute

	// Shorter failures are ordinary, as while a gateway restarts.
	firstRetryWarning    = 5 * time.Second
	retryWarningInterval = 30 * time.Second
)

type method[Request proto.Message, Reply any] func(context.Context, Request) (Reply, error)

// A windowFunc says how long a call is retried. It is asked after each failure, which may be a gateway's first answer.
type windowFunc func() time.Duration

func fixedWindow(d time.Duration) windowFunc { return func() time.Duration { return d } }

// call retries for the client's retry timeout. Repeating the request must be harmless.
func call[Request proto.Message, Reply any](ctx context.Context, c *Client, rpc method[Request, Reply], request Request) (Reply, error) {
	return callWithin(ctx, c, c.retryWindow, rpc, request)
}

// persist retries for as long as ctx lives.
func persist[Request proto.Message, Reply any](ctx context.Context, c *Client, rpc method[Request, Reply], request Request) (Reply, error) {
	return callWithin(ctx, c, fixedWindow(forever), rpc, request)
}

func callWithin[Request proto.Message, Reply any](ctx context.Context, c *Client, window windowFunc, rpc method[Request, Reply], request Request) (reply Reply, err error) {
	if err := checkRequest(request); err != nil {
		return reply, err
	}
	err = retry(ctx, methodOf(request), window, func() (err error) {
		reply, err = attempt(ctx, c, c.attemptTimeout(request), rpc, request)
		if errors.Is(err, ErrTooManyParked) || isCut(err) {
			// The call polls instead. Otherwise a full tenant could not take the input that would let it drain,
			// and a proxy whose read timeout is shorter than the wait would cut every attempt.
			request = withoutWait(request)
		}
		return err
	})
	return reply, err
}

func methodOf(request proto.Message) string {
	return strings.TrimSuffix(string(request.ProtoReflect().Descriptor().Name()), "Request")
}

type loggerKey struct{}

// withLogger makes the calls under ctx report their long retries to log, in place of the default logger.
func withLogger(ctx context.Context, log func() *slog.Logger) context.Context {
	return context.WithValue(ctx, loggerKey{}, log)
}

func loggerOf(ctx context.Context) *slog.Logger {
	if log, ok := ctx.Value(loggerKey{}).(func() *slog.Logger); ok {
		return log()
	}
	return slog.Default()
}

func withoutWait[Request proto.Message](request Request) Request {
	request = proto.CloneOf(request)
	if wait := request.ProtoReflect().Descriptor().Fields().ByName("wait"); wait != nil {
		request.ProtoReflect().Clear(wait)
	}
	return request
}

func attempt[Request proto.Message, Reply any](ctx context.Context, c *Client, timeout time.Duration, rpc method[Request, Reply], request Request) (Reply, error) {
	attemptCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	attemptCtx, _ = connect.NewClientContext(attemptCtx)
	reply, err := rpc(attemptCtx, request)
	if err != nil {
		return reply, c.translate(attemptCtx, err)
	}
	c.reached.Store(true)
	return reply, nil
}

// retry repeats try while its failure is transient. The window opens at the
// first failure, or else a call that had been parked for long would get no retry.
func retry(ctx context.Context, method string, window windowFunc, try func() error) error {
	delays := backoff.New(ctx, backoff.Config{MinBackoff: 15 * time.Millisecond, MaxBackoff: time.Second})
	var failingSince time.Time
	warnAfter := firstRetryWarning
	for {
		err := try()
		if !isTransient(err) {
			return err
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		if failing := time.Since(failingSince); failing < window() {
			if failing >= warnAfter && ctx.Err() == nil {
				warnAfter = failing + retryWarningInterval
				loggerOf(ctx).WarnContext(ctx, "a call keeps failing; still trying", "method", method, "for", failing.Round(time.Second).String(), "error", err)
			}
			// The jitter keeps calls that were refused together from coming back together.
			asked := fault.RetryDelayOf(err)
			sleep(ctx, asked+rand.N(asked/2+1)+delays.NextDelay())
		} else if ctx.Err() == nil {
			return err
		}
		if ctx.Err() != nil {
			return contextError(ctx)
		}
	}
}

func (c *Client) retryWindow() time.Duration {
	switch {
	case c.retryTimeout != nil:
		return *c.retryTimeout
	case c.reached.Load():
		return defaultRetryTimeout
	default:
		return firstContactRetryTimeout
	}
}

func (c *Client) attemptTimeout(request proto.Message) time.Duration {
	switch request := request.(type) {
	case interface{ GetWait() *durationpb.Duration }:
		return c.callTimeout + request.GetWait().AsDuration()
	case *sessionv1.DeleteRecordRequest, *sessionv1.DeleteOwnerRequest:
		return c.callTimeout + deleteAllowance
	case *sessionv1.ForkRecordRequest:
		return c.callTimeout + forkAllowance
	default:
		return c.callTimeout
	}
}

// park is the wait of a call that has nothing to do but wait.
func (c *Client) park() *durationpb.Duration { return durationpb.New(c.callTimeout) }

// pace delays the repeat of a parked call that was sent at that time and brought nothing.
func pace(ctx context.Context, sent time.Time) { sleep(ctx, minPollInterval-time.Since(sent)) }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
