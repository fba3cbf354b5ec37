package servicetest

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/fault"
)

const walkSteps = 400

// A Walk makes the choices of a test that compares a service with a model of it.
// Its seed is 1, unless SESSIOND_TEST_SEED gives another.
type Walk struct {
	*rand.Rand
	t    testing.TB
	seed uint64
}

// NewWalk returns the same choices on every backend.
func NewWalk(t testing.TB) Walk {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SESSIOND_TEST_SEED"), "1"), 10, 64)
	require.NoError(t, err, "SESSIOND_TEST_SEED")
	return Walk{rand.New(rand.NewPCG(seed, 0)), t, seed}
}

// Pick returns one of the choices.
func Pick[T any](w Walk, choices ...T) T { return choices[w.IntN(len(choices))] }

// Near returns n most of the time, and otherwise a neighbour that is not negative: what a stale or early caller would send.
func (w Walk) Near(n int64) int64 { return max(n+Pick[int64](w, 0, 0, 0, 0, -1, 1), 0) }

// Text is unlike any before it, and is hard to store.
func (w Walk) Text() string { return OddText + strconv.FormatUint(w.Uint64(), 36) }

// Expect requires a refusal for that reason or, for the zero Reason, success. It reports whether the call succeeded.
func (w Walk) Expect(refusal fault.Reason, err error) bool {
	w.t.Helper()
	if refusal == (fault.Reason{}) {
		require.NoError(w.t, err)
	} else {
		RequireReason(w.t, refusal, err)
	}
	return err == nil
}

// A Move is one kind of call. It is chosen in proportion to its weight.
type Move struct {
	Weight int
	Make   func()
}

// Run makes random moves. It calls aim before each, and compare after.
func (w Walk) Run(aim func(), moves map[string]Move, compare func()) {
	var deck, made []string
	for _, name := range slices.Sorted(maps.Keys(moves)) {
		deck = append(deck, slices.Repeat([]string{name}, moves[name].Weight)...)
	}
	defer func() {
		if w.t.Failed() {
			w.t.Logf("seed %d failed at move %d; the last were %q", w.seed, len(made), made[max(0, len(made)-10):])
		}
	}()
	for range walkSteps {
		aim()
		made = append(made, Pick(w, deck...))
		moves[made[len(made)-1]].Make()
		aim()
		compare()
	}
}
