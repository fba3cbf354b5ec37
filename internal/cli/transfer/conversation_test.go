package transfer_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const photo = `a "photo"/세션.jpg`

func (s site) file(method, id, name string, content []byte) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+"/v1/sessions/"+url.PathEscape(id)+"/files/"+url.PathEscape(name), bytes.NewReader(content))
	require.NoError(s.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Less(s.t, response.StatusCode, http.StatusMultipleChoices, "%.200s", body)
	return body
}

// converse gives an owner a session with a turn, a summary of two messages, two values and two files, and returns its claim.
func (s site) converse(id, owner string, photoContent []byte) string {
	ctx := s.t.Context()
	_, err := s.records.CreateRecord(ctx, &sessionv1.CreateRecordRequest{SessionId: id, Agent: "a", Owner: owner, Title: "Trip to 서울"})
	require.NoError(s.t, err)
	claim := s.claim(id, nil)
	begun, err := s.holders.BeginTurn(ctx, &sessionv1.BeginTurnRequest{Claim: claim, Input: "hi"})
	require.NoError(s.t, err)
	_, err = s.holders.CompleteTurn(ctx, &sessionv1.CompleteTurnRequest{
		Claim: claim, TurnId: begun.GetTurn().GetTurnId(), Messages: []string{"1", "2", "3", "4"},
		Compaction: &sessionv1.Compaction{ThroughSeq: 3, Messages: oddMessages}, Values: map[string][]byte{"a": []byte("\x00\xff"), "세션/$": nil},
	})
	require.NoError(s.t, err)
	s.file(http.MethodPut, id, photo, photoContent)
	s.file(http.MethodPut, id, "empty", nil)
	return claim
}

// shown returns what the API says of a session that converse has made, but for its files' content.
func (s site) shown(id, owner string) (replies []proto.Message) {
	ctx := s.t.Context()
	keep := func(reply proto.Message, err error) {
		require.NoError(s.t, err)
		replies = append(replies, reply)
	}
	keep(s.records.ReadTranscript(ctx, &sessionv1.ReadTranscriptRequest{SessionId: id, WithRecord: true}))
	keep(s.records.ReadTranscript(ctx, &sessionv1.ReadTranscriptRequest{SessionId: id, View: sessionv1.View_VIEW_ALL}))
	keep(s.records.ListValues(ctx, &sessionv1.ListValuesRequest{SessionId: id}))
	keep(s.records.ListFiles(ctx, &sessionv1.ListFilesRequest{SessionId: id}))
	keep(s.records.ListRecords(ctx, &sessionv1.ListRecordsRequest{Owner: owner, Order: sessionv1.Order_ORDER_RECENT}))
	keep(s.turns.ListTurns(ctx, &sessionv1.ListTurnsRequest{Owner: owner}))
	return replies
}

func TestAConversationSurvivesAMoveFromAndToEachBackend(t *testing.T) {
	t.Parallel()
	content := make([]byte, 2*limits.FileChunkBytes+1)
	_, _ = rand.Read(content)
	testdb.Each(t, func(t *testing.T, fromURL string) {
		source := start(t, fromURL)
		source.converse("old", "ann", nil)
		source.converse("s", "ann", content)
		file, want := source.export(), source.shown("s", "ann")
		require.Len(t, want[len(want)-1].(*sessionv1.ListTurnsResponse).GetTurns(), 2)

		testdb.Each(t, func(t *testing.T, toURL string) {
			target := start(t, toURL)
			require.Equal(t, "2+0 moved, 0+0 skipped", target.load(file, false))
			require.True(t, file == target.export())
			for i, got := range target.shown("s", "ann") {
				require.True(t, proto.Equal(want[i], got), "%v\n%v", want[i], got)
			}
			require.True(t, bytes.Equal(content, target.file(http.MethodGet, "s", photo, nil)))

			_, err := target.holders.Compact(t.Context(), &sessionv1.CompactRequest{Claim: target.claim("s", nil), ThroughSeq: 1, Messages: []string{"0"}})
			require.NoError(t, err)
			require.Equal(t, []string{"0", oddMessages[1], "4"}, target.messages("s"))
		})
	})
}

func TestFilesAndValuesLargerThanAPageMove(t *testing.T) {
	t.Parallel()
	source, target := start(t, memory), start(t, memory)
	content := make([]byte, 2*limits.TextBytes+7)
	_, _ = rand.Read(content)
	claim, values := source.converse("s", "ann", content), map[string][]byte{"large": content[:limits.TextBytes]}
	for i := range limits.KeysPerWrite - 1 {
		values[fmt.Sprint(i)] = nil
	}
	_, err := source.holders.PutValues(t.Context(), &sessionv1.PutValuesRequest{Claim: claim, Values: values})
	require.NoError(t, err)
	for i := range 101 {
		source.file(http.MethodPut, "s", fmt.Sprint("small ", i), content[:i])
	}
	file, o := source.exportOf(transfer.Selection{})
	require.EqualValues(t, 103, o.Files.Load())
	require.Equal(t, limits.KeysPerWrite+2, strings.Count(file, `"key":`))
	require.Equal(t, "1+0 moved, 0+0 skipped", target.load(file, false))
	require.True(t, file == target.export())
	require.True(t, bytes.Equal(content, target.file(http.MethodGet, "s", photo, nil)))
}

