package transfer_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var oddMessages = []string{` {"z": 1.10, "$a.b":9007199254740993e400, "nul":"\u0000 <세션>"}` + "\r\n", `"\ud83d\ude00` + "\u2028\""}

// suspend gives a session every field that a record can have, and returns its suspended turn.
func (s site) suspend(id string) *client.Turn {
	ctx, claim := s.t.Context(), s.claim(id, map[string]string{"team": "세션", "empty": ""})
	begun, err := s.holders.BeginTurn(ctx, &sessionv1.BeginTurnRequest{Claim: claim, Input: "hi"})
	require.NoError(s.t, err)
	_, err = s.holders.SetTotalsAndBudgetOverride(ctx, &sessionv1.SetTotalsAndBudgetOverrideRequest{
		Claim: claim, Totals: &sessionv1.SessionTotals{TurnCount: 7, TotalTokens: 1 << 60},
		BudgetOverride: &sessionv1.ExecutionBudget{MaxTokens: new(int32(5)), MaxCostAmount: "0.25"},
	})
	require.NoError(s.t, err)
	_, err = s.holders.IncrementCompactionFailures(ctx, &sessionv1.IncrementCompactionFailuresRequest{Claim: claim})
	require.NoError(s.t, err)
	done, err := s.holders.CompleteTurn(ctx, &sessionv1.CompleteTurnRequest{
		Claim: claim, TurnId: begun.GetTurn().GetTurnId(), Outcome: client.TurnSuspended, Answer: servicetest.OddText,
		Messages: oddMessages, State: new(servicetest.OddText), SystemPrompt: new(servicetest.OddText),
	})
	require.NoError(s.t, err)
	return done.GetTurn()
}

func TestAllSurvivesAMoveFromAndToEachBackend(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, fromURL string) {
		source := start(t, fromURL, "--task-timeout=1h")
		suspended := source.suspend("full")
		for _, id := range servicetest.OddIDs[:len(servicetest.OddIDs)-1] {
			source.append(source.claim(id, nil), strconv.Quote(id))
		}
		_, err := source.tasks.PutTask(t.Context(), &sessionv1.PutTaskRequest{Task: &client.Task{
			TaskId: "k", SessionId: "full", State: client.TaskRunning, Description: servicetest.OddText, OutputOffset: 3,
			Owner: &client.Principal{Type: sessionv1.PrincipalType_PRINCIPAL_TYPE_USER, Id: "u"},
		}})
		require.NoError(t, err)
		require.Equal(t, "1+0 moved, 0+0 skipped", source.load(sessionLines("unbound")+endLine, false))
		record, err := source.GetRecord(t.Context(), "full")
		require.NoError(t, err)
		file, sessions := source.export(), len(source.ids())

		testdb.Each(t, func(t *testing.T, toURL string) {
			target := start(t, toURL, "--task-timeout=1h")
			require.Equal(t, fmt.Sprintf("%d+1 moved, 0+0 skipped", sessions), target.load(file, false))
			require.Equal(t, fmt.Sprintf("0+0 moved, %d+1 skipped", sessions), target.load(file, false))
			require.Equal(t, file, target.export())

			moved, err := target.GetRecord(t.Context(), "full")
			require.NoError(t, err)
			require.True(t, proto.Equal(record, moved), "%v\n%v", record, moved)
			require.Equal(t, oddMessages, target.messages("full"))
			turn, err := target.GetTurn(t.Context(), "full", suspended.GetTurnId())
			require.NoError(t, err)
			require.Equal(t, servicetest.OddText, turn.GetAnswer())

			claim := target.claim("full", nil)
			resumed, err := target.holders.BeginTurn(t.Context(), &sessionv1.BeginTurnRequest{Claim: claim, Resumes: suspended.GetTurnId()})
			require.NoError(t, err)
			_, err = target.holders.CompleteTurn(t.Context(), &sessionv1.CompleteTurnRequest{Claim: claim, TurnId: resumed.GetTurn().GetTurnId(), Messages: []string{"3"}})
			require.NoError(t, err)
			require.Equal(t, append(slices.Clone(oddMessages), "3"), target.messages("full"))
			target.claim("unbound", nil)
		})
	})
}

