package records

import (
	"context"
	"errors"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/libs/codec"
)

// adopt takes over a foreign row in one save: its messages become rows, and its transcript
// keeps only what has no other place. The record reads the same before and after, times included.
func (h *handler) adopt(ctx context.Context, r *record, document string) error {
	transcript, err := codec.DecodeTranscript(document)
	if err != nil {
		return r.unreadable(err)
	}
	if document != "" {
		envelope, err := codec.EncodeTranscript(transcript.Envelope())
		if err != nil {
			return r.unreadable(err)
		}
		r.pending.Transcript = &envelope
	}
	r.pending.Texts.SystemPrompt = []byte(transcript.SystemPrompt)
	for _, message := range transcript.Messages {
		r.appendMessage(string(message), "", r.CreatedAt)
	}
	update, err := r.encode()
	if err != nil {
		return err
	}
	// A conflict means that someone else has adopted or erased it, which serves as well.
	if err := h.store.Save(ctx, update); !errors.Is(err, cas.ErrConflict) {
		return err
	}
	return nil
}
