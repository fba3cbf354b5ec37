package upgrade

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// These scenes are in the dumps from format 2 on.
const (
	conversation = "conversation" // It has an owner, a title, a summary, values and files, and its owner has answered a wait.
	fork         = "fork"         // A copy of it, without its last message.

	owner, photo = "owner {세션}", `a "photo"/1.jpg`
)

var photoContent = []byte("\xff\xd8\x00" + awkwardText)

func (a admin) file(method, sessionID, name string, content []byte) []byte {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.ctx, method, a.url+"/v1/sessions/"+url.PathEscape(sessionID)+"/files/"+url.PathEscape(name), bytes.NewReader(content))
	require.NoError(a.t, err)
	response, err := a.http.Do(request)
	require.NoError(a.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	require.Less(a.t, response.StatusCode, http.StatusMultipleChoices, string(body))
	return body
}

func (a admin) entries(sessionID string) []*v1.TranscriptEntry {
	a.t.Helper()
	return call(a, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: sessionID, View: v1.View_VIEW_ALL}).GetEntries()
}

func each[T, U any](items []T, field func(T) U) (fields []U) {
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}

func forkRequest() *v1.ForkRecordRequest {
	return &v1.ForkRecordRequest{SessionId: conversation, NewSessionId: fork, ThroughSeq: new(int32(3)), View: v1.View_VIEW_ALL}
}

func writeConversation(a admin) {
	turnID := a.submit(&v1.SubmitRequest{SessionId: conversation, Input: "hi", Owner: owner, Title: "Trip to 서울"}).GetTurnId()
	a.file(http.MethodPut, conversation, photo, photoContent)
	a.file(http.MethodPut, conversation, "empty", nil)
	claim := a.claim(conversation)
	a.next(claim)
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Outcome: v1.TurnState_TURN_STATE_SUSPENDED, Waits: []*v1.Wait{{Name: "share", ForOwner: true, Grant: "sharing"}},
		Messages: []string{"1", "2", "3", "4"}, Compaction: &v1.Compaction{ThroughSeq: 2, Messages: []string{awkwardMessage}},
		Values: map[string][]byte{"a/1": photoContent, "a/2": nil},
	})
	a.release(claim)
	user := a.as(call(a, a.CreateUserToken, &v1.CreateUserTokenRequest{Owner: owner, Agents: []string{agentOf(conversation)}}).GetToken())
	call(a, user.Answer, &v1.AnswerRequest{SessionId: conversation, TurnId: turnID, Name: "share", Answer: "yes", Remember: v1.Scope_SCOPE_SESSION})
	call(a, a.ForkRecord, forkRequest())
}

func continueConversation(a admin) {
	t, claim := a.t, a.claimNext(conversation)
	refused(a, fault.OwnerMismatch, a.Submit, &v1.SubmitRequest{SessionId: conversation, Agent: agentOf(conversation), Input: "hi", Owner: "another"})
	require.True(t, call(a, a.ListGrants, &v1.ListGrantsRequest{SessionId: conversation}).GetGrants()[0].GetByOwner())
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: a.next(claim).GetTurnId(), Messages: []string{"5"}, Compaction: &v1.Compaction{ThroughSeq: 2, Messages: []string{`"again"`}},
		RemoveValues: []string{"a/1"},
	})
	require.Equal(t, []string{`"again"`, "4", "5"}, a.messages(conversation))
	require.Len(t, call(a, a.ListValues, &v1.ListValuesRequest{SessionId: conversation}).GetValues(), 1)
	require.Equal(t, photoContent, a.file(http.MethodGet, conversation, photo, nil))
	call(a, a.DeleteFile, &v1.DeleteFileRequest{SessionId: conversation, Name: photo})
	require.Zero(t, a.record(conversation).GetFileBytes())

	require.Equal(t, fork, call(a, a.ForkRecord, forkRequest()).GetRecord().GetSessionId())
	require.Equal(t, []string{awkwardMessage, "3"}, a.messages(fork))
	require.Equal(t, photoContent, a.file(http.MethodGet, fork, photo, nil))
	require.EqualValues(t, 2, call(a, a.DeleteOwner, &v1.DeleteOwnerRequest{Owner: owner}).GetDeleted())
}

