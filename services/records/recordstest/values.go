package recordstest

import (
	"cmp"
	"context"
	"slices"

	"aimon.example/sessiond.git/services/records/internal/store"
)

// eraseBatch is small, so that a simulated erase takes several calls.
const eraseBatch = 4

func indexOf(values []store.Value, group, name string) int {
	return slices.IndexFunc(values, func(v store.Value) bool { return v.Group == group && v.Name == name })
}

// without returns a copy, since the database may go back to the original.
func without(values []store.Value, goes func(store.Value) bool) []store.Value {
	return slices.DeleteFunc(slices.Clone(values), goes)
}

func withValues(values, saved []store.Value, removed []store.ValueKey) []store.Value {
	if len(saved)+len(removed) == 0 {
		return values
	}
	values = append(without(values, func(v store.Value) bool {
		return indexOf(saved, v.Group, v.Name) >= 0 || slices.Contains(removed, store.ValueKey{Group: v.Group, Name: v.Name})
	}), saved...)
	slices.SortFunc(values, func(a, b store.Value) int { return cmp.Compare(a.Position, b.Position) })
	return values
}

func (m memory) LoadWithValue(ctx context.Context, key, group, name string) (store.Snapshot, *store.Value, error) {
	found, err := m.Load(ctx, key, store.Brief)
	values := m.records.Get(key).values
	if i := indexOf(values, group, name); i >= 0 {
		return found, new(values[i]), err
	}
	return found, nil, err
}

func (m memory) Values(_ context.Context, key string, q store.ValueQuery) (values []store.Value, more bool, _ error) {
	var sizes []int64
	for _, v := range m.records.Get(key).values {
		if v.Group == q.Group && v.Position > q.AfterPosition {
			values, sizes = append(values, v), append(sizes, int64(len(v.Body)))
		}
	}
	count := q.Fit(sizes)
	return values[:count], count < len(values), nil
}

func (m memory) ValuesByName(_ context.Context, key string, q store.NameQuery) (values []store.Value, more bool, _ error) {
	from, to := q.Range()
	values = without(m.records.Get(key).values, func(v store.Value) bool {
		return v.Group != q.Group || v.Position <= q.AfterPosition || v.Name < from || v.Name >= to
	})
	slices.SortFunc(values, func(a, b store.Value) int { return cmp.Compare(a.Name, b.Name) })
	if q.Reverse {
		slices.Reverse(values)
	}
	sizes := make([]int64, len(values))
	for i, v := range values {
		sizes[i] = int64(len(v.Body))
	}
	count := q.Fit(sizes)
	return values[:count], count < len(values), nil
}

func (m memory) StatValues(_ context.Context, key, group string, names []string) (map[string]store.ValueStat, error) {
	stats := map[string]store.ValueStat{}
	for _, v := range m.records.Get(key).values {
		if v.Group == group && slices.Contains(names, v.Name) {
			stats[v.Name] = store.ValueStat{Position: v.Position, Size: int64(len(v.Body))}
		}
	}
	return stats, nil
}

func (m memory) NextGroup(_ context.Context, key, after string) (next string, _ error) {
	for _, v := range m.records.Get(key).values {
		if v.Group > after && (next == "" || v.Group < next) {
			next = v.Group
		}
	}
	return next, nil
}

func (m memory) EraseValues(_ context.Context, key string, throughPosition int64) (more bool, _ error) {
	r, count := m.records.Get(key), 0
	for count < min(len(r.values), eraseBatch) && r.values[count].Position <= throughPosition {
		count++
	}
	if count > 0 {
		r.values = r.values[count:]
		m.records.Put(key, r)
	}
	return count == eraseBatch, nil
}

func (m memory) RemoveExpired(_ context.Context, limit int) (removed int, _ error) {
	expired := func(v store.Value) bool { return !v.ExpiresAt.IsZero() && !v.ExpiresAt.After(m.db.Now()) }
	for key, r := range m.records.All() {
		for ; removed < limit && slices.ContainsFunc(r.values, expired); removed++ {
			group := r.values[slices.IndexFunc(r.values, expired)].Group
			r.values = without(r.values, func(v store.Value) bool { return v.Group == group })
			m.records.Put(key, r)
		}
	}
	return removed, nil
}
