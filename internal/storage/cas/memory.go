package cas

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	remembered = 4096
	// MemorableBytes bounds the texts of a state that is worth remembering.
	MemorableBytes = 16 << 10
	// A state is used for this long after the load that it descends from.
	memoryLife = 2 * time.Second
	// After a wrong guess, other replicas are probably writing too, and loading first is cheaper.
	shyFor = time.Second
)

// A Memory is a Loop that spares an update its load, if this process has just saved the state.
//
// That is as safe as having stalled since the load: the save applies only if the revision is
// unchanged. A decision that saves nothing has no such proof, so it is made again after a load.
type Memory[State any] struct {
	loop     Loop
	states   *lru.Cache[string, memo[State]]
	shySince atomic.Pointer[time.Time]
}

type memo[State any] struct {
	state State
	// The database's clock read storeTime a little before this process's read loadedAt.
	storeTime, loadedAt time.Time
}

// An Update is one atomic change of a state. No function may change a State that it is given or has returned.
type Update[State any] struct {
	// Load returns the database's time too.
	Load func() (State, time.Time, error)
	// Suffices reports whether a saved state has all that Load would bring. If it is nil, none has.
	Suffices func(State) bool
	// Decide returns no Save if nothing is to change. It may be called several times.
	Decide func(state State, now time.Time) (Save[State], error)
}

// A Save returns the state that it has stored, or nil if that is not to be remembered.
type Save[State any] func() (*State, error)

// NewMemory returns a Memory for one store.
func NewMemory[State any]() *Memory[State] {
	states, _ := lru.New[string, memo[State]](remembered) // It fails only for a size below 1.
	return &Memory[State]{loop: NewLoop(), states: states}
}

// Do carries an update out, starting again after each conflict.
func (m *Memory[State]) Do(ctx context.Context, key string, update Update[State]) error {
	return m.loop.Do(ctx, key, func() error {
		if err := m.guess(key, update); !errors.Is(err, ErrConflict) {
			return err
		}
		state, now, err := update.Load()
		if err != nil {
			return err
		}
		loaded := memo[State]{storeTime: now, loadedAt: time.Now()}
		save, err := update.Decide(state, now)
		if err != nil || save == nil {
			return err
		}
		return m.save(key, loaded, save)
	})
}

// guess returns ErrConflict if a load is needed after all.
func (m *Memory[State]) guess(key string, update Update[State]) error {
	last, known := m.states.Peek(key)
	age, shySince := time.Since(last.loadedAt), m.shySince.Load()
	if !known || age > memoryLife || update.Suffices == nil || !update.Suffices(last.state) || (shySince != nil && time.Since(*shySince) < shyFor) {
		return ErrConflict
	}
	// Whole milliseconds, which every store keeps. So this is never ahead of the database's next reading.
	save, err := update.Decide(last.state, last.storeTime.Add(age.Truncate(time.Millisecond)))
	if err != nil || save == nil {
		return ErrConflict
	}
	if err = m.save(key, last, save); errors.Is(err, ErrConflict) {
		m.shySince.Store(new(time.Now()))
	}
	return err
}

func (m *Memory[State]) save(key string, from memo[State], save Save[State]) error {
	saved, err := save()
	if err != nil || saved == nil {
		m.states.Remove(key)
		return err
	}
	from.state = *saved
	m.states.Add(key, from)
	return nil
}
