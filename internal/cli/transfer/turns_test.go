package transfer_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func (s site) trySubmit(id string, req *sessionv1.SubmitRequest) (*client.Turn, error) {
	req.SessionId, req.Agent = id, "a"
	res, err := s.turns.Submit(s.t.Context(), req)
	return res.GetTurn(), err
}

func (s site) submit(id string, req *sessionv1.SubmitRequest) string {
	s.t.Helper()
	turn, err := s.trySubmit(id, req)
	require.NoError(s.t, err)
	return turn.GetTurnId()
}

func (s site) next(claim string) *client.Turn {
	s.t.Helper()
	res, err := s.holders.NextTurn(s.t.Context(), &sessionv1.NextTurnRequest{Claim: claim})
	require.NoError(s.t, err)
	return res.GetTurn()
}

func (s site) complete(claim string, req *sessionv1.CompleteTurnRequest) {
	s.t.Helper()
	req.Claim, req.TurnId = claim, s.next(claim).GetTurnId()
	_, err := s.holders.CompleteTurn(s.t.Context(), req)
	require.NoError(s.t, err)
}

func (s site) listTurns(id string) *sessionv1.ListTurnsResponse {
	s.t.Helper()
	res, err := s.turns.ListTurns(s.t.Context(), &sessionv1.ListTurnsRequest{SessionId: id, PageSize: limits.PageSize})
	require.NoError(s.t, err)
	return res
}

// work runs all the turns that a worker is offered, and returns their inputs by session.
func (s site) work() map[string][]string {
	s.t.Helper()
	inputs := map[string][]string{}
	for {
		got, err := s.holders.ClaimNext(s.t.Context(), &sessionv1.ClaimNextRequest{Agent: "a", Holder: "test", Lease: durationpb.New(limits.MaxLease)})
		require.NoError(s.t, err)
		if got.GetClaim() == "" {
			return inputs
		}
		for turn := s.next(got.GetClaim()); turn != nil; turn = s.next(got.GetClaim()) {
			inputs[turn.GetSessionId()] = append(inputs[turn.GetSessionId()], turn.GetInput())
			s.complete(got.GetClaim(), &sessionv1.CompleteTurnRequest{})
		}
	}
}

