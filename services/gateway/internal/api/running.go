package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// A wait this short needs no place among the tenant's parked calls, so a commit is never refused for want of one.
const maxNextTurnWait = time.Second

var inputBells = []bellkind.Kind{bellkind.Input, bellkind.Released, bellkind.Evict, bellkind.LedgerChanged}

// A startRequest is one that may start a turn.
type startRequest interface {
	GetDurable() bool
	GetMaxWallClock() *durationpb.Duration
}

func checkHandler(req startRequest) error {
	return check.Duration("maxWallClock", req.GetMaxWallClock())
}

func handlerOf(req startRequest) protocol.Handler {
	return protocol.Handler{Durable: req.GetDurable(), MaxWallClock: req.GetMaxWallClock()}
}

// NextTurn implements HolderService.
func (s *Server) NextTurn(ctx context.Context, req *sessionv1.NextTurnRequest) (*sessionv1.NextTurnResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(), check.Duration("wait", req.GetWait()), checkHandler(req))
	if err != nil {
		return nil, err
	}
	res := new(sessionv1.NextTurnResponse)
	if req.GetPeek() {
		return res, s.Hub.Wait(ctx, c.SessionKey, inputBells, waitOf(req.GetWait()), func() (bool, time.Duration, error) {
			res.InputWaiting, err = s.Protocol.HasInput(ctx, c)
			return res.GetInputWaiting(), 0, err
		})
	}
	started, err := s.startWithin(ctx, c, handlerOf(req), waitOf(req.GetWait()))
	if started != nil {
		res.Turn, res.Run = s.handOut(ctx, c, started)
		res.Record, res.Transcript, err = s.freshCopy(ctx, c, started, req.KnownVersion)
	}
	return res, err
}

func (s *Server) startWithin(ctx context.Context, c protocol.Claim, h protocol.Handler, limit time.Duration) (started *protocol.Started, err error) {
	err = s.Hub.Wait(ctx, c.SessionKey, inputBells, limit, func() (bool, time.Duration, error) {
		started, err = s.Protocol.StartNext(ctx, c, h)
		return started != nil, 0, err
	})
	return started, err
}

func (s *Server) handOut(ctx context.Context, c protocol.Claim, started *protocol.Started) (turn *sessionv1.Turn, run string) {
	if !started.Again {
		s.Gate.TraceQueueWait(ctx, started.Turn)
	}
	return sealStarted(c, started)
}

// freshCopy reads the record and the start of the transcript, if the worker keeps a copy and that is out of date.
func (s *Server) freshCopy(
	ctx context.Context, c protocol.Claim, started *protocol.Started, knownVersion *int64,
) (*sessionv1.SessionRecord, *sessionv1.TranscriptPage, error) {
	if knownVersion == nil || *knownVersion == started.Version {
		return nil, nil, nil
	}
	page, err := s.readTranscript(ctx, &recordsv1.ReadMessagesRequest{SessionKey: c.SessionKey, Limit: limits.PageSize, WithHead: true})
	if fault.SessionNotFound.Is(err) {
		err = fault.LeaseLost.Errorf("the session has been deleted")
	}
	return page.GetRecord(), &sessionv1.TranscriptPage{Entries: page.GetEntries(), NextPageToken: page.GetNextPageToken()}, err
}

// BeginTurn implements HolderService.
func (s *Server) BeginTurn(ctx context.Context, req *sessionv1.BeginTurnRequest) (*sessionv1.BeginTurnResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(),
		check.Text("input", req.GetInput()),
		check.OptionalID("idempotencyKey", req.GetIdempotencyKey()),
		check.OptionalID("resumes", req.GetResumes()),
		checkHandler(req))
	if err != nil {
		return nil, err
	}
	started, err := s.Protocol.Begin(ctx, c, req, telemetry.Parent(ctx))
	if err != nil {
		return nil, err
	}
	res := &sessionv1.BeginTurnResponse{Turn: started.Turn}
	if !protocol.HasEnded(started.Turn) {
		res.Turn, res.Run = sealStarted(c, started)
		res.Record, res.Transcript, err = s.freshCopy(ctx, c, started, req.KnownVersion)
	}
	return res, err
}

