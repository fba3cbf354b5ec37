package modelproto

import (
	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// StepOf returns a wait that has ended as a journal stores it, without its name and state.
func StepOf(ended *sessionv1.Wait, turnID string) *sessionv1.Step {
	wait := proto.CloneOf(ended)
	step := &sessionv1.Step{Result: wait.GetAnswer(), Error: wait.GetError(), TurnId: turnID, EndedAt: wait.GetEndedAt(), Wait: wait}
	if wait.Question, wait.Answer, wait.Error = "", "", nil; wait.GetCall() != nil {
		wait.Call.Input = ""
	}
	return step
}
