package records_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

type modelRecord struct {
	modelHead
	messages []string
	// lastWrite is the latest that was applied, and can be repeated.
	lastWrite *recordsv1.WriteRequest
}

// modelHead is what a Head shows.
type modelHead struct {
	live                              bool
	generation, fence, version, turns int64
	agent, state, lastTurn, answer    string
	label, holder                     string
}

func (m *modelRecord) provision(agent string) (refusal fault.Reason) {
	if m.live && m.agent != agent {
		return fault.AgentMismatch
	}
	return refusal
}

func (m *modelRecord) write(req *recordsv1.WriteRequest) (refusal fault.Reason) {
	c := req.GetChange()
	switch {
	case !m.live || req.GetFence() == 0 || req.GetFence() != m.fence || req.GetHolderId() != m.holder:
		return fault.LeaseLost
	case req == m.lastWrite:
		return refusal
	case req.IfVersion != nil && req.GetIfVersion() != m.version, c.GetCommit() != nil && c.GetCommit().GetIfLastTurnId() != m.lastTurn:
		return fault.VersionMismatch
	case int(c.GetKeep()) > len(m.messages):
		return fault.InvalidField
	}
	if c.Keep != nil {
		m.messages = m.messages[:c.GetKeep()]
	}
	if c.State != nil {
		m.state = c.GetState()
	}
	if c.GetCommit() != nil {
		m.lastTurn, m.answer, m.turns = c.GetTurnId(), c.GetCommit().GetAnswer(), m.turns+1
	}
	m.messages, m.version, m.lastWrite = append(m.messages, c.GetMessages()...), m.version+1, req
	return refusal
}

func (m *modelRecord) requireShownBy(t *testing.T, head *recordsv1.Head) {
	record, want := head.GetRecord(), m.modelHead
	if !m.live {
		want.version = 0
	}
	require.Equal(t, want, modelHead{
		record != nil, head.GetGeneration(), head.GetFence(), record.GetVersion(), record.GetTotals().GetTurnCount(),
		record.GetAgent(), record.GetState(), head.GetLastTurn().GetTurnId(), head.GetLastTurn().GetAnswer(), record.GetLabels()["label"], head.GetHolderId(),
	})
	require.Len(t, m.messages, int(record.GetMessageCount()))
}

func someWrite(w servicetest.Walk, key string, m *modelRecord) *recordsv1.WriteRequest {
	id := strconv.FormatUint(w.Uint64(), 36)
	c := &recordsv1.Change{
		TurnId: id, State: servicetest.Pick(w, nil, new(""), new(w.Text())),
		Keep: servicetest.Pick(w, nil, nil, nil, new(w.Int32N(int32(len(m.messages))+2))),
	}
	for range w.IntN(4) {
		c.Messages = append(c.Messages, fmt.Sprintf(`{"z":%d, "$a":"\u0000"}`, w.Uint64()))
	}
	if w.IntN(2) == 0 {
		c.Side = &recordsv1.Change_Commit{Commit: &recordsv1.Commit{
			IfLastTurnId: servicetest.Pick(w, m.lastTurn, m.lastTurn, m.lastTurn, "other"),
			State:        sessionv1.TurnState_TURN_STATE_SUCCEEDED, Answer: servicetest.Pick(w, "", w.Text()),
		}}
	}
	return &recordsv1.WriteRequest{SessionKey: key, HolderId: servicetest.Pick(w, m.holder, m.holder, m.holder, m.holder, "first"), Fence: w.Near(m.fence), IfVersion: servicetest.Pick(w, nil, new(w.Near(m.version))), WriteId: id, Change: c}
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, first replica) {
		w, second, ctx := servicetest.NewWalk(t), start(t, first.url), t.Context()
		model := map[string]*modelRecord{"a": {}, "A": {}, "{a}": {}}
		var (
			r          replica
			key, agent string
			want       *modelRecord
		)
		write := func(req *recordsv1.WriteRequest) {
			if res, err := r.rpc.Write(ctx, req); w.Expect(want.write(req), err) {
				require.Equal(t, want.version, res.GetHead().GetRecord().GetVersion())
			}
		}
		w.Run(func() {
			r, key, agent = servicetest.Pick(w, first, second), servicetest.Pick(w, "a", "A", "{a}"), servicetest.Pick(w, "x", "x", "y")
			want = model[key]
		}, map[string]servicetest.Move{
			"provision": {Weight: 2, Make: func() {
				label := servicetest.Pick(w, "1", "2")
				_, err := r.rpc.Provision(ctx, &recordsv1.ProvisionRequest{SessionKey: key, Agent: agent, Labels: map[string]string{"label": label}})
				if w.Expect(want.provision(agent), err) {
					want.live, want.agent, want.label = true, agent, label
				}
			}},
			"fence": {Weight: 4, Make: func() {
				claimant := servicetest.Pick(w, "first", "second")
				ifFence, refusal := w.Near(want.fence), want.provision(agent)
				if refusal == (fault.Reason{}) && ifFence != want.fence {
					refusal = fault.VersionMismatch
				}
				if res, err := r.rpc.RaiseFence(ctx, &recordsv1.RaiseFenceRequest{SessionKey: key, Agent: agent, HolderId: claimant, IfFence: ifFence}); w.Expect(refusal, err) {
					want.live, want.agent, want.fence, want.holder = true, agent, want.fence+1, claimant
					want.requireShownBy(t, res.GetHead())
				}
			}},
			"write": {Weight: 18, Make: func() { write(someWrite(w, key, want)) }},
			"repeat a write": {Weight: 2, Make: func() {
				if want.lastWrite != nil {
					write(want.lastWrite)
				}
			}},
			"erase": {Weight: 1, Make: func() {
				generation := w.Near(want.generation)
				if r.erase(key, generation); generation >= want.generation {
					*want = modelRecord{modelHead: modelHead{generation: generation + 1, fence: want.fence + 1, version: want.version + 1}}
				}
			}},
			"list": {Weight: 2, Make: func() {
				matching := slices.DeleteFunc(slices.Collect(maps.Keys(model)), func(key string) bool { return model[key].agent != agent || model[key].label != "1" })
				require.ElementsMatch(t, matching, r.list(&recordsv1.ListRequest{Agent: agent, Labels: map[string]string{"label": "1"}, Limit: 1}))
			}},
		}, func() {
			if want.requireShownBy(t, r.load(key)); want.live {
				last := servicetest.Pick(w, 0, 1+w.IntN(5))
				tail := want.messages
				if last > 0 {
					tail = tail[max(0, len(tail)-last):]
				}
				got := r.read(&recordsv1.ReadMessagesRequest{SessionKey: key, Last: int32(last), Limit: 4})
				require.True(t, slices.Equal(tail, got), "want %q\n got %q", tail, got)
			}
		})
	})
}
