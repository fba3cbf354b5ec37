package records_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/records/internal/store"
)

var longAgo = time.Date(2025, time.March, 4, 5, 6, 7, 0, time.UTC)

// place stores a record with an owner, and an ActiveAt of so many microseconds after longAgo.
func (r replica) place(key, owner string, microseconds int) {
	r.t.Helper()
	r.save(key, store.Update{}, func(row *store.Row) {
		row.Erased, row.Owner, row.ActiveAt = false, owner, longAgo.Add(time.Duration(microseconds)*time.Microsecond)
	})
}

func TestAStoreAddsUpAnOwnersFiles(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		set := func(key string, size int64) {
			r.save(key, store.Update{}, func(row *store.Row) { row.FileBytes = size })
		}
		total := func(tenant, owner string) int64 {
			total, err := r.store().OwnerFileBytes(t.Context(), tenant, owner)
			require.NoError(t, err)
			return total
		}
		for key, owner := range map[string]string{"a": "ann", "b": "ann", "c": "bob", "d": "\x01ann", keys.Scope("t", "a"): "ann"} {
			r.place(key, owner, 1)
			set(key, 1<<32)
		}
		require.EqualValues(t, 2<<32, total("", "ann"))
		require.EqualValues(t, 1<<32, total("t", "ann"))
		require.Zero(t, total("", "nobody"))
		r.place("a", "ann", 2)
		set("a", 5)
		row := r.row("a")
		require.Equal(t, []any{"ann", int64(5), longAgo.UnixMicro() + 2}, []any{row.Owner, row.FileBytes, row.ActiveAt.UnixMicro()})
		r.erase("b", 0)
		require.EqualValues(t, 5, total("", "ann"))
		set("a", 0)
		require.Zero(t, total("", "ann"))
	})
}
