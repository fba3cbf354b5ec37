package check

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

func TestATurnThatCameWithACommitMayStartAgainOnlyIfHandedBack(t *testing.T) {
	turn := func(state v1.TurnState, attempt int32) *v1.Turn {
		return &v1.Turn{TurnId: "t2", Input: "x", State: state, Attempt: attempt}
	}
	violations := func(handBack bool) []Violation {
		var calls []*history.Call
		add := func(method string, request, reply proto.Message) {
			at := history.Time(2*len(calls) + 1)
			calls = append(calls, &history.Call{Method: method, Sent: at, Returned: at + 1, Request: request, Replies: []proto.Message{reply}})
		}
		claim := func(token string) {
			add("Claim", &v1.ClaimRequest{SessionId: "s", RequestId: token}, &v1.ClaimResponse{Claim: token, Record: &v1.SessionRecord{SessionId: "s"}})
		}
		add("Submit", &v1.SubmitRequest{SessionId: "s", Input: "x"}, &v1.SubmitResponse{Turn: turn(v1.TurnState_TURN_STATE_QUEUED, 0)})
		claim("a")
		add("CompleteTurn", &v1.CompleteTurnRequest{Claim: "a", TurnId: "t1", NextTurnWait: durationpb.New(1)},
			&v1.CompleteTurnResponse{NextTurn: turn(v1.TurnState_TURN_STATE_RUNNING, 1)})
		add("Release", &v1.ReleaseRequest{Claim: "a", Requeue: handBack}, &v1.ReleaseResponse{})
		claim("b")
		add("NextTurn", &v1.NextTurnRequest{Claim: "b"}, &v1.NextTurnResponse{Turn: turn(v1.TurnState_TURN_STATE_RUNNING, 2)})

		report := new(Report)
		session := report.split(calls, workersIn(calls))[0]
		session.checkAttempts(session.turns["t2"])
		return report.Violations
	}
	require.Empty(t, violations(true))
	require.Len(t, violations(false), 1)
}
