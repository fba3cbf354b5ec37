package stream

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

const pageEvents = 1000

// Read returns the next page of a stream. It takes no lock: if a trim overtakes it, it starts again.
func (s *Streams) Read(ctx context.Context, req *signalv1.ReadRequest) (*signalv1.ReadResponse, error) {
	for {
		page, err := s.tryRead(ctx, req)
		if !errors.Is(err, cas.ErrConflict) {
			return page, err
		}
	}
}

func (s *Streams) tryRead(ctx context.Context, req *signalv1.ReadRequest) (*signalv1.ReadResponse, error) {
	h, err := s.load(ctx, req.GetSessionKey())
	if err != nil {
		return nil, err
	}
	from, turnID := h.First.Seq, req.GetTurnId()
	if after := req.GetAfter(); after != nil {
		if err := h.checkCursor(after); err != nil {
			return nil, err
		}
		from = after.GetSeq() + 1
	}
	if !h.exists() {
		return &signalv1.ReadResponse{}, nil
	}
	// Nothing is kept from before an EVICT, so only a read that starts on it could skip it.
	evicted := req.GetAfter() != nil && from == h.EvictSeq
	if turnID != "" && !evicted {
		if from, err = s.skipToTurn(ctx, h, turnID, from); err != nil {
			return nil, err
		}
	}

	events, err := s.readRange(ctx, h, store.Range{
		From: from, Through: min(from+pageEvents, h.End.Seq) - 1, MaxBytes: service.PageBytes, WithBodies: true, TurnID: turnID,
	})
	if err != nil {
		return nil, err
	}
	next := from + int64(len(events))
	page := &signalv1.ReadResponse{Next: &signalv1.Position{Epoch: h.Epoch, Seq: next - 1}, More: next < h.End.Seq}
	for _, stored := range events {
		if turnID != "" && stored.TurnID != turnID && stored.Kind != store.KindEvict {
			continue
		}
		event, err := toProto(stored)
		if err != nil {
			return nil, fmt.Errorf("decode event %d of %q: %w", stored.Seq, h.key, err)
		}
		page.Events = append(page.Events, event)
	}
	return page, nil
}

func (h *head) checkCursor(after *signalv1.Position) error {
	if !h.exists() || after.GetEpoch() != h.Epoch || after.GetSeq() >= h.End.Seq {
		return fault.CursorExpired.Errorf("the cursor is not from this session's stream of events")
	}
	if after.GetSeq() < h.First.Seq-1 {
		return fault.CursorExpired.Errorf("events after the cursor are no longer kept")
	}
	return nil
}

// skipToTurn moves from past the events of other turns, at most to the end of the stream.
func (s *Streams) skipToTurn(ctx context.Context, h *head, turnID string, from int64) (int64, error) {
	if from == h.End.Seq || (turnID == h.Run.TurnID && from > h.Run.StartSeq) {
		return from, nil // The reader is tailing, so there is little or nothing to skip.
	}
	first, err := s.store.FirstOfTurn(ctx, h.key, turnID, from)
	if err != nil || first == from {
		return from, err
	}
	// A trim since the head was loaded could have taken events of this turn from the part to be skipped.
	if err := s.requireKept(ctx, h, from); err != nil {
		return 0, err
	}
	if first == 0 {
		return h.End.Seq, nil
	}
	return min(first, h.End.Seq), nil
}

// readRange returns the leading events of a range that h holds: at least one
// unless it is empty, and with no gap. It returns cas.ErrConflict if a trim came first.
func (s *Streams) readRange(ctx context.Context, h *head, span store.Range) ([]store.Event, error) {
	if span.From > span.Through {
		return nil, nil
	}
	events, err := s.store.Read(ctx, h.key, span)
	if err != nil {
		return nil, err
	}
	if n := len(events); n > 0 && events[n-1].Seq == span.From+int64(n-1) {
		return events, nil
	}
	if err := s.requireKept(ctx, h, span.From); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("the store has lost events of %q between %d and %d", h.key, span.From, span.Through)
}

// requireKept returns cas.ErrConflict if the event at seq has been dropped since h was loaded.
func (s *Streams) requireKept(ctx context.Context, h *head, seq int64) error {
	current, err := s.load(ctx, h.key)
	if err == nil && (current.Epoch != h.Epoch || current.First.Seq > seq) {
		return cas.ErrConflict
	}
	return err
}

func toProto(stored store.Event) (*signalv1.Event, error) {
	event := &signalv1.Event{Seq: stored.Seq, Generation: stored.Generation, TurnId: stored.TurnID, Attempt: stored.Attempt}
	switch stored.Kind {
	case store.KindTurnStarted:
		event.Kind = sessionv1.EventKind_EVENT_KIND_TURN_STARTED
	case store.KindData:
		event.Kind, event.Data = sessionv1.EventKind_EVENT_KIND_DATA, string(stored.Body)
	case store.KindTurnResult:
		event.Kind, event.Turn = sessionv1.EventKind_EVENT_KIND_TURN_RESULT, new(sessionv1.Turn)
		return event, proto.Unmarshal(stored.Body, event.Turn)
	case store.KindEvict:
		event.Kind = sessionv1.EventKind_EVENT_KIND_EVICT
	default:
		return nil, fmt.Errorf("its kind %q is unknown", stored.Kind)
	}
	return event, nil
}
