package api

import (
	"cmp"
	"context"
	"time"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// WriteRecord implements HolderService.
func (s *Server) WriteRecord(ctx context.Context, req *sessionv1.WriteRecordRequest) (*sessionv1.WriteRecordResponse, error) {
	change := &recordsv1.Change{
		Keep: req.Keep, Messages: req.GetMessages(), Compaction: req.GetCompaction(), Values: req.GetValues(), RemoveValues: req.GetRemove(),
	}
	err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()), check.ID("agent", req.GetAgent()), check.OptionalID("owner", req.GetOwner()),
		check.Duration("wait", req.GetWait()), check.Count("ifGeneration", req.GetIfGeneration()), check.Count("ifVersion", req.GetIfVersion()),
		check.OptionalID("writeId", req.GetWriteId()), checkChange(change))
	if err != nil {
		return nil, err
	}
	key := keyOf(ctx, req.GetSessionId())
	write := &recordsv1.WriteRequest{
		SessionKey: key, IfVersion: req.IfVersion, WriteId: req.GetWriteId(), Change: change,
		Unclaimed: &recordsv1.Unclaimed{Agent: req.GetAgent(), Owner: req.GetOwner(), IfGeneration: req.IfGeneration, OnlyAgents: admit.CallOf(ctx).Agents},
	}

	var head *recordsv1.Head
	var holder *leasev1.Lease
	err = s.Hub.Wait(ctx, key, []bellkind.Kind{bellkind.Released}, waitOf(req.GetWait()), func() (bool, time.Duration, error) {
		asked := holder.GetHolderId()
		if head, holder, err = s.Protocol.TryWriteUnclaimed(ctx, write); holder != nil && holder.GetHolderId() != asked {
			// A worker would keep the session while it is idle.
			if err = s.Protocol.RequestYield(ctx, key, nil, false); fault.SessionNotFound.Is(err) {
				err = nil
			}
		}
		// No bell rings when a lease runs out.
		return head != nil, holder.GetRemaining().AsDuration() + time.Millisecond, err
	})
	if err == nil && head == nil {
		err = errHeld(holder)
	}
	return &sessionv1.WriteRecordResponse{Record: head.GetRecord()}, err
}
