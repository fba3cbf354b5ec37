package records_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// save applies an update to a record as it is now, after edit has changed its row.
func (r replica) save(key string, u store.Update, edit func(*store.Row)) {
	r.t.Helper()
	if u.Row = r.row(key); edit != nil {
		edit(&u.Row)
	}
	if u.Row.UpdatedAt.IsZero() {
		u.Row.UpdatedAt = time.Now()
	}
	require.NoError(r.t, r.store().Save(r.t.Context(), u))
}

// names follows a query of the session "s" to its last page, and returns the names on each.
func (r replica) names(q store.NameQuery) (pages [][]string) {
	r.t.Helper()
	for more := true; more; {
		var values []store.Value
		var err error
		values, more, err = r.store().ValuesByName(r.t.Context(), "s", q)
		require.NoError(r.t, err)
		var page []string
		for _, v := range values {
			require.Equal(r.t, q.Group, v.Group)
			page, q.After = append(page, v.Name), v.Name
		}
		pages = append(pages, page)
	}
	return pages
}

func TestAStoreListsValuesByName(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		last := "b" + strings.Repeat("\U0010FFFF", 255)
		names := []string{"B", "a", "a\x01", "a b", "a%", "a/1", "a/2", "ab", "a\uFFFD", "a😀", "b", last, "c"}
		u := store.Update{Values: []store.Value{{Group: "f", Name: "a", Position: 100}, {Group: "gg", Name: "a", Position: 101}}}
		for i, name := range names {
			u.Values = append(u.Values, store.Value{Group: "g", Name: name, Position: int64(len(names) - i), Body: []byte("1234")})
		}
		r.save("s", u, nil)
		r.save("s2", u, nil)

		for _, c := range []struct {
			query store.NameQuery
			want  []string
		}{
			{store.NameQuery{}, names},
			{store.NameQuery{Prefix: "a"}, names[1:10]},
			{store.NameQuery{Prefix: "a%"}, []string{"a%"}},
			{store.NameQuery{Prefix: "b"}, []string{"b", last}},
			{store.NameQuery{Prefix: "d"}, nil},
			{store.NameQuery{AfterPosition: 10}, names[:3]},
		} {
			for _, reverse := range []bool{false, true} {
				q, want := c.query, slices.Clone(c.want)
				if q.Group, q.Reverse, q.Limit, q.MaxBytes = "g", reverse, 3, 100; reverse {
					slices.Reverse(want)
				}
				pages := r.names(q)
				require.Equal(t, want, slices.Concat(pages...), "%+v", q)
				require.Len(t, pages, max((len(want)+2)/3, 1), "%+v", q)
			}
		}
		q := store.NameQuery{Group: "g", Prefix: "a/", Limit: 10, MaxBytes: 4}
		require.Equal(t, [][]string{{"a/1"}, {"a/2"}}, r.names(q))
		q.MaxBytes, q.After = 5, "B"
		require.Equal(t, [][]string{{"a/1", "a/2"}}, r.names(q))
		q.Reverse = true
		require.Equal(t, [][]string{nil}, r.names(q))
		q.After = "c"
		require.Equal(t, [][]string{{"a/2", "a/1"}}, r.names(q))
	})
}

func TestAStoreRemovesValuesWithItsSave(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		stat := func(key string) map[string]store.ValueStat {
			stats, err := r.store().StatValues(t.Context(), key, "g", []string{"a", "b", "c", "missing"})
			require.NoError(t, err)
			return stats
		}
		first := store.Update{Values: []store.Value{{Group: "g", Name: "a", Position: 1, Body: []byte("1")}, {Group: "g", Name: "b", Position: 2}}}
		first.Removed = []store.ValueKey{{Group: "g", Name: "missing"}}
		r.save("s", first, nil)
		r.save("other", first, nil)
		stale, before := r.row("s"), map[string]store.ValueStat{"a": {Position: 1, Size: 1}, "b": {Position: 2}}
		require.Equal(t, before, stat("s"))

		r.save("s", store.Update{
			OnlyProgress: true, Values: []store.Value{{Group: "g", Name: "a", Position: 3, Body: []byte("123")}},
			Removed: []store.ValueKey{{Group: "g", Name: "b"}, {Group: "h", Name: "a"}},
		}, nil)
		err := r.store().Save(t.Context(), store.Update{Row: stale, Removed: []store.ValueKey{{Group: "g", Name: "a"}}})
		require.ErrorIs(t, err, cas.ErrConflict)
		require.Equal(t, map[string]store.ValueStat{"a": {Position: 3, Size: 3}}, stat("s"))
		require.Equal(t, [][]string{{"a"}}, r.names(store.NameQuery{Group: "g", Limit: 10, MaxBytes: 10}))
		require.Equal(t, before, stat("other"))

		r.save("s", store.Update{Removed: []store.ValueKey{{Group: "g", Name: "a"}}}, nil)
		group, err := r.store().NextGroup(t.Context(), "s", "")
		require.NoError(t, err)
		require.Empty(t, group)
		_, err = r.store().EraseValues(t.Context(), "other", 2)
		require.NoError(t, err)
		require.Empty(t, stat("other"))
	})
}

func TestAStoreTakesTheLargestSaveOfValues(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		const count = 1000
		var first, second store.Update
		var names []string
		body := bytes.Repeat([]byte("x"), 16<<20/count)
		for i := range int64(count) {
			old, name := fmt.Sprintf("%01024d", i), fmt.Sprintf("%01024d", count+i)
			first.Values = append(first.Values, store.Value{Group: "g", Name: old, Position: 1 + i})
			second.Values = append(second.Values, store.Value{Group: "g", Name: name, Position: 1 + count + i, Body: body})
			second.Removed, names = append(second.Removed, store.ValueKey{Group: "g", Name: old}), append(names, old, name)
		}
		r.save("s", first, nil)
		r.save("s", second, nil)
		stats, err := r.store().StatValues(t.Context(), "s", "g", names)
		require.NoError(t, err)
		require.Len(t, stats, count)
		require.Equal(t, store.ValueStat{Position: 2 * count, Size: int64(len(body))}, stats[names[len(names)-1]])
	})
}
