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
		// The restored record has had as many saves as the write saw, and has the same stamp.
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
