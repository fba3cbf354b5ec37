package check

import (
	"cmp"
	"fmt"
	"hash/maphash"

	"github.com/anishathalye/porcupine"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// recordState is one session as a single copy of it would be.
type recordState struct {
	shown
	// writer is the only claim that may write, if any may.
	writer *claim
	last   *entry
}

// shown is what a SessionRecord shows.
type shown struct {
	generation, version, turns, tokens int64
	messages, failures                 int32
	state, systemPrompt, lastTurnID    string
}

func shownBy(r *v1.SessionRecord) shown {
	return shown{
		r.GetGeneration(), r.GetVersion(), r.GetTotals().GetTurnCount(), r.GetTotals().GetTotalTokens(),
		r.GetMessageCount(), r.GetCompactionFailureCount(), r.GetState(), r.GetSystemPrompt(), r.GetLastTurnId(),
	}
}

// An entry is a transcript, by its last message. States share what they have in common.
type entry struct {
	before  *entry
	message string
	// digest covers the whole transcript.
	digest uint64
}

var digestSeed = maphash.MakeSeed()

func (e *entry) sum() uint64 {
	if e == nil {
		return 0
	}
	return e.digest
}

// A recordStep says whether it is possible in a state, and changes that state.
type recordStep interface{ apply(*recordState) bool }

var recordModel = porcupine.Model{
	Init: func() any { return recordState{} },
	Step: func(before, input, _ any) (bool, any) {
		state := before.(recordState)
		possible := input.(recordStep).apply(&state)
		return possible, state
	},
	Equal: func(first, second any) bool {
		a, b := first.(recordState), second.(recordState)
		return a.shown == b.shown && a.writer == b.writer && a.last.sum() == b.last.sum()
	},
	DescribeOperation:         func(input, _ any) string { return fmt.Sprintf("%T", input) },
	DescribeState:             func(state any) string { return fmt.Sprintf("%+v", state.(recordState).shown) },
	DescribeOperationMetadata: func(call any) string { return call.(*history.Call).String() },
}

type granting struct{ claim *claim }

func (g granting) apply(s *recordState) bool {
	s.writer = g.claim
	return s.generation == g.claim.record.GetGeneration()
}

type reclaiming struct{ claim *claim }

func (r reclaiming) apply(s *recordState) bool { return s.writer == r.claim }

// stepping is a write to the journal, of which the record shows only the usage. See writing for one that is not certain.
type stepping struct {
	claim   *claim
	tokens  int64
	certain bool
}

func (w stepping) apply(s *recordState) bool {
	if s.writer != w.claim {
		return !w.certain
	}
	s.tokens += w.tokens
	return true
}

func tokensOf(usage *v1.Usage) int64 {
	return cmp.Or(usage.GetTotalTokens(), usage.GetPromptTokens()+usage.GetCompletionTokens())
}

// unseating is a forced yield.
type unseating struct{}

func (unseating) apply(s *recordState) bool {
	s.writer = nil
	return true
}

type deleting struct{ generation int64 }

func (d deleting) apply(s *recordState) bool {
	if s.generation == d.generation {
		*s = recordState{shown: shown{generation: s.generation + 1, version: s.version + 1}}
	}
	return true
}

// reading has no record if the session was not found.
type reading struct {
	record  *v1.SessionRecord
	entries []*v1.TranscriptEntry
	// lastTurnLost means that the record's last turn made no commit, and so is no step of the model.
	lastTurnLost bool
}

func (r reading) apply(s *recordState) bool {
	if r.record == nil {
		return s.writer == nil && s.shown == shown{generation: s.generation, version: s.version}
	}
	shown := shownBy(r.record)
	if r.lastTurnLost {
		shown.lastTurnID = s.lastTurnID
	}
	if s.shown != shown {
		return false
	}
	at, seq := s.last, s.messages
	for i := len(r.entries) - 1; i >= 0; i-- {
		for ; seq > r.entries[i].GetSeq() && at != nil; seq-- {
			at = at.before
		}
		if at == nil || seq != r.entries[i].GetSeq() || at.message != r.entries[i].GetMessage() {
			return false
		}
	}
	return true
}

// writing is any record write. One that is not certain has no effect where it would be refused,
// and porcupine may also put it after all else.
type writing struct {
	claim   *claim
	request proto.Message
	certain bool
}

func (w writing) apply(s *recordState) bool {
	keep := cmp.Or(optional[int32](w.request, "keep"), &s.messages)
	if s.writer != w.claim || *cmp.Or(optional[int64](w.request, "if_version"), &s.version) != s.version || *keep > s.messages {
		return !w.certain
	}
	for ; s.messages > *keep; s.messages-- {
		s.last = s.last.before
	}
	if request, ok := w.request.(interface{ GetMessages() []string }); ok {
		for _, message := range request.GetMessages() {
			s.last = &entry{s.last, message, 31*s.last.sum() + maphash.String(digestSeed, message)}
			s.messages++
		}
	}
	s.version++
	s.state = *cmp.Or(optional[string](w.request, "state"), &s.state)
	s.systemPrompt = *cmp.Or(optional[string](w.request, "system_prompt"), &s.systemPrompt)
	switch request := w.request.(type) {
	case *v1.CompleteTurnRequest:
		s.lastTurnID, s.turns = request.GetTurnId(), s.turns+1
		s.tokens += tokensOf(request.GetUsage())
	case *v1.SetTotalsAndBudgetOverrideRequest:
		s.turns, s.tokens = request.GetTotals().GetTurnCount(), request.GetTotals().GetTotalTokens()
	case *v1.IncrementCompactionFailuresRequest:
		s.failures++
	case *v1.ResetCompactionFailuresRequest:
		s.failures = 0
	}
	return true
}

// optional returns nil unless the request has such a field and sets it.
func optional[T any](request proto.Message, name string) *T {
	fields := request.ProtoReflect()
	field := fields.Descriptor().Fields().ByTextName(name)
	if field == nil || !fields.Has(field) {
		return nil
	}
	return new(fields.Get(field).Interface().(T))
}
