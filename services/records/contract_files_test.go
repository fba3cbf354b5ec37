package records_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

const chunkBytes = limits.FileChunkBytes

// A shiftedStore has a clock that is off by a duration.
type shiftedStore struct {
	store.Store
	by time.Duration
}

func (s shiftedStore) Load(ctx context.Context, key string, detail store.Detail) (store.Snapshot, error) {
	found, err := s.Store.Load(ctx, key, detail)
	found.Now = found.Now.Add(s.by)
	return found, err
}

func (s shiftedStore) LoadWithValue(ctx context.Context, key, group, name string) (store.Snapshot, *store.Value, error) {
	found, value, err := s.Store.LoadWithValue(ctx, key, group, name)
	found.Now = found.Now.Add(s.by)
	return found, value, err
}

// A fileReplica is another copy of the service, with quotas and a clock of its own.
type fileReplica struct {
	recordsv1.RecordStoreServiceHandler
	t *testing.T
}

func (r replica) forFiles(config records.Config, clock time.Duration) fileReplica {
	return fileReplica{records.NewHandler(config, shiftedStore{r.store(), clock}), r.t}
}

func scopeOf(key string) *recordsv1.FileScope { return &recordsv1.FileScope{SessionKey: key} }

type fileUpload struct {
	fileReplica
	key, id, name string
	size          int
}

func (f fileReplica) tryBegin(key, name string, size int) (fileUpload, error) {
	u := fileUpload{f, key, rand.Text(), name, size}
	return u, u.reserve(size, true)
}

func (f fileReplica) begin(key, name string, size int) fileUpload {
	f.t.Helper()
	u, err := f.tryBegin(key, name, size)
	require.NoError(f.t, err)
	return u
}

func (f fileReplica) refuseBegin(want fault.Reason, key, name string, size int) {
	f.t.Helper()
	_, err := f.tryBegin(key, name, size)
	servicetest.RequireReason(f.t, want, err)
}

func (f fileReplica) put(key, name string, size int) fileUpload {
	f.t.Helper()
	u := f.begin(key, name, size)
	u.finish()
	return u
}

func (f fileReplica) remove(key, name string) {
	f.t.Helper()
	_, err := f.DeleteFile(f.t.Context(), &recordsv1.DeleteFileRequest{Scope: scopeOf(key), Name: name})
	require.NoError(f.t, err)
}

func (f fileReplica) listed() (files []string) {
	f.t.Helper()
	for req := (&recordsv1.ListFilesRequest{Scope: scopeOf("s"), Limit: 2}); ; {
		page, err := f.ListFiles(f.t.Context(), req)
		require.NoError(f.t, err)
		for _, file := range page.GetFiles() {
			files = append(files, fmt.Sprint(file.GetName(), ":", file.GetSize()))
		}
		if req.After = page.GetNext(); req.GetAfter() == "" {
			return files
		}
	}
}

func (u fileUpload) reserve(size int, begin bool) error {
	_, err := u.ReserveUpload(u.t.Context(), &recordsv1.ReserveUploadRequest{Scope: scopeOf(u.key), ContentId: u.id, Name: u.name, Size: int64(size), Begin: begin})
	return err
}

func (u fileUpload) write(index int) error {
	left := u.size - index*chunkBytes
	req := &recordsv1.WriteUploadRequest{Scope: scopeOf(u.key), ContentId: u.id, Index: int32(index), Chunk: make([]byte, min(left, chunkBytes))}
	if left <= chunkBytes {
		req.File = &sessionv1.File{Name: u.name, Size: int64(u.size)}
	}
	_, err := u.WriteUpload(u.t.Context(), req)
	return err
}

// finish repeats the chunks that have been written.
func (u fileUpload) finish() {
	u.t.Helper()
	for index := 0; index == 0 || index*chunkBytes < u.size; index++ {
		require.NoError(u.t, u.write(index))
	}
}

func (u fileUpload) abort() {
	u.t.Helper()
	_, err := u.AbortUpload(u.t.Context(), &recordsv1.AbortUploadRequest{Scope: scopeOf(u.key), ContentId: u.id})
	require.NoError(u.t, err)
}

func (u fileUpload) read(index int32) error {
	_, err := u.ReadChunk(u.t.Context(), &recordsv1.ReadChunkRequest{Scope: scopeOf(u.key), ContentId: u.id, Index: index})
	return err
}

func (u fileUpload) group() string { return "file/" + u.id }

