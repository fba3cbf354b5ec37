package records

import (
	"context"
	"fmt"
	"math"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// keptBy returns how many of the context's messages a change keeps, before any compaction.
func (r *record) keptBy(change *recordsv1.Change) int32 {
	if change.Keep != nil {
		return change.GetKeep()
	}
	return r.contextCount()
}

// isChangedBy reports whether a change would leave the context with other messages.
func (r *record) isChangedBy(change *recordsv1.Change) bool {
	return r.keptBy(change) != r.contextCount() || len(change.GetMessages()) > 0 || change.GetCompaction() != nil
}

// erasesHistory reports whether a change would drop messages that are not those of the durable chain that is running.
func (r *record) erasesHistory(change *recordsv1.Change) bool {
	keep := r.keptBy(change)
	replays := r.liveRun().Durable && r.Base.FirstTurnID != "" && keep >= r.Base.MessageCount
	return !replays && r.storedThrough(keep) < r.MessageCount
}

func (h *handler) changeMessages(ctx context.Context, r *record, change *recordsv1.Change) error {
	sizeBefore := r.TranscriptBytes
	if err := h.keepFirst(ctx, r, r.keptBy(change)); err != nil {
		return err
	}
	if len(change.GetMessages()) > int(math.MaxInt32-max(r.MessageCount, r.contextCount())) {
		return fault.TranscriptFull.Errorf("the transcript would have more than %d messages", math.MaxInt32)
	}
	for _, message := range change.GetMessages() {
		r.appendMessage(message, change.GetTurnId(), r.now)
	}
	// A transcript that is over the limit already can still be cut down, and its turn ended.
	if r.TranscriptBytes > sizeBefore {
		if err := h.checkTranscriptSize(r.TranscriptBytes); err != nil {
			return err
		}
	}
	if change.GetCompaction() == nil {
		return nil
	}
	return h.compact(ctx, r, change.GetCompaction(), change.GetTurnId())
}

// keepFirst erases all but so many of the context's messages. The compacted ones stay while any of their summary does.
func (h *handler) keepFirst(ctx context.Context, r *record, keep int32) error {
	if keep < 0 || keep > r.contextCount() {
		return fault.InvalidField.Errorf("keep is %d, but the transcript has %d messages", keep, r.contextCount())
	}
	if stored := r.storedThrough(keep); stored < r.MessageCount {
		bytes, err := h.sizeOfFirst(ctx, r, stored)
		if err != nil {
			return err
		}
		r.pending.Drop, r.MessageCount, r.TranscriptBytes = r.MessageCount-stored, stored, bytes
		r.Rewrites++
	}
	r.cutSummary(keep)
	r.pending.Keep = r.MessageCount
	return nil
}

func (h *handler) checkTranscriptSize(bytes int64) error {
	if limit := h.config.MaxTranscriptBytes; bytes > int64(limit) {
		return fault.TranscriptFull.Errorf("the transcript would be %d bytes, over the limit of %s: rewrite it shorter, or raise --max-transcript-bytes",
			bytes, limit)
	}
	return nil
}

// sizeOfFirst returns the size of the first count stored messages, which are not all that r has.
func (h *handler) sizeOfFirst(ctx context.Context, r *record, count int32) (int64, error) {
	if count == 0 {
		return 0, nil
	}
	offset, found, err := h.store.Offset(ctx, r.row.Key, count+1)
	if found || err != nil {
		return offset, err
	}
	return 0, h.explainMissing(ctx, r, count+1)
}

// explainMissing finds out whether another save has dropped a message, or the database has lost it and no retry will help.
func (h *handler) explainMissing(ctx context.Context, r *record, seq int32) error {
	current, err := h.store.Load(ctx, r.row.Key, store.Brief)
	if err != nil {
		return err
	}
	if current.Revision != r.row.Revision {
		return cas.ErrConflict
	}
	return r.missingMessage(seq)
}

func (r *record) missingMessage(seq int32) error {
	return fmt.Errorf("message %d of session %q is missing from the database", seq, r.row.Key)
}
