package sessionmodel

import "fmt"

// PrincipalType says what kind of party a [Principal] is. The values are stored.
type PrincipalType string

// The kinds of principal.
const (
	PrincipalUser    PrincipalType = "USER"
	PrincipalGroup   PrincipalType = "GROUP"
	PrincipalSystem  PrincipalType = "SYSTEM"
	PrincipalService PrincipalType = "SERVICE"
)

// Principal is the party that submitted a turn or owns a task.
type Principal struct {
	Type        PrincipalType
	ID          string
	DisplayName string
}

// Validate checks that the type is known and that the id passes [ValidateID].
func (p Principal) Validate() error {
	switch p.Type {
	case PrincipalUser, PrincipalGroup, PrincipalSystem, PrincipalService:
	default:
		return fmt.Errorf("type %.32q is not USER, GROUP, SYSTEM or SERVICE", p.Type)
	}
	if err := ValidateID(p.ID); err != nil {
		return fmt.Errorf("id %w", err)
	}
	return nil
}