func TestTurnsAndKeysSurviveAMoveFromAndToEachBackend(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, fromURL string) {
		source := start(t, fromURL)
		keyed := source.submit("mixed", &sessionv1.SubmitRequest{Input: servicetest.OddText, IdempotencyKey: "$key", Labels: map[string]string{"k": "v"}})
		source.complete(source.claim("mixed", nil), &sessionv1.CompleteTurnRequest{
			Outcome: client.TurnFailed, Answer: servicetest.OddText, Error: &sessionv1.TurnError{Reason: "WHY", Message: servicetest.OddText},
		})
		source.submit("mixed", &sessionv1.SubmitRequest{Input: "4", Priority: sessionv1.Priority_PRIORITY_LATER})
		source.submit("mixed", &sessionv1.SubmitRequest{Input: "2", MaxAttempts: 7})
		source.submit("mixed", &sessionv1.SubmitRequest{Input: "3"})
		source.submit("mixed", &sessionv1.SubmitRequest{Input: "1", Priority: sessionv1.Priority_PRIORITY_NOW})

		resumed := source.suspend("resumed").GetTurnId()
		_, err := source.turns.Interrupt(t.Context(), &sessionv1.InterruptRequest{
			SessionId: "resumed", TurnId: source.submit("resumed", &sessionv1.SubmitRequest{Resumes: resumed}),
		})
		require.NoError(t, err)

		source.submit("retried", &sessionv1.SubmitRequest{Input: "again", MaxAttempts: 2})
		source.next(source.claim("retried", nil))
		claim := source.claim("lost", nil)
		suspended := source.submit("lost", &sessionv1.SubmitRequest{})
		source.complete(claim, &sessionv1.CompleteTurnRequest{Outcome: client.TurnSuspended})
		lost := source.submit("lost", &sessionv1.SubmitRequest{})
		source.next(claim)
		file, o := source.exportOf(transfer.Selection{})
		require.Equal(t, []int64{10, 2, 0}, []int64{o.Turns.Load(), o.RunningTurns.Load(), o.Problems.Load()})

		testdb.Each(t, func(t *testing.T, toURL string) {
			target := start(t, toURL, "--delete-grace=1ms")
			require.Equal(t, "4+0 moved, 0+0 skipped", target.load(file, false))
			require.Equal(t, "4+0 moved, 0+0 skipped", target.load(file, true))
			for _, id := range []string{"mixed", "resumed"} {
				want, got := source.listTurns(id), target.listTurns(id)
				require.True(t, proto.Equal(want, got), "want %v\n got %v", want, got)
			}
			require.Equal(t, keyed, target.submit("mixed", &sessionv1.SubmitRequest{Input: servicetest.OddText, IdempotencyKey: "$key"}))
			_, err := target.trySubmit("mixed", &sessionv1.SubmitRequest{Input: "other", IdempotencyKey: "$key"})
			servicetest.RequireReason(t, fault.KeyReused, err)
			// Its first answer was cancelled before it started, so it takes one more.
			target.submit("resumed", &sessionv1.SubmitRequest{Resumes: resumed, Input: "yes"})
			_, err = target.trySubmit("resumed", &sessionv1.SubmitRequest{Resumes: resumed})
			servicetest.RequireReason(t, fault.NotResumable, err)

			turn, err := target.GetTurn(t.Context(), "lost", lost)
			require.NoError(t, err)
			require.Equal(t, client.TurnHolderLost, turn.GetState())
			record, err := target.GetRecord(t.Context(), "lost")
			require.NoError(t, err)
			require.Equal(t, lost, record.GetLastTurnId())
			require.Equal(t, client.TurnHolderLost, record.GetLastTurnState())
			_, err = target.trySubmit("lost", &sessionv1.SubmitRequest{Resumes: suspended})
			servicetest.RequireReason(t, fault.NotResumable, err)

			target.submit("mixed", &sessionv1.SubmitRequest{Input: "5", Priority: sessionv1.Priority_PRIORITY_LATER})
			require.Equal(t, map[string][]string{"mixed": {"1", "2", "3", "4", "5"}, "resumed": {"yes"}, "retried": {"again"}}, target.work())
			require.EqualValues(t, 2, target.listTurns("retried").GetTurns()[0].GetAttempt())
		})
	})
}

func TestTurnsThatTakeManyCallsMoveEvenPastTheQueuesLimit(t *testing.T) {
	t.Parallel()
	source, target := start(t, memory), start(t, memory, "--max-queued-turns=1")
	large := strings.Repeat("x", limits.TextBytes)
	source.submit("s", &sessionv1.SubmitRequest{Input: large})
	source.complete(source.claim("s", nil), &sessionv1.CompleteTurnRequest{Answer: large})
	var inputs []string
	for i := range limits.TurnsPerImport + 1 {
		inputs = append(inputs, fmt.Sprint(i))
		source.submit("s", &sessionv1.SubmitRequest{Input: inputs[i]})
	}
	file := source.export()
	require.Equal(t, "1+0 moved, 0+0 skipped", target.load(file, false))
	require.True(t, file == target.export())
	require.Equal(t, map[string][]string{"s": inputs}, target.work())
}

func TestALostTurnMayComeAsTheLastTurn(t *testing.T) {
	t.Parallel()
	target := start(t, memory)
	require.Equal(t, "1+0 moved, 0+0 skipped", target.load(
		`{"format":"sessiond/1","record":{"sessionId":"s","lastTurnId":"t","lastTurnState":7},"lastTurn":{"turnId":"t","state":7}}`+"\n"+endLine, false))
	require.Contains(t, target.export(), `"lostTurn":{"turnId":"t","state":"TURN_STATE_HOLDER_LOST"`)
}

func TestMovingOnlyTheRecordsKeepsTheLedger(t *testing.T) {
	t.Parallel()
	ledger := []string{"--idempotency-store", testdb.SQLite(t), "--delete-grace=1ms"}
	source, target := start(t, memory, ledger...), start(t, memory, ledger...)
	source.submit("s", &sessionv1.SubmitRequest{})
	require.NoError(t, source.DeleteRecord(t.Context(), "s"))
	source.submit("s", &sessionv1.SubmitRequest{Input: "exported"})
	file, o := source.export(), newOutcome()
	source.submit("s", &sessionv1.SubmitRequest{Input: "later"})

	require.NoError(t, transfer.Import(t.Context(), target.Client, strings.NewReader(file), transfer.Options{}, &o.Tally))
	require.Equal(t, "1+0 moved, 0+0 skipped", o.String())
	require.EqualValues(t, 1, o.SkippedTurns.Load())
	require.Len(t, target.listTurns("s").GetTurns(), 2)
}