func emissionOf(ctx context.Context, req *sessionv1.EmitRequest) (protocol.Emission, error) {
	c, err := openClaim(ctx, req.GetClaim(), check.ID("turnId", req.GetTurnId()), check.Texts("events", req.GetEvents()), check.Count("seq", req.GetSeq()))
	return protocol.Emission{Claim: c, TurnID: req.GetTurnId(), Events: req.GetEvents(), Seq: req.Seq}, err
}

// Emit implements HolderService. Like each of that service's calls, it fails under a lease that has run out.
func (s *Server) Emit(ctx context.Context, req *sessionv1.EmitRequest) (*sessionv1.EmitResponse, error) {
	emission, err := emissionOf(ctx, req)
	if err == nil {
		err = s.Protocol.Prove(ctx, emission.Claim)
	}
	if err != nil {
		return nil, err
	}
	refusals, err := s.Protocol.Emit(ctx, []protocol.Emission{emission})
	return &sessionv1.EmitResponse{}, cmp.Or(err, refusals[0])
}

// CompleteTurn implements HolderService.
func (s *Server) CompleteTurn(ctx context.Context, req *sessionv1.CompleteTurnRequest) (*sessionv1.CompleteTurnResponse, error) {
	commit := &recordsv1.Commit{
		State:  cmp.Or(req.GetOutcome(), sessionv1.TurnState_TURN_STATE_SUCCEEDED),
		Answer: req.GetAnswer(), Error: req.GetError(), Usage: req.GetUsage(), Waits: req.GetWaits(), UsedTurnIds: req.GetUsedTurnIds(),
	}
	change := &recordsv1.Change{
		TurnId: req.GetTurnId(), Keep: req.Keep, Messages: req.GetMessages(), State: req.State, SystemPrompt: req.SystemPrompt,
		Compaction: req.GetCompaction(), Values: req.GetValues(), RemoveValues: req.GetRemoveValues(),
		Side: &recordsv1.Change_Commit{Commit: commit}, Link: linkOf(req.AfterWriteId, req.GetWriteId()),
	}
	c, err := openClaim(ctx, req.GetClaim(),
		check.ID("turnId", req.GetTurnId()),
		check.Outcome(commit.GetState()),
		check.Text("answer", req.GetAnswer()),
		check.TurnError(req.GetError()),
		check.Counts("usage", req.GetUsage()),
		check.Duration("nextTurnWait", req.GetNextTurnWait()),
		check.That(!req.GetRelease() || req.GetNextTurnWait() == nil, "release cannot go with nextTurnWait"),
		check.Texts("events", req.GetEvents()),
		check.Count("seq", req.GetSeq()),
		check.That(len(req.GetEvents()) == 0 || req.Seq != nil, "events need a seq, so that a repeat adds nothing"),
		check.OptionalID("writeId", req.GetWriteId()),
		check.Waits("waits", req.GetWaits()),
		check.That(len(req.GetWaits()) == 0 || commit.GetState() == sessionv1.TurnState_TURN_STATE_SUSPENDED, "waits need the outcome SUSPENDED"),
		check.TurnIDs("usedTurnIds", req.GetUsedTurnIds()),
		checkHandler(req),
		checkChange(change))
	run, runErr := runTokens.OpenOptional(runScope(c), req.GetRun())
	if err := cmp.Or(err, runErr); err != nil {
		return nil, err
	}
	last := protocol.Emission{Claim: c, TurnID: req.GetTurnId(), Events: req.GetEvents(), Seq: req.Seq}
	record, view, err := s.Protocol.Complete(ctx, last, change, run)
	if err != nil {
		return nil, err
	}
	res := &sessionv1.CompleteTurnResponse{Turn: view.GetEntry().GetTurn(), Record: record.GetRecord(), InputWaiting: protocol.HasStartable(view.GetHead())}
	switch {
	case req.GetRelease():
		// A failure has the worker repeat the call, which commits nothing twice.
		err = s.Protocol.Release(ctx, c, protocol.HandBack{})
	case req.GetNextTurnWait() != nil && !s.Hub.IsDraining():
		started, err := s.startWithin(ctx, c, handlerOf(req), min(req.GetNextTurnWait().AsDuration(), maxNextTurnWait))
		// After a failure, NextTurn hands the turn out again, or tells the worker what is wrong.
		if s.logCutShort(ctx, "start the next turn", err); started != nil {
			res.NextTurn, _ = s.handOut(ctx, c, started)
		}
	}
	return res, err
}
