package client_test

import (
	"context"
	"errors"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

func pairs(t *testing.T, values iter.Seq2[*client.Value, error]) (all []string) {
	for value, err := range values {
		assert.NoError(t, err)
		all = append(all, value.GetKey()+"="+string(value.GetValue()))
	}
	return all
}

func TestATurnReadsItsOwnValuesAndCommitsThem(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("PutValues", wiretest.InTurn(wiretest.DropReply))
	live := f.open(c)
	want := []string{"a=new", "b/1=put", "b/2=", "b/3=new", "b/5=put", "c=new"}
	f.run(live, func(ctx context.Context, turn *client.RunningTurn) error {
		put := []byte("put")
		assert.NoError(t, turn.SetValue(ctx, "b/1", []byte("overtaken")))
		assert.NoError(t, turn.PutValues(ctx, map[string][]byte{"b/1": put, "b/3": put, "b/4": put, "b/5": put}))
		buffer := []byte("new")
		for _, key := range []string{"a", "b/3", "c"} {
			assert.NoError(t, turn.SetValue(ctx, key, buffer))
		}
		clear(buffer)
		assert.NoError(t, turn.SetValue(ctx, "b/2", nil))
		assert.NoError(t, turn.RemoveValue(ctx, "b/4"))

		assert.Equal(t, want, pairs(t, turn.ListValues(ctx, client.ValueFilter{PageSize: 1})))
		assert.Equal(t, []string{"b/2=", "b/1=put"}, pairs(t, turn.ListValues(ctx, client.ValueFilter{Prefix: "b/", After: "b/3", Reverse: true})))
		for key, exists := range map[string]bool{"a": true, "b": false, "b/1": true, "b/2": true, "b/4": false, "z": false} {
			value, found, err := turn.GetValue(ctx, key)
			assert.NoError(t, err)
			if assert.Equal(t, exists, found, key) && found {
				assert.Contains(t, want, key+"="+string(value))
			}
		}
		return nil
	})
	assert.Equal(t, want, pairs(t, f.ListValues(f.ctx, "s", client.ValueFilter{PageSize: 2})))
	assert.NotEqual(t, int64(-1), live.KnownVersion(), "the worker's copy is still current")
}

func TestAValueThatIsRefusedFailsItsTurn(t *testing.T) {
	f := start(t)
	f.work(f.Client, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		return "", errors.Join(turn.SetValue(ctx, "good", nil), turn.SetValue(ctx, "", nil))
	})
	require.EqualValues(t, client.ErrInvalidField, f.await(f.submit("s", ""), client.TurnFailed).GetError().GetReason())
	assert.Empty(t, pairs(t, f.ListValues(f.ctx, "s", client.ValueFilter{})))
}
