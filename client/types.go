package client

import sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"

// What sessiond answers with is the API's own messages, so a field that the API
// gains is here too, and protojson prints them as curl would show them.
type (
	// A Turn is one input and what became of it.
	Turn = sessionv1.Turn
	// A TurnError says why a turn did not succeed.
	TurnError = sessionv1.TurnError
	// An Event is the start of an attempt, something a worker emitted, the result
	// of a turn, or the deletion of the session.
	Event = sessionv1.EventsResponse
	// A SessionRecord is what is durable about a session, apart from its messages.
	SessionRecord = sessionv1.SessionRecord
	// SessionTotals is what a session's turns have spent.
	SessionTotals = sessionv1.SessionTotals
	// A TranscriptEntry is one stored message, with its position and its turn.
	TranscriptEntry = sessionv1.TranscriptEntry
	// A Status says who holds a session and what it is doing.
	Status = sessionv1.GetStatusResponse
	// A Task is the stored description of a background task.
	Task = sessionv1.Task
	// A Principal is the party that owns a task.
	Principal = sessionv1.Principal
)

// TurnState says where a turn is. All but queued and running are final.
type TurnState = sessionv1.TurnState

// The states of a turn.
const (
	TurnQueued      = sessionv1.TurnState_TURN_STATE_QUEUED
	TurnRunning     = sessionv1.TurnState_TURN_STATE_RUNNING
	TurnSucceeded   = sessionv1.TurnState_TURN_STATE_SUCCEEDED
	TurnFailed      = sessionv1.TurnState_TURN_STATE_FAILED
	TurnInterrupted = sessionv1.TurnState_TURN_STATE_INTERRUPTED
	TurnSuspended   = sessionv1.TurnState_TURN_STATE_SUSPENDED
	TurnHolderLost  = sessionv1.TurnState_TURN_STATE_HOLDER_LOST
)

func hasEnded(turn *Turn) bool { return turn.GetState() > TurnRunning }

// Priority orders a session's queued turns. The zero value means [PriorityNext].
type Priority = sessionv1.Priority

// The priorities, first to last.
const (
	PriorityNow   = sessionv1.Priority_PRIORITY_NOW
	PriorityNext  = sessionv1.Priority_PRIORITY_NEXT
	PriorityLater = sessionv1.Priority_PRIORITY_LATER
)

// OnBusy says what a submission does if the session has a queued or running
// turn. The zero value means [OnBusyEnqueue].
type OnBusy = sessionv1.OnBusy

// Wait in line, fail with [ErrBusy], or interrupt the running turn and wait in line.
const (
	OnBusyEnqueue   = sessionv1.OnBusy_ON_BUSY_ENQUEUE
	OnBusyReject    = sessionv1.OnBusy_ON_BUSY_REJECT
	OnBusyInterrupt = sessionv1.OnBusy_ON_BUSY_INTERRUPT
)

// EventKind says what an [Event] reports.
type EventKind = sessionv1.EventKind

// The kinds of event. EventTurnStarted voids the data of the turn's earlier attempts.
const (
	EventTurnStarted = sessionv1.EventKind_EVENT_KIND_TURN_STARTED
	EventData        = sessionv1.EventKind_EVENT_KIND_DATA
	EventTurnResult  = sessionv1.EventKind_EVENT_KIND_TURN_RESULT
	EventEvict       = sessionv1.EventKind_EVENT_KIND_EVICT
)

// TaskState says where a background task is. All but pending and running are final.
type TaskState = sessionv1.TaskState

// The states of a task.
const (
	TaskPending   = sessionv1.TaskState_TASK_STATE_PENDING
	TaskRunning   = sessionv1.TaskState_TASK_STATE_RUNNING
	TaskCompleted = sessionv1.TaskState_TASK_STATE_COMPLETED
	TaskFailed    = sessionv1.TaskState_TASK_STATE_FAILED
	TaskKilled    = sessionv1.TaskState_TASK_STATE_KILLED
)

// PrincipalType says what kind of party a [Principal] is.
type PrincipalType = sessionv1.PrincipalType

// The types of principal.
const (
	PrincipalUser    = sessionv1.PrincipalType_PRINCIPAL_TYPE_USER
	PrincipalGroup   = sessionv1.PrincipalType_PRINCIPAL_TYPE_GROUP
	PrincipalSystem  = sessionv1.PrincipalType_PRINCIPAL_TYPE_SYSTEM
	PrincipalService = sessionv1.PrincipalType_PRINCIPAL_TYPE_SERVICE
)
