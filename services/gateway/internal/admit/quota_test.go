package admit

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyIdleTenantsAreForgotten(t *testing.T) {
	tenants := NewTenants(Limits{}, OwnerLimits{}, Totals{})
	tenants.Of("gone").Open()()
	defer tenants.Of("waiting").Open()()
	for range 2 {
		tenants.Of("regular").Open()()
		require.NoError(t, tenants.ForgetIdle(t.Context()))
	}
	require.Equal(t, map[string]int64{"waiting": 0, "regular": 0}, maps.Collect(tenants.Parked()))
}

func TestATenantCannotTakeEveryPlace(t *testing.T) {
	// This is what 90% of a gibibyte gives.
	const capacity = 23_592
	tenants := NewTenants(Limits{MaxParked: 50_000}, OwnerLimits{}, Totals{Backlog: 1, Calls: capacity, Connections: capacity})
	park := func(name string) (parked int) {
		for tenant := tenants.Of(name); ; parked++ {
			if _, err := tenant.Park(true); err != nil {
				return parked
			}
			tenant.Open()
		}
	}
	first, second := park("first"), park("second")
	require.Greater(t, first, 2*10_000)
	require.Positive(t, second)
	require.Less(t, first+second, capacity)

	flooder := tenants.Of("flooder")
	for flooder.Shed() == nil {
		flooder.Open()
	}
	require.NoError(t, tenants.Of("quiet").Shed())
}
