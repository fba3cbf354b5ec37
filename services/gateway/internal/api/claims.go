package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

type claimRequest interface {
	GetAgent() string
	GetHolder() string
	GetLease() *durationpb.Duration
	GetWait() *durationpb.Duration
	GetRequestId() string
	GetWorker() *sessionv1.WorkerClaim
}

func termsOf(ctx context.Context, req claimRequest, sessionID string) (protocol.Terms, error) {
	err := cmp.Or(check.ID("agent", req.GetAgent()), check.Duration("wait", req.GetWait()))
	if under := req.GetWorker(); under != nil {
		w, workerErr := openWorker(ctx, under.GetWorker())
		return protocol.Terms{Agent: w.Agent, HolderID: w.HolderID(w.holder, under.GetNumber()), WorkerKey: w.Key, Lease: w.Lease, Retryable: true}, cmp.Or(
			err, workerErr,
			check.That(w.Agent == req.GetAgent(), "agent is not the one that the worker registered for"),
			check.That(under.GetNumber() > 0 && under.GetNumber() < protocol.MinClaimID, "worker.number must be from 1 to %d", protocol.MinClaimID-1))
	}
	return protocol.Terms{
		Agent:     req.GetAgent(),
		HolderID:  protocol.NewHolderID(req.GetHolder(), req.GetRequestId(), tenantOf(ctx), req.GetAgent(), sessionID),
		Lease:     cmp.Or(req.GetLease().AsDuration(), limits.DefaultLease),
		Retryable: req.GetRequestId() != "",
	}, cmp.Or(err, check.ID("holder", req.GetHolder()), check.Lease(req.GetLease()), check.OptionalID("requestId", req.GetRequestId()))
}

func claimIDOf(c protocol.Claim, workerKey string) int64 {
	if workerKey == "" {
		return 0
	}
	return protocol.ClaimID(c.SessionKey, c.HolderID)
}

// Claim implements HolderService.
func (s *Server) Claim(ctx context.Context, req *sessionv1.ClaimRequest) (*sessionv1.ClaimResponse, error) {
	t, err := termsOf(ctx, req, req.GetSessionId())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), err, check.Labels(req.GetLabels()),
		check.OptionalID("owner", req.GetOwner()), check.Count("ifGeneration", req.GetIfGeneration())); err != nil {
		return nil, err
	}
	t.Labels, t.Owner, t.IfGeneration = req.GetLabels(), req.GetOwner(), req.IfGeneration

	var got protocol.Grant
	key := keyOf(ctx, req.GetSessionId())
	err = s.Hub.Wait(ctx, key, []bellkind.Kind{bellkind.Released}, waitOf(req.GetWait()), func() (bool, time.Duration, error) {
		got, err = s.Protocol.TryClaim(ctx, key, t)
		// No bell rings when a lease runs out.
		return got.Record != nil, got.Rival.GetRemaining().AsDuration() + time.Millisecond, err
	})
	switch {
	case err != nil:
		return nil, err
	case got.Record == nil:
		return nil, errHeld(got.Rival)
	}
	return &sessionv1.ClaimResponse{Claim: sealClaim(got.Claim), Record: got.Record.GetRecord(), ClaimId: claimIDOf(got.Claim, t.WorkerKey)}, nil
}

func errHeld(lease *leasev1.Lease) error {
	return fault.Held.Errorf("the session is held by %q", cmp.Or(holderid.Name(lease.GetHolderId()), "another worker"))
}

// ClaimNext implements HolderService.
func (s *Server) ClaimNext(ctx context.Context, req *sessionv1.ClaimNextRequest) (*sessionv1.ClaimNextResponse, error) {
	t, err := termsOf(ctx, req, "")
	if err := cmp.Or(err, checkHandler(req)); err != nil {
		return nil, err
	}
	t.Handler = handlerOf(req)
	var got protocol.Grant
	var started *protocol.Started
	claim := func() (bool, error) {
		got, started, err = s.Protocol.ClaimNext(ctx, tenantOf(ctx), t, req.GetStart())
		return got.Record != nil, err
	}
	if admit.Waits(req) {
		err = s.claimWhenOffered(ctx, keyOf(ctx, t.Agent), waitOf(req.GetWait()), claim)
	} else {
		_, err = claim()
	}
	if err != nil || got.Record == nil {
		return &sessionv1.ClaimNextResponse{}, err
	}
	res := &sessionv1.ClaimNextResponse{Claim: sealClaim(got.Claim), Record: got.Record.GetRecord(), ClaimId: claimIDOf(got.Claim, t.WorkerKey)}
	if started != nil {
		res.Turn, res.Run = s.handOut(ctx, got.Claim, started)
		res.Transcript = s.firstPage(ctx, got)
	}
	return res, nil
}

