package idempotency_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

const modelQueueLimit = 4

type modelTurn struct {
	shownTurn
	key                     string
	priority                sessionv1.Priority
	attemptsLeft            int32
	interrupted, handedBack bool
}

type shownTurn struct {
	id, input, answer string
	state             sessionv1.TurnState
	attempt           int32
}

type modelLedger struct {
	turns []*modelTurn
	// running is nil if no turn is. runFence is its fence.
	running                               *modelTurn
	unsettled                             []string
	generation, runFence, handedBackFence int64
	yieldFence                            int64
	yieldHolder                           string
	closed                                bool
}

func (m *modelLedger) inState(state sessionv1.TurnState) []*modelTurn {
	return slices.DeleteFunc(slices.Clone(m.turns), func(turn *modelTurn) bool { return turn.state != state })
}

func (m *modelLedger) waiting() []*modelTurn { return m.inState(sessionv1.TurnState_TURN_STATE_QUEUED) }

// start returns the turn that it started, if any.
func (m *modelLedger) start(generation, fence int64) *modelTurn {
	if m.running != nil || m.closed || len(m.waiting()) == 0 || generation < m.generation || fence <= m.handedBackFence {
		return nil
	}
	// Of equals, MinFunc returns the first.
	turn := slices.MinFunc(m.waiting(), func(a, b *modelTurn) int { return cmp.Compare(a.priority, b.priority) })
	m.running, m.runFence = turn, fence
	turn.state, turn.attempt, turn.handedBack = sessionv1.TurnState_TURN_STATE_RUNNING, turn.attempt+1, false
	if fence > m.yieldFence {
		m.yieldHolder = ""
	}
	return turn
}

func (m *modelLedger) settle(turn *modelTurn, state sessionv1.TurnState) {
	if turn.state = state; m.running == turn {
		m.running = nil
	}
	if state != sessionv1.TurnState_TURN_STATE_QUEUED {
		m.unsettled = append(m.unsettled, turn.id)
	}
}

// put returns the turn that has the key, if any.
func (m *modelLedger) put(req *pb.PutRequest) (known *modelTurn, refusal fault.Reason) {
	if i := slices.IndexFunc(m.turns, func(turn *modelTurn) bool { return turn.key == req.GetIdempotencyKey() }); i >= 0 {
		known = m.turns[i]
	}
	switch {
	case m.closed:
		refusal = fault.Deleting
	case known != nil && known.input != req.GetInput():
		refusal = fault.KeyReused
	case known != nil:
	case req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_REJECT && (m.running != nil || len(m.waiting()) > 0):
		refusal = fault.Busy
	case len(m.waiting()) >= modelQueueLimit:
		refusal = fault.QueueFull
	}
	return known, refusal
}

func (m *modelLedger) recoverRun() {
	turn := m.running
	if !turn.handedBack {
		turn.attemptsLeft--
	}
	switch {
	case turn.interrupted:
		m.settle(turn, sessionv1.TurnState_TURN_STATE_INTERRUPTED)
	case turn.attemptsLeft > 0:
		m.settle(turn, sessionv1.TurnState_TURN_STATE_QUEUED)
	default:
		m.settle(turn, sessionv1.TurnState_TURN_STATE_HOLDER_LOST)
	}
}

