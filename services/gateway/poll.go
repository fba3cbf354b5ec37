package gateway

import (
	"cmp"
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

const pollPage = 1000

// sharedPoll returns the pass that makes up for lost bells, for all the calls that wait on the ledger.
// It wakes a session's calls unless its revision is known to be that of the pass before.
func (g *Gateway) sharedPoll() func(context.Context) error {
	var before map[string]int64
	return func(ctx context.Context) (failure error) {
		now := make(map[string]int64, len(before))
		for page := range slices.Chunk(g.bells.KeysAwaiting(bells.LedgerChanged), pollPage) {
			res, err := g.ledger.Revisions(ctx, &idempotencyv1.RevisionsRequest{SessionKeys: page})
			failure = cmp.Or(failure, err)
			for _, key := range page {
				if err == nil {
					now[key] = res.GetRevisions()[key]
				}
				if revision, known := before[key]; err != nil || !known || revision != now[key] {
					g.bells.Wake(bells.LedgerChanged, key)
				}
			}
		}
		before = now
		return failure
	}
}
