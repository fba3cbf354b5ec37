package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// FileStore is the part of the records service that keeps files.
type FileStore interface {
	ReserveUpload(context.Context, *recordsv1.ReserveUploadRequest) (*recordsv1.ReserveUploadResponse, error)
	WriteUpload(context.Context, *recordsv1.WriteUploadRequest) (*recordsv1.WriteUploadResponse, error)
	AbortUpload(context.Context, *recordsv1.AbortUploadRequest) (*recordsv1.AbortUploadResponse, error)
	FindFile(context.Context, *recordsv1.FindFileRequest) (*recordsv1.FindFileResponse, error)
	ReadChunk(context.Context, *recordsv1.ReadChunkRequest) (*recordsv1.ReadChunkResponse, error)
	ListFiles(context.Context, *recordsv1.ListFilesRequest) (*recordsv1.ListFilesResponse, error)
	DeleteFile(context.Context, *recordsv1.DeleteFileRequest) (*recordsv1.DeleteFileResponse, error)
}

var filePages = token.Kind[string]{Field: "pageToken", Purpose: "one that ListFiles returned for this session"}

// ListFiles implements RecordService.
func (s *Server) ListFiles(ctx context.Context, req *sessionv1.ListFilesRequest) (*sessionv1.ListFilesResponse, error) {
	scope := fileScope(ctx, req.GetSessionId())
	after, err := filePages.OpenOptional(scope.GetSessionKey(), req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Count("pageSize", req.GetPageSize()), err); err != nil {
		return nil, err
	}
	page, err := s.Files.ListFiles(ctx, &recordsv1.ListFilesRequest{Scope: scope, After: after, Limit: pageSize(req.GetPageSize(), limits.PageSize)})
	res := &sessionv1.ListFilesResponse{Files: page.GetFiles()}
	if page.GetNext() != "" {
		res.NextPageToken = filePages.Seal(scope.GetSessionKey(), page.GetNext())
	}
	return res, err
}

// DeleteFile implements RecordService.
func (s *Server) DeleteFile(ctx context.Context, req *sessionv1.DeleteFileRequest) (*sessionv1.DeleteFileResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.ID("name", req.GetName())); err != nil {
		return nil, err
	}
	_, err := s.Files.DeleteFile(ctx, &recordsv1.DeleteFileRequest{Scope: fileScope(ctx, req.GetSessionId()), Name: req.GetName()})
	return &sessionv1.DeleteFileResponse{}, err
}

func fileScope(ctx context.Context, sessionID string) *recordsv1.FileScope {
	return &recordsv1.FileScope{SessionKey: keyOf(ctx, sessionID), IfGeneration: admit.CallOf(ctx).IfGeneration()}
}

// A fileRequest is what the path of a PUT or GET names.
type fileRequest struct{ sessionID, name string }

func (r fileRequest) GetSessionId() string { return r.sessionID } //nolint:revive // The gate knows it by its generated name.

// admitFile passes a PUT or GET through the gate.
func (s *Server) admitFile(r *http.Request, procedure string, serve func(ctx context.Context, scope *recordsv1.FileScope, name string) error) error {
	req := fileRequest{sessionID: r.PathValue("sessionId"), name: r.PathValue("name")}
	ctx := s.Gate.Telemetry.Join(r.Context(), propagation.HeaderCarrier(r.Header))
	return s.Gate.Admit(ctx, procedure, auth.BearerToken(r.Header.Get("Authorization")), func(ctx context.Context) error {
		if err := s.allow(ctx, req); err != nil {
			return err
		}
		if err := cmp.Or(
			check.ID("sessionId", req.sessionID),
			check.ID("name", req.name),
			check.That(strings.Count(r.URL.EscapedPath(), "/") == strings.Count("/v1/sessions/id/files/name", "/"), "name must be percent-encoded as one path segment"),
		); err != nil {
			return err
		}
		return serve(ctx, fileScope(ctx, req.sessionID), req.name)
	})
}

func refuseFile(w http.ResponseWriter, r *http.Request, err error) {
	explainRefusal(err, w.Header().Set)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	budget.From(r.Context()).RefuseBody(func() {
		_ = httpErrors.Write(&wholeReply{ResponseWriter: w}, r, err) // Nothing is left to tell a client that cannot be written to.
	})
}

// A wholeReply declares the length of a body that comes in one Write, as an error's does.
type wholeReply struct {
	http.ResponseWriter
	status int
}

func (w *wholeReply) WriteHeader(status int) { w.status = status }

func (w *wholeReply) Write(body []byte) (int, error) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.ResponseWriter.WriteHeader(w.status)
	return w.ResponseWriter.Write(body)
}
