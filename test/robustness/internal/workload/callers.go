package workload

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

const (
	callerCount = 24
	// So many session ids are in use at a time, by each tenant.
	activeIDs = 10
	// The window of active ids moves on by one after so many turns, which keeps each session's history short.
	turnsPerID = 80
)

// CallersConfig shapes the load.
type CallersConfig struct {
	Access
	Seed uint64
	// Count is how many callers submit at once. The default is callerCount.
	Count int
	// Pause is how long each caller rests between two actions.
	Pause time.Duration
	// IDs, if set, makes the callers go round so many session ids instead of moving on for ever.
	IDs int
}

// Callers are the clients that are not workers.
type Callers struct {
	config CallersConfig
	apis   [2]*api
	turns  atomic.Int64
	// stopping ends the actors' loops, while each action that has begun is seen through.
	stopping atomic.Bool
	actors   sync.WaitGroup
}

// StartCallers starts the load, which lasts until Finish or the end of ctx.
func StartCallers(ctx context.Context, config CallersConfig, recorder *history.Recorder) *Callers {
	c := &Callers{config: config, apis: newAPIs(config.Access, recorder)}
	seeds := newDice(config.Seed, 0)
	start := func(count int, pause time.Duration, act func(actor, context.Context)) {
		for range count {
			d := seeds.fork()
			c.actors.Go(func() {
				for ctx.Err() == nil && !c.stopping.Load() {
					act(c.actorFor(d), ctx)
					sleep(ctx, d.upTo(2*pause+1))
				}
			})
		}
	}
	count := cmp.Or(config.Count, callerCount)
	start(count, config.Pause, actor.call)
	start(min(count/2, 4), config.Pause, actor.watch)
	start(min(count/3, 2), config.Pause/4+100*time.Millisecond, actor.operate)
	return c
}

// SafeTurns returns how many turns have been acknowledged in sessions that never get deleted.
func (c *Callers) SafeTurns() int { return int(c.turns.Load()) }

// An actor does one thing to one session.
type actor struct {
	*api
	dice
	sessionID string
	// doomed sessions get deleted, again and again.
	doomed  bool
	callers *Callers
}

func (c *Callers) actorFor(d dice) actor {
	n := c.SafeTurns()/turnsPerID + d.IntN(activeIDs)
	if c.config.IDs > 0 {
		n %= c.config.IDs
	}
	return actor{api: c.apis[d.IntN(2)], dice: d, sessionID: sessionID(n), doomed: isDoomed(n), callers: c}
}

func isDoomed(n int) bool { return n%8 == 3 }

func sessionID(n int) string { return fmt.Sprintf("{세션 %d}$", n) }

var priorities = []v1.Priority{v1.Priority_PRIORITY_NOW, v1.Priority_PRIORITY_NEXT, v1.Priority_PRIORITY_UNSPECIFIED, v1.Priority_PRIORITY_LATER}

func (a actor) submission() *v1.SubmitRequest {
	return &v1.SubmitRequest{
		SessionId: a.sessionID, Agent: Agent, Input: a.text(), IdempotencyKey: a.id(),
		Priority: oneOf(a.dice, priorities...), MaxAttempts: oneOf[int32](a.dice, 0, 1, 2, 3),
	}
}

// submit returns nil if the turn is refused.
func (a actor) submit(ctx context.Context, request *v1.SubmitRequest) *v1.Turn {
	reply, err := stutter(ctx, a.dice, a.Submit, request)
	if err == nil {
		a.countTurn()
	}
	return reply.GetTurn()
}

func (a actor) countTurn() {
	if !a.doomed {
		a.callers.turns.Add(1)
	}
}

// call submits a few turns, so that they queue, and follows the last.
func (a actor) call(ctx context.Context) {
	if !a.doomed && a.percent(4) {
		a.stopEndlessTurn(ctx)
		return
	}
	if a.percent(25) {
		a.converse(ctx)
		return
	}
	var last *v1.Turn
	for range 1 + a.IntN(3) {
		request := a.submission()
		switch n := a.IntN(100); {
		case n < 4:
			request.OnBusy = v1.OnBusy_ON_BUSY_REJECT
		case n < 6:
			request.OnBusy = v1.OnBusy_ON_BUSY_INTERRUPT
		case n < 10:
			request.Wait = durationpb.New(200 * time.Millisecond)
		case n < 22:
			request.OnBusy = v1.OnBusy_ON_BUSY_STEER
		case n < 27:
			request.NotBefore = timestamppb.New(time.Now().Add(a.upTo(2 * time.Second)))
		case n < 31:
			request.Timeout = a.timeout()
		}
		if last = a.submit(ctx, request); last == nil {
			return
		}
		a.meddle(ctx, request, last)
	}
	if a.percent(30) {
		a.follow(ctx, last.GetTurnId())
	}
	if a.await(ctx, last).GetState() == v1.TurnState_TURN_STATE_SUSPENDED {
		a.resumeTwice(ctx, last.GetTurnId())
	}
}

