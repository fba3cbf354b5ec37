package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

func TestAWrongMediaTypeIsExplained(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	for _, mediaType := range []string{"", "application/x-www-form-urlencoded"} {
		response, body := p.postJSON(v1.TurnServiceSubmitProcedure, "{}", "Content-Type", mediaType)
		require.Equal(t, http.StatusUnsupportedMediaType, response.StatusCode)
		require.Contains(t, body, "Content-Type: application/json")
	}
	response, body := p.postJSON(v1.TurnServiceEventsProcedure, "{}")
	require.Equal(t, http.StatusUnsupportedMediaType, response.StatusCode)
	require.Contains(t, body, "GET /v1/sessions/{sessionId}/events")
}

func TestAValueOfTheWrongFormIsExplained(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	const submit, write, putTask = v1.TurnServiceSubmitProcedure, v1.HolderServiceAppendProcedure, v1.TaskServicePutTaskProcedure
	for _, c := range [][3]string{
		{submit, `{"sessionId": "s", "wait": 30}`, `wait must be seconds in a string, such as "30s"`},
		{submit, "\ufeff" + `{"wait": "1m", "priority": "NOW"}`, `wait must be seconds in a string, such as "30s"`},
		{submit, `{"priority": "NOW"}`, "priority must be one of PRIORITY_NOW, PRIORITY_NEXT, PRIORITY_LATER"},
		{submit, `{"session_id": 7}`, "session_id must be a string"},
		{submit, `{"mustExist": "yes"}`, "mustExist must be true or false"},
		{submit, `{"maxAttempts": 1.5}`, "maxAttempts must be a whole number"},
		{submit, `{"labels": {"a": 1}}`, "labels must be an object in which each value is a string"},
		{submit, `{"sesionId": "s"}`, `unknown field "sesionId"`},
		{submit, `{"wait": `, "unexpected"},
		{write, `{"messages": [{"role": "user"}]}`, "messages must be a list in which each item is a string"},
		{putTask, `{"task": "t"}`, "task must be an object"},
		{putTask, `{"task": {"owner": {"type": "user"}}}`, "task.owner.type must be one of PRINCIPAL_TYPE_USER"},
		{putTask, `{"task": {"startedAt": 0}}`, "task.startedAt must be a time"},
	} {
		response, body := p.postJSON(c[0], c[1])
		var refusal struct{ Message string }
		require.NoError(t, json.Unmarshal([]byte(body), &refusal))
		assert.Equal(t, http.StatusBadRequest, response.StatusCode, c[1])
		assert.Contains(t, refusal.Message, c[2])
	}
}
