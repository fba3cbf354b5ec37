package recordstest

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func (m memory) List(_ context.Context, f store.Filter) (rows []store.Row, _ error) {
	for key, r := range m.records.All() {
		tenant, _ := keys.Split(key)
		if tenant == f.Tenant && !r.row.Erased && f.Follows(r.row) &&
			(f.Owner == "" || f.Owner == r.row.Owner) && (f.Agent == "" || f.Agent == r.row.Agent) && hasLabels(r.row, f.Labels) {
			rows = append(rows, r.row)
		}
	}
	slices.SortFunc(rows, f.Compare)
	return rows[:min(len(rows), f.Limit)], nil
}

func hasLabels(row store.Row, document string) bool {
	var has, wanted map[string]string
	if json.Unmarshal([]byte(cmp.Or(row.Labels, "{}")), &has) != nil || json.Unmarshal([]byte(cmp.Or(document, "{}")), &wanted) != nil {
		return false
	}
	for name, value := range wanted {
		if found, ok := has[name]; !ok || found != value {
			return false
		}
	}
	return true
}

func (m memory) NextTenant(_ context.Context, after string) (next string, _ error) {
	for key := range m.records.All() {
		if tenant, _ := keys.Split(key); tenant > after && (next == "" || tenant < next) {
			next = tenant
		}
	}
	return next, nil
}

func (m memory) OwnerFileBytes(_ context.Context, tenant, owner string) (total int64, _ error) {
	for key, r := range m.records.All() {
		if itsTenant, _ := keys.Split(key); itsTenant == tenant && r.row.Owner == owner {
			total += r.row.FileBytes
		}
	}
	return total, nil
}