// claimWhenOffered tries now, and again at each offer. It does not poll, so an idle fleet costs one poll for each agent.
func (s *Server) claimWhenOffered(ctx context.Context, agentKey string, limit time.Duration, claim func() (bool, error)) error {
	taker := s.Workers.Attach("", agentKey)
	defer taker.Close()
	timeUp := time.NewTimer(limit)
	defer timeUp.Stop()
	for offered := false; ; offered = true {
		if done, err := claim(); done || err != nil {
			if done && offered {
				s.Workers.Offer(agentKey, 1) // Bells that ring together count as one.
			}
			return err
		}
		for taker.Take().Offers == 0 {
			resume, over := admit.Sleep(ctx), true
			select {
			case <-taker.Ready():
				over = false
			case <-time.After(s.PollInterval):
				over = false
			case <-timeUp.C:
			case <-s.Draining:
			case <-ctx.Done():
			}
			if lapsed := resume(); lapsed != nil || over {
				return ctx.Err()
			}
		}
	}
}

// firstPage never fails the call, which has started a turn. The worker then reads the whole transcript by the page token.
func (s *Server) firstPage(ctx context.Context, got protocol.Grant) *sessionv1.TranscriptPage {
	all := protocol.RangeOf(got.Record, sessionv1.View_VIEW_CONTEXT)
	if all.GetToSeq() == 0 {
		return new(sessionv1.TranscriptPage)
	}
	page, err := s.readTranscript(ctx, &recordsv1.ReadMessagesRequest{SessionKey: got.Claim.SessionKey, Rest: all, Limit: limits.PageSize})
	if err != nil {
		s.logCutShort(ctx, "read the transcript", err)
		return &sessionv1.TranscriptPage{NextPageToken: transcriptPages.Seal(got.Claim.SessionKey, all)}
	}
	return &sessionv1.TranscriptPage{Entries: page.GetEntries(), NextPageToken: page.GetNextPageToken()}
}

// Reclaim implements HolderService.
func (s *Server) Reclaim(ctx context.Context, req *sessionv1.ReclaimRequest) (*sessionv1.ReclaimResponse, error) {
	c, err := openClaim(ctx, req.GetClaim())
	var w worker
	if err == nil && req.GetWorker() != "" {
		w, err = openWorker(ctx, req.GetWorker())
		err = cmp.Or(err, check.That(w.Agent == c.Agent, "the claim is not of the agent that the worker registered for"))
	}
	if err != nil {
		return nil, err
	}
	return &sessionv1.ReclaimResponse{Claim: req.GetClaim(), ClaimId: claimIDOf(c, w.Key)}, s.Protocol.Reclaim(ctx, c, w.Key)
}

// Renew implements HolderService.
func (s *Server) Renew(ctx context.Context, req *sessionv1.RenewRequest) (*sessionv1.RenewResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(), check.Duration("wait", req.GetWait()))
	if err != nil {
		return nil, err
	}
	until := time.Now().Add(min(req.GetWait().AsDuration(), c.Lease/2))
	listener := s.Hub.Listen(c.SessionKey, bellkind.Interrupt, bellkind.Yield, bellkind.Evict, bellkind.Released, bellkind.LedgerChanged)
	defer listener.Close()
	if err := s.Protocol.Renew(ctx, c); err != nil {
		return nil, err
	}
	res, justExtended := new(sessionv1.RenewResponse), true
	err = listener.Wait(ctx, time.Until(until), func() (done bool, again time.Duration, err error) {
		if !justExtended {
			err = s.Protocol.Prove(ctx, c)
		}
		var news *sessionv1.RenewResponse
		if justExtended = false; err == nil {
			news, err = s.Protocol.News(ctx, c)
		}
		if fault.IsUnavailable(err) {
			s.logCutShort(ctx, "read the news", err)
			return false, s.PollInterval, nil // The lease is extended all the same, and news keeps until it can be read.
		}
		res = news
		return res.GetNews() != "" && res.GetNews() != req.GetHeard(), 0, err
	})
	return res, err
}

// Release implements HolderService.
func (s *Server) Release(ctx context.Context, req *sessionv1.ReleaseRequest) (*sessionv1.ReleaseResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(), check.OptionalID("begunTurnId", req.GetBegunTurnId()))
	if err != nil {
		return nil, err
	}
	return &sessionv1.ReleaseResponse{}, s.Protocol.Release(ctx, c, protocol.HandBack{Requeue: req.GetRequeue(), BegunTurnID: req.GetBegunTurnId()})
}
