package records

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

const (
	// uploadLease is how long an upload counts, and may go on, after its last call.
	uploadLease = 5 * time.Minute
	// The chunks expire at least expiryMargin after the lease. Expiry does not change the record's revision,
	// so only this margin keeps it from taking the chunks of an upload whose last save is on its way.
	expiryMargin = 5 * time.Minute
	// maxUploads bounds what a session's uploads add to each save of its record.
	maxUploads = 256
)

// An upload is a file on its way. It is part of the record, so a delete ends it.
type upload struct {
	ContentID string `json:"contentId"`
	Name      string `json:"name"`
	// Reserved is the size that it may reach, and Received the size that it has.
	Reserved int64 `json:"reserved,omitzero"`
	Received int64 `json:"received,omitzero"`
	// Replaces is the size of the file that has its name now, if there is one.
	Replaces   *int64    `json:"replaces,omitzero"`
	LeaseUntil time.Time `json:"leaseUntil"`
	// ExpiresAt is that of its chunks. It is zero until one is stored.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// upload returns nil if there is none.
func (f *files) upload(contentID string) *upload {
	if i := slices.IndexFunc(f.Uploads, func(u upload) bool { return u.ContentID == contentID }); i >= 0 {
		return &f.Uploads[i]
	}
	return nil
}

func (f *files) noteReplaced(name string, size *int64) {
	for i := range f.Uploads {
		if f.Uploads[i].Name == name {
			f.Uploads[i].Replaces = size
		}
	}
}

// forgetUploads leaves their chunks to expire.
func (r *record) forgetUploads(goes func(upload) bool) {
	before := len(r.Files.Uploads)
	r.Files.Uploads = slices.DeleteFunc(r.Files.Uploads, goes)
	r.changed = r.changed || len(r.Files.Uploads) < before
}

func (r *record) lapsed(u upload) bool { return !u.LeaseUntil.After(r.now) }

// endUpload takes the expiry off the chunks.
func (r *record) endUpload(contentID string) {
	r.forgetUploads(func(u upload) bool { return u.ContentID == contentID })
	r.pending.Removed = append(r.pending.Removed, store.ValueKey{Group: chunkGroup(contentID)})
}

// renewUpload returns an upload whose lease has not run out, with a new lease.
func (r *record) renewUpload(contentID string) (*upload, error) {
	r.forgetUploads(r.lapsed)
	u := r.Files.upload(contentID)
	if u == nil {
		return nil, fault.LeaseLost.Errorf("the upload has been dropped, as one is that stalls for %v: send the file again", uploadLease)
	}
	u.LeaseUntil, r.changed = r.now.Add(uploadLease), true
	return u, nil
}

// keepChunks moves the expiry of an upload's chunks on, in few steps, if the lease has come within the margin.
func (r *record) keepChunks(u *upload) {
	if u.Received > 0 && u.ExpiresAt.Before(u.LeaseUntil.Add(expiryMargin)) {
		u.ExpiresAt = u.LeaseUntil.Add(expiryMargin + time.Minute)
		r.expireGroup(chunkGroup(u.ContentID), u.ExpiresAt)
	}
}

func (r *record) beginUpload(req *recordsv1.ReserveUploadRequest, replaced *recordsv1.StoredFile) error {
	r.forgetUploads(r.lapsed)
	// A late copy of the call must not make an upload, which could be aborted, of a file's chunks.
	if r.Files.upload(req.GetContentId()) != nil || replaced.GetContentId() == req.GetContentId() {
		return nil
	}
	if len(r.Files.Uploads) >= maxUploads {
		return fault.RetryAfter(fault.Busy.Errorf("session %q has %d uploads in progress, which is the limit", r.id(), maxUploads), time.Second)
	}
	u := upload{ContentID: req.GetContentId(), Name: req.GetName(), LeaseUntil: r.now.Add(uploadLease)}
	if replaced != nil {
		u.Replaces = new(replaced.GetFile().GetSize())
	}
	r.Files.Uploads = append(r.Files.Uploads, u)
	return nil
}

func (h *handler) ReserveUpload(ctx context.Context, req *recordsv1.ReserveUploadRequest) (*recordsv1.ReserveUploadResponse, error) {
	r, err := h.openScope(ctx, req.GetScope())
	if err != nil {
		return nil, err
	}
	// The generation ties the upload to the owner whose quota is checked.
	scope := &recordsv1.FileScope{SessionKey: r.row.Key, IfGeneration: &r.Generation}
	return &recordsv1.ReserveUploadResponse{Generation: r.Generation}, h.inTurnWithOwner(ctx, r, func() error {
		var added fileUsage
		err := h.updateFile(ctx, scope, req.GetName(), func(r *record, replaced *recordsv1.StoredFile) (err error) {
			added, err = h.reserve(r, req, replaced)
			return err
		})
		if err != nil || added.bytes == 0 {
			return err
		}
		if err = h.checkOwnerFiles(ctx, r); err != nil {
			// The owner's next upload must not count this one. If this fails, the caller aborts it.
			_, _ = h.AbortUpload(ctx, &recordsv1.AbortUploadRequest{Scope: scope, ContentId: req.GetContentId()})
		}
		return err
	})
}

// reserve returns what the upload adds to the session's usage. Only that can be refused, so a file can be replaced even past a quota.
func (h *handler) reserve(r *record, req *recordsv1.ReserveUploadRequest, replaced *recordsv1.StoredFile) (added fileUsage, _ error) {
	if req.GetBegin() {
		if err := r.beginUpload(req, replaced); err != nil {
			return added, err
		}
	}
	u, err := r.renewUpload(req.GetContentId())
	if err != nil {
		return added, err
	}
	u.Reserved = max(u.Reserved, req.GetSize())
	r.keepChunks(u)
	with, without := r.Files.usage(), r.Files.usageWithout(u.ContentID)
	added = fileUsage{files: with.files - without.files, bytes: with.bytes - without.bytes}
	return added, h.checkSessionFiles(r, added)
}

func (h *handler) WriteUpload(ctx context.Context, req *recordsv1.WriteUploadRequest) (*recordsv1.WriteUploadResponse, error) {
	res := new(recordsv1.WriteUploadResponse)
	// Before the last chunk there is no name, and no file has an empty one.
	return res, h.updateFile(ctx, req.GetScope(), req.GetFile().GetName(), func(r *record, replaced *recordsv1.StoredFile) error {
		if replaced != nil && replaced.GetContentId() == req.GetContentId() {
			res.File = replaced.GetFile() // The call is a repeat.
			return nil
		}
		u, err := r.renewUpload(req.GetContentId())
		if err == nil {
			err = r.receiveChunk(u, req.GetIndex(), req.GetChunk())
		}
		switch {
		case err != nil:
			return err
		case req.GetFile() == nil:
			r.keepChunks(u)
			return nil
		case req.GetFile().GetName() != u.Name || req.GetFile().GetSize() != u.Received:
			return fault.InvalidField.Errorf("file must have the upload's name, and its size of %d bytes", u.Received)
		}
		res.File = proto.CloneOf(req.GetFile())
		res.File.CreatedAt = timestamppb.New(r.now)
		r.endUpload(req.GetContentId())
		return r.putFile(&recordsv1.StoredFile{File: res.GetFile(), ContentId: req.GetContentId()}, replaced)
	})
}

// receiveChunk ignores a repeat.
func (r *record) receiveChunk(u *upload, index int32, chunk []byte) error {
	switch offset, size := int64(index)*limits.FileChunkBytes, int64(len(chunk)); {
	case offset < u.Received:
	case offset > u.Received:
		return fault.SeqGap.Errorf("chunk %d does not follow the %d bytes that have come", index, u.Received)
	case size > limits.FileChunkBytes || offset+size > u.Reserved:
		return fault.InvalidField.Errorf("chunk %d is larger than a chunk, or than what is left of the %d bytes reserved", index, u.Reserved)
	default:
		u.Received += size
		r.putChunk(u.ContentID, index, chunk)
	}
	return nil
}

// AbortUpload needs no scope but the key: a later generation has no upload with that id.
func (h *handler) AbortUpload(ctx context.Context, req *recordsv1.AbortUploadRequest) (*recordsv1.AbortUploadResponse, error) {
	_, err := h.update(ctx, req.GetScope().GetSessionKey(), store.Brief, func(r *record) error {
		if u := r.Files.upload(req.GetContentId()); u != nil {
			r.removeChunks(u.ContentID, chunkCount(u.Received))
			r.endUpload(req.GetContentId())
		}
		return nil
	})
	return &recordsv1.AbortUploadResponse{}, err
}
