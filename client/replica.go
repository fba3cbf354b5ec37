package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A replica is a live session's copy of what is stored. Only the holder's writes
// raise the record's version, so the copy is right for as long as each reply
// shows the version and the last write that were expected.
type replica struct {
	mu         sync.Mutex
	record     *SessionRecord // replaced, never changed
	transcript sessionmodel.SessionTranscript
	trusted    bool // whether transcript is that of record's version
	// lastWriteID is the last acknowledged write to the transcript, or the record's when the transcript
	// was read. The record of a later reply may name a write whose messages the worker has not seen.
	lastWriteID string
}

func (r *replica) init(record *SessionRecord) {
	r.set(record, sessionmodel.SessionTranscript{}, record.GetMessageCount() == 0)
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
	r.record, r.transcript, r.trusted, r.lastWriteID = record, transcript, trusted, record.GetLastWriteId()
}

// setTitle is for a change that raises no version.
func (r *replica) setTitle(title string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record = proto.CloneOf(r.record)
	r.record.Title = title
}

func (r *replica) distrust() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trusted = false
}

// link gives an edit its id, and returns that with the id of the write that it follows.
// A write that got no reply is not followed: the next edit replaces it.
func (r *replica) link(e *edit) (writeID string, afterWriteID *string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.writeID = rand.Text()
	return e.writeID, new(r.lastWriteID)
}

// advance takes in the reply to a write, and the edit it made to the transcript, if any.
func (r *replica) advance(record *SessionRecord, e *edit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trusted && e != nil {
		r.transcript = e.applyTo(r.transcript)
	}
	if e != nil && e.writeID != "" {
		r.lastWriteID = e.writeID
	}
	r.trusted = r.trusted && record.GetVersion() == r.record.GetVersion()+1 &&
		record.GetLastWriteId() == r.lastWriteID && int(record.GetMessageCount()) == r.transcript.Len()
	r.record = record
}

// knownVersion is for the calls that start a turn, which bring the record and the transcript unless it is current.
func (r *replica) knownVersion() *int64 {
	if record, _, trusted := r.get(); trusted {
		return new(record.GetVersion())
	}
	return new(int64(-1))
}

// load brings the replica up to date with what came with a turn, and reads whatever that lacks.
func (s *LiveSession) load(ctx context.Context, record *SessionRecord, page *sessionv1.TranscriptPage) (err error) {
	if record == nil {
		var trusted bool
		if record, _, trusted = s.stored.get(); trusted {
			return nil
		}
	}
	s.stored.set(record, sessionmodel.SessionTranscript{}, false)
	var version int64
	entries := page.GetEntries()
	for whole := len(entries) == int(record.GetMessageCount()); !whole; whole, page = version == record.GetVersion(), nil {
		entries, version, err = s.worker.client.readTranscript(ctx, fixedWindow(forever), s.id, TranscriptFilter{}, page)
		if err == nil && version != record.GetVersion() {
			record, err = s.fetchRecord(ctx)
		}
		if err != nil {
			return fmt.Errorf("load the session: %w", err)
		}
	}
	messages := make([]sessionmodel.Message, len(entries))
	for i, entry := range entries {
		messages[i] = sessionmodel.Message(entry.GetMessage())
	}
	s.stored.set(record, sessionmodel.NewSessionTranscript("", messages...), true)
	return nil
}

func (s *LiveSession) fetchRecord(ctx context.Context) (*SessionRecord, error) {
	c := s.worker.client
	reply, err := persist(ctx, c, c.records.GetRecord, &sessionv1.GetRecordRequest{SessionId: s.id})
	return reply.GetRecord(), err
}
