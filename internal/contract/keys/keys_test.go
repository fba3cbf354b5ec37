package keys_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/keys"
)

func TestEachTenantAndIDHasItsOwnKey(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "a:b", "a/b", "ab", "a b"}
	seen := map[string]bool{}
	for _, tenant := range append(names, keys.DefaultTenant) {
		for _, id := range names {
			key := keys.Scope(tenant, id)
			require.False(t, seen[key], "%q", key)
			seen[key] = true
			require.NoError(t, keys.Validate(key))
			gotTenant, gotID := keys.Split(key)
			require.Equal(t, []string{tenant, id}, []string{gotTenant, gotID})
		}
	}
	require.Equal(t, "a", keys.Scope(keys.DefaultTenant, "a"))
}

func TestValidateRefusesWhatScopeCannotMake(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"", "\x1fa", "a\x1f", "a\x1fb\x1fc", "a\x00"} {
		require.Error(t, keys.Validate(key), "%q", key)
	}
}
