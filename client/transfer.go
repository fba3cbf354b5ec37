package client

import (
	"context"
	"iter"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// ExportRecord yields a session as of one version, a page at a time. The first page
// has the record and its last turn. An error ends the sequence; [ErrVersionMismatch]
// says that the transcript was rewritten meanwhile, and must be read again.
func (c *Client) ExportRecord(ctx context.Context, sessionID string) iter.Seq2[*sessionv1.ReadTranscriptResponse, error] {
	return paged(func(token string) ([]*sessionv1.ReadTranscriptResponse, string, error) {
		page, err := call(ctx, c, c.records.ReadTranscript, &sessionv1.ReadTranscriptRequest{SessionId: sessionID, PageToken: token, WithRecord: true})
		return []*sessionv1.ReadTranscriptResponse{page}, page.GetNextPageToken(), err
	})
}

// ImportRecord sends one part of an exported session, and reports whether the session is now complete.
func (c *Client) ImportRecord(ctx context.Context, part *sessionv1.ImportRecordRequest) (complete bool, err error) {
	reply, err := call(ctx, c, c.records.ImportRecord, part)
	return reply.GetComplete(), err
}

// ImportTask stores an exported task as it is. Without overwrite, one that exists gives [ErrTaskExists].
func (c *Client) ImportTask(ctx context.Context, task *Task, overwrite bool) error {
	_, err := call(ctx, c, c.tasks.PutTask, &sessionv1.PutTaskRequest{Task: task, IfAbsent: !overwrite, KeepTimes: true})
	return err
}
