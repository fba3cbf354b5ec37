package api

import (
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// This file lists what an end user is told, so a new reply or field is private until it is added.

// replyForUser takes the reply of a unary call.
func replyForUser(reply any) (any, error) {
	switch res := reply.(type) {
	case *sessionv1.SubmitResponse:
		return &sessionv1.SubmitResponse{Turn: turnForUser(res.GetTurn())}, nil
	case *sessionv1.GetTurnResponse:
		return &sessionv1.GetTurnResponse{Turn: turnForUser(res.GetTurn()), Followed: res.GetFollowed()}, nil
	case *sessionv1.ListTurnsResponse:
		return &sessionv1.ListTurnsResponse{Turns: each(res.GetTurns(), turnForUser), NextPageToken: res.GetNextPageToken()}, nil
	case *sessionv1.InterruptResponse:
		return &sessionv1.InterruptResponse{Turn: turnForUser(res.GetTurn()), Turns: each(res.GetTurns(), turnForUser)}, nil
	case *sessionv1.AnswerResponse:
		return &sessionv1.AnswerResponse{Turn: turnForUser(res.GetTurn())}, nil
	case *sessionv1.ListGrantsResponse:
		return &sessionv1.ListGrantsResponse{Grants: each(res.GetGrants(), grantForUser), NextPageToken: res.GetNextPageToken()}, nil
	case *sessionv1.CreateRecordResponse:
		return &sessionv1.CreateRecordResponse{Record: recordForUser(res.GetRecord())}, nil
	case *sessionv1.GetRecordResponse:
		return &sessionv1.GetRecordResponse{Record: recordForUser(res.GetRecord())}, nil
	case *sessionv1.UpdateRecordResponse:
		return &sessionv1.UpdateRecordResponse{Record: recordForUser(res.GetRecord())}, nil
	case *sessionv1.ForkRecordResponse:
		return &sessionv1.ForkRecordResponse{Record: recordForUser(res.GetRecord())}, nil
	case *sessionv1.ListRecordsResponse:
		return &sessionv1.ListRecordsResponse{Records: each(res.GetRecords(), recordForUser), NextPageToken: res.GetNextPageToken()}, nil
	case *sessionv1.ReadTranscriptResponse:
		return &sessionv1.ReadTranscriptResponse{
			Entries: res.GetEntries(), Version: res.GetVersion(), NextPageToken: res.GetNextPageToken(),
			Record: recordForUser(res.GetRecord()), LastTurn: turnForUser(res.GetLastTurn()),
		}, nil
	case *sessionv1.GetStatusResponse:
		return &sessionv1.GetStatusResponse{
			RunningTurn: turnForUser(res.GetRunningTurn()), WaitingTurn: turnForUser(res.GetWaitingTurn()),
			LastEventAt: res.GetLastEventAt(), QueueDepth: res.GetQueueDepth(), Scheduled: res.GetScheduled(),
		}, nil
	case *sessionv1.GetIdentityResponse, *sessionv1.CreateEventsTokenResponse, *sessionv1.RevokeGrantResponse,
		*sessionv1.DeleteRecordResponse, *sessionv1.ListFilesResponse, *sessionv1.DeleteFileResponse:
		return reply, nil
	default:
		return nil, fault.PermissionDenied.Errorf("a user token may not see this reply")
	}
}

// each leaves out the items for which show returns nil.
func each[T any](items []*T, show func(*T) *T) (shown []*T) {
	for _, item := range items {
		if item = show(item); item != nil {
			shown = append(shown, item)
		}
	}
	return shown
}

func recordForUser(record *sessionv1.SessionRecord) *sessionv1.SessionRecord {
	if record == nil {
		return nil
	}
	return &sessionv1.SessionRecord{
		SessionId: record.GetSessionId(), Agent: record.GetAgent(), Owner: record.GetOwner(), Title: record.GetTitle(),
		Version: record.GetVersion(), Generation: record.GetGeneration(), Activity: record.GetActivity(), FileBytes: record.GetFileBytes(),
		MessageCount: record.GetMessageCount(), SummaryCount: record.GetSummaryCount(), CompactedCount: record.GetCompactedCount(),
		CreatedAt: record.GetCreatedAt(), UpdatedAt: record.GetUpdatedAt(), ActiveAt: record.GetActiveAt(),
		LastTurnId: record.GetLastTurnId(), LastTurnState: record.GetLastTurnState(), RewrittenAfterTurnId: record.GetRewrittenAfterTurnId(),
	}
}

func grantForUser(grant *sessionv1.Grant) *sessionv1.Grant {
	if !grant.GetByOwner() {
		return nil
	}
	return &sessionv1.Grant{Name: grant.GetName(), Answer: grant.GetAnswer(), CreatedAt: grant.GetCreatedAt(), ByOwner: true}
}

// turnFor takes the turn of an event.
func turnFor(who *auth.Identity, turn *sessionv1.Turn) *sessionv1.Turn {
	switch {
	case who.IsUser():
		return turnForUser(turn)
	case admit.IsEndUser(who):
		return turnForReader(turn)
	default:
		return turn
	}
}

// turnForReader is for an events token. It leaves out an error's message: that is the text of a handler's exception, which can hold a password.
func turnForReader(turn *sessionv1.Turn) *sessionv1.Turn {
	if turn == nil {
		return nil
	}
	shown := &sessionv1.Turn{
		SessionId: turn.GetSessionId(), TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(),
		Attempt: turn.GetAttempt(), MaxAttempts: turn.GetMaxAttempts(), Priority: turn.GetPriority(), Resumes: turn.GetResumes(),
		CreatedAt: turn.GetCreatedAt(), StartedAt: turn.GetStartedAt(), EndedAt: turn.GetEndedAt(),
		ChainId: turn.GetChainId(), Retries: turn.GetRetries(), ContinuedBy: turn.GetContinuedBy(), Joined: turn.GetJoined(),
		Waits: each(turn.GetWaits(), waitForReader),
	}
	if turn.GetError() != nil {
		shown.Error = &sessionv1.TurnError{Reason: turn.GetError().GetReason()}
	}
	return shown
}

func waitForReader(wait *sessionv1.Wait) *sessionv1.Wait {
	if !wait.GetForOwner() {
		return nil
	}
	return &sessionv1.Wait{
		Name: wait.GetName(), Question: wait.GetQuestion(), Timeout: wait.GetTimeout(), ForOwner: true, State: wait.GetState(), EndedAt: wait.GetEndedAt(),
	}
}

// turnForUser adds what the user has typed, answered or been streamed.
func turnForUser(turn *sessionv1.Turn) *sessionv1.Turn {
	shown := turnForReader(turn)
	if shown != nil {
		shown.Input, shown.Partial, shown.Waits = turn.GetInput(), turn.GetPartial(), each(turn.GetWaits(), waitForUser)
		shown.NotBefore, shown.Timeout, shown.Expired = turn.GetNotBefore(), turn.GetTimeout(), turn.GetExpired()
	}
	return shown
}

func waitForUser(wait *sessionv1.Wait) *sessionv1.Wait {
	shown := waitForReader(wait)
	if shown != nil {
		shown.Grant, shown.ByOwner = wait.GetGrant(), wait.GetByOwner()
	}
	if shown != nil && wait.GetByOwner() {
		shown.Answer, shown.Remember, shown.GrantedIn = wait.GetAnswer(), wait.GetRemember(), wait.GetGrantedIn()
	}
	return shown
}
