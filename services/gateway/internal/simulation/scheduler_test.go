package simulation

import (
	"cmp"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

// A scheduler runs one task at a time. The clock stands still until that task waits.
type scheduler struct {
	now time.Duration
	// step counts the times that a task has been resumed, and so orders everything that happens.
	step    int
	running *task
	// alarms has the latest first.
	alarms []alarm
	idle   []*coroutine
}

// A process is a gateway, a worker or a client. Its tasks freeze and die together.
type process struct {
	name        string
	frozenUntil time.Duration
	dead        bool
}

type task struct {
	*process
	*coroutine
	body func()
	// request is nil outside a gateway.
	request *request
}

// A coroutine runs one task after another, since making one is slow under the race detector.
type coroutine struct {
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
}

// Each task that waits has one alarm.
type alarm struct {
	at   time.Duration
	task *task
}

// killed is the panic that unwinds a task of a dead process.
type killed struct{}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func (s *scheduler) clock() time.Time { return epoch.Add(s.now) }

func (s *scheduler) spawn(p *process, body func()) *task {
	t := &task{process: p, body: body}
	s.setAlarm(t, s.now)
	return t
}

// resume runs a task until it waits or ends.
func (s *scheduler) resume(t *task) {
	if t.coroutine == nil {
		if len(s.idle) == 0 {
			s.idle = append(s.idle, s.newCoroutine())
		}
		t.coroutine, s.idle = s.idle[len(s.idle)-1], s.idle[:len(s.idle)-1]
	}
	s.running = t
	t.next()
}

func (s *scheduler) newCoroutine() *coroutine {
	c := new(coroutine)
	c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		for c.yield = yield; ; {
			s.running.runBody()
			if s.idle = append(s.idle, c); !yield(struct{}{}) {
				return
			}
		}
	})
	return c
}

func (t *task) runBody() {
	defer func() {
		if cause := recover(); cause != nil && cause != (killed{}) {
			panic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
		}
	}()
	if !t.dead {
		t.body()
	}
}

func (s *scheduler) setAlarm(t *task, at time.Duration) {
	i, _ := slices.BinarySearchFunc(s.alarms, at, func(a alarm, at time.Duration) int { return cmp.Compare(at, a.at) })
	s.alarms = slices.Insert(s.alarms, i, alarm{at, t})
}

// wake has a waiting task look at its condition now.
func (s *scheduler) wake(t *task) {
	if i := slices.IndexFunc(s.alarms, func(a alarm) bool { return a.task == t }); i >= 0 {
		s.alarms = slices.Delete(s.alarms, i, i+1)
		s.setAlarm(t, s.now)
	}
}

// await waits until ready holds or the limit has passed, and reports which. Whoever makes it hold wakes the task.
func (s *scheduler) await(limit time.Duration, ready func() bool) bool {
	for t, until := s.running, s.now+limit; !ready(); {
		if s.now >= until {
			return false
		}
		s.setAlarm(t, until)
		if t.yield(struct{}{}); t.dead {
			panic(killed{})
		}
	}
	return true
}

func (s *scheduler) sleep(d time.Duration) { s.await(d, func() bool { return false }) }

// run goes on until done holds, and then stops the tasks that are left.
func (s *scheduler) run(done func() bool) {
	for !done() {
		next := s.alarms[len(s.alarms)-1]
		s.alarms, s.now = s.alarms[:len(s.alarms)-1], next.at
		if next.task.frozenUntil > s.now {
			s.setAlarm(next.task, next.task.frozenUntil)
		} else {
			s.step++
			s.resume(next.task)
		}
	}
	for _, left := range slices.Clone(s.alarms) {
		left.task.dead = true
		s.resume(left.task)
	}
	for _, c := range s.idle {
		c.stop()
	}
}
