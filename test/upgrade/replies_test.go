package upgrade

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// replies is what the public API said of a dump's data, in the version that wrote it.
type replies struct {
	BeforeDelete counters `json:"beforeDelete"`
	// Reads holds each reply as decoded JSON, by the name of its call.
	Reads map[string]any `json:"reads"`
}

// counters are the values of a deleted session that its id must never have again.
type counters struct {
	Fence   int64  `json:"fence"`
	Version int64  `json:"version"`
	TurnID  string `json:"turnId"`
}

// encode gives each reply a line.
func (r replies) encode(t *testing.T) string {
	compact := func(value any) []byte {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return text
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(r.Reads)) {
		lines = append(lines, fmt.Sprintf("%s: %s", compact(name), compact(r.Reads[name])))
	}
	return fmt.Sprintf("{\"beforeDelete\": %s, \"reads\": {\n%s\n}}\n", compact(r.BeforeDelete), strings.Join(lines, ",\n"))
}

func decodeReplies(t *testing.T, text string) (r replies) {
	require.NoError(t, json.Unmarshal([]byte(text), &r))
	require.NotEmpty(t, r.Reads)
	return r
}

func readEverything(s server, format int) map[string]any {
	reads := map[string]any{}
	for _, a := range s.admins {
		keep := func(name string, reply proto.Message) {
			// With its zero values spelled out, a reply also says which fields must stay empty.
			text, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(reply)
			require.NoError(a.t, err)
			var value any
			require.NoError(a.t, json.Unmarshal(text, &value))
			reads[a.tenant+": "+name] = value
		}
		records := call(a, a.ListRecords, new(v1.ListRecordsRequest))
		for _, record := range records.GetRecords() {
			if record.GetSessionId() == scheduled {
				record.Activity = v1.Activity_ACTIVITY_UNSPECIFIED // It changes when its time comes.
			}
		}
		keep("records", records)
		keep("records by label", call(a, a.ListRecords, &v1.ListRecordsRequest{Labels: map[string]string{"team": "a"}}))
		keep("records by agent", call(a, a.ListRecords, &v1.ListRecordsRequest{Agent: agentOf(queued)}))
		keep("tasks", call(a, a.ListTasks, new(v1.ListTasksRequest)))
		keep("tasks by session", call(a, a.ListTasks, &v1.ListTasksRequest{SessionId: queued}))
		keep("tasks by context", call(a, a.ListTasks, &v1.ListTasksRequest{ContextId: "context-1"}))
		for _, record := range records.GetRecords() {
			readSession(a, record.GetSessionId(), keep)
		}
		if format >= 2 {
			readConversations(a, keep)
		}
	}
	return reads
}

func readSession(a admin, id string, keep func(string, proto.Message)) {
	turns := call(a, a.ListTurns, &v1.ListTurnsRequest{SessionId: id})
	keep(id+": turns", turns)
	for i, turn := range turns.GetTurns() {
		if turn.GetEndedAt() == nil {
			continue // Its stream would not end.
		}
		for j, event := range a.events(&v1.EventsRequest{SessionId: id, TurnId: turn.GetTurnId()}, math.MaxInt) {
			keep(fmt.Sprintf("%s: turn %d, event %d", id, i+1, j+1), event)
		}
	}
	keep(id+": transcript", call(a, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: id, WithRecord: true}))
	if id != scheduled { // That one's changes when its time comes.
		keep(id+": status", a.status(id))
	}
}

func readConversations(a admin, keep func(string, proto.Message)) {
	keep("turns", call(a, a.ListTurns, &v1.ListTurnsRequest{Brief: true}))
	keep("waiting turns", call(a, a.ListTurns, &v1.ListTurnsRequest{Brief: true, Waiting: true}))
	keep("turns by owner", call(a, a.ListTurns, &v1.ListTurnsRequest{Owner: owner}))
	owned := call(a, a.ListRecords, &v1.ListRecordsRequest{Owner: owner, Order: v1.Order_ORDER_RECENT})
	keep("records by owner", owned)
	for _, id := range each(owned.GetRecords(), (*v1.SessionRecord).GetSessionId) {
		keep(id+": all messages", call(a, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: id, View: v1.View_VIEW_ALL}))
		keep(id+": values", call(a, a.ListValues, &v1.ListValuesRequest{SessionId: id}))
		keep(id+": files", call(a, a.ListFiles, &v1.ListFilesRequest{SessionId: id}))
	}
}

func requireSameReplies(t *testing.T, then replies, now map[string]any) {
	require.Equal(t, slices.Sorted(maps.Keys(then.Reads)), slices.Sorted(maps.Keys(now)))
	for name, want := range then.Reads {
		dropAddedFields(want, now[name])
		require.Equal(t, want, now[name], name)
	}
}

// dropAddedFields takes out of a reply the fields that the API has gained since the old one.
func dropAddedFields(old, reply any) {
	switch reply := reply.(type) {
	case map[string]any:
		old, _ := old.(map[string]any)
		for name, value := range reply {
			if oldValue, known := old[name]; !known {
				delete(reply, name)
			} else if name != "labels" { // A label's name is data.
				dropAddedFields(oldValue, value)
			}
		}
	case []any:
		old, _ := old.([]any)
		for i := range min(len(old), len(reply)) {
			dropAddedFields(old[i], reply[i])
		}
	}
}
