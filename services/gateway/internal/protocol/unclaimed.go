package protocol

import (
	"cmp"
	"context"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// TryWriteUnclaimed writes a session that nobody holds. It returns the record, or else the lease of the holder.
//
// The record takes such a write only while its fence is nobody's. A claim leaves its holder there when it
// ends, so the first write after one fences it off. Later writes are a single call to the records service.
func (p *Protocol) TryWriteUnclaimed(ctx context.Context, write *recordsv1.WriteRequest) (*recordsv1.Head, *leasev1.Lease, error) {
	key := write.GetSessionKey()
	for ctx.Err() == nil {
		if head, err := p.WriteRecord(ctx, Claim{SessionKey: key}, write); !fault.Held.Is(err) {
			return head, nil, err
		}
		if lease, err := p.clearHolder(ctx, key); lease != nil || err != nil {
			return nil, lease, err
		}
	}
	return nil, nil, ctx.Err()
}

// clearHolder fences off the record's holder, unless it still has the lease, which is then returned.
func (p *Protocol) clearHolder(ctx context.Context, key string) (*leasev1.Lease, error) {
	record, err := p.BriefRecord(ctx, key)
	if err != nil || record.GetHolderId() == "" {
		return nil, err
	}
	lease, err := p.liveLease(ctx, key)
	if err != nil || lease.GetHolderId() == record.GetHolderId() {
		return lease, err
	}
	// The holder may be a retention that stopped half way, and the rest of it would erase this write.
	if err := p.finishAnyDelete(ctx, key); err != nil {
		return nil, err
	}
	if err := p.fenceOff(ctx, key, record, 0); err != nil {
		return nil, err
	}
	head, err := p.recoverAbandoned(ctx, key)
	p.logSkipped(ctx, "recover", cmp.Or(err, p.dispatch(ctx, key, head)))
	return nil, nil
}
