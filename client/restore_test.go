package client_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

// storeAnother leaves the record as a restore and the late copy of an old write do: the Append is
// acknowledged, and the version and the count of messages are as expected, but the message is another.
func storeAnother(t *testing.T, wire *wiretest.Wire) wiretest.Hook {
	return func(request *http.Request, _ wiretest.Sender) (*http.Response, error) {
		late := wiretest.Decode(t, request, new(sessionv1.AppendRequest))
		late.WriteId, late.Messages = "late", []string{`"unseen"`}
		body, err := proto.Marshal(late)
		assert.NoError(t, err)
		request.Body, request.ContentLength, request.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		return wire.Transport.RoundTrip(request)
	}
}

func TestNothingIsWrittenAfterALostCheckpointWhoseVersionCameAgain(t *testing.T) {
	refused := func(ctx context.Context, t *testing.T, turn *client.RunningTurn) {
		assert.ErrorIs(t, turn.Checkpoint(ctx), client.ErrVersionMismatch)
	}
	for name, test := range map[string]struct {
		then   func(context.Context, *testing.T, *client.RunningTurn)
		reason client.Reason
	}{
		"commit": {func(_ context.Context, _ *testing.T, turn *client.RunningTurn) {
			turn.History.Append("3")
		}, client.ErrVersionMismatch},
		"append": {func(ctx context.Context, t *testing.T, turn *client.RunningTurn) {
			turn.History.Append("3")
			refused(ctx, t, turn)
			refused(ctx, t, turn)
		}, client.ErrVersionMismatch},
		"rewrite": {func(ctx context.Context, t *testing.T, turn *client.RunningTurn) {
			turn.History.Append("3")
			turn.SetSystemPrompt("prompt")
			refused(ctx, t, turn)
		}, client.ErrVersionMismatch},
		"commit after a reply that names the other write": {func(ctx context.Context, t *testing.T, turn *client.RunningTurn) {
			assert.NoError(t, turn.ResetCompactionFailures(ctx))
			turn.History.Append("3")
		}, client.ErrVersionMismatch},
		"commit of the state alone": {func(_ context.Context, _ *testing.T, turn *client.RunningTurn) {
			turn.SetState("state")
		}, client.ErrVersionMismatch},
		"commit of the system prompt alone": {func(_ context.Context, _ *testing.T, turn *client.RunningTurn) {
			turn.SetSystemPrompt("prompt")
		}, client.ErrVersionMismatch},
		"commit without changes": {func(context.Context, *testing.T, *client.RunningTurn) {}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			c, wire := f.wired()
			wire.On("Append", wiretest.InTurn(storeAnother(t, wire)))
			live, err := f.newWorker(c, client.WorkerConfig{}).Open(f.ctx, "s", client.OpenOptions{})
			require.NoError(t, err)
			_, err = live.RunTurn(f.ctx, client.TurnInput{Input: "1"}, echo)
			require.NoError(t, err)

			turn, err := live.RunTurn(f.ctx, client.TurnInput{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
				turn.History.Append("2")
				assert.NoError(t, turn.Checkpoint(ctx))
				test.then(ctx, t, turn)
				return "", nil
			})
			require.NoError(t, err)
			assert.EqualValues(t, test.reason, turn.GetError().GetReason())

			_, err = live.RunTurn(f.ctx, client.TurnInput{Input: "4"}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
				assert.Equal(t, messages{"1", `"unseen"`}, turn.History.Messages())
				return echo(ctx, turn)
			})
			require.NoError(t, err)
			assert.Equal(t, messages{"1", `"unseen"`, "4"}, f.messages("s"))
		})
	}
}
