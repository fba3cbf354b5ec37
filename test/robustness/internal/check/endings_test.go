package check

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

func TestASessionThatWasListedMayBeGoneAtTheEndOnlyIfDeleted(t *testing.T) {
	violations := func(state v1.TurnState, deleted bool) []Violation {
		var calls []*history.Call
		add := func(request proto.Message, failure *history.Failure, replies ...proto.Message) {
			at := history.Time(2*len(calls) + 1)
			calls = append(calls, &history.Call{Sent: at, Returned: at + 1, Request: request, Replies: replies, Failure: failure})
		}
		turn, list := &v1.Turn{TurnId: "t1", Input: "x", State: state}, &v1.ListTurnsRequest{SessionId: "s", PageSize: limits.PageSize}
		add(&v1.SubmitRequest{SessionId: "s", Input: "x"}, nil, &v1.SubmitResponse{Turn: turn})
		add(list, nil, &v1.ListTurnsResponse{Turns: []*v1.Turn{turn}})
		if deleted {
			add(&v1.DeleteRecordRequest{SessionId: "s"}, nil, &v1.DeleteRecordResponse{})
		}
		add(list, &history.Failure{Code: "not_found", Reason: "SESSION_NOT_FOUND"})

		report := new(Report)
		report.split(calls, workersIn(calls))[0].checkEndings()
		return report.Violations
	}
	require.Empty(t, violations(v1.TurnState_TURN_STATE_QUEUED, true))
	require.Len(t, violations(v1.TurnState_TURN_STATE_SUCCEEDED, false), 1)
}
