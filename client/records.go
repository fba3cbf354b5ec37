package client

import (
	"context"
	"errors"
	"iter"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const maxTranscriptReads = 10

// GetRecord returns what is durable about a session, apart from its messages.
func (c *Client) GetRecord(ctx context.Context, sessionID string) (*SessionRecord, error) {
	reply, err := call(ctx, c, c.records.GetRecord, &sessionv1.GetRecordRequest{SessionId: sessionID})
	return reply.GetRecord(), err
}

// A TranscriptFilter narrows [Client.ReadTranscript]. The zero value reads all.
type TranscriptFilter struct {
	// Last selects only the last so many messages.
	Last int32
	// FromSeq selects the messages from this position on. The first is 1.
	FromSeq int32
}

// ReadTranscript returns a session's messages as they were at one moment, oldest
// first. It starts over if the transcript is rewritten between two pages.
func (c *Client) ReadTranscript(ctx context.Context, sessionID string, filter TranscriptFilter) ([]*TranscriptEntry, error) {
	entries, _, err := c.readTranscript(ctx, c.retryWindow, sessionID, filter, nil)
	return entries, err
}

// readTranscript goes on from a first page that names a next one, and otherwise reads from the start.
func (c *Client) readTranscript(
	ctx context.Context, window windowFunc, sessionID string, filter TranscriptFilter, first *sessionv1.TranscriptPage,
) (entries []*TranscriptEntry, version int64, err error) {
	token := first.GetNextPageToken()
	if token != "" {
		entries = first.GetEntries()
	}
	for reads := 1; ; {
		reply, err := callWithin(ctx, c, window, c.records.ReadTranscript,
			&sessionv1.ReadTranscriptRequest{SessionId: sessionID, Last: filter.Last, FromSeq: filter.FromSeq, PageToken: token})
		if errors.Is(err, ErrVersionMismatch) && reads < maxTranscriptReads {
			entries, token, reads = nil, "", reads+1
			continue
		} else if err != nil {
			return nil, 0, err
		}
		entries = append(entries, reply.GetEntries()...)
		if token = reply.GetNextPageToken(); token == "" {
			return entries, reply.GetVersion(), nil
		}
	}
}

// A RecordFilter narrows [Client.ListRecords]. The zero value lists all.
type RecordFilter struct {
	Agent string
	// Labels selects the sessions that have all of these.
	Labels map[string]string
}

// ListRecords yields sessions' records, without their system prompt and state.
// An error ends the sequence.
func (c *Client) ListRecords(ctx context.Context, filter RecordFilter) iter.Seq2[*SessionRecord, error] {
	return paged(func(token string) ([]*SessionRecord, string, error) {
		reply, err := call(ctx, c, c.records.ListRecords, &sessionv1.ListRecordsRequest{Agent: filter.Agent, Labels: filter.Labels, PageToken: token})
		return reply.GetRecords(), reply.GetNextPageToken(), err
	})
}

// GetStatus says who holds a session and what it is doing. It may be stale on
// arrival, so show it, but decide nothing by it.
func (c *Client) GetStatus(ctx context.Context, sessionID string) (*Status, error) {
	return call(ctx, c, c.records.GetStatus, &sessionv1.GetStatusRequest{SessionId: sessionID})
}

// YieldOptions configures [Client.RequestYield].
type YieldOptions struct {
	// Force takes the session at once. It is for a worker that hangs yet still
	// renews. That worker's running turn cannot commit.
	Force bool
}

// RequestYield asks the session's present holder to finish its running turn and
// then give the session up. It does not wait for that.
func (c *Client) RequestYield(ctx context.Context, sessionID string, options YieldOptions) error {
	// The fence is resolved once, so that a retry spares the next holder.
	status, err := c.GetStatus(ctx, sessionID)
	if err != nil {
		return err
	}
	_, err = call(ctx, c, c.records.RequestYield, &sessionv1.RequestYieldRequest{SessionId: sessionID, Force: options.Force, IfFence: new(status.GetFence())})
	return err
}

// DeleteRecord erases a session with its turns, events and tasks. A session that
// does not exist is no error.
func (c *Client) DeleteRecord(ctx context.Context, sessionID string) error {
	// The generation is resolved once, so that a retry spares a new session with the same id.
	record, err := c.GetRecord(ctx, sessionID)
	switch {
	case errors.Is(err, ErrSessionNotFound) || errors.Is(err, ErrImporting) || errors.Is(err, Reason(fault.UnknownFormat.Name)):
		// There may be tasks, or half a delete. With no generation to name, the call is made only once.
		_, err = callWithin(ctx, c, fixedWindow(0), c.records.DeleteRecord, &sessionv1.DeleteRecordRequest{SessionId: sessionID})
		return err
	case err != nil:
		return err
	}
	_, err = call(ctx, c, c.records.DeleteRecord, &sessionv1.DeleteRecordRequest{SessionId: sessionID, IfGeneration: new(record.GetGeneration())})
	return err
}
