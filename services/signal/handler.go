package signal

import (
	"cmp"
	"context"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/signal/internal/bells"
	"aimon.example/sessiond.git/services/signal/internal/stream"
)

type handler struct {
	streams  *stream.Streams
	hub      *bells.Hub
	scrub    func(context.Context) error
	draining <-chan struct{}
}

func (h *handler) Publish(ctx context.Context, req *signalv1.PublishRequest) (*signalv1.PublishResponse, error) {
	if err := cmp.Or(
		check.ID("turnId", req.GetTurnId()),
		checkAtLeast("generation", req.GetGeneration(), 0),
		checkAtLeast("runNumber", req.GetRunNumber(), 1),
		checkAtLeast("seq", req.GetSeq(), 0),
	); err != nil {
		return nil, err
	}
	for i, text := range req.GetEvents() {
		// An in-process call is not checked by the wire, and no remote reader could get past such an event.
		if !utf8.ValidString(text) {
			return nil, fault.InvalidField.Errorf("events[%d] is not valid UTF-8", i)
		}
	}
	return &signalv1.PublishResponse{}, h.streams.Publish(ctx, req)
}

func (h *handler) PublishResult(ctx context.Context, req *signalv1.PublishResultRequest) (*signalv1.PublishResultResponse, error) {
	if err := cmp.Or(
		check.ID("turn.turnId", req.GetTurn().GetTurnId()),
		checkAtLeast("generation", req.GetGeneration(), 0),
		checkAtLeast("endingNumber", req.GetEndingNumber(), 1),
		checkAtLeast("runNumber", req.GetRunNumber(), 0),
	); err != nil {
		return nil, err
	}
	return &signalv1.PublishResultResponse{}, h.streams.PublishResult(ctx, req)
}

func (h *handler) Evict(ctx context.Context, req *signalv1.EvictRequest) (*signalv1.EvictResponse, error) {
	if err := checkAtLeast("generation", req.GetGeneration(), 0); err != nil {
		return nil, err
	}
	if err := h.streams.Evict(ctx, req.GetSessionKey(), req.GetGeneration()); err != nil {
		return nil, err
	}
	return &signalv1.EvictResponse{}, h.scrub(ctx)
}

func (h *handler) Read(ctx context.Context, req *signalv1.ReadRequest) (*signalv1.ReadResponse, error) {
	if req.GetTurnId() != "" {
		if err := check.ID("turnId", req.GetTurnId()); err != nil {
			return nil, err
		}
	}
	return h.streams.Read(ctx, req)
}

func (h *handler) Stat(ctx context.Context, req *signalv1.StatRequest) (*signalv1.StatResponse, error) {
	at, err := h.streams.LastEventAt(ctx, req.GetSessionKey())
	if err != nil || at.IsZero() {
		return &signalv1.StatResponse{}, err
	}
	return &signalv1.StatResponse{LastEventAt: timestamppb.New(at)}, nil
}

func (h *handler) Ring(_ context.Context, req *signalv1.RingRequest) (*signalv1.RingResponse, error) {
	for i, bell := range req.GetBells() {
		if err := keys.Validate(bell.GetKey()); err != nil {
			return nil, fault.InvalidField.Errorf("bells[%d].key %v", i, err)
		}
	}
	h.hub.Ring(req.GetBells())
	return &signalv1.RingResponse{}, nil
}

func (h *handler) Watch(ctx context.Context, _ *signalv1.WatchRequest, out signalv1.SignalServiceWatchServerStream) error {
	queue, stop := h.hub.Watch()
	defer stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-h.draining:
			return fault.Draining.Errorf("this signal service is shutting down")
		case <-queue.Ready():
		}
		if batch := queue.Take(); batch != nil {
			if err := out.Send(batch); err != nil {
				return err
			}
		}
	}
}

func checkAtLeast(field string, value, least int64) error {
	if value < least {
		return fault.InvalidField.Errorf("%s is less than %d", field, least)
	}
	return nil
}
