package records

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	receiptsKept = 16
	// A writer without a claim cannot keep others out until its retry, so its receipt is kept for longer.
	unclaimedReceiptsKept = 1024
	unclaimedReceiptLife  = 2 * time.Minute
	// Enough to tell a write from the few that are kept, and every save rewrites them all.
	hashBytes = 8
)

// A receipt is a short hash of a write's id, followed by one of its change.
type receipt [2 * hashBytes]byte

type timedReceipt struct {
	Receipt  receipt `json:"r"`
	UnixTime int64   `json:"t"`
}

// receiptFor returns nil for a write that has no id.
func receiptFor(req *recordsv1.WriteRequest) (*receipt, error) {
	if req.GetWriteId() == "" {
		return nil, nil
	}
	change, err := proto.MarshalOptions{Deterministic: true}.Marshal(req.GetChange())
	if err != nil {
		return nil, fault.InvalidField.Errorf("change cannot be encoded: %v", err)
	}
	idHash, changeHash := sha256.Sum256([]byte(req.GetWriteId())), sha256.Sum256(change)
	return new(receipt(append(idHash[:hashBytes], changeHash[:hashBytes]...))), nil
}

// hasApplied reports whether the write is a recent one. Its id with another change is an error.
func (p *protocol) hasApplied(write *receipt) (bool, error) {
	if write == nil {
		return false, nil
	}
	known := slices.Clone(p.RecentWrites)
	for _, unclaimed := range p.UnclaimedWrites {
		known = append(known, unclaimed.Receipt)
	}
	for _, recent := range known {
		if recent == *write {
			return true, nil
		}
		if bytes.Equal(recent[:hashBytes], write[:hashBytes]) {
			return false, fault.KeyReused.Errorf("writeId was used for a different write")
		}
	}
	return false, nil
}

func (p *protocol) remember(write *receipt) {
	if write != nil {
		p.RecentWrites = append(p.RecentWrites[max(0, len(p.RecentWrites)+1-receiptsKept):], *write)
	}
}

func (r *record) rememberUnclaimed(write *receipt) {
	if write != nil {
		r.UnclaimedWrites = append(r.UnclaimedWrites[max(0, len(r.UnclaimedWrites)+1-unclaimedReceiptsKept):], timedReceipt{*write, r.now.Unix()})
	}
}

func (r *record) dropOldReceipts() {
	oldest := r.now.Add(-unclaimedReceiptLife).Unix()
	r.UnclaimedWrites = slices.DeleteFunc(r.UnclaimedWrites, func(w timedReceipt) bool { return w.UnixTime < oldest })
}