func TestOnlyTheChunksOfFilesAndUploadsAreStored(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		f := r.forFiles(records.Config{}, 0)
		fence := r.claim("s")
		before := r.load("s")
		old := f.put("s", "a", chunkBytes+1)

		cut := f.begin("s", "a", 3*chunkBytes)
		require.NoError(t, cut.write(0))
		servicetest.RequireReason(t, fault.SeqGap, cut.write(2))
		require.EqualValues(t, old.size, r.load("s").GetRecord().GetFileBytes(), "an upload is no file yet")
		cut.abort()
		servicetest.RequireReason(t, fault.LeaseLost, cut.write(1))
		require.ElementsMatch(t, []string{"files", old.group()}, r.groups("s"))

		current := f.put("s", "a", 5)
		current.finish()
		servicetest.RequireReason(t, fault.LeaseLost, current.reserve(5, true))
		current.abort()
		require.NoError(t, current.read(0), "late calls spare a file")
		servicetest.RequireReason(t, fault.FileNotFound, old.read(1))
		require.ElementsMatch(t, []string{"files", current.group()}, r.groups("s"))

		f.put("s", "é", 0)
		f.put("s", "B", 0)
		require.Equal(t, []string{"B:0", "a:5", "é:0"}, f.listed())
		for _, name := range []string{"a", "a", "B", "é"} {
			f.remove("s", name)
		}
		require.Empty(t, r.groups("s"))

		after := r.load("s")
		after.HasValues, after.Record.UpdatedAt = false, before.GetRecord().GetUpdatedAt()
		requireSame(t, before, after)
		r.write("s", fence, appending("1"))
	})
}

func TestFilesStayInTheirGeneration(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		f := r.forFiles(records.Config{}, 0)
		f.refuseBegin(fault.SessionNotFound, "s", "a", 1)
		r.claim("s")
		file, late := f.put("s", "a", 1), f.begin("s", "b", chunkBytes+1)
		require.NoError(t, late.write(0))
		r.erase("s", 0)
		require.Empty(t, r.groups("s"))
		servicetest.RequireReason(t, fault.SessionNotFound, late.write(1))

		r.claim("s")
		servicetest.RequireReason(t, fault.LeaseLost, late.write(1))
		servicetest.RequireReason(t, fault.FileNotFound, file.read(0))
		require.Empty(t, f.listed())

		current := f.put("s", "a", 2)
		ctx, stale := t.Context(), &recordsv1.FileScope{SessionKey: "s", IfGeneration: new(int64(0))}
		for _, err := range []error{
			errorOf(f.ReserveUpload(ctx, &recordsv1.ReserveUploadRequest{Scope: stale, ContentId: "id", Name: "a", Begin: true})),
			errorOf(f.FindFile(ctx, &recordsv1.FindFileRequest{Scope: stale, Name: "a"})),
			errorOf(f.ReadChunk(ctx, &recordsv1.ReadChunkRequest{Scope: stale, ContentId: current.id})),
			errorOf(f.ListFiles(ctx, &recordsv1.ListFilesRequest{Scope: stale})),
			errorOf(f.DeleteFile(ctx, &recordsv1.DeleteFileRequest{Scope: stale, Name: "a"})),
		} {
			servicetest.RequireReason(t, fault.SessionNotFound, err)
		}
		require.Equal(t, []string{"a:2"}, f.listed())

		r.provision(&recordsv1.ProvisionRequest{SessionKey: "imported", Import: &recordsv1.ImportTerms{ImportId: "i", Begin: true}})
		f.refuseBegin(fault.Importing, "imported", "a", 1)
	})
}

func errorOf[Reply any](_ Reply, err error) error { return err }

func TestAnAbandonedUploadLapsesAndExpires(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		quota := records.Config{MaxSessionFileBytes: 4 * chunkBytes, MaxOwnerFileBytes: 4 * chunkBytes}
		then, now := r.forFiles(quota, -time.Hour), r.forFiles(quota, 0)
		for _, key := range []string{"s", "other"} {
			r.provision(&recordsv1.ProvisionRequest{SessionKey: key, Owner: "ann"})
		}
		// This one moves from the past to the present in steps shorter than its lease.
		slow := then.begin("s", "slow", chunkBytes+1)
		require.NoError(t, slow.write(0))
		for clock := -time.Hour; clock <= 0; clock += 3 * time.Minute {
			slow.fileReplica = r.forFiles(quota, clock)
			require.NoError(t, slow.reserve(slow.size, false))
		}
		file, abandoned := then.put("s", "a", chunkBytes+1), then.begin("s", "a", 2*chunkBytes)
		require.NoError(t, abandoned.write(0))

		_, err := r.store().RemoveExpired(t.Context(), 100)
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"files", file.group(), slow.group()}, r.groups("s"))
		abandoned.fileReplica = now
		servicetest.RequireReason(t, fault.LeaseLost, abandoned.write(1))

		now.put("other", "b", 2*chunkBytes-2)
		now.refuseBegin(fault.QuotaExceeded, "other", "c", 1)
		slow.finish()
		require.NoError(t, slow.read(0))
		require.NoError(t, file.read(0))
	})
}

