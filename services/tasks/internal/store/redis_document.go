package store

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// redisDocument is a task's stored JSON. Its names are frozen.
type redisDocument struct {
	TaskID       string     `json:"taskId"`
	SubagentName string     `json:"subagentName"`
	Description  string     `json:"description"`
	State        string     `json:"state"`
	OutputOffset int64      `json:"outputOffset"`
	Owner        redisOwner `json:"owner,omitzero"`
	ContextID    string     `json:"contextId,omitzero"`
	StartedAt    *time.Time `json:"startTime,omitempty"`
	EndedAt      *time.Time `json:"endTime,omitempty"`
	HeartbeatAt  *time.Time `json:"lastHeartbeat,omitempty"`

	SessionID   string     `json:"sessionId,omitzero"`
	Generation  int64      `json:"generation,omitzero"`
	ExecutionID string     `json:"executionId,omitzero"`
	LostInput   string     `json:"lostInput,omitzero"`
	NoticeDueAt *time.Time `json:"noticeDue,omitempty"`

	// Unknown keeps, through a change of progress, the keys that this version does not know.
	Unknown jsontext.Value `json:",embed"`
}

type redisOwner struct {
	Type        string `json:"type"`
	ID          string `json:"id"`
	DisplayName string `json:"displayName"`
}

func newRedisDocument(t *Task) *redisDocument {
	d := &redisDocument{
		TaskID: t.Key, SubagentName: t.SubagentName, Description: t.Description, OutputOffset: t.OutputOffset,
		Owner: redisOwner{t.Owner.Type, t.Owner.ID, t.OwnerName}, ContextID: t.ContextID, StartedAt: inUTC(t.StartedAt),
		SessionID: t.SessionID, Generation: t.Generation, ExecutionID: t.ExecutionID, LostInput: t.LostInput,
	}
	d.setProgress(t.Progress)
	return d
}

func (d *redisDocument) setProgress(p Progress) {
	d.State, d.EndedAt, d.HeartbeatAt, d.NoticeDueAt = p.State, inUTC(p.EndedAt), inUTC(p.HeartbeatAt), inUTC(p.NoticeDueAt)
}

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

// Another implementation may have written half of a surrogate pair.
var redisJSON = jsontext.AllowInvalidUTF8(true)

func (d *redisDocument) encode() ([]byte, error) { return json.Marshal(d, redisJSON) }

func decodeRedisDocument(key string, text []byte) (*redisDocument, error) {
	d := new(redisDocument)
	if err := json.Unmarshal(text, d, redisJSON); err != nil {
		_, id := keys.Split(key)
		return nil, fault.UnknownFormat.Errorf("task %q is stored in a form that this sessiond cannot read: %v", id, err)
	}
	return d, nil
}

func (d *redisDocument) task(key string, revision int64) *Task {
	tenant, _ := keys.Split(key)
	return &Task{
		Key: key, Tenant: tenant, SessionID: d.SessionID, Generation: d.Generation, ExecutionID: d.ExecutionID, ContextID: d.ContextID,
		Owner: Owner{d.Owner.Type, d.Owner.ID}, OwnerName: d.Owner.DisplayName, SubagentName: d.SubagentName, Description: d.Description,
		OutputOffset: d.OutputOffset, StartedAt: d.StartedAt, LostInput: d.LostInput,
		Progress: Progress{Revision: revision, State: d.State, EndedAt: d.EndedAt, HeartbeatAt: d.HeartbeatAt, NoticeDueAt: d.NoticeDueAt},
	}
}
