package inbox

import (
	"cmp"
	"math"

	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/keys"
)

func scopeAgent(tenant, agent string) (string, error) {
	return keys.Scope(tenant, agent), cmp.Or(check.OptionalID("tenant", tenant), check.ID("agent", agent))
}

func checkGeneration(generation int64) error {
	return check.That(generation >= 0 && generation < math.MaxInt64, "generation %d is out of range", generation)
}
