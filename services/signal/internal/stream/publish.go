package stream

import (
	"context"

	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

// Publish adds the events of a run that are not stored yet.
func (s *Streams) Publish(ctx context.Context, req *signalv1.PublishRequest) error {
	return s.update(ctx, req.GetSessionKey(), func(h *head) error {
		// Only the newest run's numbering is known, so the events of any other count as not stored.
		if h.erased(req.GetGeneration()) || req.GetRunNumber() < h.Run.Number {
			return refuseLate(req, req.GetEvents())
		}
		event := store.Event{Generation: req.GetGeneration(), TurnID: req.GetTurnId(), Attempt: req.GetAttempt()}
		h.begin(req.GetRunNumber(), event)
		fresh, err := h.Run.admit(req)
		if !h.Run.Open {
			return refuseLate(req, fresh)
		}
		if err != nil {
			return err
		}
		event.Kind = store.KindData
		for _, text := range fresh {
			event.Body = []byte(text)
			h.add(event)
		}
		return nil
	})
}

// begin adds a run's TURN_STARTED, unless the stream has heard of that run or a newer one.
func (h *head) begin(runNumber int64, started store.Event) {
	if runNumber > h.Run.Number {
		started.Kind, started.Releases = store.KindTurnStarted, h.Run.Open
		h.Run = run{Number: runNumber, Open: true, TurnID: started.TurnID, StartSeq: h.End.Seq}
		h.add(started)
	}
}

func refuseLate(req *signalv1.PublishRequest, unstored []string) error {
	if len(unstored) == 0 {
		return nil
	}
	return fault.TurnNotRunning.Errorf("attempt %d of turn %q is over", req.GetAttempt(), req.GetTurnId())
}

// admit returns the request's events that are not stored, and counts them as stored unless they leave a gap.
//
// Events without a seq take no number. If they did, repeating such a call
// would shift the count, and later events would be skipped as repeats.
func (r *run) admit(req *signalv1.PublishRequest) ([]string, error) {
	events, seq := req.GetEvents(), req.GetSeq()
	if req.Seq == nil || len(events) == 0 {
		return events, nil
	}
	if r.Next == 0 {
		if seq > 1 {
			return events, fault.SeqGap.Errorf("seq is %d, but an attempt's first is 0 or 1", seq)
		}
		r.Base, r.Next = seq, seq
	}
	if seq < r.Base || seq > r.Next {
		return events, fault.SeqGap.Errorf("seq is %d, but this attempt counts from %d and its next is %d", seq, r.Base, r.Next)
	}
	fresh := events[min(r.Next-seq, int64(len(events))):]
	r.Next += int64(len(fresh))
	return fresh, nil
}

// PublishResult adds a turn's ending, once.
func (s *Streams) PublishResult(ctx context.Context, req *signalv1.PublishResultRequest) error {
	body, err := proto.Marshal(req.GetTurn())
	if err != nil {
		return fault.InvalidField.Errorf("turn cannot be encoded: %v", err)
	}
	return s.update(ctx, req.GetSessionKey(), func(h *head) error {
		if h.erased(req.GetGeneration()) || req.GetEndingNumber() <= h.LastEnding {
			return nil
		}
		h.LastEnding = req.GetEndingNumber()
		event := store.Event{Generation: req.GetGeneration(), TurnID: req.GetTurn().GetTurnId(), Attempt: req.GetTurn().GetAttempt()}
		h.begin(req.GetRunNumber(), event)
		// A turn that ends while it is queued names an older run or none, and leaves the open one alone.
		if req.GetRunNumber() == h.Run.Number {
			h.Run.Open = false
		}
		event.Kind, event.Releases, event.Body = store.KindTurnResult, !h.Run.Open, body
		h.add(event)
		return nil
	})
}

// Evict replaces all the events with one EVICT. It creates a stream that
// does not exist, so that the generation's late publishers are refused.
func (s *Streams) Evict(ctx context.Context, key string, generation int64) error {
	return s.update(ctx, key, func(h *head) error {
		if h.erased(generation) || generation < h.Generation {
			return nil
		}
		h.ErasedBelow, h.EvictSeq = generation+1, h.End.Seq
		h.First, h.Run = h.End, run{Number: h.Run.Number}
		h.releasedAt = h.now
		h.add(store.Event{Generation: generation, Kind: store.KindEvict, Releases: true})
		return nil
	})
}
