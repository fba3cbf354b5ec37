package client

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A replica is a live session's copy of what is stored. Only the holder's writes
// raise the record's version, so the copy is right for as long as each reply
// shows the version that was expected.
type replica struct {
	mu         sync.Mutex
	record     *SessionRecord // replaced, never changed
	transcript sessionmodel.SessionTranscript
	trusted    bool // whether transcript is that of record's version
}

func (r *replica) init(record *SessionRecord) {
	r.record, r.trusted = record, record.GetMessageCount() == 0
}

func (r *replica) get() (record *SessionRecord, transcript sessionmodel.SessionTranscript, trusted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record, r.transcript.WithSystemPrompt(r.record.GetSystemPrompt()), r.trusted
}

func (r *replica) cloneRecord() *SessionRecord {
	record, _, _ := r.get()
	return proto.CloneOf(record)
}

func (r *replica) set(record *SessionRecord, transcript sessionmodel.SessionTranscript, trusted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record, r.transcript, r.trusted = record, transcript, trusted
}

func (r *replica) distrust() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trusted = false
}

// advance takes in the reply to a write, and the edit it made to the transcript, if any.
func (r *replica) advance(record *SessionRecord, e *edit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trusted && e != nil {
		r.transcript = r.transcript.Truncate(e.keep).Append(e.messages...)
	}
	r.trusted = r.trusted && record.GetVersion() == r.record.GetVersion()+1 && int(record.GetMessageCount()) == r.transcript.Len()
	r.record = record
}

// load reads the transcript and the record again, unless the replica can be trusted.
func (s *LiveSession) load(ctx context.Context) error {
	record, _, trusted := s.stored.get()
	for !trusted {
		entries, version, err := s.worker.client.readTranscript(ctx, forever, s.id, TranscriptFilter{})
		if err == nil && version != record.GetVersion() {
			record, err = s.fetchRecord(ctx)
		}
		if err != nil {
			return fmt.Errorf("load the session: %w", err)
		}
		messages := make([]sessionmodel.Message, len(entries))
		for i, entry := range entries {
			messages[i] = sessionmodel.Message(entry.GetMessage())
		}
		trusted = version == record.GetVersion()
		s.stored.set(record, sessionmodel.NewSessionTranscript("", messages...), trusted)
	}
	return nil
}

func (s *LiveSession) fetchRecord(ctx context.Context) (*SessionRecord, error) {
	c := s.worker.client
	reply, err := persist(ctx, c, c.records.GetRecord, &sessionv1.GetRecordRequest{SessionId: s.id})
	return reply.GetRecord(), err
}
