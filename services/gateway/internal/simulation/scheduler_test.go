package simulation

import (
	"cmp"
	"iter"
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
}

// A process is a gateway, a worker or a client. Its tasks freeze and die together.
type process struct {
	name        string
	frozenUntil time.Duration
	dead        bool
}

// A task is a coroutine.
type task struct {
	*process
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	// request is nil outside a gateway.
	request *request
}

// Each task that waits has one alarm.
type alarm struct {
	at   time.Duration
	task *task
}

// killed is the panic that unwinds a stopped task.
type killed struct{}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func (s *scheduler) clock() time.Time { return epoch.Add(s.now) }

func (s *scheduler) spawn(p *process, body func()) *task {
	t := &task{process: p}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(withStack(cause))
			}
		}()
		t.yield = yield
		body()
	})
	s.setAlarm(t, s.now)
	return t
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
		if s.setAlarm(t, until); !t.yield(struct{}{}) {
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
		s.alarms, s.now, s.running = s.alarms[:len(s.alarms)-1], next.at, next.task
		switch {
		case next.task.dead:
			next.task.stop()
		case next.task.frozenUntil > s.now:
			s.setAlarm(next.task, next.task.frozenUntil)
		default:
			s.step++
			next.task.resume()
		}
	}
	for _, left := range slices.Clone(s.alarms) {
		left.task.dead = true
		left.task.stop()
	}
}
