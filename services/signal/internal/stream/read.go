package stream

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

const (
	pageEvents = 1000
	// readEvents reaches the end of the chunk in which a full page ends.
	readEvents = pageEvents + 2*maxChunkSize/eventOverhead
	// eventFraming is the most that an event takes in a reply, beside its body and turn id.
	eventFraming = 48
)

// Read returns the next page of a stream.
func (s *Streams) Read(ctx context.Context, req *signalv1.ReadRequest) (*signalv1.ReadResponse, error) {
	limits := store.ReadLimits{Events: readEvents, Size: service.PageBytes, WithBodies: true}
	stored, err := s.store.Read(ctx, []store.Query{queryOf(req)}, limits)
	if err != nil {
		return nil, err
	}
	p := page{room: service.PageBytes}
	return p.fill(req, stored[0])
}

// ReadMany returns a short page for each read. Where there is an error to report, the page only asks for a Read.
func (s *Streams) ReadMany(ctx context.Context, reads []*signalv1.ReadRequest, maxBytes int) ([]*signalv1.ReadResponse, error) {
	if len(reads) == 0 {
		return nil, nil
	}
	queries := make([]store.Query, len(reads))
	for i, req := range reads {
		queries[i] = queryOf(req)
	}
	// The limit counts the whole of the first chunk, of which the reader may have had most.
	limits := store.ReadLimits{Events: readEvents, Size: int64(maxBytes) + 2*s.limits.chunkSize(), Strict: true, WithBodies: true}
	stored, err := s.store.Read(ctx, queries, limits)
	if err != nil {
		return nil, err
	}
	pages := make([]*signalv1.ReadResponse, len(reads))
	for i, req := range reads {
		p := page{room: maxBytes, strict: true}
		if pages[i], err = p.fill(req, stored[i]); err != nil {
			pages[i] = &signalv1.ReadResponse{More: true}
		}
	}
	return pages, nil
}

func queryOf(req *signalv1.ReadRequest) store.Query {
	query := store.Query{SessionKey: req.GetSessionKey(), TurnID: req.GetTurnId()}
	if after := req.GetAfter(); after != nil {
		query.From = max(after.GetSeq()+1, 0)
	}
	return query
}

// A page gathers the events of one reply.
type page struct {
	// room is the bytes that are left. Unless the page is strict, its last event may take more.
	room   int
	strict bool

	events []*signalv1.Event
	// next is the seq of the first event that is neither taken nor passed over.
	next int64
}

func (p *page) fill(req *signalv1.ReadRequest, stored store.Page) (*signalv1.ReadResponse, error) {
	if stored.Err != nil {
		return nil, stored.Err
	}
	h, err := decodeHead(req.GetSessionKey(), stored.Head, time.Time{})
	if err != nil {
		return nil, err
	}
	p.next = h.First.Seq
	if after := req.GetAfter(); after != nil {
		if err := h.checkCursor(after); err != nil {
			return nil, err
		}
		p.next = after.GetSeq() + 1
	}
	if !h.exists() {
		return &signalv1.ReadResponse{}, nil
	}
	from := p.next
	for _, chunk := range h.chunksFor(req, stored) {
		if chunk.First > p.next {
			break // The limits, or the room, have ended the page.
		}
		if chunk.Last < p.next {
			continue
		}
		if turnID := req.GetTurnId(); turnID != "" && chunk.TurnID != turnID && chunk.Kind != store.KindEvict {
			p.next = chunk.Last + 1
		} else if err := p.take(chunk); err != nil {
			return nil, fmt.Errorf("decode event %d of %q: %w", p.next, h.key, err)
		}
	}
	more := p.next < h.End.Seq
	if more && p.next == from {
		return nil, fmt.Errorf("the store has not returned event %d of %q", from, h.key)
	}
	return &signalv1.ReadResponse{Events: p.events, Next: &signalv1.Position{Epoch: h.Epoch, Seq: p.next - 1}, More: more}, nil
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

// chunksFor returns the stored chunks and the tail, after stand-ins for what the store has skipped on its way to a turn.
func (h *head) chunksFor(req *signalv1.ReadRequest, stored store.Page) []store.Chunk {
	chunks := make([]store.Chunk, 0, len(stored.Chunks)+3)
	if req.GetTurnId() != "" {
		skipped := store.Chunk{Last: h.savedEnd - 1}
		if stored.Start > 0 {
			skipped.Last = min(stored.Start, h.savedEnd) - 1
		}
		// Nothing is kept from before an EVICT, so only a read that starts on it could skip it.
		if after := req.GetAfter(); after != nil && after.GetSeq()+1 == h.EvictSeq {
			chunks = append(chunks, store.Chunk{First: h.EvictSeq, Last: h.EvictSeq, Generation: h.ErasedBelow - 1, Kind: store.KindEvict})
			skipped.First = h.EvictSeq + 1
		}
		chunks = append(chunks, skipped)
	}
	for _, chunk := range stored.Chunks {
		if chunk.First < h.savedEnd {
			chunks = append(chunks, chunk)
		}
	}
	return append(chunks, h.unsaved...)
}

// take adds the chunk's events from next on, while there is room.
func (p *page) take(chunk store.Chunk) error {
	bodies, err := chunk.Bodies(p.next)
	if err != nil {
		return err
	}
	for _, body := range bodies {
		size := len(body) + len(chunk.TurnID) + eventFraming
		if len(p.events) == pageEvents || p.room <= 0 || p.strict && size > p.room {
			break
		}
		event, err := toProto(chunk, p.next, body)
		if err != nil {
			return err
		}
		p.events, p.room, p.next = append(p.events, event), p.room-size, p.next+1
	}
	return nil
}

func toProto(chunk store.Chunk, seq int64, body []byte) (*signalv1.Event, error) {
	event := &signalv1.Event{Seq: seq, Generation: chunk.Generation, TurnId: chunk.TurnID, Attempt: chunk.Attempt}
	switch chunk.Kind {
	case store.KindTurnStarted:
		event.Kind = sessionv1.EventKind_EVENT_KIND_TURN_STARTED
	case store.KindPacked, store.KindData:
		event.Kind, event.Data = sessionv1.EventKind_EVENT_KIND_DATA, string(body)
	case store.KindTurnResult:
		event.Kind, event.Turn = sessionv1.EventKind_EVENT_KIND_TURN_RESULT, new(sessionv1.Turn)
		return event, proto.Unmarshal(body, event.Turn)
	case store.KindEvict:
		event.Kind = sessionv1.EventKind_EVENT_KIND_EVICT
	default:
		return nil, fmt.Errorf("its kind %q is unknown", chunk.Kind)
	}
	return event, nil
}
