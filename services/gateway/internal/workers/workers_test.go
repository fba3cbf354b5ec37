package workers

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMissedBellsWakeOneWorkerAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, attached := NewPool(time.Second), make([]*Attachment, 3)
		for i := range attached {
			attached[i] = pool.Attach(strconv.Itoa(i), "agent")
		}
		go pool.Missed(t.Context())
		for range attached {
			synctest.Wait()
			told := 0
			for _, a := range attached {
				if a.Take().Missed {
					told++
				}
			}
			require.Equal(t, 1, told)
			<-time.After(missedPause)
		}
	})
}