// await keeps the callers from getting ahead of the workers, however slow the machine is.
func (a actor) await(ctx context.Context, turn *v1.Turn) *v1.Turn {
	for turn != nil && turn.GetEndedAt() == nil && !a.callers.stopping.Load() {
		reply, _ := insist(ctx, a.GetTurn, &v1.GetTurnRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId(), Wait: durationpb.New(time.Second)})
		turn = reply.GetTurn()
	}
	return turn
}

// meddle now and then does something more with a turn that has been acknowledged.
func (a actor) meddle(ctx context.Context, request *v1.SubmitRequest, turn *v1.Turn) {
	switch n := a.IntN(100); {
	case n < 4:
		_, _ = stutter(ctx, a.dice, a.Interrupt, &v1.InterruptRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId()})
	case n < 6:
		_, _ = once(ctx, a.Submit, request)
	case n < 8:
		reused := proto.CloneOf(request)
		reused.Input = a.text()
		_, _ = once(ctx, a.Submit, reused)
		// To the other tenant the same key is a new one.
		_, _ = once(ctx, a.foreign.Submit, reused)
	case n < 9:
		_, _ = once(ctx, a.foreign.GetTurn, &v1.GetTurnRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId()})
	case n < 10:
		_, _ = once(ctx, a.foreign.Interrupt, &v1.InterruptRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId()})
	}
}

// stopEndlessTurn does so by an interrupt or by a timeout.
func (a actor) stopEndlessTurn(ctx context.Context) {
	request := a.submission()
	request.Input, request.Priority, request.MaxAttempts = endlessMark+a.text(), v1.Priority_PRIORITY_NOW, 1000
	if a.percent(35) {
		request.Timeout = a.timeout()
	}
	if turn := a.submit(ctx, request); turn != nil && request.Timeout == nil {
		sleep(ctx, a.upTo(400*time.Millisecond))
		_, _ = stutter(ctx, a.dice, a.Interrupt, &v1.InterruptRequest{SessionId: a.sessionID, TurnId: turn.GetTurnId()})
	}
}

// resumeTwice is two people who answer the same question at once.
func (a actor) resumeTwice(ctx context.Context, turnID string) {
	a.twice(func(rival actor) {
		request := rival.submission()
		request.Resumes = turnID
		rival.submit(ctx, request)
	})
}

// twice has two actors do the same at once.
func (a actor) twice(act func(rival actor)) {
	var both sync.WaitGroup
	for range 2 {
		rival := a.forked()
		both.Go(func() { act(rival) })
	}
	both.Wait()
}

// forked returns the actor for another goroutine.
func (a actor) forked() actor {
	a.dice = a.fork()
	return a
}

// operate does what people and tools do to a session from outside.
func (a actor) operate(ctx context.Context) {
	switch n := a.IntN(100); {
	case a.doomed && n < 50:
		if reply, err := once(ctx, a.GetRecord, &v1.GetRecordRequest{SessionId: a.sessionID}); err == nil {
			_, _ = stutter(ctx, a.dice, a.DeleteRecord, &v1.DeleteRecordRequest{SessionId: a.sessionID, IfGeneration: new(reply.GetRecord().GetGeneration())})
		}
	case n < 10:
		_, _ = once(ctx, a.RequestYield, &v1.RequestYieldRequest{SessionId: a.sessionID, Force: true})
	case n < 25:
		if status, err := once(ctx, a.GetStatus, &v1.GetStatusRequest{SessionId: a.sessionID}); err == nil {
			_, _ = insist(ctx, a.RequestYield, &v1.RequestYieldRequest{SessionId: a.sessionID, Force: a.percent(30), IfFence: new(status.GetFence())})
		}
	case n < 30:
		_, _ = once(ctx, a.Interrupt, &v1.InterruptRequest{SessionId: a.sessionID})
	case n < 32:
		_, _ = stutter(ctx, a.dice, a.Interrupt, &v1.InterruptRequest{SessionId: a.sessionID, Queued: true, RequestId: a.id()})
	case n < 40:
		_, _ = once(ctx, a.ListTurns, &v1.ListTurnsRequest{SessionId: a.sessionID, PageSize: 10})
	case n < 45:
		_, _ = once(ctx, a.ListRecords, &v1.ListRecordsRequest{Agent: Agent, PageSize: 5})
	case n < 65 && !a.doomed:
		a.runTask(ctx)
	default:
		_, _ = once(ctx, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.sessionID, Last: a.Int32N(8), WithRecord: true})
	}
}

func (a actor) runTask(ctx context.Context) {
	id := a.id()
	// A put replaces, so one that is in doubt could undo what follows.
	if _, err := once(ctx, a.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: id, SessionId: a.sessionID, Description: a.text()}}); err != nil {
		return
	}
	_, _ = stutter(ctx, a.dice, a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: id})
	_, _ = stutter(ctx, a.dice, a.TransitionTask, &v1.TransitionTaskRequest{TaskId: id, State: v1.TaskState_TASK_STATE_COMPLETED})
	_, _ = once(ctx, a.foreign.GetTask, &v1.GetTaskRequest{TaskId: id})
	_, _ = insist(ctx, a.GetTask, &v1.GetTaskRequest{TaskId: id})
	_, _ = insist(ctx, a.DeleteTask, &v1.DeleteTaskRequest{TaskId: id})
}
