package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

// workerService is apart from Server because HolderService has an Emit too.
type workerService struct{ *Server }

// heartbeatInterval leaves two thirds of the lease for retries. A heartbeat is also the worker's poll.
func (s *Server) heartbeatInterval(w worker) time.Duration { return min(w.Lease/3, s.PollInterval) }

// Register implements WorkerService.
func (s workerService) Register(ctx context.Context, req *sessionv1.RegisterRequest) (*sessionv1.RegisterResponse, error) {
	if err := cmp.Or(check.ID("agent", req.GetAgent()), check.ID("holder", req.GetHolder()), check.Lease(req.GetLease()),
		check.Count("freeSlots", req.GetFreeSlots())); err != nil {
		return nil, err
	}
	fields := workerFields{Secret: rand.Text(), Agent: req.GetAgent(), Holder: req.GetHolder(), Lease: cmp.Or(req.GetLease().AsDuration(), limits.DefaultLease)}
	w := fields.in(tenantOf(ctx))
	res := &sessionv1.RegisterResponse{Worker: workerTokens.Seal(tenantOf(ctx), fields), HeartbeatInterval: durationpb.New(s.heartbeatInterval(w))}
	return res, s.Protocol.Register(ctx, w.Worker, &leasev1.WorkerReport{Agent: w.Agent, Holder: w.holder, FreeSlots: req.GetFreeSlots()})
}

// Attach implements WorkerService.
func (s workerService) Attach(ctx context.Context, req *sessionv1.AttachRequest, stream sessionv1.WorkerServiceAttachServerStream) error {
	w, err := openWorker(ctx, req.GetWorker())
	if err != nil {
		return err
	}
	var agentKey string
	if req.GetTakesSessions() {
		agentKey = w.AgentKey()
	}
	attached := s.Workers.Attach(w.Key, agentKey)
	defer attached.Close()
	if err := stream.Send(new(sessionv1.AttachResponse)); err != nil {
		return err
	}
	keepAlive := time.NewTicker(s.heartbeatInterval(w))
	defer keepAlive.Stop()
	for news, quiet := (workers.News{Missed: true}), false; !news.Expired; news = attached.Take() {
		if news.Replaced {
			return fault.ServiceUnavailable.Errorf("a later stream of this worker has taken this one's place: attach again")
		}
		if res := s.tell(ctx, w, news); quiet || len(res.GetHints()) > 0 || res.GetSessionsWaiting() > 0 {
			if err := stream.Send(res); err != nil {
				return err
			}
		}
		resume := admit.Sleep(ctx)
		select {
		case <-attached.Ready():
			quiet = false
		case <-keepAlive.C:
			quiet = true
		case <-s.Draining:
			err = fault.Draining.Errorf("this gateway is shutting down: attach again")
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err := cmp.Or(err, resume()); err != nil {
			return err
		}
	}
	return protocol.ErrWorkerExpired()
}

// tell reads what the bells do not say. If that fails, the worker's next heartbeat brings it.
func (s workerService) tell(ctx context.Context, w worker, news workers.News) *sessionv1.AttachResponse {
	var read []*sessionv1.Hint
	var err error
	if news.Missed {
		read, err = s.Protocol.AllHints(ctx, w.Worker)
	} else if len(news.Interrupted) > 0 {
		read, err = s.Protocol.RunningHints(ctx, w.Worker, news.Interrupted)
	}
	s.logCutShort(ctx, "read hints", err)
	return &sessionv1.AttachResponse{Hints: append(news.Hints, read...), SessionsWaiting: news.Offers}
}

// Emit implements WorkerService.
func (s workerService) Emit(ctx context.Context, req *sessionv1.WorkerServiceEmitRequest) (*sessionv1.WorkerServiceEmitResponse, error) {
	if count := len(req.GetEmits()); count > limits.TurnsPerEmit {
		return nil, fault.TooLarge.Errorf("emits has %d items, over the limit of %d", count, limits.TurnsPerEmit)
	}
	res := &sessionv1.WorkerServiceEmitResponse{Errors: map[int32]*sessionv1.CallError{}}
	var emissions []protocol.Emission
	var positions []int32
	for i, emit := range req.GetEmits() {
		emission, err := emissionOf(ctx, emit)
		// The run's key covers the claim's agent, so a claim that lies about it stores nothing.
		if err == nil && !admit.CallOf(ctx).MayUse(emission.Claim.Agent) {
			err = errOutOfReach()
		}
		if err != nil {
			res.Errors[int32(i)] = callError(err)
		} else {
			emissions, positions = append(emissions, emission), append(positions, int32(i))
		}
	}
	if len(emissions) == 0 {
		return res, nil
	}
	refusals, err := s.Protocol.Emit(ctx, emissions)
	for i, refusal := range refusals {
		res.Errors[positions[i]] = callError(refusal)
	}
	return res, err
}
