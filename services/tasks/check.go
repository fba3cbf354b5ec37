package tasks

import (
	"cmp"
	"strings"
	"unicode/utf8"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// maxNameBytes keeps an index entry of a tenant, a name and a key within PostgreSQL's 2,704 bytes.
const maxNameBytes = 1024

func taskKey(tenant, taskID string) (string, error) {
	return keys.Scope(tenant, taskID), cmp.Or(checkTenant(tenant), check.ID("taskId", taskID))
}

func checkTask(task *sessionv1.Task) error {
	return cmp.Or(
		checkFilterable(task),
		checkName("executionId", task.GetExecutionId()),
		checkText("name", task.GetName()),
		checkText("description", task.GetDescription()),
		checkText("lostInput", task.GetLostInput()),
		checkText("owner.displayName", task.GetOwner().GetDisplayName()),
		check.Time("startedAt", task.GetStartedAt()),
		check.Time("endedAt", task.GetEndedAt()),
		check.Time("lastHeartbeatAt", task.GetLastHeartbeatAt()),
	)
}

// filterable is what a task and a request to list tasks have in common.
type filterable interface {
	GetSessionId() string
	GetContextId() string
	GetState() sessionv1.TaskState
	GetOwner() *sessionv1.Principal
}

func checkFilterable(f filterable) error {
	return cmp.Or(
		checkName("sessionId", f.GetSessionId()),
		checkName("contextId", f.GetContextId()),
		checkName("owner.id", f.GetOwner().GetId()),
		checkEnum("state", stateNames, f.GetState()),
		checkEnum("owner.type", ownerTypeNames, f.GetOwner().GetType()),
	)
}

func checkTenant(tenant string) error {
	if tenant == keys.DefaultTenant {
		return nil
	}
	return check.ID("tenant", tenant)
}

// checkName admits what every store can compare and index.
func checkName(field, name string) error {
	if len(name) > maxNameBytes {
		return fault.InvalidField.Errorf("%s is %d bytes long, over the limit of %d", field, len(name), maxNameBytes)
	}
	if strings.ContainsRune(name, 0) {
		return fault.InvalidField.Errorf("%s holds a NUL", field)
	}
	return checkText(field, name)
}

func checkText(field, text string) error {
	if !utf8.ValidString(text) {
		return fault.InvalidField.Errorf("%s is not valid UTF-8", field)
	}
	return nil
}

func checkEnum[Enum ~int32](field string, names map[Enum]string, value Enum) error {
	if value != 0 && names[value] == "" {
		return fault.InvalidField.Errorf("%s %d is unknown", field, value)
	}
	return nil
}
