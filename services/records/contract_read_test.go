package records_test

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

type (
	read = recordsv1.ReadMessagesRequest
	span = recordsv1.TranscriptRange
)

func (r replica) refuseRead(want fault.Reason, req *read) {
	r.t.Helper()
	_, err := r.rpc.ReadMessages(r.t.Context(), req)
	servicetest.RequireReason(r.t, want, err)
}

func TestMessagesOfOneInstantKeepTheirOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		head := r.write("s", r.claim("s"), &change{TurnId: "t1", Messages: numbers(1, 100)})
		for req, want := range map[*read][]string{
			{}:                       numbers(1, 100),
			{Limit: 7}:               numbers(1, 100),
			{Limit: math.MaxInt32}:   numbers(1, 100),
			{Last: math.MaxInt32}:    numbers(1, 100),
			{Last: 10, Limit: 3}:     numbers(91, 100),
			{FromSeq: 98}:            numbers(98, 100),
			{Last: 10, FromSeq: 98}:  numbers(98, 100),
			{Last: 10, FromSeq: 50}:  numbers(91, 100),
			{FromSeq: 101}:           nil,
			{FromSeq: math.MaxInt32}: nil,
		} {
			req.SessionKey = "s"
			require.Equal(t, want, r.read(req), "%v", req)
		}
		id := r.page(&read{SessionKey: "s"}).GetEntries()[99].GetId()
		requireSame(t, &recordsv1.ReadMessagesResponse{Version: 1, Entries: []*sessionv1.TranscriptEntry{
			{Seq: 100, Id: id, TurnId: "t1", CreatedAt: head.GetRecord().GetUpdatedAt(), Message: "100"},
		}}, r.page(&read{SessionKey: "s", Last: 1, Limit: 1}))
	})
}

func TestLaterPagesShowTheTranscriptAsItWasOrFail(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.refuseRead(fault.SessionNotFound, &read{SessionKey: "s"})
		fence := r.claim("s")
		r.write("s", fence, appending("1", "2", "3"))
		next := &read{SessionKey: "s", Rest: r.page(&read{SessionKey: "s", Limit: 1}).GetRest()}

		r.write("s", fence, keeping(3, "4"))
		require.Equal(t, []string{"2", "3"}, r.read(next))
		require.EqualValues(t, 1, r.page(next).GetVersion())

		r.write("s", fence, keeping(1, "a", "b", "c"))
		r.refuseRead(fault.VersionMismatch, next)

		afterRewrite := &read{SessionKey: "s", Rest: r.page(&read{SessionKey: "s", Limit: 1}).GetRest()}
		r.erase("s", 0)
		r.refuseRead(fault.SessionNotFound, &read{SessionKey: "s"})
		r.refuseRead(fault.VersionMismatch, afterRewrite)
		r.write("s", r.claim("s"), appending(numbers(1, 9)...))
		r.refuseRead(fault.VersionMismatch, next)
		r.refuseRead(fault.VersionMismatch, afterRewrite)
	})
}

func TestBadReadsAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.write("s", r.claim("s"), appending("1", "2"))
		for _, req := range []*read{
			{Last: -1}, {FromSeq: -1}, {Limit: -1},
			{Rest: &span{}}, {Rest: &span{FromSeq: 2, ToSeq: 1}}, {Rest: &span{FromSeq: 1, ToSeq: math.MaxInt32}},
		} {
			req.SessionKey = "s"
			r.refuseRead(fault.InvalidField, req)
		}
		r.refuseRead(fault.SessionNotFound, &read{SessionKey: "other", Rest: &span{FromSeq: 1, ToSeq: 1}})
	})
}

func TestAMessageLargerThanAPageGetsOneToItself(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.write("s", r.claim("s"), appending(strings.Repeat("1", service.PageBytes+1), "2"))
		first := r.page(&read{SessionKey: "s"})
		require.Len(t, first.GetEntries(), 1)
		require.Equal(t, []string{"2"}, r.read(&read{SessionKey: "s", Rest: first.GetRest()}))
	})
}

func TestStorageGrowsLinearlyUpToTheLimit(t *testing.T) {
	const count, messageBytes, perWrite = 2000, 20_000, 20
	// No database can compress this much, so its size on disk says something.
	padding := noise(messageBytes - len(`"0000"`))
	message := func(n int) string { return fmt.Sprintf(`"%04d%s"`, n, padding) }

	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r, db := startWithLimit(t, url, count*messageBytes), servicetest.Open(t, url)
		fence, empty := r.claim("s"), storedBytes(t, db)
		for written := 0; written < count; {
			var batch []string
			for ; len(batch) < perWrite; written++ {
				batch = append(batch, message(written))
			}
			r.write("s", fence, appending(batch...))
			if written%(count/4) == 0 {
				require.InEpsilon(t, written*messageBytes, storedBytes(t, db)-empty, 0.25)
			}
		}
		r.refuse(fault.TranscriptFull, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: appending(message(count))})

		require.Len(t, r.page(&read{SessionKey: "s"}).GetEntries(), service.PageBytes/messageBytes+1)
		all := r.transcript("s")
		require.Len(t, all, count)
		for n, got := range all {
			require.True(t, got == message(n), "message %d", n)
		}
	})
}

func TestUnchangedTextsAreNotWrittenAgain(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Postgres(t))
	db, fence, text := servicetest.Open(t, r.url), r.claim("s"), noise(100_000)
	commit := committing("t1", "", text)
	commit.State, commit.SystemPrompt = &text, &text
	r.write("s", fence, commit)

	var toast string
	require.NoError(t, db.Postgres.QueryRow(t.Context(), `SELECT reltoastrelid::regclass::text FROM pg_class WHERE oid = 'session_record'::regclass`).Scan(&toast))
	values := func() (ids []uint32) {
		require.NoError(t, db.Postgres.QueryRow(t.Context(), `SELECT array_agg(DISTINCT chunk_id) FROM `+toast).Scan(&ids))
		return slices.Sorted(slices.Values(ids))
	}
	before := values()
	require.Len(t, before, 3)
	r.write("s", fence, &change{Messages: []string{"1"}, State: &text})
	r.claim("s")
	require.Equal(t, before, values())
}

func storedBytes(t *testing.T, db *backend.DB) (size int64) {
	t.Helper()
	if db.Mongo != nil {
		return servicetest.MongoBytes(t, db.Mongo)
	}
	if db.Postgres != nil {
		require.NoError(t, db.Postgres.QueryRow(t.Context(),
			`SELECT pg_total_relation_size('session_record') + pg_total_relation_size('session_message')`).Scan(&size))
		return size
	}
	if db.Redis != nil {
		return storedRedisBytes(t, db.Redis)
	}
	require.NoError(t, db.SQLite.Read(t.Context(), func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`).Scan(&size)
	}))
	return size
}

func noise(length int) string {
	random := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return base64.StdEncoding.EncodeToString(random)[:length]
}
