package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const maxTranscriptReads = 10

// A NewRecord describes a session to create. Its fields mean what they do in a [Submission].
type NewRecord struct {
	SessionID      string
	Agent          string
	Owner          string
	Title          string
	Labels         map[string]string
	IdempotencyKey string
}

// CreateRecord makes a session that has no turn yet, so that files can be attached before its
// first input. If the session exists, with this agent and owner, it changes nothing.
func (c *Client) CreateRecord(ctx context.Context, r NewRecord) (*SessionRecord, error) {
	reply, err := call(ctx, c, c.records.CreateRecord, &sessionv1.CreateRecordRequest{
		SessionId: r.SessionID, Agent: r.Agent, Owner: r.Owner, Title: r.Title, Labels: r.Labels, IdempotencyKey: cmp.Or(r.IdempotencyKey, rand.Text()),
	})
	return reply.GetRecord(), err
}

// A RecordUpdate says what [Client.UpdateRecord] changes. The rest stays.
type RecordUpdate struct {
	Title        *string
	Labels       map[string]string
	RemoveLabels []string
}

// UpdateRecord renames or relabels a session. It disturbs no running turn, and leaves the order by recency as it is.
func (c *Client) UpdateRecord(ctx context.Context, sessionID string, update RecordUpdate) (*SessionRecord, error) {
	reply, err := call(ctx, c, c.records.UpdateRecord, &sessionv1.UpdateRecordRequest{
		SessionId: sessionID, Title: update.Title, Labels: update.Labels, RemoveLabels: update.RemoveLabels,
	})
	return reply.GetRecord(), err
}

// ForkOptions configures [Client.ForkRecord].
type ForkOptions struct {
	// NewSessionID may be left out, and with a user token must be. It then derives from the session's id and the key.
	NewSessionID string
	// ThroughSeq copies only so many leading messages of View, and neither the state nor the values. Nil copies all.
	ThroughSeq *int32
	View       View
	// Title replaces the session's, unless it is nil.
	Title *string
	// IdempotencyKey is as in a [Submission].
	IdempotencyKey string
}

// ForkRecord copies a session with its messages and files, and returns the copy's record.
// Turns, totals, waits, steps and grants are not copied. Either session can then be deleted.
func (c *Client) ForkRecord(ctx context.Context, sessionID string, options ForkOptions) (*SessionRecord, error) {
	reply, err := call(ctx, c, c.records.ForkRecord, &sessionv1.ForkRecordRequest{
		SessionId: sessionID, NewSessionId: options.NewSessionID, ThroughSeq: options.ThroughSeq, View: options.View,
		Title: options.Title, IdempotencyKey: cmp.Or(options.IdempotencyKey, rand.Text()),
	})
	return reply.GetRecord(), err
}

// GetRecord returns what is durable about a session, apart from its messages.
func (c *Client) GetRecord(ctx context.Context, sessionID string) (*SessionRecord, error) {
	reply, err := call(ctx, c, c.records.GetRecord, &sessionv1.GetRecordRequest{SessionId: sessionID})
	return reply.GetRecord(), err
}

// A TranscriptFilter narrows [Client.ReadTranscript]. The zero value reads all of the context.
type TranscriptFilter struct {
	View View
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
			&sessionv1.ReadTranscriptRequest{SessionId: sessionID, View: filter.View, Last: filter.Last, FromSeq: filter.FromSeq, PageToken: token})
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
	// Owner selects an end user's sessions, without those of their sub-agents. If it is
	// empty, everyone's are listed, unless the token is a user's.
	Owner string
	// Recent lists the session that was active last first. The default order is by id.
	Recent bool
	// PageSize is how many records one call fetches. The default is 100.
	PageSize int32
}

// ListRecords yields sessions' records, with their activity and without their system prompt and state.
// An error ends the sequence.
func (c *Client) ListRecords(ctx context.Context, filter RecordFilter) iter.Seq2[*SessionRecord, error] {
	return paged(func(token string) ([]*SessionRecord, string, error) { return c.ListRecordsPage(ctx, filter, token) })
}

// ListRecordsPage is one call of [Client.ListRecords], for a list that goes on in a later request.
// The first page's token is empty. A page may be short, or empty: only an empty next ends the list.
func (c *Client) ListRecordsPage(ctx context.Context, filter RecordFilter, token string) (records []*SessionRecord, next string, err error) {
	request := &sessionv1.ListRecordsRequest{Agent: filter.Agent, Labels: filter.Labels, Owner: filter.Owner, PageSize: filter.PageSize, PageToken: token}
	if filter.Recent {
		request.Order = sessionv1.Order_ORDER_RECENT
	}
	reply, err := call(ctx, c, c.records.ListRecords, request)
	return reply.GetRecords(), reply.GetNextPageToken(), err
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

// DeleteRecord erases a session with its turns, events, files and tasks. A session that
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

// DeleteOwner erases all of an end user's sessions. After an error, call it again to erase the rest.
// The count is of those that it heard were erased, without their sub-agents'.
func (c *Client) DeleteOwner(ctx context.Context, owner string) (deleted int, _ error) {
	for {
		sent := time.Now()
		reply, err := call(ctx, c, c.records.DeleteOwner, &sessionv1.DeleteOwnerRequest{Owner: owner})
		if deleted += int(reply.GetDeleted()); err != nil || reply.GetDone() {
			return deleted, err
		}
		pace(ctx, sent)
	}
}
