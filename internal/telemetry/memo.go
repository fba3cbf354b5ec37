package telemetry

import (
	"maps"
	"sync"
	"sync/atomic"
)

// Memo returns a function that calls build once for each key. It is for the small, fixed
// sets of label values: a hit takes no lock and allocates nothing, and a miss copies the map.
func Memo[K comparable, V any](build func(K) V) func(K) V {
	var (
		building sync.Mutex
		built    atomic.Pointer[map[K]V]
	)
	built.Store(&map[K]V{})
	return func(key K) V {
		if value, ok := (*built.Load())[key]; ok {
			return value
		}
		building.Lock()
		defer building.Unlock()
		value, ok := (*built.Load())[key]
		if !ok {
			value = build(key)
			next := maps.Clone(*built.Load())
			next[key] = value
			built.Store(&next)
		}
		return value
	}
}
