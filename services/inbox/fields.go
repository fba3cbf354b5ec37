package inbox

import (
	"cmp"
	"math"
	"slices"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// priorities is indexed by the stored number, which is frozen.
var priorities = []sessionv1.Priority{
	sessionv1.Priority_PRIORITY_NOW, sessionv1.Priority_PRIORITY_NEXT, sessionv1.Priority_PRIORITY_LATER,
}

func itemsFromProto(sent []*inboxv1.Item) (items []store.Item, turnIDs []string, err error) {
	for _, item := range sent {
		priority := slices.Index(priorities, cmp.Or(item.GetPriority(), sessionv1.Priority_PRIORITY_NEXT))
		if priority < 0 {
			return nil, nil, fault.InvalidField.Errorf("priority %d is unknown", item.GetPriority())
		}
		items = append(items, store.Item{TurnID: item.GetTurnId(), Priority: priority, Seq: item.GetSeq()})
		turnIDs = append(turnIDs, item.GetTurnId())
	}
	return items, turnIDs, checkIDs("turnId", turnIDs...)
}

func itemsToProto(stored []store.Item) []*inboxv1.Item {
	items := make([]*inboxv1.Item, len(stored))
	for i, item := range stored {
		items[i] = &inboxv1.Item{TurnId: item.TurnID, Priority: priorities[item.Priority], Seq: item.Seq}
	}
	return items
}

func scopeAgent(tenant, agent string) (string, error) {
	if tenant != keys.DefaultTenant {
		if err := checkIDs("tenant", tenant); err != nil {
			return "", err
		}
	}
	return keys.Scope(tenant, agent), checkIDs("agent", agent)
}

func checkIDs(field string, ids ...string) error {
	for _, id := range ids {
		if err := check.ID(field, id); err != nil {
			return err
		}
	}
	return nil
}

func checkGeneration(generation int64) error {
	if generation < 0 || generation == math.MaxInt64 {
		return fault.InvalidField.Errorf("generation %d is out of range", generation)
	}
	return nil
}
