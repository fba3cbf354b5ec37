package load

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAnswerRefusesAHistoryThatIsNotTheOneCommitted(t *testing.T) {
	t.Parallel()
	input, last := Input("s", 3), Messages("s", 2)[1]
	reply, err := Answer("s", input, 6, last)
	require.NoError(t, err)
	require.Equal(t, Reply("s", 3), reply)

	for _, messages := range []int{0, 4, 7, 8} {
		_, err = Answer("s", input, messages, last)
		require.ErrorContains(t, err, "does not follow")
	}
	_, err = Answer("s", input, 6, Messages("s", 1)[1])
	require.ErrorContains(t, err, "not the reply")
}

// A careless target stores nothing, and answers with the reply of a later turn.
type careless struct{ ahead int }

func (careless) Prepare(context.Context, []string, int) error { return nil }
func (careless) Stored(context.Context, string) (int, error)  { return 0, nil }
func (careless) Finish(context.Context, []string) error       { return nil }
func (c careless) Turn(_ context.Context, id string, turn int) (string, error) {
	return Reply(id, turn+c.ahead), nil
}

func TestAWrongTargetGetsNoResult(t *testing.T) {
	t.Parallel()
	workload := Workload{Sessions: 2, History: 20, Duration: time.Minute}
	_, err := workload.Run(t.Context(), careless{ahead: 1})
	require.ErrorContains(t, err, "the reply is wrong")
	_, err = workload.Run(t.Context(), careless{})
	require.ErrorContains(t, err, "has 0 messages, not 60")
}
