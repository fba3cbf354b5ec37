package idempotency

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheBacklogForgetsIdleTenants(t *testing.T) {
	b, now := &backlog{known: map[string][]string{}, lastActive: map[string]time.Time{}}, time.Now()
	work := map[string]workload{"agent": {running: 1}}
	b.remember(map[string]map[string]workload{"gone": work, "recent": work}, now)
	b.remember(map[string]map[string]workload{"recent": work}, now.Add(time.Hour))
	b.remember(nil, now.Add(idleTenantLife+time.Minute))
	require.Equal(t, map[string][]string{"recent": {"agent"}}, b.known)
	require.Len(t, b.lastActive, 1)
}
