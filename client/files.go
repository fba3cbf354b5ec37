package client

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect/v2"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/transport/replicas"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// maxFileReplyBytes bounds a reply that is JSON, and not a file's content.
const maxFileReplyBytes = 64 << 10

// ListFiles yields a session's files in the byte order of their names. An error ends the sequence.
func (c *Client) ListFiles(ctx context.Context, sessionID string) iter.Seq2[*File, error] {
	return listFiles(sessionID, func(request *sessionv1.ListFilesRequest) (*sessionv1.ListFilesResponse, error) {
		return call(ctx, c, c.records.ListFiles, request)
	})
}

// ListFiles is [Client.ListFiles] for the turn's session.
func (t *RunningTurn) ListFiles(ctx context.Context) iter.Seq2[*File, error] {
	return listFiles(t.SessionID, func(request *sessionv1.ListFilesRequest) (*sessionv1.ListFilesResponse, error) {
		return persistWhileActive(ctx, t, t.session.worker.client.records.ListFiles, request)
	})
}

func listFiles(sessionID string, send func(*sessionv1.ListFilesRequest) (*sessionv1.ListFilesResponse, error)) iter.Seq2[*File, error] {
	return paged(func(token string) ([]*File, string, error) {
		reply, err := send(&sessionv1.ListFilesRequest{SessionId: sessionID, PageToken: token})
		return reply.GetFiles(), reply.GetNextPageToken(), err
	})
}

// DeleteFile erases a file. One that does not exist is no error.
func (c *Client) DeleteFile(ctx context.Context, sessionID, name string) error {
	_, err := call(ctx, c, c.records.DeleteFile, &sessionv1.DeleteFileRequest{SessionId: sessionID, Name: name})
	return err
}

// DeleteFile is [Client.DeleteFile] for the turn's session. It acts at once, whatever becomes of the turn.
func (t *RunningTurn) DeleteFile(ctx context.Context, name string) error {
	_, err := persistWhileActive(ctx, t, t.session.worker.client.records.DeleteFile, &sessionv1.DeleteFileRequest{SessionId: t.SessionID, Name: name})
	return err
}

func fileURL(sessionID, name string) (string, error) {
	if err := sessionmodel.ValidateID(sessionID); err != nil {
		return "", refusal(fault.InvalidField, "sessionId %s", err)
	}
	if err := sessionmodel.ValidateID(name); err != nil {
		return "", refusal(fault.InvalidField, "the file's name %s", err)
	}
	return replicas.BaseURL + "/v1/sessions/" + pathSegment(sessionID) + "/files/" + pathSegment(name), nil
}

// pathSegment also escapes "." and "..", which a server would take for steps in the path.
func pathSegment(text string) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(text)
}

// sendFileRequest makes one attempt. It returns the reply only if that is a success.
func (c *Client) sendFileRequest(request *http.Request) (*http.Response, error) {
	if parent := traceparentOf(request.Context()); parent != "" {
		request.Header.Set("Traceparent", parent)
	}
	response, err := c.gateways.Do(request)
	if err != nil {
		return nil, cutError(err)
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		c.reached.Store(true)
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxFileReplyBytes))
	if err != nil {
		return nil, cutError(err)
	}
	if refused := decodeError(body); fault.ReasonOf(refused) != "" {
		return nil, c.translate(request.Context(), refused)
	}
	return nil, fileStatusError(response.StatusCode)
}

// cutError leaves err out of the chain, since an attempt that ran out would match context.Canceled.
func cutError(err error) *Error {
	return &Error{Code: connect.CodeUnavailable, Reason: ErrUnavailable, Message: "cannot reach sessiond: " + err.Error()}
}

// decodeError reads Connect's JSON form of an error, for which Connect exports no decoder.
func decodeError(body []byte) error {
	var wire struct {
		Code    connect.Code
		Message string
		Details []struct{ Type, Value string }
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return err
	}
	decoded := connect.NewError(wire.Code, wire.Message)
	for _, detail := range wire.Details {
		if value, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(detail.Value, "=")); err == nil {
			decoded = decoded.WithDetail(&connect.ErrorDetail{Type: detail.Type, Value: value})
		}
	}
	return decoded
}
