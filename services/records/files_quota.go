package records

import (
	"context"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// fileUsage is what counts against the quotas. Its bytes are the row's FileBytes.
type fileUsage struct {
	files int
	bytes int64
}

// usage counts, for each name, the larger of its file and all its uploads. So it
// cannot rise when an upload ends or a file is deleted, and only a reservation needs a check.
func (f files) usage() fileUsage { return f.usageWithout("") }

func (f files) usageWithout(contentID string) fileUsage {
	usage, room := fileUsage{f.Count, f.Bytes}, map[string]int64{}
	for _, u := range f.Uploads {
		if u.ContentID == contentID {
			continue
		}
		left, seen := room[u.Name]
		if !seen && u.Replaces != nil {
			left = *u.Replaces
		} else if !seen {
			usage.files++
		}
		usage.bytes, room[u.Name] = usage.bytes+max(u.Reserved-left, 0), max(left-u.Reserved, 0)
	}
	return usage
}

// checkSessionFiles fails if the record is past a quota that the change has added to.
func (h *handler) checkSessionFiles(r *record, added fileUsage) error {
	usage, maxFiles, maxBytes := r.Files.usage(), int(h.config.MaxSessionFiles), int64(h.config.MaxSessionFileBytes)
	switch {
	case added.files > 0 && maxFiles > 0 && usage.files > maxFiles:
		return fault.QuotaExceeded.Errorf("session %q would have more than its quota of %d files: delete some", r.id(), maxFiles)
	case added.bytes > 0 && maxBytes > 0 && usage.bytes > maxBytes:
		return fault.QuotaExceeded.Errorf("the files of session %q would take more than its quota of %d bytes: delete some", r.id(), maxBytes)
	}
	return nil
}

// ownerRows returns the tenant, and the Owner of the owner's sessions and of their sub-agents. There are none if no quota applies.
func (h *handler) ownerRows(r *record) (tenant string, owners []string) {
	if r.row.Owner == "" || h.config.MaxOwnerFileBytes == 0 {
		return "", nil
	}
	tenant, _ = keys.Split(r.row.Key)
	return tenant, []string{indexedOwner(r.owner(), false), indexedOwner(r.owner(), true)}
}

// inTurnWithOwner runs one reservation of an owner at a time in this process. That is not what keeps the
// quota: it keeps parallel uploads, of which only some fit, from counting each other and all being refused.
func (h *handler) inTurnWithOwner(ctx context.Context, r *record, reserve func() error) error {
	tenant, owners := h.ownerRows(r)
	if owners == nil {
		return reserve()
	}
	return h.loop.Do(ctx, keys.Scope(tenant, "\x02"+owners[0]), reserve) // No session has such a key.
}

// checkOwnerFiles fails if the record's owner is past the quota. It must come after the
// save that adds the bytes: of two sessions that add at once, at least one then sees both.
func (h *handler) checkOwnerFiles(ctx context.Context, r *record) error {
	return h.checkOwnerFilesWith(ctx, r, 0)
}

// checkOwnerFilesWith also counts bytes that have not been saved.
// It may update any of the owner's sessions, so within an update it would wait for itself.
func (h *handler) checkOwnerFilesWith(ctx context.Context, r *record, unsaved int64) error {
	tenant, owners := h.ownerRows(r)
	for released := false; ; released = true {
		total := unsaved
		for _, owner := range owners {
			bytes, err := h.store.OwnerFileBytes(ctx, tenant, owner)
			if err != nil {
				return err
			}
			total += bytes
		}
		if owners == nil || total <= int64(h.config.MaxOwnerFileBytes) {
			return nil
		}
		if released {
			return fault.QuotaExceeded.Errorf("the owner's files would take more than the quota of %d bytes: delete some", h.config.MaxOwnerFileBytes)
		}
		for _, owner := range owners {
			if err := h.forgetLapsedUploads(ctx, store.Filter{Tenant: tenant, Owner: owner, Limit: limits.PageSize}); err != nil {
				return err
			}
		}
	}
}

// forgetLapsedUploads frees what dead gateways have reserved in sessions that have had no upload since.
func (h *handler) forgetLapsedUploads(ctx context.Context, filter store.Filter) error {
	for {
		rows, err := h.store.List(ctx, filter)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			if p, _ := decodeProtocol(row.Protocol); len(p.Files.Uploads) == 0 {
				continue
			}
			if _, err := h.update(ctx, row.Key, store.Brief, func(r *record) error {
				r.forgetUploads(r.lapsed)
				return nil
			}); err != nil {
				return err
			}
		}
		filter.AfterKey = rows[len(rows)-1].Key
	}
}
