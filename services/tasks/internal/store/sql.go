package store

import (
	"fmt"

	"aimon.example/sessiond.git/internal/storage/cas"
)

// What is here is valid in both SQL dialects.

// The revision keeps the reaper from ending a task whose heartbeat has just
// arrived, and a late heartbeat from reviving a task that has just ended.
const sqlSaveProgress = `UPDATE background_task SET revision = $3, state = $4, end_time = $5, last_heartbeat = $6
WHERE task_id = $1 AND revision = $2`

const (
	sqlRemove = `DELETE FROM background_task WHERE task_id = $1`
	sqlErase  = `DELETE FROM background_task WHERE tenant = $1 AND session_id = $2 AND generation <= $3`
	// sqlUnfinished is the predicate of the heartbeat index.
	sqlUnfinished = `state IN ('PENDING', 'RUNNING')`
)

// sqlConditions returns a condition for each filter that is set, and args with their values added.
// Leaving the others out of the text lets each combination have its own plan.
func sqlConditions(f Filter, args ...any) (conditions string, _ []any) {
	add := func(applies bool, column, value string) {
		if applies {
			args = append(args, value)
			conditions += fmt.Sprintf(" AND %s = $%d", column, len(args))
		}
	}
	add(true, "tenant", f.Tenant)
	add(f.SessionID != "", "session_id", f.SessionID)
	add(f.ContextID != "", "context_id", f.ContextID)
	add(f.State != "", "state", f.State)
	add(f.Owner != Owner{}, "coalesce(owner_type, '')", f.Owner.Type)
	add(f.Owner != Owner{}, "owner_id", f.Owner.ID)
	return conditions, args
}

func conflictUnlessChanged(rows int64, err error) error {
	if err == nil && rows == 0 {
		return cas.ErrConflict
	}
	return err
}
