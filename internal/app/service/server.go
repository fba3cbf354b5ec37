package service

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"golang.org/x/time/rate"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/batch"
	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// newServer returns the server that inner services register on. Their handlers
// get valid session keys, and return store errors as they are.
func newServer(log *slog.Logger, o *observer) *connect.Server {
	// An outage fails every call. The metrics count those, so each service logs one a second.
	var outages sync.Map
	return connect.NewServer(o.intercept, func(next connect.ServerFunc) connect.ServerFunc {
		return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
			ctx, leave := batch.WithCaller(ctx)
			defer leave()
			err := next(ctx, spec, keyCheckedStream{stream})
			if _, verdict := errors.AsType[*connect.Error](err); err == nil || verdict || errors.Is(err, context.Canceled) {
				return err
			}
			// A driver's message may name hosts and users, so it goes to the log alone.
			name := NameOf(spec)
			if errors.Is(err, redisdb.ErrWiped) {
				log.ErrorContext(ctx, "store wiped", "procedure", spec.Procedure, "error", err)
				return fault.StoreUnavailable.Errorf("the %s service's database has lost its data: an operator must act, as its log says", name).WithCause(err)
			}
			if backend.IsUnavailable(err) {
				outage, _ := outages.LoadOrStore(name, &rate.Sometimes{Interval: time.Second})
				outage.(*rate.Sometimes).Do(func() { log.WarnContext(ctx, "store unavailable", "procedure", spec.Procedure, "error", err) })
				return fault.StoreUnavailable.Errorf("the %s service cannot use its database: its log has the cause", name).WithCause(err)
			}
			log.ErrorContext(ctx, "store failed", "procedure", spec.Procedure, "error", err)
			return fault.Internal.Errorf("the %s service failed: see its log", name).WithCause(err)
		}
	})
}

// NameOf returns the name of the inner service that a procedure belongs to.
func NameOf(spec connect.Spec) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(spec.Procedure, "/aimon.session."), ".")
	return name
}

type keyCheckedStream struct{ connect.ServerStream }

func (s keyCheckedStream) Receive(message any) error {
	if err := s.ServerStream.Receive(message); err != nil {
		return err
	}
	if request, ok := message.(interface{ GetSessionKey() string }); ok {
		if err := keys.Validate(request.GetSessionKey()); err != nil {
			return fault.InvalidField.Errorf("sessionKey %v", err)
		}
	}
	return nil
}
