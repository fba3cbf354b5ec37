package stream

import (
	"context"

	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

// OpenRun announces a run, and lets the holder of its key publish.
func (s *Streams) OpenRun(ctx context.Context, req *signalv1.OpenRunRequest) (behind *signalv1.Behind, err error) {
	opened := req.GetRun()
	err = s.update(ctx, req.GetSessionKey(), func(h *head) error {
		if h.erased(opened.GetGeneration()) && h.RestoredFrom > 0 && opened.GetNumber() >= max(h.RestoredFrom, h.Run.Number+1) {
			h.ErasedBelow, h.Generation = opened.GetGeneration(), opened.GetGeneration()
		}
		if behind = nil; h.erased(opened.GetGeneration()) {
			return nil
		}
		// A repeat is checked too: it may name a later ending, which its caller will take to be published.
		if behind = h.behind(req.GetAfterEnding()); behind != nil {
			return nil
		}
		if h.begin(opened) && h.Run.takesEvents() {
			h.Run.Key, h.data = req.GetRunKey(), chunkOf(opened, store.KindPacked)
		}
		return nil
	})
	return behind, err
}

// CloseRun makes a run take no more events.
func (s *Streams) CloseRun(ctx context.Context, req *signalv1.CloseRunRequest) error {
	return s.update(ctx, req.GetSessionKey(), func(h *head) error {
		if !h.erased(req.GetRun().GetGeneration()) && h.begin(req.GetRun()) && h.Run.Open {
			h.Run.Requeued = true
		}
		return nil
	})
}

// PublishResult adds a turn's ending, once.
func (s *Streams) PublishResult(ctx context.Context, req *signalv1.PublishResultRequest) (behind *signalv1.Behind, err error) {
	turn := req.GetTurn()
	ended := &signalv1.Run{Generation: req.GetGeneration(), TurnId: turn.GetTurnId(), Attempt: turn.GetAttempt(), Number: req.GetRunNumber()}
	result := chunkOf(ended, store.KindTurnResult)
	if result.Body, err = proto.Marshal(turn); err != nil {
		return nil, fault.InvalidField.Errorf("turn cannot be encoded: %v", err)
	}
	err = s.update(ctx, req.GetSessionKey(), func(h *head) error {
		if behind = nil; h.erased(req.GetGeneration()) || req.GetEndingNumber() <= h.LastEnding {
			return nil
		}
		if behind = h.behind(req.GetAfterEnding()); behind != nil {
			return nil
		}
		h.LastEnding = req.GetEndingNumber()
		// A turn that ends while it is queued names an older run or none, and leaves the open one alone.
		if h.begin(ended) {
			h.Run.Open = false
		}
		result.Releases = !h.Run.Open
		h.add(result, 1, len(result.Body))
		return nil
	})
	return behind, err
}

// Evict replaces all the events with one EVICT. It creates a stream that
// does not exist, so that the generation's late publishers are refused.
func (s *Streams) Evict(ctx context.Context, key string, generation, nextRunNumber int64) error {
	return s.update(ctx, key, func(h *head) error {
		h.RestoredFrom = max(h.RestoredFrom, nextRunNumber)
		if h.erased(generation) || generation < h.Generation {
			return nil
		}
		h.ErasedBelow, h.EvictSeq = generation+1, h.End.Seq
		h.First, h.Run, h.data = h.End, run{Number: h.Run.Number}, store.Chunk{}
		h.releasedAt = h.now
		h.add(store.Chunk{Generation: generation, Kind: store.KindEvict, Releases: true}, 1, 0)
		return nil
	})
}

// behind returns nil if that ending is published.
func (h *head) behind(ending int64) *signalv1.Behind {
	if ending <= h.LastEnding {
		return nil
	}
	return &signalv1.Behind{LastEnding: h.LastEnding}
}

// begin adds a run's TURN_STARTED, unless the stream has heard of that run or a newer one. It reports whether the run is the newest.
func (h *head) begin(begun *signalv1.Run) bool {
	if begun.GetNumber() > h.Run.Number {
		started := chunkOf(begun, store.KindTurnStarted)
		started.Releases = h.Run.Open
		h.Run = run{Number: begun.GetNumber(), Open: true}
		h.add(started, 1, 0)
	}
	return begun.GetNumber() == h.Run.Number
}

func chunkOf(of *signalv1.Run, kind store.Kind) store.Chunk {
	return store.Chunk{Generation: of.GetGeneration(), Kind: kind, TurnID: of.GetTurnId(), Attempt: of.GetAttempt()}
}
