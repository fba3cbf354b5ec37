package idempotency

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func TestASeqSetFollowsAMap(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), map[int64]bool{}
	var set seqSet
	for range 1000 {
		seq, present := 1+random.Int64N(12), random.IntN(2) == 0
		set, want[seq] = set.with(seq, present), present

		var size int64
		for seq := range int64(14) {
			require.Equal(t, want[seq], set.has(seq))
			if want[seq] {
				size++
			}
		}
		require.Equal(t, size, set.size())
		require.IsIncreasing(t, set)
	}
}

func TestUnsettledEndingsRefuseTurnsOnlyOnceTheyAreOld(t *testing.T) {
	l := &ledger{config: Config{MaxQueuedTurns: 1}, head: new(idempotencyv1.Head), now: time.Now()}
	runTurn := func() error {
		l.entry = nil
		err := l.put(&idempotencyv1.PutRequest{StartFence: 1})
		l.commit(&idempotencyv1.EndRequest{})
		return err
	}
	for range maxUnsettled + 1 {
		require.NoError(t, runTurn())
	}
	l.now = l.now.Add(2 * settlingGrace)
	require.True(t, fault.ServiceUnavailable.Is(runTurn()))

	l.markSettled(l.head.GetUnsettled()[1].GetNumber())
	require.NoError(t, runTurn())
}