func TestAnExportIsOfOneMomentOfAConversation(t *testing.T) {
	t.Parallel()
	put := func(key string, remove ...string) func(site, string) error {
		return func(s site, claim string) error {
			_, err := s.holders.PutValues(s.t.Context(), &sessionv1.PutValuesRequest{Claim: claim, Values: map[string][]byte{key: []byte("new")}, Remove: remove})
			return err
		}
	}
	upload := func(name string) func(site, string) error {
		return func(s site, _ string) error {
			s.file(http.MethodPut, "s", name, []byte("new"))
			return nil
		}
	}
	for name, c := range map[string]struct {
		change      func(s site, claim string) error
		startsAgain bool
	}{
		"a new value": {put("b"), false}, "a replaced value": {put("a"), true}, "a removed value": {put("b", "a"), true},
		"a new file": {upload("new"), false}, "a replaced file": {upload(photo), true},
		"a deleted file": {func(s site, _ string) error {
			_, err := s.records.DeleteFile(s.t.Context(), &sessionv1.DeleteFileRequest{SessionId: "s", Name: "empty"})
			return err
		}, true},
		"a new summary": {func(s site, claim string) error {
			_, err := s.holders.Compact(s.t.Context(), &sessionv1.CompactRequest{Claim: claim, ThroughSeq: 3, Messages: []string{"0"}})
			return err
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := apptest.Start(t, memory).URL
			source := dial(t, url, http.DefaultTransport)
			claim := source.converse("s", "ann", []byte("old"))
			source.append(claim, slices.Repeat([]string{"0"}, limits.PageSize)...)
			want := source.export()
			var once sync.Once
			got := dial(t, url, afterCall(func(method string) {
				if method == "ExportRecord" {
					once.Do(func() { assert.NoError(t, c.change(source, claim)) })
				}
			})).export()
			if c.startsAgain {
				want = source.export()
			}
			require.Equal(t, want, got)
		})
	}
}

func TestADamagedOrOversizedConversationReplacesNothing(t *testing.T) {
	t.Parallel()
	source := start(t, memory)
	source.converse("s", "ann", []byte("content"))
	file := source.export()
	line := func(pattern string) string { return regexp.MustCompile(`.*` + pattern + `.*\n`).FindString(file) }
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	summary, value, content := line(`"summary"`), line(`"key"`), line(`"fileContent"`)
	refuses := func(target site, file, want string) {
		t.Helper()
		before := target.export()
		require.Regexp(t, `^0\+0 moved, 0\+0 skipped; line \d+: session "s" is left out: .*`+want, target.load(file, true))
		require.Equal(t, before, target.export())
	}
	for want, damage := range map[string][2]string{
		"does not have its sha256":   {encoded("content"), encoded("contenu")},
		"has 8 bytes where 7":        {encoded("content"), encoded("contents")},
		"lacks 7 bytes":              {content, ""},
		"follows no file":            {content, content + content},
		"must not come after":        {value, value + value},
		"summary.seq is 1 where 2":   {summary, summary + summary},
		"before all other values":    {summary, value + summary},
		"larger than the record's":   {`"fileBytes":"7"`, `"fileBytes":"6"`},
		"lack 1 of the record's":     {`"fileBytes":"7"`, `"fileBytes":"8"`},
		"compactedCount go together": {`"compactedCount":3`, `"compactedCount":0`},
		"record.owner":               {`"owner":"ann"`, `"owner":"\u0001ann"`},
	} {
		refuses(source, strings.Replace(file, damage[0], damage[1], 1), want)
	}

	for flag, want := range map[string]string{
		"--max-session-file-bytes=6": "6 bytes", "--max-owner-file-bytes=6": "owner's files", "--max-session-files=1": "1 files", "--max-value-bytes=100": "values would be",
	} {
		target := start(t, memory, flag)
		refuses(target, file, want)
		target.load(sessionLines("s", "1")+endLine, false)
		refuses(target, file, want)
	}
	exact := start(t, memory, "--max-owner-file-bytes=7")
	for range 2 {
		require.Equal(t, "1+0 moved, 0+0 skipped", exact.load(file, true), "what it replaces does not count")
	}
}

