package client

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A journal is what one run knows of its chain's steps and waits, and what it has done with them.
// The zero value is empty, and allocates nothing until it is used.
type journal struct {
	running sync.WaitGroup // steps that are not nested, from their start until they return
	ending  sync.WaitGroup // calls of EndStep

	mu       sync.Mutex
	entries  map[string]journalEntry
	underWay []string // the names of the running steps
	waits    []*Wait  // that the turn is to suspend with
	returned bool     // the handler has
	sealed   bool     // the commit no longer waits for a step to end
}

type journalEntry struct {
	step *Step // nil if nothing is stored
	used bool  // by this run
	// outer is set once a nested step has its outcome. The name is free again if that step is cut short.
	outer *stepContext
}

// load reads the journal that came with the turn, to its end, and returns it in order.
func (j *journal) load(ctx context.Context, s *LiveSession, turn *Turn) (all []*Step, _ error) {
	c := s.worker.client
	for steps, token := turn.GetJournal().GetSteps(), turn.GetJournal().GetNextPageToken(); ; {
		for _, step := range steps {
			j.set(step.GetName(), journalEntry{step: step})
		}
		if all = append(all, steps...); token == "" {
			return all, nil
		}
		reply, err := persist(ctx, c, c.turns.ListSteps, &sessionv1.ListStepsRequest{SessionId: s.id, TurnId: turn.GetTurnId(), PageToken: token})
		if err != nil {
			return nil, fmt.Errorf("load the journal: %w", err)
		}
		steps, token = reply.GetSteps(), reply.GetNextPageToken()
	}
}

func (j *journal) set(name string, entry journalEntry) {
	if j.entries == nil {
		j.entries = map[string]journalEntry{}
	}
	j.entries[name] = entry
}

func (j *journal) find(name string) *Step {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries[name].step
}

// use takes a name for a step or a wait, and returns what is stored under it. j.mu is held.
func (j *journal) use(name string, isWait bool) (*Step, error) {
	if err := sessionmodel.ValidateID(name); err != nil {
		return nil, refusal(fault.InvalidField, "the name of a step or wait %s", err)
	}
	entry := j.entries[name]
	if entry.used && !entry.outer.wasCutShort() || entry.step != nil && isWait != (entry.step.GetWait() != nil) {
		return nil, &Error{Code: fault.InvalidField.Code, Reason: ErrDuplicateStep, Message: fmt.Sprintf("another step or wait has the name %q", name)}
	}
	j.set(name, journalEntry{step: entry.step, used: true})
	return entry.step, nil
}

// whyClosed returns the reason why no step or wait may begin, if there is one. j.mu is held.
func (j *journal) whyClosed() error {
	switch {
	case j.waits != nil:
		return ErrSuspended
	case j.returned:
		return errTurnOver
	}
	return nil
}

// enter starts a step, which then calls leave unless it is nested. A nested one
// may start while the turn suspends, so that the outer one can end.
func (j *journal) enter(name string, nested bool) (*Step, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.whyClosed(); err != nil && !nested {
		return nil, err
	}
	step, err := j.use(name, false)
	if err == nil && !nested {
		j.running.Add(1)
		j.underWay = append(j.underWay, name)
	}
	return step, err
}

func (j *journal) leave(name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.Index(j.underWay, name)
	j.underWay = slices.Delete(j.underWay, i, i+1)
	j.running.Done()
}

func (j *journal) runningSteps() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.underWay)
}

// keepNested keeps a nested step's outcome, in case outer has to run again.
func (j *journal) keepNested(name string, step *Step, outer *stepContext) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.set(name, journalEntry{step: step, used: true, outer: outer})
}

// free lets this run ask again for a step that has not ended.
func (j *journal) free(name string, step *Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.set(name, journalEntry{step: step})
}

// beginEnd has the commit wait until ending.Done, unless it is too late.
func (j *journal) beginEnd() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.sealed {
		j.ending.Add(1)
	}
	return !j.sealed
}

// answersTo returns the step of each wait. If any has none yet, the turn is to suspend with those. Later waits do not
// join them: a handler that has mistaken ErrSuspended for a failure would ask or call with what it never got.
func (j *journal) answersTo(waits []*Wait) ([]*Step, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.whyClosed(); err != nil {
		return nil, err
	}
	var open []*Wait
	steps := make([]*Step, len(waits))
	for i, wait := range waits {
		var err error
		if steps[i], err = j.use(wait.GetName(), true); err != nil {
			return nil, err
		} else if steps[i] == nil && len(open) < limits.Waits { // The others are left to the next suspension.
			open = append(open, wait)
		}
	}
	j.waits = open
	return steps, j.whyClosed()
}

func (j *journal) openWaits() []*Wait {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.waits
}

func (j *journal) isSuspending() bool { return j.openWaits() != nil }

// handlerReturned lets no further step start, and waits for those that run: for grace, unless the turn is suspending.
func (j *journal) handlerReturned(grace time.Duration) {
	j.mu.Lock()
	j.returned = true
	j.mu.Unlock()
	if j.isSuspending() {
		j.running.Wait()
	} else if len(j.runningSteps()) > 0 {
		idle := make(chan struct{})
		go func() {
			j.running.Wait()
			close(idle)
		}()
		select {
		case <-idle:
		case <-time.After(grace):
		}
	}
}

// seal waits for the results that are being stored, and lets no more be.
func (j *journal) seal() {
	j.mu.Lock()
	j.returned, j.sealed = true, true
	j.mu.Unlock()
	j.ending.Wait()
}