func TestSessionsOfTheFirstFormatBecomeConversations(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store := d.newStore(t)
		d.load(t, store, readFile(t, d.file(1, d.extension)))
		migrate(t, store, false)
		s := serve(t, store)
		for _, a := range s.admins {
			records := call(a, a.ListRecords, new(v1.ListRecordsRequest)).GetRecords()
			requireListedByRecency(a, records)
			requireTurnsListed(a, records)
		}
		renameCompactAndFork(s.admins[0])
	})
}

// recent pages through the tenant's sessions.
func (a admin) recent() (ids []string) {
	for request := (&v1.ListRecordsRequest{Order: v1.Order_ORDER_RECENT, PageSize: 2}); ; {
		page := call(a, a.ListRecords, request)
		ids = append(ids, each(page.GetRecords(), (*v1.SessionRecord).GetSessionId)...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return ids
		}
	}
}

func requireListedByRecency(a admin, records []*v1.SessionRecord) {
	for _, record := range records {
		require.Equal(a.t, record.GetUpdatedAt().AsTime(), record.GetActiveAt().AsTime(), record.GetSessionId())
	}
	slices.SortFunc(records, func(x, y *v1.SessionRecord) int { return y.GetActiveAt().AsTime().Compare(x.GetActiveAt().AsTime()) })
	require.Equal(a.t, each(records, (*v1.SessionRecord).GetSessionId), a.recent())
}

func requireTurnsListed(a admin, records []*v1.SessionRecord) {
	var all []*v1.Turn
	for _, record := range records {
		all = append(all, a.turns(record.GetSessionId())...)
	}
	for _, request := range []*v1.ListTurnsRequest{
		{}, {State: v1.TurnState_TURN_STATE_QUEUED}, {State: v1.TurnState_TURN_STATE_RUNNING}, {State: v1.TurnState_TURN_STATE_FAILED}, {Agent: agentOf(finished)},
	} {
		want := slices.DeleteFunc(slices.Clone(all), func(turn *v1.Turn) bool {
			return cmp.Or(request.GetState(), turn.GetState()) != turn.GetState() || request.GetAgent() != "" && request.GetAgent() != agentOf(turn.GetSessionId())
		})
		var listed []*v1.Turn
		request.PageSize = 3
		for more := true; more; more = request.GetPageToken() != "" {
			page := call(a, a.ListTurns, request)
			listed, request.PageToken = append(listed, page.GetTurns()...), page.GetNextPageToken()
		}
		require.ElementsMatch(a.t, each(want, (*v1.Turn).GetTurnId), each(listed, (*v1.Turn).GetTurnId), request)
		require.True(a.t, slices.IsSortedFunc(listed, func(x, y *v1.Turn) int { return y.GetCreatedAt().AsTime().Compare(x.GetCreatedAt().AsTime()) }), listed)
		for _, turn := range listed {
			require.Equal(a.t, agentOf(turn.GetSessionId()), turn.GetAgent())
		}
	}
}

func renameCompactAndFork(a admin) {
	t, order, before := a.t, a.recent(), a.entries(finished)
	call(a, a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: finished, Title: new("Old")})
	call(a, a.Compact, &v1.CompactRequest{Claim: a.claim(finished), ThroughSeq: 2, Messages: []string{`"shorter"`}})
	require.Equal(t, order, a.recent())

	copied := call(a, a.ForkRecord, &v1.ForkRecordRequest{SessionId: finished, NewSessionId: deleted}).GetRecord()
	require.Equal(t, "Old", copied.GetTitle())
	for _, id := range []string{finished, deleted} {
		require.Equal(t, []string{`"shorter"`, awkwardMessage}, a.messages(id))
		require.Equal(t, each(before, (*v1.TranscriptEntry).String), each(a.entries(id), (*v1.TranscriptEntry).String))
	}
	a.submit(&v1.SubmitRequest{SessionId: forgotten, Input: "back"})
	others := slices.DeleteFunc(order, func(id string) bool { return id == forgotten })
	require.Equal(t, append([]string{forgotten, deleted}, others...), a.recent())
}
