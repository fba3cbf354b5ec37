package client

import sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"

// What sessiond answers with is the API's own messages, so a field that the API
// gains is here too, and protojson prints them as curl would show them.
type (
	// A Turn is one input and what became of it.
	Turn = sessionv1.Turn
	// A TurnError says why a turn did not succeed.
	TurnError = sessionv1.TurnError
	// A Step is one entry of a chain's journal. Its Result is JSON, or a wait's answer as it was given.
	Step = sessionv1.Step
	// A Wait is one thing that a suspended turn waits for: a person, a sub-agent or a time.
	Wait = sessionv1.Wait
	// An Attempt is a run of a turn that was lost or handed back, after which the turn was queued again.
	Attempt = sessionv1.Attempt
	// An UnfinishedTurn is the last turn of a chain that failed, was stopped or lost its worker.
	UnfinishedTurn = sessionv1.UnfinishedTurn
	// A Grant is a remembered answer.
	Grant = sessionv1.Grant
	// An Event is the start of an attempt, something a worker emitted, the result
	// of a turn, or the deletion of the session.
	Event = sessionv1.EventsResponse
	// A SessionRecord is what is durable about a session, apart from its messages.
	SessionRecord = sessionv1.SessionRecord
	// SessionTotals is what a session's turns have spent.
	SessionTotals = sessionv1.SessionTotals
	// A TranscriptEntry is one stored message, with its position and its turn.
	TranscriptEntry = sessionv1.TranscriptEntry
	// A Value is a key and its bytes, which a worker keeps with a session.
	Value = sessionv1.Value
	// A File describes an attachment of a session.
	File = sessionv1.File
	// A Status says who holds a session and what it is doing.
	Status = sessionv1.GetStatusResponse
	// An Agent is the backlog that waits under one name, and the workers that can take it.
	Agent = sessionv1.Agent
	// An AgentWorker is one of an agent's workers, as of its last heartbeat.
	AgentWorker = sessionv1.AgentWorker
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

// Activity says what a listed session's turns are doing.
type Activity = sessionv1.Activity

// Turns whose time has not come do not count. ActivityWaiting means that a turn has open waits.
const (
	ActivityIdle    = sessionv1.Activity_ACTIVITY_IDLE
	ActivityQueued  = sessionv1.Activity_ACTIVITY_QUEUED
	ActivityRunning = sessionv1.Activity_ACTIVITY_RUNNING
	ActivityWaiting = sessionv1.Activity_ACTIVITY_WAITING
)

// View says which of a session's messages are meant. The zero value means [ViewContext].
type View = sessionv1.View

// What the model sees, which is the latest summary and what follows it, or every original message.
const (
	ViewContext = sessionv1.View_VIEW_CONTEXT
	ViewAll     = sessionv1.View_VIEW_ALL
)

// Priority orders a session's queued turns. The zero value means [PriorityNext].
type Priority = sessionv1.Priority

// The priorities, first to last.
const (
	PriorityNow   = sessionv1.Priority_PRIORITY_NOW
	PriorityNext  = sessionv1.Priority_PRIORITY_NEXT
	PriorityLater = sessionv1.Priority_PRIORITY_LATER
)

// OnBusy says what a submission does if the session has a queued or running
// turn, or open waits. The zero value means [OnBusyEnqueue].
type OnBusy = sessionv1.OnBusy

// Wait in line, fail with [ErrBusy], interrupt the running turn and wait in line,
// or wait in line for [RunningTurn.TakeInput].
const (
	OnBusyEnqueue   = sessionv1.OnBusy_ON_BUSY_ENQUEUE
	OnBusyReject    = sessionv1.OnBusy_ON_BUSY_REJECT
	OnBusyInterrupt = sessionv1.OnBusy_ON_BUSY_INTERRUPT
	OnBusySteer     = sessionv1.OnBusy_ON_BUSY_STEER
)

// Follow says how far to follow a turn, through those that resume it, retry it or take its input.
// The zero value does not follow it.
type Follow = sessionv1.Follow

// Until a turn ends that nothing continues, or also until one waits for a person.
const (
	FollowToEnd      = sessionv1.Follow_FOLLOW_TO_END
	FollowToQuestion = sessionv1.Follow_FOLLOW_TO_QUESTION
)

// StepState says what is known of a [Step].
type StepState = sessionv1.StepState

// A step has begun in the running attempt, began in an earlier one and did not end, or has ended.
const (
	StepNew     = sessionv1.StepState_STEP_STATE_NEW
	StepInDoubt = sessionv1.StepState_STEP_STATE_IN_DOUBT
	StepEnded   = sessionv1.StepState_STEP_STATE_ENDED
)

// WaitState says where a [Wait] is. All but open are final.
type WaitState = sessionv1.WaitState

// The states of a wait.
const (
	WaitOpen      = sessionv1.WaitState_WAIT_STATE_OPEN
	WaitAnswered  = sessionv1.WaitState_WAIT_STATE_ANSWERED
	WaitTimedOut  = sessionv1.WaitState_WAIT_STATE_TIMED_OUT
	WaitCancelled = sessionv1.WaitState_WAIT_STATE_CANCELLED
)

// Scope says where a remembered answer applies. The zero value does not remember it.
type Scope = sessionv1.Scope

// In one session and its sub-agents, or in all the sessions of one agent.
const (
	ScopeSession = sessionv1.Scope_SCOPE_SESSION
	ScopeAgent   = sessionv1.Scope_SCOPE_AGENT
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
