package gateway

import (
	"connectrpc.com/connect/v2"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/contract/webhookheader"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/webhook"
)

// postWebhooks returns the ledger's client. If the flags name a receiver, its calls queue their endings, and a loop posts those.
func postWebhooks(config webhook.Config, gate *admit.Gate, ledger connect.Transport, loops *lifecycle.Loops) (*connect.Client, error) {
	receiver, err := webhook.Open(config)
	if receiver == nil {
		return gate.Connect("idempotency", ledger), err
	}
	client := gate.Connect("idempotency", webhookheader.Set(ledger))
	loops.Run("webhooks", webhook.NewSender(receiver, idempotencyv1.NewWebhookQueueServiceClient(client), gate.Log, gate.Telemetry.Meter).Run)
	return client, nil
}
