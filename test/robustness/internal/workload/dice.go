package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// dice make one goroutine's choices, from the run's seed.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

// fork returns dice for another goroutine.
func (d dice) fork() dice { return newDice(d.Uint64(), d.Uint64()) }

func (d dice) percent(chance float64) bool { return d.Float64()*100 < chance }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// id is unique in a run, so the checker can tell where each thing came from.
func (d dice) id() string { return strconv.FormatUint(d.Uint64(), 36) }

// text is unique, and has what databases and encoders tend to alter.
func (d dice) text() string {
	return "$" + d.id() + oneOf(d, "", "\x00", " \r\n", `'"\`, "세션😀", "\ufeff ")
}

// message is unique, and is JSON that does not survive being parsed and printed.
func (d dice) message() string {
	return fmt.Sprintf(`{"z":%q, "$a.b":%s}`, d.id(), oneOf(d, `"\u0000"`, `1e400`, `12345678901234567890123.10`, `"\ud83d\ude00é"`, `{"k":1,"k":2}`))
}

// gaps returns the pause before each of a turn's emits. Most turns have a few and no pause, and the others stream.
func (d dice) gaps() []time.Duration {
	if d.percent(75) {
		return make([]time.Duration, d.IntN(3))
	}
	return several(5+d.IntN(15), func() time.Duration { return d.upTo(20 * time.Millisecond) })
}

func several[T any](n int, one func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = one()
	}
	return all
}

// A turn whose input starts so runs until its worker hears of an interrupt. If that is lost, the turn never ends.
const endlessMark = "until interrupted "

func isEndless(input string) bool { return strings.HasPrefix(input, endlessMark) }