func (m *modelLedger) requireShownBy(l ledger, state sessionv1.TurnState) {
	head := l.head()
	var unsettled []string
	for _, ending := range head.GetUnsettled() {
		unsettled = append(unsettled, ending.GetTurnId())
	}
	require.True(l.t, slices.Equal(m.unsettled, unsettled), "unsettled: want %q, got %q", m.unsettled, unsettled)
	require.Equal(l.t, m.generation, head.GetGeneration())
	require.Equal(l.t, m.closed, head.GetClosedAt() != nil)
	require.Len(l.t, m.waiting(), int(head.GetQueued()))
	if require.Equal(l.t, m.running != nil, head.GetRunning() != nil); m.running != nil {
		require.Equal(l.t, m.running.id, head.GetRunning().GetTurnId())
		require.Equal(l.t, m.running.interrupted, head.GetRunning().GetInterrupted())
	}
	require.Equal(l.t, m.yieldHolder, head.GetYieldHolderId())
	active := m.running != nil || len(m.waiting()) > 0 || len(m.unsettled) > 0 || m.closed || m.yieldHolder != ""
	require.Equal(l.t, active, l.findHeads(l.key)[l.key] != nil)

	var want, got []shownTurn
	for _, turn := range m.turns {
		if state == sessionv1.TurnState_TURN_STATE_UNSPECIFIED || turn.state == state {
			want = append(want, turn.shownTurn)
		}
	}
	_, page := l.list(&pb.ListRequest{State: state, Limit: 1000})
	for _, entry := range page.GetEntries() {
		turn := entry.GetTurn()
		got = append(got, shownTurn{turn.GetTurnId(), turn.GetInput(), turn.GetAnswer(), turn.GetState(), turn.GetAttempt()})
	}
	require.Equal(l.t, want, got)
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	short := func(config *idempotency.Config) { config.MaxQueuedTurns = modelQueueLimit }
	onEachBackend(t, func(t *testing.T, first ledger) {
		w, second := servicetest.NewWalk(t), start(t, first.url, short)
		model := map[string]*modelLedger{"a": {}, "tenant\x1fa": {}}
		var (
			l    ledger
			want *modelLedger
			// turn is likelier to be one that has not ended.
			turn *modelTurn
		)
		w.Run(func() {
			l = servicetest.Pick(w, first, second).of(servicetest.Pick(w, "a", "tenant\x1fa"))
			want = model[l.key]
			turn = servicetest.Pick(w, slices.Concat(want.waiting(), slices.Repeat(want.inState(sessionv1.TurnState_TURN_STATE_RUNNING), 3),
				[]*modelTurn{servicetest.Pick(w, append(slices.Clip(want.turns), &modelTurn{shownTurn: shownTurn{id: "unknown"}})...)})...)
		}, map[string]servicetest.Move{
			"put": {Weight: 14, Make: func() {
				req := &pb.PutRequest{
					Generation: want.generation, IdempotencyKey: fmt.Sprint("key ", w.IntN(len(want.turns)*4+2)), MaxAttempts: 1 + w.Int32N(3),
					Priority: sessionv1.Priority(w.Int32N(4)),
					Input:    servicetest.Pick(w, "x", "x", servicetest.OddText), OnBusy: sessionv1.OnBusy(servicetest.Pick[int32](w, 1, 1, 1, 1, 2, 3)),
				}
				known, refusal := want.put(req)
				res, err := l.tryPut(req)
				if !w.Expect(refusal, err) {
					return
				}
				id := res.GetView().GetEntry().GetTurn().GetTurnId()
				if require.Equal(t, known == nil, res.GetInserted()); known != nil {
					require.Equal(t, known.id, id)
					return
				}
				want.turns = append(want.turns, &modelTurn{
					shownTurn: shownTurn{id: id, input: req.GetInput(), state: sessionv1.TurnState_TURN_STATE_QUEUED},
					key:       req.GetIdempotencyKey(), attemptsLeft: req.GetMaxAttempts(), priority: cmp.Or(req.GetPriority(), sessionv1.Priority_PRIORITY_NEXT),
				})
				if want.running != nil && req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
					want.running.interrupted = true
				}
			}},
			"start": {Weight: 14, Make: func() {
				generation, fence := w.Near(want.generation), max(w.Near(want.handedBackFence+1), 1)
				run, started := l.in(generation).startFirst(fence), want.start(generation, fence)
				require.Equal(t, started != nil, run != nil)
			}},
			"end": {Weight: 6, Make: func() {
				answer, lostStart := w.Text(), slices.Contains(want.waiting(), turn) && !want.closed
				if l.end(turn.id, sessionv1.TurnState_TURN_STATE_SUCCEEDED, answer); lostStart {
					turn.attempt++
				}
				if lostStart || turn == want.running {
					turn.answer = answer
					want.settle(turn, sessionv1.TurnState_TURN_STATE_SUCCEEDED)
				}
			}},
			"ask yield": {Weight: 2, Make: func() {
				fence, holder := w.Near(want.runFence), fmt.Sprint(w.Uint64())
				if l.askYield(fence, holder); fence >= want.yieldFence {
					want.yieldFence, want.yieldHolder = fence, holder
				}
			}},
			"recover": {Weight: 8, Make: func() {
				if want.running == nil {
					return
				}
				number, fence := l.head().GetRunning().GetNumber(), w.Near(want.runFence+1)
				named := w.Near(number)
				if l.recover(&pb.Run{TurnId: want.running.id, Number: named}, fence); named == number && fence > want.runFence {
					want.recoverRun()
				}
			}},
			"interrupt": {Weight: 2, Make: func() {
				if l.interrupt(turn.id); turn == want.running {
					turn.interrupted = true
				} else if slices.Contains(want.waiting(), turn) && !want.closed {
					want.settle(turn, sessionv1.TurnState_TURN_STATE_INTERRUPTED)
				}
			}},
			"hand back": {Weight: 3, Make: func() {
				fence := w.Near(want.runFence)
				l.handBack(fence)
				if want.handedBackFence = max(want.handedBackFence, fence); want.running != nil && fence == want.runFence {
					want.running.handedBack = true
				}
			}},
			"mark settled": {Weight: 2, Make: func() {
				if len(want.unsettled) > 0 {
					through := w.IntN(len(want.unsettled))
					l.markSettled(l.head().GetUnsettled()[through].GetNumber())
					want.unsettled = want.unsettled[through+1:]
				}
			}},
			"close": {Weight: 1, Make: func() {
				generation := w.Near(want.generation)
				if l.close(generation); !want.closed && generation >= want.generation {
					if want.closed, want.generation = true, generation; want.running != nil {
						want.running.interrupted = true
					}
				}
			}},
			"reopen": {Weight: 8, Make: func() {
				generation := w.Near(want.generation)
				if l.reopen(generation); want.closed && generation == want.generation {
					*want = modelLedger{generation: generation + 1}
				}
			}},
		}, func() { want.requireShownBy(l, servicetest.Pick(w, 0, sessionv1.TurnState(w.Int32N(8)))) })
	}, short)
}
