// Package keys scopes ids by tenant. The default tenant's keys are the bare ids.
package keys

import (
	"cmp"
	"strings"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

// DefaultTenant is the tenant of every request that names none.
const DefaultTenant = ""

// DefaultTenantName is what tokens, logs and metrics call the default tenant.
const DefaultTenantName = "default"

// TenantNamed returns the tenant, as keys have it, that goes by a name.
func TenantNamed(name string) string {
	if name == DefaultTenantName {
		return DefaultTenant
	}
	return name
}

// NameOfTenant undoes TenantNamed.
func NameOfTenant(tenant string) string { return cmp.Or(tenant, DefaultTenantName) }

// Separator joins the parts of a key. No valid id holds a control character,
// so no choice of ids makes two keys collide.
const Separator = "\x1f"

// Scope returns the key of a tenant's session, agent or task.
func Scope(tenant, id string) string {
	if tenant == DefaultTenant {
		return id
	}
	return tenant + Separator + id
}

// Split undoes Scope.
func Split(key string) (tenant, id string) {
	if tenant, id, scoped := strings.Cut(key, Separator); scoped {
		return tenant, id
	}
	return DefaultTenant, key
}

// Validate checks that Scope could have made key from valid ids.
func Validate(key string) error {
	for _, part := range strings.SplitN(key, Separator, 2) {
		if err := sessionmodel.ValidateID(part); err != nil {
			return err
		}
	}
	return nil
}
