package lease

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

type handler struct{ store store.Store }

func (h *handler) TryAcquire(ctx context.Context, req *leasev1.TryAcquireRequest) (*leasev1.TryAcquireResponse, error) {
	if err := checkTerms(req.GetHolderId(), req.GetTtl()); err != nil {
		return nil, err
	}
	lease, err := h.store.TryAcquire(ctx, req.GetSessionKey(), req.GetHolderId(), req.GetTtl().AsDuration())
	return &leasev1.TryAcquireResponse{Lease: toProto(lease)}, err
}

func (h *handler) FindHolder(ctx context.Context, req *leasev1.FindHolderRequest) (*leasev1.FindHolderResponse, error) {
	lease, err := h.store.FindHolder(ctx, req.GetSessionKey())
	return &leasev1.FindHolderResponse{Lease: toProto(lease)}, err
}

func (h *handler) FindHeld(ctx context.Context, req *leasev1.FindHeldRequest) (*leasev1.FindHeldResponse, error) {
	lease, err := h.store.FindHeld(ctx, req.GetHolderId())
	return &leasev1.FindHeldResponse{Lease: toProto(lease)}, err
}

func (h *handler) Extend(ctx context.Context, req *leasev1.ExtendRequest) (*leasev1.ExtendResponse, error) {
	if err := checkTerms(req.GetHolderId(), req.GetTtl()); err != nil {
		return nil, err
	}
	extended, err := h.store.Extend(ctx, req.GetSessionKey(), req.GetHolderId(), req.GetTtl().AsDuration())
	return &leasev1.ExtendResponse{Extended: extended}, err
}

func (h *handler) Release(ctx context.Context, req *leasev1.ReleaseRequest) (*leasev1.ReleaseResponse, error) {
	return &leasev1.ReleaseResponse{}, h.store.Release(ctx, req.GetSessionKey(), req.GetHolderId())
}

func checkTerms(holderID string, ttl *durationpb.Duration) error {
	if holderID == "" {
		return fault.InvalidField.Errorf("holderId is empty")
	}
	if ttl.AsDuration() < time.Millisecond {
		return fault.InvalidField.Errorf("ttl is less than a millisecond")
	}
	return nil
}

func toProto(lease *store.Lease) *leasev1.Lease {
	if lease == nil {
		return nil
	}
	return &leasev1.Lease{
		SessionKey: lease.SessionKey,
		HolderId:   lease.HolderID,
		Token:      lease.Token,
		ExpiresAt:  timestamppb.New(lease.ExpiresAt),
		Remaining:  durationpb.New(lease.ExpiresAt.Sub(lease.Now)),
	}
}
