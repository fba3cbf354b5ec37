package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

func TestATurnMayNotStartBeforeItsTime(t *testing.T) {
	violations := func(late time.Duration) int {
		due := time.Unix(1000, 0)
		turn := &v1.Turn{TurnId: "t1", Input: "x", State: v1.TurnState_TURN_STATE_RUNNING, StartedAt: timestamppb.New(due.Add(late))}
		return Run(history.History{Calls: []*history.Call{{
			Method: "Submit", Sent: 1, Returned: 2, Request: &v1.SubmitRequest{SessionId: "s", Input: "x", NotBefore: timestamppb.New(due)},
			Replies: []proto.Message{&v1.SubmitResponse{Turn: turn}},
		}, {
			Method: "ListTurns", Sent: 3, Returned: 4, Request: &v1.ListTurnsRequest{SessionId: "s", PageSize: limits.PageSize},
			Replies: []proto.Message{&v1.ListTurnsResponse{Turns: []*v1.Turn{turn}}},
		}}}).Count(Timers)
	}
	require.Zero(t, violations(0))
	require.Equal(t, 1, violations(-time.Second))
}
