package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
)

func TestPageTokensNameNothingOutOfReach(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin := p.as(keys.Create("acme", auth.Admin))
	var want []string
	for i, agent := range []string{"theirs", "theirs", "theirs", "mine", "mine", "mine", "theirs", "mine", "theirs", "theirs"} {
		id := fmt.Sprint(i, "-", agent)
		admin.on(id).forAgent(agent).submit("input")
		call(admin, admin.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: id, SessionId: id}})
		if agent == "mine" {
			want = append(want, id)
		}
	}

	for _, agents := range [][]string{{"mine"}, {"mine", "mine too"}} {
		narrow := p.as(keys.Create("acme", auth.Caller, agents...))
		for name, list := range map[string]func(size int32, token string) ([]string, string){
			"records": func(size int32, token string) ([]string, string) {
				page := call(narrow, narrow.ListRecords, &v1.ListRecordsRequest{PageSize: size, PageToken: token})
				return each(page.GetRecords(), (*v1.SessionRecord).GetSessionId), page.GetNextPageToken()
			},
			"tasks": func(size int32, token string) ([]string, string) {
				page := call(narrow, narrow.ListTasks, &v1.ListTasksRequest{PageSize: size, PageToken: token})
				return each(page.GetTasks(), (*v1.Task).GetTaskId), page.GetNextPageToken()
			},
		} {
			for _, size := range []int32{1, 2, 3, 7} {
				var listed []string
				for token, more := "", true; more; more = token != "" {
					var ids []string
					ids, token = list(size, token)
					require.LessOrEqual(t, len(ids), int(size))
					decoded, err := base64.RawURLEncoding.DecodeString(token)
					require.NoError(t, err)
					require.NotContains(t, string(decoded), "theirs", name)
					listed = append(listed, ids...)
				}
				require.Equal(t, want, listed, name)
			}
		}
	}
}