func TestASessionLargerThanARequestMoves(t *testing.T) {
	t.Parallel()
	source, target := start(t, memory), start(t, memory)
	text := strings.Repeat("x", limits.TextBytes)
	largest, claim := `"`+text[2:]+`"`, source.claim("big", nil)
	source.append(claim, largest, "1")
	source.append(claim, largest)
	begun, err := source.holders.BeginTurn(t.Context(), &sessionv1.BeginTurnRequest{Claim: claim})
	require.NoError(t, err)
	_, err = source.holders.CompleteTurn(t.Context(), &sessionv1.CompleteTurnRequest{
		Claim: claim, TurnId: begun.GetTurn().GetTurnId(), Answer: text, State: &text, SystemPrompt: &text,
	})
	require.NoError(t, err)

	require.Equal(t, "1+0 moved, 0+0 skipped", target.load(source.export(), false))
	require.True(t, slices.Equal([]string{largest, "1", largest}, target.messages("big")))
}

func TestExportFiltersSessionsAndTakesOnlyTheirTasks(t *testing.T) {
	t.Parallel()
	source := start(t, memory)
	source.load(`{"format":"sessiond/1","record":{"sessionId":"x","agent":"a","labels":{"k":"v"}}}
		{"format":"sessiond/1","record":{"sessionId":"y","agent":"b"}}
		{"format":"sessiond/1","task":{"taskId":"of x","sessionId":"x"}}
		{"format":"sessiond/1","task":{"taskId":"of none"}}`+"\n"+endLine, false)
	labelled := client.RecordFilter{Labels: map[string]string{"k": "v"}}
	for _, c := range []struct {
		selection transfer.Selection
		want      string
	}{
		{transfer.Selection{}, "2+2 moved, 0+0 skipped"},
		{transfer.Selection{RecordFilter: client.RecordFilter{Agent: "b"}}, "1+0 moved, 0+0 skipped"},
		{transfer.Selection{RecordFilter: labelled}, "1+1 moved, 0+0 skipped"},
		{transfer.Selection{RecordFilter: labelled, SessionIDs: []string{"y", "x", "x"}}, "1+1 moved, 0+0 skipped"},
		{transfer.Selection{SessionIDs: []string{"typo", "y"}}, `1+0 moved, 0+0 skipped; session "typo" is left out: there is no session "typo"`},
	} {
		_, o := source.exportOf(c.selection)
		require.Equal(t, c.want, o.String())
	}
}

func TestExportGivesOneVersionOfASessionThatChangesUnderIt(t *testing.T) {
	t.Parallel()
	long := slices.Repeat([]string{"0"}, limits.PageSize+1)
	for name, c := range map[string]struct {
		after  string
		change func(s site, claim string) error
		want   []string
	}{
		"appended between pages": {"ExportRecord", func(s site, claim string) error {
			_, err := s.holders.Append(s.t.Context(), &sessionv1.AppendRequest{Claim: claim, Messages: []string{"1"}})
			return err
		}, long},
		"rewritten between pages": {"ExportRecord", func(s site, claim string) error {
			_, err := s.holders.Rewrite(s.t.Context(), &sessionv1.RewriteRequest{Claim: claim, Keep: new(int32(1)), Messages: []string{"1"}})
			return err
		}, []string{"0", "1"}},
		"deleted between pages":  {"ExportRecord", func(s site, _ string) error { return s.DeleteRecord(s.t.Context(), "s") }, nil},
		"deleted after the list": {"ListRecords", func(s site, _ string) error { return s.DeleteRecord(s.t.Context(), "s") }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := apptest.Start(t, memory, "--delete-grace=1ms").URL
			source, target := dial(t, url, http.DefaultTransport), start(t, memory)
			claim := source.claim("s", nil)
			source.append(claim, long...)
			var once sync.Once
			file := dial(t, url, afterCall(func(method string) {
				if method == c.after {
					once.Do(func() { assert.NoError(t, c.change(source, claim)) })
				}
			})).export()

			if c.want == nil {
				require.Equal(t, tenantLine+endLine, file)
				return
			}
			require.Equal(t, "1+0 moved, 0+0 skipped", target.load(file, false))
			require.Equal(t, c.want, target.messages("s"))
		})
	}
}

func TestExportGoesOnPastAnUnreadableSession(t *testing.T) {
	t.Parallel()
	storeURL := testdb.Postgres(t)
	source := start(t, storeURL)
	_, err := servicetest.Open(t, storeURL).Postgres.Exec(t.Context(),
		`INSERT INTO session_record (session_id, transcript) VALUES ('a', '{"version":9}'), ('b', '{"version":1,"messages":[1.0]}')`)
	require.NoError(t, err)
	file, o := source.exportOf(transfer.Selection{})
	require.Regexp(t, `^1\+0 moved, 0\+0 skipped; session "a" is left out: .*version`, o.String())

	require.Equal(t, "1+0 moved, 0+0 skipped", source.load(sessionLines("a", "2")+endLine, true), "it can be replaced")
	target := start(t, memory)
	target.load(file, false)
	require.Equal(t, []string{"1.0"}, target.messages("b"))
}
