package check

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// A delivery is an event, and a stream that brought it.
type delivery struct {
	*v1.EventsResponse
	call *history.Call
}

// checkEvents is G6. All readers must agree on which event follows each cursor, so they all saw
// parts of one stream. That stream, which the audit has read whole, must have all that was acknowledged.
func (t *trail) checkEvents() {
	following := map[string]delivery{}
	var ofOneTurn []*history.Call
	for _, call := range t.calls {
		request, ok := call.Request.(*v1.EventsRequest)
		if !ok {
			continue
		}
		if request.GetCursor() != "" && len(call.Replies) > 0 {
			t.report.Resumptions++
		}
		if call.Reason() == "CURSOR_EXPIRED" && len(t.deletes) == 0 {
			t.violation(NoSilentGap, "a cursor expired within the retention", call)
		}
		if request.GetTurnId() != "" {
			ofOneTurn = append(ofOneTurn, call)
			continue
		}
		cursor := request.GetCursor()
		for _, reply := range call.Replies {
			event := delivery{reply.(*v1.EventsResponse), call}
			// A delete changes which event is the oldest.
			if known, seen := following[cursor]; seen && !proto.Equal(known.EventsResponse, reply) && (cursor != "" || len(t.deletes) == 0) {
				t.violation(NoSilentGap, fmt.Sprintf("two readers got different events after cursor %q", cursor), known.call, call)
				return
			}
			following[cursor], cursor = event, event.GetCursor()
		}
	}

	var stream []delivery
	places := map[string]int{"": -1}
	for event, more := following[""]; more; event, more = following[event.GetCursor()] {
		if _, seen := places[event.GetCursor()]; seen {
			t.violation(NoSilentGap, "a cursor came twice", event.call)
			return
		}
		places[event.GetCursor()], stream = len(stream), append(stream, event)
	}
	if t.audit == nil {
		return
	}
	for _, listed := range turnsIn(t.audit) {
		if u := t.turns[listed.GetTurnId()]; u.safe && hasEnded(listed) && t.checkStory(u, eventsOf(u.id, stream)) {
			for _, call := range ofOneTurn {
				t.checkFollower(call, u, stream, places)
			}
		}
	}
}

func eventsOf(turnID string, stream []delivery) (events []delivery) {
	for _, event := range stream {
		if event.GetTurnId() == turnID {
			events = append(events, event)
		}
	}
	return events
}

// checkStory requires each attempt's start and then its data, attempt after attempt, and last one result.
func (t *trail) checkStory(u *turn, story []delivery) (sound bool) {
	if len(story) == 0 || story[len(story)-1].GetKind() != v1.EventKind_EVENT_KIND_TURN_RESULT {
		t.violation(NoSilentGap, "the events of turn "+u.id+" do not end with its result", u.end.call)
		return false
	}
	var attempt int32
	data := map[int32][]string{}
	for _, event := range story[:len(story)-1] {
		switch {
		case event.GetKind() == v1.EventKind_EVENT_KIND_TURN_STARTED && event.GetAttempt() > attempt:
			attempt = event.GetAttempt()
		case event.GetKind() == v1.EventKind_EVENT_KIND_DATA && event.GetAttempt() == attempt:
			data[attempt] = append(data[attempt], event.GetData())
			t.report.Events++
		default:
			t.violation(NoSilentGap, fmt.Sprintf("the event at %q is out of place in turn %s", event.GetCursor(), u.id), event.call)
			return false
		}
	}
	for attempt, got := range data {
		if !slices.ContainsFunc(u.starts, func(s start) bool { return s.GetAttempt() == attempt }) {
			t.violation(NoSilentGap, fmt.Sprintf("no worker got attempt %d of turn %s, but the stream has %q for it", attempt, u.id, got))
			return false
		}
	}
	for _, s := range u.starts {
		sent, acked := emitted(s.claim, u.id)
		got := data[s.GetAttempt()]
		if len(got) < acked || len(got) > len(sent) || !slices.Equal(got, sent[:len(got)]) {
			t.violation(NoSilentGap, fmt.Sprintf("attempt %d of turn %s emitted %q, %d of them acknowledged, but the stream has %q", s.GetAttempt(), u.id, sent, acked, got))
			return false
		}
	}
	t.checkKept(u, data[u.audited.GetAttempt()])
	return true
}

// withEvents is the request of an Emit or a CompleteTurn.
type withEvents interface {
	GetTurnId() string
	GetEvents() []string
	GetSeq() int64
}

// emitted returns the events that a claim sent for a turn, in order, and how many of them were acknowledged.
func emitted(c *claim, turnID string) (sent []string, acked int) {
	bySeq, ackedBelow := map[int64]string{}, int64(0)
	for _, call := range c.calls {
		if request, ok := call.Request.(withEvents); ok && request.GetTurnId() == turnID && len(request.GetEvents()) > 0 {
			for i, event := range request.GetEvents() {
				bySeq[request.GetSeq()+int64(i)] = event
			}
			if call.OK() {
				ackedBelow = max(ackedBelow, request.GetSeq()+int64(len(request.GetEvents())))
			}
		}
	}
	for _, seq := range slices.Sorted(maps.Keys(bySeq)) {
		if sent = append(sent, bySeq[seq]); seq < ackedBelow {
			acked++
		}
	}
	return sent, acked
}

// checkFollower requires that a reader of one turn got that turn's share of the stream, and all of it if it was not cut off.
func (t *trail) checkFollower(call *history.Call, u *turn, stream []delivery, places map[string]int) {
	request := call.Request.(*v1.EventsRequest)
	if request.GetTurnId() != u.id {
		return
	}
	place, known := places[request.GetCursor()]
	want := eventsOf(u.id, stream[place+1:])
	same := func(got proto.Message, want delivery) bool { return proto.Equal(got, want.EventsResponse) }
	if !call.OK() {
		want = want[:min(len(want), len(call.Replies))]
	}
	if !known || !slices.EqualFunc(call.Replies, want, same) {
		t.violation(NoSilentGap, "a reader of turn "+u.id+" got other events than the session's stream has", call)
	}
}
