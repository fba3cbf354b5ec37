package e2e

import (
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const (
	stepNew     = v1.StepState_STEP_STATE_NEW
	stepInDoubt = v1.StepState_STEP_STATE_IN_DOUBT
	stepEnded   = v1.StepState_STEP_STATE_ENDED

	waitOpen      = v1.WaitState_WAIT_STATE_OPEN
	waitAnswered  = v1.WaitState_WAIT_STATE_ANSWERED
	waitTimedOut  = v1.WaitState_WAIT_STATE_TIMED_OUT
	waitCancelled = v1.WaitState_WAIT_STATE_CANCELLED

	toEnd      = v1.Follow_FOLLOW_TO_END
	toQuestion = v1.Follow_FOLLOW_TO_QUESTION
)

// An attempt is a turn that is running under a claim.
type attempt struct {
	*v1.Turn
	p     peer
	claim string
}

// run starts the next turn for a durable handler, and waits for one if need be.
func (p peer) run(claim string) attempt {
	p.t.Helper()
	turn := call(p, p.NextTurn, &v1.NextTurnRequest{Claim: claim, Durable: true, Wait: long}).GetTurn()
	p.must.NotNil(turn)
	return attempt{turn, p, claim}
}

func (p peer) startDurable() attempt {
	p.t.Helper()
	p.submit("question")
	return p.run(p.claim())
}

// next starts the turn after this one, under the same claim.
func (a attempt) next() attempt {
	a.p.t.Helper()
	return a.p.run(a.claim)
}

// kill lets the worker's lease run out, and has another worker start the next attempt or turn.
func (a attempt) kill() attempt {
	a.p.t.Helper()
	a.p.expire(a.claim)
	return a.p.run(a.p.claim())
}

func (a attempt) beginRefund() *v1.Step {
	a.p.t.Helper()
	return call(a.p, a.p.BeginStep, &v1.BeginStepRequest{Claim: a.claim, TurnId: a.GetTurnId(), Name: "refund"}).GetStep()
}

func (a attempt) ending(name, result string) *v1.EndStepRequest {
	return &v1.EndStepRequest{Claim: a.claim, TurnId: a.GetTurnId(), Name: name, Result: result, Usage: &v1.Usage{TotalTokens: 10}}
}

// endStep uses 10 tokens.
func (a attempt) endStep(name, result string) *v1.Step {
	a.p.t.Helper()
	return call(a.p, a.p.EndStep, a.ending(name, result)).GetStep()
}

func (a attempt) commit(request *v1.CompleteTurnRequest) *v1.CompleteTurnRequest {
	request.Claim, request.TurnId = a.claim, a.GetTurnId()
	return request
}

func (a attempt) end(request *v1.CompleteTurnRequest) *v1.Turn {
	a.p.t.Helper()
	return call(a.p, a.p.CompleteTurn, a.commit(request)).GetTurn()
}

func (a attempt) succeed(answer string) *v1.Turn {
	a.p.t.Helper()
	return a.end(&v1.CompleteTurnRequest{Answer: answer})
}

func (a attempt) fail() *v1.Turn {
	a.p.t.Helper()
	return a.end(&v1.CompleteTurnRequest{Outcome: failed, Error: &v1.TurnError{Reason: "MODEL_DOWN", Message: "no reply"}})
}

func (a attempt) waitFor(waits ...*v1.Wait) *v1.Turn {
	a.p.t.Helper()
	return a.end(&v1.CompleteTurnRequest{Outcome: suspended, Waits: waits})
}

func question(name string) *v1.Wait { return &v1.Wait{Name: name, Question: name + "?"} }

func (p peer) answering(turnID, name, answer string) *v1.AnswerRequest {
	return &v1.AnswerRequest{SessionId: p.id, TurnId: turnID, Name: name, Answer: answer}
}

// answer returns the turn that resumes, if there is one yet.
func (p peer) answer(turnID, name, answer string) *v1.Turn {
	p.t.Helper()
	return call(p, p.Answer, p.answering(turnID, name, answer)).GetTurn()
}

func (p peer) retrial(turnID string) *v1.SubmitRequest {
	return &v1.SubmitRequest{SessionId: p.id, Retries: turnID}
}

func (p peer) steps(turnID string) []*v1.Step {
	p.t.Helper()
	return call(p, p.ListSteps, &v1.ListStepsRequest{SessionId: p.id, TurnId: turnID}).GetSteps()
}

// outlineSteps shows an ended step as name=result, and any other as name and state.
func outlineSteps(steps []*v1.Step) []string {
	return each(steps, func(step *v1.Step) string {
		if step.GetState() == stepEnded {
			return step.GetName() + "=" + step.GetResult()
		}
		return step.GetName() + " " + step.GetState().String()
	})
}

func (p peer) waitStates(turnID string) []v1.WaitState {
	p.t.Helper()
	return each(p.turn(turnID).GetWaits(), (*v1.Wait).GetState)
}
