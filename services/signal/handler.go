package signal

import (
	"cmp"
	"context"
	"log/slog"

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
	log      *slog.Logger
}

func (h *handler) OpenRun(ctx context.Context, req *signalv1.OpenRunRequest) (*signalv1.OpenRunResponse, error) {
	if err := checkRun(req.GetRun()); err != nil {
		return nil, err
	}
	if req.GetRunKey() == 0 {
		return nil, fault.InvalidField.Errorf("runKey is 0")
	}
	behind, err := h.streams.OpenRun(ctx, req)
	return &signalv1.OpenRunResponse{Behind: behind}, err
}

func (h *handler) CloseRun(ctx context.Context, req *signalv1.CloseRunRequest) (*signalv1.CloseRunResponse, error) {
	if err := checkRun(req.GetRun()); err != nil {
		return nil, err
	}
	return &signalv1.CloseRunResponse{}, h.streams.CloseRun(ctx, req)
}

func (h *handler) Publish(ctx context.Context, req *signalv1.PublishRequest) (*signalv1.PublishResponse, error) {
	for i, publication := range req.GetPublications() {
		if err := checkPublication(publication); err != nil {
			return nil, fault.InvalidField.Errorf("publications[%d].%v", i, err)
		}
	}
	refusals, err := h.streams.Publish(ctx, req.GetPublications())
	if refusals == nil {
		return nil, err
	}
	if err != nil && ctx.Err() == nil {
		h.log.WarnContext(ctx, "store failed for part of a publish", "error", err)
	}
	res := &signalv1.PublishResponse{Refusals: map[int32]*signalv1.Refusal{}}
	for i, refusal := range refusals {
		if refusal != nil {
			res.Refusals[int32(i)] = refusal
		}
	}
	return res, nil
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
	behind, err := h.streams.PublishResult(ctx, req)
	return &signalv1.PublishResultResponse{Behind: behind}, err
}

func (h *handler) Evict(ctx context.Context, req *signalv1.EvictRequest) (*signalv1.EvictResponse, error) {
	if err := checkAtLeast("generation", req.GetGeneration(), 0); err != nil {
		return nil, err
	}
	if err := h.streams.Evict(ctx, req.GetSessionKey(), req.GetGeneration(), req.GetNextRunNumber()); err != nil {
		return nil, err
	}
	return &signalv1.EvictResponse{}, h.scrub(ctx)
}

func (h *handler) Read(ctx context.Context, req *signalv1.ReadRequest) (*signalv1.ReadResponse, error) {
	if err := checkRead(req); err != nil {
		return nil, fault.InvalidField.Errorf("%v", err)
	}
	return h.streams.Read(ctx, req)
}

func (h *handler) ReadMany(ctx context.Context, req *signalv1.ReadManyRequest) (*signalv1.ReadManyResponse, error) {
	if err := checkAtLeast("maxBytes", int64(req.GetMaxBytes()), 1); err != nil {
		return nil, err
	}
	for i, read := range req.GetReads() {
		if err := checkRead(read); err != nil {
			return nil, fault.InvalidField.Errorf("reads[%d].%v", i, err)
		}
	}
	pages, err := h.streams.ReadMany(ctx, req.GetReads(), int(req.GetMaxBytes()))
	return &signalv1.ReadManyResponse{Pages: pages}, err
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
		if bell.GetWorkerKey() == "" {
			continue
		}
		if err := keys.Validate(bell.GetWorkerKey()); err != nil {
			return nil, fault.InvalidField.Errorf("bells[%d].workerKey %v", i, err)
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
