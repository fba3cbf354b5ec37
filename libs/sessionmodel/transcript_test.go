package sessionmodel_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

type messages = []sessionmodel.Message

func randomMessages(r *rand.Rand) (batch messages) {
	for range r.IntN(8) {
		batch = append(batch, sessionmodel.Message(strconv.Itoa(r.Int())))
	}
	return batch
}

func TestTranscriptSharesNoSliceWithItsCallers(t *testing.T) {
	t.Parallel()
	given := messages{"1", "2"}
	transcript := sessionmodel.NewSessionTranscript("p", given...)
	given[0] = "x"
	transcript.Messages()[0] = "x"
	transcript.Last(1)[0] = "x"
	require.Equal(t, messages{"1", "2"}, transcript.Messages())
}

func TestTranscriptEqual(t *testing.T) {
	t.Parallel()
	transcript := sessionmodel.NewSessionTranscript("p", "1", "2")
	require.True(t, transcript.Equal(sessionmodel.NewSessionTranscript("p", "1").Append("2")))
	require.False(t, transcript.Equal(transcript.WithSystemPrompt("q")))
	require.False(t, transcript.Equal(transcript.Truncate(1).Append("3")))
}

func TestTruncateOutOfRangePanics(t *testing.T) {
	t.Parallel()
	buffer := sessionmodel.NewTranscriptBuffer(sessionmodel.NewSessionTranscript("", "1"))
	require.PanicsWithValue(t, "sessionmodel: cannot keep 2 of 1 messages", func() { buffer.Truncate(2) })
	require.Panics(t, func() { buffer.Truncate(-1) })
	require.Equal(t, messages{"1"}, buffer.Messages())
}

// Buffers branch from any earlier transcript, and all must match plain slices.
func TestTranscriptsMatchASliceModel(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	transcripts, models := []sessionmodel.SessionTranscript{{}}, []messages{nil}
	for range 500 {
		from := r.IntN(len(models))
		buffer, model := sessionmodel.NewTranscriptBuffer(transcripts[from]), models[from]
		wantKeep := len(model)
		for range r.IntN(5) {
			keep, batch := len(model), randomMessages(r)
			if r.IntN(4) == 0 {
				keep = r.IntN(keep + 1)
				buffer.Replace(keep, batch...)
			} else {
				buffer.Append(batch...)
			}
			model, wantKeep = slices.Concat(model[:keep], batch), min(wantKeep, keep)
			transcripts, models = append(transcripts, buffer.Snapshot()), append(models, model)
		}
		keep, added := buffer.Changes()
		require.Equal(t, wantKeep, keep)
		require.True(t, slices.Equal(model[keep:], added))
		require.Equal(t, len(model), buffer.Len())
	}
	for i, model := range models {
		require.True(t, slices.Equal(model, transcripts[i].Messages()))
		n := r.IntN(len(model) + 3)
		require.True(t, slices.Equal(model[max(len(model)-n, 0):], transcripts[i].Last(n)))
	}
}

func TestTheZeroBufferIsOnTheEmptyTranscript(t *testing.T) {
	t.Parallel()
	var buffer sessionmodel.TranscriptBuffer
	buffer.Append("1")
	keep, added := buffer.Changes()
	require.Zero(t, keep)
	require.Equal(t, messages{"1"}, added)
}

func TestConcurrentAppends(t *testing.T) {
	t.Parallel()
	base := sessionmodel.NewSessionTranscript("", "0").Append("1")
	shared := sessionmodel.NewTranscriptBuffer(base)
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			own := sessionmodel.Message(strconv.Itoa(i))
			assert.Equal(t, messages{"0", "1", own}, base.Append(own).Messages())
			shared.Append(own)
		})
	}
	wg.Wait()
	require.Equal(t, 2, base.Len())
	require.Equal(t, 18, shared.Len())
}

func BenchmarkTurn(b *testing.B) {
	for _, history := range []int{10, 100_000} {
		b.Run(fmt.Sprintf("history=%d", history), func(b *testing.B) {
			var base sessionmodel.SessionTranscript
			for range history {
				base = base.Append("{}")
			}
			b.ReportAllocs()
			for b.Loop() {
				buffer := sessionmodel.NewTranscriptBuffer(base)
				buffer.Append("1", "2")
				keep, added := buffer.Changes()
				base.Truncate(keep).Append(added...)
			}
		})
	}
}
