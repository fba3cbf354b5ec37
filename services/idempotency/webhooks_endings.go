package idempotency

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/internal/contract/webhookheader"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// These types are the body of a webhook, as docs/webhooks.md has it. No field may hold a text of the conversation.
type (
	webhookBody struct {
		Type      string      `json:"type"`
		Timestamp time.Time   `json:"timestamp"`
		Data      webhookTurn `json:"data"`
	}
	webhookTurn struct {
		Tenant      string        `json:"tenant"`
		SessionID   string        `json:"sessionId"`
		TurnID      string        `json:"turnId"`
		Agent       string        `json:"agent"`
		Owner       string        `json:"owner,omitempty"`
		State       string        `json:"state"`
		ErrorReason string        `json:"errorReason,omitempty"`
		Waiting     bool          `json:"waiting"`
		ChainID     string        `json:"chainId"`
		Joined      string        `json:"joined,omitempty"`
		Parent      webhookParent `json:"parent,omitzero"`
		Usage       webhookUsage  `json:"usage"`
	}
	webhookParent struct {
		SessionID     string `json:"sessionId"`
		TurnID        string `json:"turnId"`
		RootSessionID string `json:"rootSessionId"`
	}
	webhookUsage struct {
		Iterations       int64 `json:"iterations"`
		PromptTokens     int64 `json:"promptTokens"`
		CompletionTokens int64 `json:"completionTokens"`
		TotalTokens      int64 `json:"totalTokens"`
	}
)

// webhooks returns one for each turn that saving these entries ends, if the caller wants any.
func (l *ledger) webhooks(ctx context.Context, sessionKey string, entries []*loaded) (webhooks []store.Webhook, _ error) {
	if l.importing() || !webhookheader.IsSet(ctx) {
		return nil, nil
	}
	turns := l.cutShort
	for _, saved := range entries {
		if hasEnded(saved.entry) && !saved.hadEnded {
			turns = append(turns, l.describe(saved.entry.GetTurn()))
		}
	}
	tenant, sessionID := keys.Split(sessionKey)
	for _, turn := range turns {
		turn.Tenant, turn.SessionID = keys.NameOfTenant(tenant), sessionID
		body, err := json.Marshal(webhookBody{Type: "turn.ended", Timestamp: l.now.UTC(), Data: turn})
		if err != nil {
			return nil, err
		}
		webhooks = append(webhooks, store.Webhook{
			Key: store.WebhookKey("msg_"+rand.Text(), sessionKey), Body: body, CreatedAt: l.now,
			// It goes before every retry, so those that a receiver keeps refusing do not delay it.
			DueAt: l.now.Add(-webhookLife),
		})
	}
	return webhooks, nil
}

func (l *ledger) describe(turn *sessionv1.Turn) webhookTurn {
	parent, usage := l.head.GetCalledBy().GetParent(), turn.GetUsage()
	return webhookTurn{
		TurnID: turn.GetTurnId(), Agent: l.head.GetAgent(), Owner: l.head.GetOwner(),
		State: turn.GetState().String(), ErrorReason: turn.GetError().GetReason(), Waiting: slices.ContainsFunc(turn.GetWaits(), isOpen),
		ChainID: modelproto.ChainID(turn), Joined: turn.GetJoined(),
		Parent: webhookParent{parent.GetSessionId(), parent.GetTurnId(), parent.GetRootSessionId()},
		Usage:  webhookUsage{usage.GetIterations(), usage.GetPromptTokens(), usage.GetCompletionTokens(), usage.GetTotalTokens()},
	}
}

// noteCutShort comes before a delete forgets the turns. Those that have not ended are posted as their callers get them.
func (l *ledger) noteCutShort(ctx context.Context) {
	if l.importing() || !webhookheader.IsSet(ctx) {
		return
	}
	var unended []*loaded
	// The head is asked first: after it has forgotten them, the entries stay until they are erased.
	if l.head.GetQueued() > 0 || len(l.head.GetScheduled()) > 0 {
		unended, l.err = l.source.queued()
	}
	if run := l.head.GetRunning(); run != nil {
		if entry := l.find(run.GetTurnId()); entry != nil {
			unended = append(unended, &loaded{entry: entry})
		}
	}
	for _, each := range unended {
		turn := l.describe(each.entry.GetTurn())
		turn.State, turn.ErrorReason = sessionv1.TurnState_TURN_STATE_INTERRUPTED.String(), "SESSION_DELETED"
		l.cutShort = append(l.cutShort, turn)
	}
}
