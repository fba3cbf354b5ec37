package store

import (
	"context"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
)

// A Webhook is an ending that has yet to be posted. Erasing its session leaves it.
type Webhook struct {
	// Key is a WebhookKey that has not been used before.
	Key  string
	Body []byte

	// These two are written, and never read back.
	CreatedAt, DueAt time.Time
	// Age is read, and never written.
	Age time.Duration
}

// WebhookKey includes the session's key, by which Redis finds the bucket.
func WebhookKey(id, sessionKey string) string { return id + keys.Separator + sessionKey }

// SplitWebhookKey undoes WebhookKey.
func SplitWebhookKey(key string) (id, sessionKey string) {
	id, sessionKey, _ = strings.Cut(key, keys.Separator)
	return id, sessionKey
}

// A WebhookQueue holds the webhooks that saves have added. Keys that it does not hold are ignored.
type WebhookQueue interface {
	// TakeWebhooks returns the limit webhooks whose DueAt passed longest ago, in any order, and moves that to hideFor from now.
	TakeWebhooks(ctx context.Context, hideFor time.Duration, limit int) ([]Webhook, error)
	// PostponeWebhooks moves their DueAt to delay from now.
	PostponeWebhooks(ctx context.Context, keys []string, delay time.Duration) error
	RemoveWebhooks(ctx context.Context, keys []string) error
	// DropWebhooks removes up to limit webhooks that are at least that old, due or not. Rivals do not count the same one.
	DropWebhooks(ctx context.Context, age time.Duration, limit int) (int, error)
	// CountWebhooks also returns the age of the oldest, or 0.
	CountWebhooks(ctx context.Context) (count int, oldest time.Duration, err error)
}
