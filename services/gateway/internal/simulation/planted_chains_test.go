package simulation

import (
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// chainBugs are searched for in the seeds whose mix has what they need.
var chainBugs = []struct {
	name   string
	breaks rule
	needs  func(mix) bool
	plant  plant
}{
	{"a step's beginning is not stored", stepsOnce, replaysSteps, on(forgetBeginnings)},
	{"a step in doubt is shown as new", stepsOnce, replaysSteps, hideDoubt},
	{"a turn starts without its journal", stepsOnce, replaysSteps, answerWith[*recordsv1.ListStepsRequest](new(recordsv1.ListStepsResponse))},
	{"no fence comparison in a step's write", oneWriter, func(m mix) bool { return m.steps > 0 && m.yield > 0 }, reviveRuns(false)},
	{"a step can be written after its turn's commit", stepsOnce, func(m mix) bool { return m.steps > 0 && m.twin > 0 }, reviveRuns(true)},
	{"a repeated EndStep counts again", usageOnce, func(m mix) bool { return m.steps > 0 && m.twin > 0 }, on(countRepeats)},
	{"a lost attempt's usage is dropped", usageOnce, replaysSteps, edit(func(_ *world, req *idempotencyv1.RecoverRequest) { req.Attempt.Usage = nil })},

	{"a failed turn keeps nothing that it streamed", turnsKept, hasRetries, edit(func(_ *world, end *idempotencyv1.EndRequest) { end.Attempt.Events = nil })},
	{"a lost turn keeps nothing that it streamed", turnsKept, hasRetries, edit(func(_ *world, req *idempotencyv1.RecoverRequest) { req.Attempt.Events = nil })},
	{"a handler is not told of a turn that failed", turnsKept, hasRetries, on(hideUnfinished)},

	{"a second answer is acknowledged", answeredOnce, hasWaits, on(acceptRivals)},
	{"a turn resumes before its last answer", answeredOnce, hasWaits, edit(func(_ *world, end *idempotencyv1.EndRequest) {
		end.Waits = end.GetWaits()[:min(len(end.GetWaits()), 1)]
	})},
	{"the answers do not reach the journal", answeredOnce, hasWaits, edit(func(_ *world, begin *recordsv1.BeginRunRequest) { begin.Answers = nil })},
	{"waits open in spite of a stored interrupt", interruptsLand, func(m mix) bool { return hasWaits(m) && m.interrupt > 0.1 }, on(spareCommittedTurns)},
	{"a wait never times out", progress, hasWaits, answerWith[*idempotencyv1.TakeDueRequest](new(idempotencyv1.TakeDueResponse))},
	{"an answer is not remembered", grants, hasGrants, answerWith[*recordsv1.PutGrantRequest](new(recordsv1.PutGrantResponse))},
	{"a revoked grant stays", grants, hasGrants, answerWith[*recordsv1.RevokeGrantRequest](new(recordsv1.RevokeGrantResponse))},
	{"a session uses another's grants", grants, func(m mix) bool { return hasGrants(m) && m.sessions > 1 }, edit(func(_ *world, find *recordsv1.FindGrantRequest) {
		if find.GetGrantee().GetScope() == sessionScope {
			find.Grantee.Key = keys.Scope(keys.DefaultTenant, "a")
		}
	})},

	{"a durable turn loses its place between attempts", closedChain, replaysSteps, on(startAsNotDurable)},
	{"each turn of a chain takes a new base", sameBase, replaysWaits, edit(func(_ *world, begin *recordsv1.BeginRunRequest) { begin.FirstTurnId = begin.GetTurnId() })},
	{"a write between turns gets into an open chain", sameBase, replaysWaits, edit(func(w *world, write *recordsv1.WriteRequest) {
		write.OverTurnId = w.record(w.session(write.GetSessionKey())).GetBaseTurnId()
	})},
	{"a replay adds its messages again", once, replaysWaits, edit(func(_ *world, write *recordsv1.WriteRequest) { write.Change.Keep = nil })},
	{"steering input that was used runs too", steering, func(m mix) bool { return m.steer > 0 }, edit(func(_ *world, end *idempotencyv1.EndRequest) { end.UsedTurnIds = nil })},
	{"steering input that was only reserved never runs", steering, func(m mix) bool { return m.steer > 0 && !m.durable }, edit(joinAllReserved)},
	{"an Interrupt leaves the queue", interruptsLand, func(m mix) bool { return m.chains && m.interrupt > 0 }, edit(func(_ *world, req *idempotencyv1.InterruptRequest) {
		req.Queued = false
	})},

	{"a sub-agent answers with another text", subAgents, hasCalls, edit(func(_ *world, req *idempotencyv1.AnswerRequest) {
		if req.GetFromCall() {
			req.Wait.Answer = ""
		}
	})},
	{"a cancelled call leaves no tombstone", subAgents, func(m mix) bool { return hasCalls(m) && m.interrupt > 0.1 && m.collide > 0 }, on(skipTombstones)},
	{"a delete forgets the sub-agents", deleteErases, func(m mix) bool { return hasCalls(m) && m.deletion > 0 }, edit(func(_ *world, list *idempotencyv1.ListRequest) {
		list.State = queued
	})},
	{"a delete leaves no tombstone for a sub-agent to come", deleteErases, func(m mix) bool { return hasCalls(m) && m.deletion > 0 }, on(skipUnbornChildren)},

	{"notBefore is ignored", timers, func(m mix) bool { return m.timers > 0 }, edit(func(_ *world, put *idempotencyv1.PutRequest) { put.NotBefore = nil })},
	{"a turn's timeout is ignored", progress, func(m mix) bool { return m.timers > 0 }, edit(func(_ *world, put *idempotencyv1.PutRequest) { put.Timeout = nil })},
	{"a deaf handler keeps its session", interruptsLand, func(m mix) bool { return m.deaf > 0 && m.interrupt > 0.1 && m.timers+m.yield == 0 }, on(neverOverdue)},
	{"abandoning a turn hits the next", timers, abandonsOften, edit(func(_ *world, raise *recordsv1.RaiseFenceRequest) {
		raise.IfLastTurnId = nil
	})},
}

func abandonsOften(m mix) bool {
	return m.grace < lease && m.bellLoss > 0 && m.interrupt > 0.1
}
func replaysSteps(m mix) bool { return m.durable && m.steps == 1 && m.mischief > 0.1 }
func replaysWaits(m mix) bool { return m.durable && hasWaits(m) }
func hasRetries(m mix) bool   { return m.retry > 0 }
func hasWaits(m mix) bool     { return m.waits > 0 }
func hasGrants(m mix) bool {
	return m.waits > 0.5 && m.grants > 0 && m.calls+m.interrupt+m.deletion == 0
}
func hasCalls(m mix) bool { return hasWaits(m) && m.calls > 0 }

// answerWith plants a call that does nothing.
func answerWith[Req proto.Message](res proto.Message) plant {
	return on(func(*world, *request, Req, next) (proto.Message, error) { return res, nil })
}

func forgetBeginnings(w *world, _ *request, write *recordsv1.WriteStepRequest, forward next) (proto.Message, error) {
	if !write.GetEnd() {
		defer w.recordStore.ForgetAfter(w.clock().Add(-1))
	}
	return forward()
}

func hideDoubt(*world) wrapper {
	return func(_ *request, _ proto.Message, forward next) (proto.Message, error) {
		res, err := forward()
		switch res := res.(type) {
		case *recordsv1.ListStepsResponse:
			res.Steps = slices.DeleteFunc(res.GetSteps(), func(step *sessionv1.Step) bool { return step.GetState() == stepInDoubt })
		case *recordsv1.WriteStepResponse:
			if res.GetStep().GetState() == stepInDoubt {
				res.Step.State = sessionv1.StepState_STEP_STATE_NEW
			}
		}
		return res, err
	}
}

// reviveRuns lets a step begin its run again, after the turn's commit or else after a new fence.
func reviveRuns(afterCommit bool) plant {
	return func(w *world) wrapper {
		begun := map[string]*recordsv1.BeginRunRequest{}
		return func(_ *request, req proto.Message, forward next) (proto.Message, error) {
			switch req := req.(type) {
			case *recordsv1.BeginRunRequest:
				begun[req.GetTurnId()] = req
			case *recordsv1.WriteStepRequest:
				again, record := begun[req.GetTurnId()], w.record(w.session(req.GetSessionKey()))
				if again != nil && record.GetRecord() != nil && (record.GetFence() == req.GetWriter().GetFence()) == afterCommit {
					req.Writer = &recordsv1.Writer{Generation: record.GetGeneration(), Fence: record.GetFence(), HolderId: record.GetHolderId()}
					again.Writer, again.IfLastTurnId = req.GetWriter(), record.GetLastTurn().GetTurnId()
					ask(w.records.BeginRun, again)
				}
			}
			return forward()
		}
	}
}

func countRepeats(w *world, _ *request, write *recordsv1.WriteStepRequest, forward next) (proto.Message, error) {
	if w.session(write.GetSessionKey()).turn(write.GetTurnId()).chain.step(write.GetName()).has(write.GetResult()) {
		ask(w.records.AddTaskUsage, &recordsv1.AddTaskUsageRequest{
			SessionKey: write.GetSessionKey(), Generation: write.GetWriter().GetGeneration(), Task: write.GetName(), Usage: write.GetUsage(),
		})
	}
	return forward()
}

func hideUnfinished(_ *world, _ *request, _ *idempotencyv1.StartRequest, forward next) (proto.Message, error) {
	res, err := forward()
	if err == nil {
		res.(*idempotencyv1.StartResponse).View.Head.Unfinished = nil
	}
	return res, err
}

func acceptRivals(_ *world, _ *request, _ *idempotencyv1.AnswerRequest, forward next) (proto.Message, error) {
	res, err := forward()
	if fault.AlreadyAnswered.Is(err) {
		return new(idempotencyv1.AnswerResponse), nil
	}
	return res, err
}

// spareCommittedTurns drops the interrupts that come between a commit and its copy in the ledger.
func spareCommittedTurns(w *world, _ *request, req *idempotencyv1.InterruptRequest, forward next) (proto.Message, error) {
	s := w.session(req.GetSessionKey())
	if run := w.head(s).GetRunning(); run != nil && len(s.turn(run.GetTurnId()).commit.GetWaits()) > 0 && !req.GetQueued() {
		return &idempotencyv1.InterruptResponse{View: w.find(s, req.GetTurnId())}, nil
	}
	return forward()
}

// startAsNotDurable keeps the truth from the ledger alone.
func startAsNotDurable(_ *world, _ *request, start *idempotencyv1.StartRequest, forward next) (proto.Message, error) {
	start.Handler.Durable = false
	res, err := forward()
	if started, _ := res.(*idempotencyv1.StartResponse); started.GetStarted() {
		started.View.Head.Running.Durable = true
	}
	return res, err
}

func joinAllReserved(w *world, end *idempotencyv1.EndRequest) {
	s := w.session(end.GetSessionKey())
	for _, entry := range w.entries(s, queued) {
		if slices.Contains(w.head(s).GetRunning().GetReservedSeqs(), entry.GetSeq()) {
			end.UsedTurnIds = append(end.UsedTurnIds, entry.GetTurn().GetTurnId())
		}
	}
}

func skipTombstones(w *world, _ *request, cancel *idempotencyv1.CancelCallRequest, forward next) (proto.Message, error) {
	if w.head(w.session(cancel.GetSessionKey())).GetCalledBy() == nil {
		return new(idempotencyv1.CancelCallResponse), nil
	}
	return forward()
}

func skipUnbornChildren(w *world, _ *request, closing *idempotencyv1.CloseRequest, forward next) (proto.Message, error) {
	if s := w.session(closing.GetSessionKey()); s.parent != nil && w.record(s).GetRecord() == nil {
		return new(idempotencyv1.CloseResponse), nil
	}
	return forward()
}

func neverOverdue(_ *world, _ *request, _ *idempotencyv1.FireRequest, forward next) (proto.Message, error) {
	res, err := forward()
	if err == nil {
		res.(*idempotencyv1.FireResponse).Overdue = false
	}
	return res, err
}
