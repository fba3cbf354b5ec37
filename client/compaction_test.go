package client_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func (f *fixture) allEntries(sessionID string) []*client.TranscriptEntry {
	f.t.Helper()
	entries, err := f.ReadTranscript(f.ctx, sessionID, client.TranscriptFilter{View: client.ViewAll})
	require.NoError(f.t, err)
	return entries
}

func (f *fixture) allMessages(sessionID string) (all messages) {
	f.t.Helper()
	for _, entry := range f.allEntries(sessionID) {
		all = append(all, sessionmodel.Message(entry.GetMessage()))
	}
	return all
}

func (f *fixture) open(c *client.Client) *client.LiveSession {
	f.t.Helper()
	live, err := f.newWorker(c, client.WorkerConfig{}).Open(f.ctx, "s", client.OpenOptions{Wait: patience})
	require.NoError(f.t, err)
	return live
}

// run runs a turn that has to succeed.
func (f *fixture) run(live *client.LiveSession, do func(context.Context, *client.RunningTurn) error) {
	f.t.Helper()
	turn, err := live.RunTurn(f.ctx, client.TurnInput{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) { return "", do(ctx, turn) })
	require.NoError(f.t, err)
	require.Equal(f.t, client.TurnSucceeded, turn.GetState(), turn.GetError())
}

// sees checks the history that the session's next turn gets.
func (f *fixture) sees(live *client.LiveSession, want messages) {
	f.t.Helper()
	f.run(live, func(_ context.Context, turn *client.RunningTurn) error {
		assert.Equal(f.t, want, turn.History.Messages())
		return nil
	})
}

// The model has the history, and every original that no truncation has dropped from it.
func TestCompactionsAndCheckpointsLoseNoOriginal(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	live := f.open(c)
	random, serial := rand.New(rand.NewPCG(3, 4)), 0
	fresh := func(n int) (made messages) {
		for range n {
			serial++
			made = append(made, sessionmodel.Message(strconv.Itoa(serial)))
		}
		return made
	}
	var history, all messages
	for range 60 {
		compacted, summarized := false, int(f.record("s").GetSummaryCount())
		f.run(live, func(ctx context.Context, turn *client.RunningTurn) error {
			assert.Equal(t, history, turn.History.Messages())
			for range 8 {
				switch choice := random.IntN(8); {
				case choice == 0:
					keep := max(len(history)-random.IntN(4), 0)
					turn.History.Replace(0, history[:keep]...)
					dropped := history[max(keep, summarized):]
					all = slices.DeleteFunc(all, func(m sessionmodel.Message) bool { return keep == 0 && !compacted || slices.Contains(dropped, m) })
					history, summarized = history[:keep], min(summarized, keep)
				case choice <= 2 && len(history) > 0:
					through, summary := 1+random.IntN(len(history)), fresh(1+random.IntN(3))
					assert.NoError(t, turn.Compact(through, summary...))
					history, summarized, compacted = slices.Concat(summary, history[through:]), len(summary)+max(summarized-through, 0), true
				case choice <= 5:
					added := fresh(2)
					turn.History.Append(added...)
					history, all = slices.Concat(history, added), slices.Concat(all, added)
				default:
					ctx, abandon := context.WithCancel(ctx)
					fate := []wiretest.Hook{wiretest.Pass, wiretest.DropReplyAfter(abandon)}[random.IntN(2)]
					wire.On("Append", fate)
					wire.On("Rewrite", fate)
					if err := turn.Checkpoint(ctx); err != nil {
						assert.ErrorIs(t, err, context.Canceled)
					}
					abandon()
				}
			}
			return nil
		})
		if len(history) == 0 {
			history, all = nil, nil
		}
		require.Equal(t, history, f.messages("s"))
		require.Equal(t, all, f.allMessages("s"))
	}
}

func TestABadCompactionIsRefusedAtOnce(t *testing.T) {
	f := start(t)
	live := f.open(f.Client)
	f.run(live, func(_ context.Context, turn *client.RunningTurn) error {
		turn.History.Append("1", "2")
		assert.ErrorIs(t, turn.Compact(0, "0"), client.ErrInvalidField)
		assert.ErrorIs(t, turn.Compact(3, "0"), client.ErrInvalidField)
		assert.ErrorIs(t, turn.Compact(1), client.ErrInvalidField)
		return turn.Compact(2, "12")
	})
	assert.NotEqual(t, int64(-1), live.KnownVersion(), "the worker's copy is still current")
	f.sees(live, messages{"12"})
}

func TestCompactBetweenTurns(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	live := f.open(c)
	f.run(live, func(_ context.Context, turn *client.RunningTurn) error {
		turn.History.Append("1", "2", "3", "4")
		return nil
	})
	wire.On("Compact", wiretest.InTurn(wiretest.DropReply))
	require.NoError(t, live.Compact(f.ctx, 2, "12"))
	assert.NotEqual(t, int64(-1), live.KnownVersion(), "the worker's copy is still current")
	f.sees(live, messages{"12", "3", "4"})

	require.ErrorIs(t, live.Compact(f.ctx, 4, "0"), client.ErrInvalidField)
	require.NoError(t, live.Compact(f.ctx, 2, "123"))
	f.sees(live, messages{"123", "4"})

	ctx, abandon := context.WithCancel(f.ctx)
	wire.On("Compact", wiretest.DropReplyAfter(abandon))
	require.ErrorIs(t, live.Compact(ctx, 1, "321"), context.Canceled)
	require.ErrorIs(t, live.Compact(f.ctx, 1, "0"), client.ErrLeaseLost)
	assert.Equal(t, messages{"321", "4"}, f.messages("s"))
	assert.Equal(t, messages{"1", "2", "3", "4"}, f.allMessages("s"))
}
