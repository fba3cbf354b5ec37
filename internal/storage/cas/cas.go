// Package cas runs the loop around a store's compare-and-set: load, decide,
// save, and start again if someone else saved first. It lets a service state
// its rules once, in Go, for every backend.
package cas

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/grafana/dskit/backoff"
	"github.com/moby/locker"
)

// ErrConflict is what a store returns when the revision is not the one expected.
var ErrConflict = errors.New("the stored revision has changed")

// A Loop retries conflicting updates. The zero value is not usable.
type Loop struct{ locks *locker.Locker }

// NewLoop returns a Loop for one store.
func NewLoop() Loop { return Loop{locks: locker.New()} }

// Do calls attempt until it returns something other than ErrConflict.
//
// Attempts on one key take turns within the process. That is not what makes
// them safe; it keeps n concurrent callers from costing n² attempts.
func (l Loop) Do(ctx context.Context, key string, attempt func() error) error {
	l.locks.Lock(key)
	defer l.locks.Unlock(key) //nolint:errcheck // It fails only for a key that is not locked.

	pause := backoff.New(ctx, backoff.Config{MinBackoff: 200 * time.Microsecond, MaxBackoff: 20 * time.Millisecond})
	for ; pause.Ongoing(); pause.Wait() {
		if err := attempt(); !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return pause.Err()
}

// Outcome turns a conditional write that did not apply into ErrConflict.
func Outcome(applied bool, err error) error {
	if err == nil && !applied {
		return ErrConflict
	}
	return err
}

// NewRevision returns the revision for a save. It is random, so that a save which was prepared before a removal,
// a restore or a lost write cannot apply after it. It is never 0, and is exact in Lua and JavaScript.
func NewRevision() int64 { return 1 + rand.Int64N(1<<52) }
