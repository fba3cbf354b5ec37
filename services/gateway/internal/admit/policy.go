package admit

import (
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
)

// A policy says who may call a procedure. An admin may call any that has one.
type policy struct {
	roles []auth.Role
	// finishesWork exempts a worker's call from the rate limit, from shedding, and from queueing
	// behind other calls: refusing or delaying it would waste work that was admitted.
	finishesWork bool
	// advancesWork exempts a call from shedding alone, since it brings admitted work nearer to its end.
	advancesWork bool
	// audited logs who called it.
	audited bool
}

var (
	forWorkers = policy{roles: []auth.Role{auth.Worker}}
	forBoth    = policy{roles: []auth.Role{auth.Caller, auth.Worker}}
	forHolders = policy{roles: []auth.Role{auth.Worker}, finishesWork: true}
	forRunners = policy{roles: []auth.Role{auth.Worker}, advancesWork: true}
	forAdmins  = policy{audited: true}
	// A user's call reaches only its owner's sessions.
	forCallersAndUsers = policy{roles: []auth.Role{auth.Caller, auth.User}}
	forAll             = policy{roles: []auth.Role{auth.Caller, auth.Worker, auth.User}}
)

// policies is the whole list: a procedure that is missing here is refused to everyone.
var policies = map[string]policy{
	sessionv1.TurnServiceSubmitProcedure:            forCallersAndUsers,
	sessionv1.TurnServiceInterruptProcedure:         {roles: []auth.Role{auth.Caller, auth.User}, advancesWork: true},
	sessionv1.TurnServiceCreateEventsTokenProcedure: forCallersAndUsers,
	sessionv1.TurnServiceGetTurnProcedure:           forAll,
	sessionv1.TurnServiceListTurnsProcedure:         forAll,
	sessionv1.TurnServiceListStepsProcedure:         forBoth,
	sessionv1.TurnServiceListGrantsProcedure:        forAll,
	// A worker cannot approve its own request.
	sessionv1.TurnServiceAnswerProcedure:      {roles: []auth.Role{auth.Caller, auth.User}, advancesWork: true, audited: true},
	sessionv1.TurnServiceRevokeGrantProcedure: {roles: []auth.Role{auth.Caller, auth.User}, audited: true},
	sessionv1.TurnServiceEventsProcedure:      {roles: []auth.Role{auth.Caller, auth.User, auth.Worker, auth.EventsReader}},

	sessionv1.HolderServiceClaimProcedure:                       forWorkers,
	sessionv1.HolderServiceClaimNextProcedure:                   forWorkers,
	sessionv1.HolderServiceWriteRecordProcedure:                 forWorkers,
	sessionv1.HolderServiceNextTurnProcedure:                    forRunners,
	sessionv1.HolderServiceBeginTurnProcedure:                   forWorkers,
	sessionv1.HolderServiceEmitProcedure:                        forRunners,
	sessionv1.HolderServiceAppendProcedure:                      forRunners,
	sessionv1.HolderServiceCompactProcedure:                     forRunners,
	sessionv1.HolderServicePutValuesProcedure:                   forRunners,
	sessionv1.HolderServiceRewriteProcedure:                     forRunners,
	sessionv1.HolderServiceSetTotalsAndBudgetOverrideProcedure:  forRunners,
	sessionv1.HolderServiceIncrementCompactionFailuresProcedure: forRunners,
	sessionv1.HolderServiceResetCompactionFailuresProcedure:     forRunners,
	sessionv1.HolderServiceBeginStepProcedure:                   forRunners,
	sessionv1.HolderServiceTakeInputProcedure:                   forRunners,
	sessionv1.HolderServiceEndStepProcedure:                     forHolders,
	sessionv1.HolderServiceRenewProcedure:                       forHolders,
	sessionv1.HolderServiceCompleteTurnProcedure:                forHolders,
	sessionv1.HolderServiceReleaseProcedure:                     forHolders,
	sessionv1.HolderServiceReclaimProcedure:                     forHolders,

	sessionv1.WorkerServiceRegisterProcedure:  forRunners,
	sessionv1.WorkerServiceAttachProcedure:    forRunners,
	sessionv1.WorkerServiceEmitProcedure:      forRunners,
	sessionv1.WorkerServiceHeartbeatProcedure: forHolders,
	// Each call in a batch is admitted by its own policy.
	sessionv1.WorkerServiceBatchProcedure: forHolders,

	sessionv1.WorkerServiceListAgentsProcedure: forBoth,

	sessionv1.RecordServiceCreateRecordProcedure: forAll,
	sessionv1.RecordServiceUpdateRecordProcedure: forAll,
	sessionv1.RecordServiceListValuesProcedure:   forBoth,
	sessionv1.RecordServiceForkRecordProcedure:   forAll,
	sessionv1.RecordServiceListFilesProcedure:    forAll,
	sessionv1.RecordServiceDeleteFileProcedure:   forAll,
	PutFileProcedure: forAll,
	GetFileProcedure: forAll,
	sessionv1.RecordServiceGetRecordProcedure:      forAll,
	sessionv1.RecordServiceExportRecordProcedure:   forBoth,
	sessionv1.RecordServiceReadTranscriptProcedure: forAll,
	sessionv1.RecordServiceListRecordsProcedure:    forAll,
	sessionv1.RecordServiceGetStatusProcedure:      forAll,
	// A worker asks for a session that another keeps idle. Only an admin may force.
	sessionv1.RecordServiceRequestYieldProcedure: {roles: []auth.Role{auth.Worker}, audited: true},
	sessionv1.RecordServiceDeleteRecordProcedure: {roles: []auth.Role{auth.User}, audited: true},
	sessionv1.RecordServiceDeleteOwnerProcedure:  forAdmins,
	sessionv1.RecordServiceImportRecordProcedure: forAdmins,
	sessionv1.RecordServiceImportGrantProcedure:  forAdmins,

	sessionv1.TaskServiceGetTaskProcedure:       forBoth,
	sessionv1.TaskServiceListTasksProcedure:     forBoth,
	sessionv1.TaskServicePutTaskProcedure:       forWorkers,
	sessionv1.TaskServiceHeartbeatTaskProcedure: forHolders,
	sessionv1.TaskServiceDeleteTaskProcedure:    {roles: []auth.Role{auth.Worker}, audited: true},
	// A caller may only kill a task.
	sessionv1.TaskServiceTransitionTaskProcedure: {roles: []auth.Role{auth.Caller, auth.Worker}, finishesWork: true},

	sessionv1.AccessServiceCreateUserTokenProcedure: {roles: []auth.Role{auth.Caller}, audited: true},
	sessionv1.AccessServiceGetIdentityProcedure:     forAll,

	"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo":      forBoth,
	"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": forBoth,
}
