package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/cas"
)

func TestOthersAreSavedWithTheHeadOrNotAtAll(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		for seq := range int64(4) {
			s.save(Change{Entry: inserted(entry(seq+1, queued), time.Time{})})
		}
		s.of("another").save(Change{Entry: inserted(entry(2, queued), time.Time{})})
		_, err := s.Erase(t.Context(), s.key, 1, 10)
		require.NoError(t, err)
		change := Change{Entry: inserted(entry(5, queued), time.Time{}), Others: []*Entry{
			{Seq: 1, State: failed, Detail: []byte("erased"), Result: []byte("erased"), ExpiresAt: longAgo},
			{Seq: 2, State: failed, Detail: []byte("keeps its result"), ExpiresAt: longAgo},
			{Seq: 3, State: failed, Detail: []byte("has a new one"), Result: []byte("new"), Size: 99},
		}}

		stale := change
		stale.Expected, stale.Head = 1, Head{Revision: 2, State: []byte("stale")}
		require.ErrorIs(t, s.Save(t.Context(), s.key, stale), cas.ErrConflict)
		want := []*Entry{entry(2, queued), entry(3, queued), entry(4, queued)}
		require.Equal(t, want, s.list(0))

		s.save(change)
		want[0].State, want[0].Detail = failed, []byte("keeps its result")
		want[1].State, want[1].Detail, want[1].Result, want[1].Size = failed, []byte("has a new one"), []byte("new"), 99
		want = append(want, entry(5, queued))
		require.Equal(t, want, s.list(0))
		require.Equal(t, want[:2], s.list(failed))
		require.Equal(t, want[2:], s.list(queued))
		require.Equal(t, []*Entry{entry(2, queued)}, s.of("another").list(0))

		s.save(Change{
			Entry:  &Entry{Seq: 4, IdempotencyKey: "key 4", State: failed, Detail: []byte("has no result"), Size: 3},
			Others: []*Entry{{Seq: 2, State: failed, Detail: []byte("keeps its expiry")}, {Seq: 3, State: failed, Detail: []byte("-"), Result: []byte{}}},
		})
		require.Empty(t, s.load(Ref{Seq: 3}).Entry.Result)
		require.Empty(t, s.load(Ref{Seq: 4}).Entry.Result)
		require.Equal(t, 1, s.expire(10))
		require.Equal(t, []byte("keeps its expiry"), s.load(Ref{IdempotencyKey: ExpiredKey(2)}).Entry.Detail)
	})
}

func TestTheLargestResultIsSavedAndOutlivesItsKey(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		large := entry(1, failed)
		large.Input = bytes.Repeat([]byte("i"), 4<<20)
		s.save(Change{Entry: inserted(large, time.Time{})})
		result := bytes.Repeat([]byte("r"), 23<<19)
		s.save(Change{Others: []*Entry{{Seq: 1, State: failed, Detail: large.Detail, Result: result, Size: len(result), ExpiresAt: longAgo}}})
		require.Equal(t, 1, s.expire(10))
		found := s.load(Ref{Seq: 1}).Entry
		require.True(t, bytes.Equal(result, found.Result) && bytes.Equal(large.Input, found.Input))
	})
}
