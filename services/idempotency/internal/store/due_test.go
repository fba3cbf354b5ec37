package store

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func TestEverySaveSetsOrClearsTheTimer(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		require.Empty(t, s.takeDue(0, 10))
		require.Zero(t, s.overdue())
		seq := int64(0)
		for _, change := range []func() Change{
			func() Change { seq++; return Change{Entry: inserted(entry(seq, queued), time.Time{})} },
			func() Change { return Change{} },
			func() Change { return Change{Entry: entry(1, queued)} },
			func() Change { return Change{Others: []*Entry{entry(1, queued)}} },
		} {
			for _, dueAt := range []time.Time{longAgo, {}, longAgo, time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)} {
				change := change()
				change.DueAt = dueAt
				s.save(change)
				if dueAt.Equal(longAgo) {
					require.InDelta(t, time.Since(longAgo), s.overdue(), float64(time.Minute))
					require.Equal(t, []string{s.key}, s.takeDue(0, 10))
				} else {
					require.Zero(t, s.overdue())
					require.Empty(t, s.takeDue(0, 10))
				}
			}
		}
	})
}

func TestATakenSessionIsHiddenUntilItsNextSave(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		for _, key := range servicetest.OddIDs {
			s.of(key).save(Change{DueAt: longAgo})
		}
		one := s.of(servicetest.OddIDs[0])
		before := one.load(Ref{}).Head
		first := s.takeDue(time.Hour, 3)
		require.Len(t, first, 3)
		require.ElementsMatch(t, servicetest.OddIDs, append(first, s.takeDue(time.Hour, 100)...))
		require.Empty(t, s.takeDue(time.Hour, 100))
		require.Zero(t, s.overdue())
		require.Equal(t, before, one.load(Ref{}).Head)

		one.save(Change{DueAt: longAgo})
		require.Equal(t, []string{one.key}, s.takeDue(time.Millisecond, 100))
		require.Eventually(t, func() bool { return len(s.takeDue(time.Hour, 100)) == 1 }, time.Minute, time.Millisecond)
	})
}

func TestRivalsTakeDifferentSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		var all []string
		for i := range 40 {
			all = append(all, fmt.Sprint(i))
			s.of(all[i]).save(Change{DueAt: longAgo})
		}
		var rivals sync.WaitGroup
		taken := make([][]string, 4)
		for i := range taken {
			rivals.Go(func() {
				for s.overdue() > 0 {
					taken[i] = append(taken[i], s.takeDue(time.Hour, 5)...)
				}
			})
		}
		rivals.Wait()
		require.ElementsMatch(t, all, slices.Concat(taken...))
	})
}

// One that was taken early would find nothing to do, and then be hidden when its time came.
func TestATimerIsRoundedUp(t *testing.T) {
	t.Parallel()
	require.Equal(t, longAgo.Add(time.Millisecond), Change{DueAt: longAgo.Add(1)}.dueAt(time.Millisecond))
	require.Equal(t, longAgo, Change{DueAt: longAgo}.dueAt(time.Millisecond))
	require.Zero(t, Change{}.dueAt(time.Millisecond))
}
