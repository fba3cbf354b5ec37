package records_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/records/internal/store"
)

type (
	beginRun  = recordsv1.BeginRunRequest
	stepWrite = recordsv1.WriteStepRequest
)

const (
	stepNew     = sessionv1.StepState_STEP_STATE_NEW
	stepInDoubt = sessionv1.StepState_STEP_STATE_IN_DOUBT
	stepEnded   = sessionv1.StepState_STEP_STATE_ENDED

	succeeded = sessionv1.TurnState_TURN_STATE_SUCCEEDED
	failed    = sessionv1.TurnState_TURN_STATE_FAILED
	suspended = sessionv1.TurnState_TURN_STATE_SUSPENDED
)

// An attempt is a run that has begun under a claim of its own.
type attempt struct {
	replica
	run  *beginRun
	base *sessionv1.Base
}

// attempt fills in what run lacks: the session "s", the turn "t1" as the first of its chain, and a retention of an hour.
func (r replica) attempt(run *beginRun) attempt {
	r.t.Helper()
	run.SessionKey, run.TurnId = cmp.Or(run.GetSessionKey(), "s"), cmp.Or(run.GetTurnId(), "t1")
	fence, head := r.claim(run.GetSessionKey()), r.load(run.GetSessionKey())
	run.Writer = &recordsv1.Writer{Generation: head.GetGeneration(), Fence: fence, HolderId: holder}
	run.IfLastTurnId, run.RunNumber = head.GetLastTurn().GetTurnId(), cmp.Or(run.GetRunNumber(), fence)
	run.ChainId = cmp.Or(run.GetChainId(), run.GetTurnId())
	run.FirstTurnId, run.Retention = run.GetChainId(), cmp.Or(run.GetRetention(), durationpb.New(time.Hour))
	res, err := r.rpc.BeginRun(r.t.Context(), run)
	require.NoError(r.t, err)
	return attempt{r, run, res.GetBase()}
}

func (a attempt) addressed(req *stepWrite) *stepWrite {
	req = proto.CloneOf(req)
	req.SessionKey, req.Writer, req.TurnId = a.run.GetSessionKey(), cmp.Or(req.GetWriter(), a.run.GetWriter()), cmp.Or(req.GetTurnId(), a.run.GetTurnId())
	return req
}

func (a attempt) step(req *stepWrite) *sessionv1.Step {
	a.t.Helper()
	res, err := a.rpc.WriteStep(a.t.Context(), a.addressed(req))
	require.NoError(a.t, err)
	return res.GetStep()
}

func (a attempt) begin(name string) sessionv1.StepState {
	a.t.Helper()
	return a.step(&stepWrite{Name: name}).GetState()
}

func ending(name, result string) *stepWrite { return &stepWrite{Name: name, End: true, Result: result} }

func failing(name, message string) *stepWrite {
	return &stepWrite{Name: name, End: true, Error: &sessionv1.TurnError{Reason: "BROKEN", Message: message}}
}

// end requires that the step ends with that result.
func (a attempt) end(name, result string) {
	a.t.Helper()
	require.Nil(a.t, a.step(ending(name, result)))
}

// refuseStep requires that the write fails for that reason and saves nothing.
func (a attempt) refuseStep(want fault.Reason, req *stepWrite) {
	a.t.Helper()
	before := a.row(a.run.GetSessionKey())
	_, err := a.rpc.WriteStep(a.t.Context(), a.addressed(req))
	servicetest.RequireReason(a.t, want, err)
	require.Equal(a.t, before, a.row(a.run.GetSessionKey()))
}

func (a attempt) writing(c *change) *recordsv1.WriteRequest {
	c.TurnId = a.run.GetTurnId()
	return &recordsv1.WriteRequest{SessionKey: a.run.GetSessionKey(), HolderId: holder, Fence: a.run.GetWriter().GetFence(), Change: c}
}

// committing makes the change a commit of the attempt's turn.
func (a attempt) committing(state sessionv1.TurnState, c *change, waits ...*sessionv1.Wait) *recordsv1.WriteRequest {
	c.Side = &recordsv1.Change_Commit{Commit: &recordsv1.Commit{IfLastTurnId: a.run.GetIfLastTurnId(), State: state, Waits: waits}}
	return a.writing(c)
}

func (a attempt) commit(state sessionv1.TurnState, waits ...*sessionv1.Wait) *recordsv1.Head {
	a.t.Helper()
	return a.send(a.committing(state, new(change), waits...))
}

// steps follows the chain's journal to its last page.
func (a attempt) steps() (steps []*sessionv1.Step) {
	a.t.Helper()
	for _, page := range a.stepPages(0) {
		steps = append(steps, page...)
	}
	return steps
}

func (a attempt) stepPages(limit int32) (pages [][]*sessionv1.Step) {
	a.t.Helper()
	req := &recordsv1.ListStepsRequest{SessionKey: a.run.GetSessionKey(), ChainId: a.run.GetChainId(), Retry: a.run.GetRetry(), Limit: limit}
	for {
		page, err := a.rpc.ListSteps(a.t.Context(), req)
		require.NoError(a.t, err)
		pages = append(pages, page.GetSteps())
		if req.After = page.GetNext(); req.GetAfter() == 0 {
			return pages
		}
	}
}

// journal gives each step as "name:STATE:result".
func (a attempt) journal() string {
	a.t.Helper()
	var described []string
	for _, step := range a.steps() {
		described = append(described, fmt.Sprintf("%s:%s:%s", step.GetName(), strings.TrimPrefix(step.GetState().String(), "STEP_STATE_"), step.GetResult()))
	}
	return strings.Join(described, " ")
}

// addSteps stores many steps in doubt at once. The chain's next run counts them, if it is not of its first turn.
func (r replica) addSteps(key, chainID string, count int) {
	r.t.Helper()
	direct := r.store()
	for added := 0; added < count; {
		found, err := direct.Load(r.t.Context(), key, store.Brief)
		require.NoError(r.t, err)
		var document map[string]any
		require.NoError(r.t, json.Unmarshal([]byte(found.Protocol), &document))
		last, _ := document["lastPosition"].(float64)
		update := store.Update{Row: found.Row}
		for range min(count-added, 2000) {
			added, last = added+1, last+1
			update.Values = append(update.Values, store.Value{Group: "steps/" + chainID, Name: fmt.Sprint("bulk", added), Position: int64(last), Body: []byte{}})
		}
		document["lastPosition"] = last
		encoded, err := json.Marshal(document)
		require.NoError(r.t, err)
		update.Row.Protocol = string(encoded)
		require.NoError(r.t, direct.Save(r.t.Context(), update))
	}
}

// groups returns those in which the database has any value of the session.
func (r replica) groups(key string) (groups []string) {
	r.t.Helper()
	direct := r.store()
	for after := ""; ; groups = append(groups, after) {
		var err error
		after, err = direct.NextGroup(r.t.Context(), key, after)
		require.NoError(r.t, err)
		if after == "" {
			return groups
		}
	}
}
