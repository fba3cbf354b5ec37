package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

// workerService is apart from Server because HolderService has an Emit too.
type workerService struct{ *Server }

var heartbeatPages = token.Kind[string]{Field: "pageToken", Purpose: "one that this worker's Heartbeat returned"}

// heartbeatInterval leaves two thirds of the lease for retries. A heartbeat is also the worker's poll.
func (s *Server) heartbeatInterval(w worker) time.Duration { return min(w.Lease/3, s.PollInterval) }

// Register implements WorkerService.
func (s workerService) Register(ctx context.Context, req *sessionv1.RegisterRequest) (*sessionv1.RegisterResponse, error) {
	if err := cmp.Or(check.ID("agent", req.GetAgent()), check.ID("holder", req.GetHolder()), check.Lease(req.GetLease())); err != nil {
		return nil, err
	}
	fields := workerFields{Secret: rand.Text(), Agent: req.GetAgent(), Holder: req.GetHolder(), Lease: cmp.Or(req.GetLease().AsDuration(), limits.DefaultLease)}
	w := fields.in(tenantOf(ctx))
	res := &sessionv1.RegisterResponse{Worker: workerTokens.Seal(tenantOf(ctx), fields), HeartbeatInterval: durationpb.New(s.heartbeatInterval(w))}
	return res, s.Protocol.Register(ctx, w.Worker)
}

// Heartbeat implements WorkerService.
func (s workerService) Heartbeat(ctx context.Context, req *sessionv1.HeartbeatRequest) (*sessionv1.HeartbeatResponse, error) {
	w, err := openWorker(ctx, req.GetWorker())
	// A page token of an earlier lease only starts the pages again.
	after, _ := heartbeatPages.OpenOptional(w.Key, req.GetPageToken())
	if keys.Validate(after) != nil {
		after = ""
	}
	for _, id := range req.GetRunningSessionIds() {
		err = cmp.Or(err, check.ID("an id in runningSessionIds", id))
	}
	if err := cmp.Or(err, check.Count("freeSlots", req.GetFreeSlots())); err != nil {
		return nil, err
	}
	// A worker that has no slots at all takes no sessions, so nobody needs to hear of it.
	full := req.GetFreeSlots() == 0 && len(req.GetRunningSessionIds()) > 0
	err = s.Protocol.Heartbeat(ctx, w.Worker, full)
	if expired := fault.LeaseLost.Is(err); expired {
		req.CheckAll = true // There will be no other heartbeat for this lease.
	} else if err != nil {
		return nil, err
	}

	checked := make(chan *sessionv1.HeartbeatResponse, 1)
	s.Background.Go(func() {
		ctx := context.WithoutCancel(ctx)
		hints, next, err := s.Protocol.CheckClaims(ctx, w.Worker, req, after)
		s.logCutShort(ctx, "check the worker's claims", err)
		checked <- &sessionv1.HeartbeatResponse{Hints: hints, PageToken: heartbeatPages.Seal(w.Key, next)}
	})
	select {
	case res := <-checked:
		return res, err
	case <-time.After(min(w.Lease/6, time.Second)):
		// A ledger that hangs must not cost the worker its lease.
		return &sessionv1.HeartbeatResponse{PageToken: req.GetPageToken()}, err
	}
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
