package lease

import (
	"cmp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

func checkKey(field, key string) error {
	if err := keys.Validate(key); err != nil {
		return fault.InvalidField.Errorf("%s %v", field, err)
	}
	return nil
}

func checkNoNUL(field, text string) error {
	return check.That(!strings.ContainsRune(text, 0), "%s has a NUL character", field)
}

func checkHolder(holderID string) error {
	return cmp.Or(check.That(holderID != "", "holderId is empty"), checkNoNUL("holderId", holderID))
}

func checkDuration(field string, d *durationpb.Duration) error {
	return check.That(d.AsDuration() >= time.Millisecond, "%s is less than a millisecond", field)
}

func checkLimit(limit int32) error { return check.That(limit > 0, "limit is less than 1") }

func toProto(lease store.Lease) *leasev1.Lease {
	return &leasev1.Lease{SessionKey: lease.SessionKey, HolderId: lease.HolderID, Token: lease.Token, WorkerKey: lease.WorkerKey}
}

func listToProto(leases []store.Lease) []*leasev1.Lease {
	list := make([]*leasev1.Lease, len(leases))
	for i, lease := range leases {
		list[i] = toProto(lease)
	}
	return list
}

func timedToProto(lease *store.TimedLease) *leasev1.Lease {
	if lease == nil {
		return nil
	}
	timed := toProto(lease.Lease)
	timed.ExpiresAt, timed.Remaining = timestamppb.New(lease.ExpiresAt), durationpb.New(max(lease.ExpiresAt.Sub(lease.Now), 0))
	return timed
}
