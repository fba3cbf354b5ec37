package client

import (
	"context"
	"slices"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// Compact puts a summary of 1 to 1,000 messages in place of the first throughSeq messages of the history.
// The originals stay readable in [ViewAll], those that this turn has added too.
//
// The history changes at once, and the commit stores the compaction. A checkpoint stores only the originals,
// so a turn that fails or loses its worker leaves the history uncompacted. For a durable handler it is the commit
// with which the chain succeeds: make the summary in a step, and call Compact outside it, so that each replay does.
//
// No later change to the history in this turn erases the originals, unless the turn leaves the history empty.
func (t *RunningTurn) Compact(throughSeq int, summary ...sessionmodel.Message) error {
	if err := context.Cause(t.active); err != nil {
		return err
	}
	if len(summary) < 1 || len(summary) > limits.SummaryMessages {
		return refusal(fault.InvalidField, "the summary has %d messages, not from 1 to %d", len(summary), limits.SummaryMessages)
	}
	if throughSeq < 1 {
		return refusal(fault.InvalidField, "throughSeq is %d, not at least 1", throughSeq)
	}
	d := t.draft
	d.mu.Lock()
	defer d.mu.Unlock()
	before, ok := d.buffer.ReplaceFirst(throughSeq, summary...)
	if !ok {
		return refusal(fault.InvalidField, "throughSeq is %d, but the history has %d messages", throughSeq, before.Len())
	}
	d.compaction.add(before.Messages(), throughSeq, summary)
	return nil
}

// A compaction is all that a turn has compacted and not stored: the summary at the start of the history stands for the originals.
type compaction struct {
	originals, summary []sessionmodel.Message
}

// add takes in a further compaction of history.
func (c *compaction) add(history []sessionmodel.Message, through int, summary []sessionmodel.Message) {
	summarized := sharedPrefix(history, c.summary)
	end := max(summarized, through)
	c.originals = append(c.originals, history[summarized:end]...)
	c.summary = slices.Concat(summary, history[through:end])
}

// expand returns the messages that history would be without the compaction, and the compaction that turns those into history.
func (c *compaction) expand(history []sessionmodel.Message) (whole []sessionmodel.Message, through int, summary []sessionmodel.Message) {
	summarized := sharedPrefix(history, c.summary)
	whole = slices.Concat(c.originals, history[summarized:])
	if summarized == 0 && len(history) > 0 { // The handler has dropped the summary, and one is required. The next message stands for itself too.
		return whole, len(c.originals) + 1, history[:1]
	}
	return whole, len(c.originals), history[:summarized]
}

// Compact is [RunningTurn.Compact] between turns, and stores the compaction at once. It waits for the running turn,
// so a handler must not call it. It fails with [ErrBusy] while a durable chain is open. If its outcome is not known,
// the session is given up: read the transcript before you compact again.
func (s *LiveSession) Compact(ctx context.Context, throughSeq int, summary ...sessionmodel.Message) error {
	if throughSeq != int(int32(throughSeq)) {
		return refusal(fault.InvalidField, "throughSeq is %d, which no transcript reaches", throughSeq)
	}
	if err := s.beginWork(); err != nil {
		return err
	}
	defer s.endWork()
	c := s.worker.client
	record, _, trusted := s.stored.get()
	if !trusted {
		var err error
		if record, err = c.GetRecord(ctx, s.id); err != nil {
			return err
		}
		s.stored.init(record)
	}
	e := &edit{keep: int(record.GetMessageCount()), compactThrough: throughSeq, summary: summary}
	writeID, after := s.stored.link(e)
	reply, err := call(ctx, c, c.holders.Compact, &sessionv1.CompactRequest{
		Claim: s.claim, ThroughSeq: int32(throughSeq), Messages: textsOf(summary),
		IfVersion: new(record.GetVersion()), WriteId: writeID, AfterWriteId: after,
	})
	if err == nil {
		s.stored.advance(reply.GetRecord(), e)
	} else if s.stored.distrust(); !isRefusal(err) || isLeaseLost(err) {
		s.giveUp()
	}
	return err
}