func TestASessionsQuotasCountUploadsAndAllowReplacing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		f := r.forFiles(records.Config{MaxSessionFileBytes: 100, MaxSessionFiles: 2}, 0)
		r.claim("s")
		f.put("s", "a", 60)
		growing := f.begin("s", "b", 10)
		f.refuseBegin(fault.QuotaExceeded, "s", "c", 0)
		f.refuseBegin(fault.QuotaExceeded, "s", "a", 91)
		servicetest.RequireReason(t, fault.QuotaExceeded, growing.reserve(41, false))
		growing.size = 40
		servicetest.RequireReason(t, fault.InvalidField, growing.write(0))
		require.NoError(t, growing.reserve(40, false))
		growing.finish()

		// Only one upload gets the room of the file that it replaces, and keeps it if that is deleted.
		replacing := f.begin("s", "a", 60)
		f.refuseBegin(fault.QuotaExceeded, "s", "a", 1)
		f.remove("s", "a")
		f.refuseBegin(fault.QuotaExceeded, "s", "b", 41)
		f.refuseBegin(fault.QuotaExceeded, "s", "c", 0)
		replacing.finish()

		lowered := r.forFiles(records.Config{MaxSessionFileBytes: 1, MaxSessionFiles: 1}, 0)
		lowered.put("s", "a", 50)
		require.Equal(t, []string{"a:50", "b:40"}, f.listed())
		require.EqualValues(t, 90, r.load("s").GetRecord().GetFileBytes())
	})
}

func TestParallelUploadsCannotPassAnOwnersQuota(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		quota, keys := records.Config{MaxOwnerFileBytes: 100}, numbers(1, 8)
		for _, key := range keys {
			r.provision(&recordsv1.ProvisionRequest{SessionKey: key, Owner: "ann"})
		}
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "child", Agent: "chat", Owner: "ann", Parent: parentAt(1)})
		f := r.forFiles(quota, 0)
		f.put("child", "a", 40)
		for key, owner := range map[string]string{"bob": "bob", "tenant\x1fann": "ann", "nobody": ""} {
			r.provision(&recordsv1.ProvisionRequest{SessionKey: key, Owner: owner})
			f.put(key, "a", 100)
		}

		race := func(replicaFor func() fileReplica) (admitted int) {
			uploads, errs := make([]fileUpload, len(keys)), make([]error, len(keys))
			var all sync.WaitGroup
			for i, key := range keys {
				all.Go(func() { uploads[i], errs[i] = replicaFor().tryBegin(key, "a", 20) })
			}
			all.Wait()
			for i, err := range errs {
				if err == nil {
					admitted++
					uploads[i].abort()
				} else {
					servicetest.RequireReason(t, fault.QuotaExceeded, err)
				}
			}
			return admitted
		}
		require.LessOrEqual(t, race(func() fileReplica { return r.forFiles(quota, 0) }), 3)
		require.Equal(t, 3, race(func() fileReplica { return f }), "one replica admits all that fit")

		f.put("1", "a", 60)
		f.put("1", "a", 60)
		f.refuseBegin(fault.QuotaExceeded, "child", "b", 1)
		r.erase("1", 0)
		f.put("child", "b", 60)
	})
}

func TestAnImportPastTheOwnersQuotaIsRefusedWhileItsSessionHasAnUpload(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		f := r.forFiles(records.Config{MaxOwnerFileBytes: 100}, 0)
		r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Owner: "ann"})
		upload := f.begin("s", "a", 10)
		_, err := f.Provision(t.Context(), &recordsv1.ProvisionRequest{
			SessionKey: "s", Import: &recordsv1.ImportTerms{ImportId: "i", Begin: true, Owner: "ann", FileCount: 1, FileBytes: 101},
		})
		servicetest.RequireReason(t, fault.QuotaExceeded, err)
		upload.finish()
	})
}