func turnLines(id string, turnCount int, turns ...string) string {
	lines := fmt.Sprintf(`{"format":"sessiond/2","record":{"sessionId":%q,"agent":"a"},"turnCount":%d}`+"\n", id, turnCount)
	for _, turn := range turns {
		turnID, key, _ := strings.Cut(turn, " ")
		lines += fmt.Sprintf(`{"format":"sessiond/2","sessionId":%q,"idempotencyKey":%q,`+
			`"turn":{"turnId":%q,"state":"TURN_STATE_QUEUED","priority":2,"maxAttempts":1,"createdAt":"2026-01-31T12:00:00Z"}}`+"\n", id, key, turnID)
	}
	return lines
}

func TestABadTurnIsNamedBeforeAnythingIsOverwritten(t *testing.T) {
	t.Parallel()
	target, one := start(t, memory), turnLines("s", 1, "t1-a a")
	target.load(sessionLines("s", "1")+endLine, false)
	for want, bad := range map[string]string{
		`line 1: .* and 1 of its 2 turns`:           turnLines("s", 2, "t1-a a"),
		`line 3: .* past the turnCount`:             turnLines("s", 1, "t1-a a", "t2-b b"),
		`line 3: .* not newer`:                      turnLines("s", 2, "t2-a a", "t2-b b"),
		`line 3: .* the same idempotencyKey`:        turnLines("s", 2, "t1-a a", "t2-b a"),
		`line 2: .* turn.turnId`:                    turnLines("s", 1, "mine a"),
		`line 2: .* idempotencyKey`:                 turnLines("s", 1, "t1-a"),
		`line 2: .* turn.state`:                     strings.Replace(one, "QUEUED", "RUNNING", 1),
		`line 2: .* turn.endedAt`:                   strings.Replace(one, "QUEUED", "FAILED", 1),
		`line 2: .* no attempt left`:                strings.Replace(one, `"priority"`, `"attempt":1,"priority"`, 1),
		`line 1: .* record.agent`:                   strings.Replace(one, `,"agent":"a"`, "", 1),
		`line 1: the turn does not follow the reco`: strings.SplitAfter(one, "\n")[1],
	} {
		require.Regexp(t, `^0\+0 moved, 0\+0 skipped; `+want+`[^;]*$`, target.load(bad+endLine, true))
	}
	require.Equal(t, []string{"1"}, target.messages("s"))
}

func TestAnotherTenantsFileIsRefusedUnlessThatIsAskedFor(t *testing.T) {
	t.Parallel()
	target, file := start(t, memory), `{"format":"sessiond/2","tenant":"acme"}`+"\n"+sessionLines("s")+endLine
	err := transfer.Import(t.Context(), target.Client, strings.NewReader(file), transfer.Options{}, &newOutcome().Tally)
	require.ErrorContains(t, err, `line 1: the export is of the tenant "acme", and this would store it for "default"`)
	require.Empty(t, target.ids())
	require.NoError(t, transfer.Import(t.Context(), target.Client, strings.NewReader(file), transfer.Options{OtherTenant: true}, &newOutcome().Tally))
	require.Equal(t, []string{"s"}, target.ids())
}

// withoutExport answers as a gateway does that has no ExportRecord.
type withoutExport struct{}

func (withoutExport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == sessionv1.RecordServiceExportRecordProcedure {
		return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(""))}, nil
	}
	return http.DefaultTransport.RoundTrip(request)
}

func TestAGatewayThatCannotStoreTurnsGetsNoSession(t *testing.T) {
	t.Parallel()
	target := dial(t, apptest.Start(t, memory).URL, withoutExport{})
	file := tenantLine + turnLines("s", 1, "t1-a a") + endLine
	require.ErrorContains(t, transfer.Import(t.Context(), target.Client, strings.NewReader(file), transfer.Options{}, &newOutcome().Tally), "too old")
	require.Empty(t, target.ids())
}
