package records_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// restore takes back the claims that were made since the row was read, behind the service's back.
func (r replica) restore(row store.Row) {
	r.t.Helper()
	const statement = `UPDATE session_record SET revision = $2, protocol = $3 WHERE session_id = $1`
	var err error
	switch db, ctx := servicetest.Open(r.t, r.url), r.t.Context(); {
	case db.Postgres != nil:
		_, err = db.Postgres.Exec(ctx, statement, row.Key, row.Revision, row.Protocol)
	case db.Mongo != nil:
		_, err = db.Mongo.Collection("session_records").UpdateByID(ctx, row.Key, bson.M{"$set": bson.M{"revision": row.Revision, "protocol": row.Protocol}})
	case db.Redis != nil:
		err = db.Redis.HSet(ctx, db.Redis.Key("session:record:"+row.Key), "revision", row.Revision, "protocol", row.Protocol).Err()
	default:
		err = db.SQLite.Write(ctx, func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(statement, row.Key, row.Revision, row.Protocol)
			return err
		})
	}
	require.NoError(r.t, err)
}

func TestAWritePreparedBeforeARestoreCannotApplyAfterIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.claim("s")
		backup := r.row("s")
		fence := r.claim("s")
		// The restored record has had as many saves as the write saw, and has the same fence.
		slow := r.overtakenBy(func() {
			r.restore(backup)
			res, err := r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", IfFence: fence - 1, HolderId: "other"})
			require.NoError(t, err)
			require.Equal(t, fence, res.GetHead().GetFence())
		})
		_, err := slow.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: appending("stale")})
		servicetest.RequireReason(t, fault.LeaseLost, err)

		r.send(&recordsv1.WriteRequest{SessionKey: "s", HolderId: "other", Fence: fence, Change: appending("1")})
		require.Equal(t, []string{"1"}, r.transcript("s"))
	})
}

func linked(after, id string, c *change) *change {
	c.Link = &recordsv1.Link{AfterWriteId: after, WriteId: id}
	return c
}

func TestAVersionThatComesAgainAfterARestoreFoolsNoLinkedWrite(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.claim("s")
		at := func(version int64, c *change) *recordsv1.WriteRequest {
			return &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, IfVersion: &version, Change: c}
		}
		// The worker has had "lost" acknowledged as version 2. The restored record takes a late copy of another write instead.
		r.send(at(0, linked("", "first", appending("1"))))
		require.Equal(t, "late", r.send(at(1, linked("first", "late", appending("unseen")))).GetRecord().GetLastWriteId())

		commit := committing("t1", "", "", "3")
		commit.Keep = new(int32(2))
		r.refuse(fault.VersionMismatch, at(2, linked("lost", "next", appending("3"))))
		r.refuse(fault.VersionMismatch, at(2, linked("lost", "next", commit)))

		// The turn fails, which gives version 3. That is what a second lost write had named.
		r.write("s", fence, committing("t1", "", ""))
		r.refuse(fault.VersionMismatch, at(3, linked("lost too", "next", appending("4"))))
		r.send(at(3, linked(r.load("s").GetRecord().GetLastWriteId(), "next", appending("3"))))
		require.Equal(t, []string{"1", "unseen", "3"}, r.transcript("s"))
	})
}

func TestALinkedWriteReplacesThoseThatGotNoReply(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		fence := r.claim("s")
		refuse := func(c *change) {
			r.refuse(fault.VersionMismatch, &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: c})
		}
		r.write("s", fence, linked("", "a", appending("1", "2")))
		r.write("s", fence, linked("a", "b", appending("no reply")))
		refuse(linked("a", "c", appending("3")))
		r.write("s", fence, linked("a", "c", keeping(1, "no reply")))
		refuse(linked("a", "d", keeping(2, "3")))
		r.write("s", fence, linked("a", "d", keeping(1, "2", "3")))
		require.Equal(t, []string{"1", "2", "3"}, r.transcript("s"))

		require.Empty(t, r.write("s", fence, appending("4")).GetRecord().GetLastWriteId(), "a write without a link has changed the messages")
		refuse(linked("d", "e", appending("5")))
		r.write("s", fence, linked("", "e", appending("5")))
	})
}
