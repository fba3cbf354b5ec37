package modeltest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

// The scenarios' checks of a history are only as good as these refusals.
func TestInvalidHistoriesAreRefused(t *testing.T) {
	const user = `{"role": "user", "content": "hi"}`
	for path, api := range map[string]struct{ field, call, result, invalid string }{
		"chat/completions": {
			"messages",
			`{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]}`,
			`{"role": "tool", "tool_call_id": "c", "content": "found"}`,
			`{"role": "assistant", "content": null}`,
		},
		"responses": {
			"input",
			`{"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}`,
			`{"type": "function_call_output", "call_id": "c", "output": "found"}`,
			`{"type": "reasoning", "id": "r"}`,
		},
		"messages": {
			"messages",
			`{"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "f", "input": {}}]}`,
			`{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "found"}]}`,
			`{"role": "assistant", "content": [{"type": "text", "text": ""}]}`,
		},
	} {
		t.Run(path, func(t *testing.T) {
			server := modeltest.Start(t, modeltest.Default)
			send := func(status int, history ...string) string {
				body := `{"` + api.field + `": [` + strings.Join(history, ",") + `]}`
				response, err := http.Post(server.URL+"/v1/"+path, "application/json", strings.NewReader(body))
				require.NoError(t, err)
				defer response.Body.Close()
				reply, err := io.ReadAll(response.Body)
				require.NoError(t, err)
				require.Equal(t, status, response.StatusCode, "%s\n%s", body, reply)
				return string(reply)
			}
			require.Contains(t, send(http.StatusOK, user, user), "You said: hi hi")
			require.Contains(t, send(http.StatusOK, user, api.call, api.result), "found")

			invalid := [][]string{
				{}, {user, api.call}, {user, api.result}, {user, api.call, user}, {user, api.call, user, api.result},
				{user, api.call, api.result, api.result}, {user, api.invalid, user},
			}
			for _, history := range invalid {
				send(http.StatusBadRequest, history...)
			}
			require.Len(t, server.Refusals(), len(invalid))
		})
	}
}
