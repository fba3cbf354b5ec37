package keys_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A key gives its tenant and id back, so no choice of valid ids spells another tenant's key.
func FuzzScope(f *testing.F) {
	f.Add("acme", "s1")
	f.Add("", "acme"+keys.Separator+"s1")
	f.Add("a", keys.Separator)
	f.Add("세션", "\u0085")
	f.Fuzz(func(t *testing.T, tenant, id string) {
		if sessionmodel.ValidateID(id) == nil && (tenant == keys.DefaultTenant || sessionmodel.ValidateID(tenant) == nil) {
			key := keys.Scope(tenant, id)
			require.NoError(t, keys.Validate(key))
			gotTenant, gotID := keys.Split(key)
			require.Equal(t, []string{tenant, id}, []string{gotTenant, gotID})
		}
		if key := tenant + id; keys.Validate(key) == nil {
			tenant, id := keys.Split(key)
			require.NoError(t, sessionmodel.ValidateID(id))
			require.Equal(t, key, keys.Scope(tenant, id))
		}
	})
}