func TestTheGatewayVerifiesAFileThatComesInManyCalls(t *testing.T) {
	t.Parallel()
	source, target := start(t, memory), start(t, memory)
	source.converse("s", "ann", make([]byte, limits.FileChunkBytes+1))
	page, err := source.records.ExportRecord(t.Context(), &sessionv1.ExportRecordRequest{SessionId: "s"})
	require.NoError(t, err)
	values := page.GetValues()
	last := slices.IndexFunc(values, func(v *sessionv1.ExportedValue) bool { return len(v.GetFileContent()) == 1 })
	first := &sessionv1.ImportRecordRequest{
		SessionId: "s", ImportId: "abandoned", Record: page.GetRecord(), LastTurn: page.GetLastTurn(), Entries: page.GetEntries(),
		ValueCount: int32(len(values)), Values: values[:last],
	}
	for _, first.ImportId = range []string{"abandoned", "i"} {
		_, err = target.importPart(first)
		require.NoError(t, err)
	}
	rest := &sessionv1.ImportRecordRequest{SessionId: "s", ImportId: "i", ValuesBefore: int32(last), Values: values[last:]}
	values[last].GetFileContent()[0] = 1
	_, err = target.importPart(rest)
	servicetest.RequireReason(t, fault.InvalidField, err)
	values[last].GetFileContent()[0] = 0
	complete, err := target.importPart(rest)
	require.NoError(t, err)
	require.True(t, complete)
	require.Equal(t, append(slices.Clone(oddMessages), "4"), target.messages("s"))
	require.Len(t, target.file(http.MethodGet, "s", photo, nil), limits.FileChunkBytes+1)
}

func TestImportedSessionsTakeTheirPlacesByRecency(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		target, file := start(t, storeURL), ""
		for id, times := range map[string]string{
			"last": `"activeAt":"9999-12-31T23:59:59Z"`, "released": `"updatedAt":"2026-01-02T00:00:00Z"`,
			"renamed": `"activeAt":"2026-01-01T00:00:00Z","updatedAt":"2026-01-03T00:00:00Z"`, "first": `"activeAt":"0001-01-02T00:00:00Z"`,
		} {
			file += fmt.Sprintf(`{"format":"sessiond/1","record":{"sessionId":%q,%s}}`+"\n", id, times)
		}
		require.Equal(t, "4+0 moved, 0+0 skipped", target.load(file+endLine, false))
		var ids []string
		for record, err := range target.ListRecords(t.Context(), client.RecordFilter{Recent: true, PageSize: 1}) {
			require.NoError(t, err)
			ids = append(ids, record.GetSessionId())
		}
		require.Equal(t, []string{"last", "released", "renamed", "first"}, ids)
	})
}

func TestAnOwnersExportHasTheirSubAgentsAndNothingOfOthers(t *testing.T) {
	t.Parallel()
	source, target, ctx := start(t, memory), start(t, memory, "--delete-grace=1ms"), t.Context()
	source.converse("other", "bob", nil)
	claim := source.converse("s", "ann", nil)
	begun, err := source.holders.BeginTurn(ctx, &sessionv1.BeginTurnRequest{Claim: claim})
	require.NoError(t, err)
	_, err = source.holders.CompleteTurn(ctx, &sessionv1.CompleteTurnRequest{
		Claim: claim, TurnId: begun.GetTurn().GetTurnId(), Outcome: client.TurnSuspended, Waits: []*sessionv1.Wait{{Name: "w", Call: &sessionv1.Call{Agent: "helper"}}},
	})
	require.NoError(t, err)
	_, err = source.records.ImportGrant(ctx, &sessionv1.ImportGrantRequest{Agent: "a", Grant: &client.Grant{Name: "of bob", CreatedAt: timestamppb.Now()}})
	require.NoError(t, err)
	_, err = source.tasks.PutTask(ctx, &sessionv1.PutTaskRequest{Task: &client.Task{TaskId: "of bob", SessionId: "other"}})
	require.NoError(t, err)

	ann := client.RecordFilter{Owner: "ann"}
	file, _ := source.exportOf(transfer.Selection{RecordFilter: ann})
	require.NotContains(t, file, "bob")
	none, _ := source.exportOf(transfer.Selection{RecordFilter: ann, SessionIDs: []string{"other"}})
	require.Equal(t, tenantLine+endLine, none)

	require.Equal(t, "2+0 moved, 0+0 skipped", target.load(file, false))
	listed, err := target.records.ListRecords(ctx, &sessionv1.ListRecordsRequest{Owner: "ann"})
	require.NoError(t, err)
	require.Len(t, listed.GetRecords(), 1)
	_, err = target.importPart(&sessionv1.ImportRecordRequest{SessionId: "half", ImportId: "i", Record: &client.SessionRecord{SessionId: "half", Owner: "ann", MessageCount: 1}})
	require.NoError(t, err)
	deleted, err := target.records.DeleteOwner(ctx, &sessionv1.DeleteOwnerRequest{Owner: "ann"})
	require.NoError(t, err)
	require.EqualValues(t, 2, deleted.GetDeleted())
	require.Empty(t, target.ids())
}
