package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// An events token is held by an end user's browser. This file makes one, and lists what it may be told.

// CreateEventsToken implements TurnService.
func (g *Gateway) CreateEventsToken(ctx context.Context, req *sessionv1.CreateEventsTokenRequest) (*sessionv1.CreateEventsTokenResponse, error) {
	ttl := cmp.Or(req.GetTtl().AsDuration(), limits.DefaultEventsTokenTTL)
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.That(ttl >= time.Second && ttl <= limits.MaxEventsTokenTTL, "ttl must be from 1s to 1h"),
	); err != nil {
		return nil, err
	}
	generation, err := g.currentGeneration(ctx, keyOf(ctx, req.GetSessionId()))
	if err != nil {
		return nil, err
	}
	// A token's expiry is in whole seconds.
	expiresAt := time.Now().Add(ttl).Round(time.Second)
	token, err := g.authenticator.MintEventsToken(visitOf(ctx).Identity, req.GetSessionId(), generation, expiresAt)
	return &sessionv1.CreateEventsTokenResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, err
}

// currentGeneration returns the generation of the session, or of the next one if there is none.
// It asks both services, since a delete reaches them one after the other, and a restore may set either back.
func (g *Gateway) currentGeneration(ctx context.Context, key string) (int64, error) {
	record, err := g.recordHead(ctx, key)
	if err != nil {
		return 0, err
	}
	ledger, err := g.ledgerHead(ctx, key)
	return max(record.GetGeneration(), ledger.GetGeneration()), err
}

func isEventsToken(who *auth.Identity) bool { return slices.Contains(who.Roles, auth.EventsReader) }

// checkGeneration keeps an events token from the sessions that follow its own under the same id.
func checkGeneration(who *auth.Identity, generation int64) error {
	if isEventsToken(who) && generation > who.Generation {
		return errSessionDeleted()
	}
	return nil
}

func errSessionDeleted() error {
	return fault.PermissionDenied.Errorf("the session that the token was made for has been deleted")
}

// turnFor gives an events token only the fields that are listed here, so a new field is private until it is added.
// An error's message is not among them: it is the text of a handler's exception, which can hold a password.
func turnFor(who *auth.Identity, turn *sessionv1.Turn) *sessionv1.Turn {
	if turn == nil || !isEventsToken(who) {
		return turn
	}
	shown := &sessionv1.Turn{
		SessionId: turn.GetSessionId(), TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(),
		Attempt: turn.GetAttempt(), MaxAttempts: turn.GetMaxAttempts(), Priority: turn.GetPriority(), Resumes: turn.GetResumes(),
		CreatedAt: turn.GetCreatedAt(), StartedAt: turn.GetStartedAt(), EndedAt: turn.GetEndedAt(),
	}
	if turn.GetError() != nil {
		shown.Error = &sessionv1.TurnError{Reason: turn.GetError().GetReason()}
	}
	return shown
}

// The messages of these reasons speak only of the request and its token. Others may quote stored data, or describe the deployment.
var reasonsAboutTheRequest = []fault.Reason{
	fault.Unauthenticated, fault.PermissionDenied, fault.InvalidField, fault.TurnNotFound, fault.CursorExpired,
}

// errorFor gives an events token an error's code, reason and retry delay, and its message only if that is about the request.
func errorFor(who *auth.Identity, err error) error {
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok || !isEventsToken(who) || slices.ContainsFunc(reasonsAboutTheRequest, func(reason fault.Reason) bool { return reason.Is(err) }) {
		return err
	}
	shown := connect.NewError(refusal.Code(), cmp.Or(fault.ReasonOf(err), refusal.Code().String()))
	for _, detail := range refusal.Details() {
		shown = shown.WithDetail(detail)
	}
	return shown
}
