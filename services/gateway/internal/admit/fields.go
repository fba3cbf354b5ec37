package admit

import (
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// SessionNamedBy returns the id of the session that a request names, if any.
func SessionNamedBy(request any) string {
	switch request := request.(type) {
	case interface{ GetSessionId() string }:
		return request.GetSessionId()
	case interface {
		GetRecord() *sessionv1.SessionRecord
	}:
		return request.GetRecord().GetSessionId()
	default:
		return ""
	}
}

// AgentNamedBy returns the agent that a request names, if any.
func AgentNamedBy(request any) (agent string, named bool) {
	switch request := request.(type) {
	case interface{ GetAgent() string }:
		return request.GetAgent(), request.GetAgent() != ""
	case interface {
		GetRecord() *sessionv1.SessionRecord
	}:
		return request.GetRecord().GetAgent(), request.GetRecord() != nil
	default:
		return "", false
	}
}

// TaskNamedBy returns the id of the task that a request names, if any.
func TaskNamedBy(request any) string {
	switch request := request.(type) {
	case interface{ GetTaskId() string }:
		return request.GetTaskId()
	case interface{ GetTask() *sessionv1.Task }:
		return request.GetTask().GetTaskId()
	default:
		return ""
	}
}
