package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var recordScenarios = []scenario{readTranscript, listRecords, getStatus}

func readTranscript(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	a.append(claim, numbers(1, 4)...)
	a.complete(claim, turnID, "5")
	require.Equal(t, numbers(3, 5), b.read(&v1.ReadTranscriptRequest{Last: 3, PageSize: 2}))
	require.Equal(t, numbers(1, 5), b.read(&v1.ReadTranscriptRequest{Last: 99}))
	require.Equal(t, numbers(2, 5), b.read(&v1.ReadTranscriptRequest{FromSeq: 2, PageSize: 1}))
	require.Empty(t, b.read(&v1.ReadTranscriptRequest{FromSeq: 6}))

	first := call(b, b.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.id, PageSize: 3})
	require.Equal(t, a.record().GetVersion(), first.GetVersion())
	a.append(claim, "6")
	rest := &v1.ReadTranscriptRequest{SessionId: a.id, PageToken: first.GetNextPageToken()}
	second := call(a, a.ReadTranscript, rest)
	require.Equal(t, first.GetVersion(), second.GetVersion())
	require.Equal(t, []int32{4, 5}, each(second.GetEntries(), (*v1.TranscriptEntry).GetSeq))
	require.Equal(t, []string{"", turnID}, each(second.GetEntries(), (*v1.TranscriptEntry).GetTurnId))

	call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(1)), Messages: numbers(11, 15)})
	refused(b, "VERSION_MISMATCH", b.ReadTranscript, rest)
}

func listRecords(t *testing.T, a, b peer) {
	team := unique("team")
	ids := each(numbers(0, 4), func(n string) string { return a.id + n })
	for i, id := range ids {
		a.on(id).submitWith(&v1.SubmitRequest{Labels: map[string]string{"team": team, "odd": strconv.Itoa(i % 2)}})
	}
	a.on(ids[4]).delete()

	list := func(request *v1.ListRecordsRequest) (found []string) {
		for {
			page := call(b, b.ListRecords, request)
			found = append(found, each(page.GetRecords(), (*v1.SessionRecord).GetSessionId)...)
			if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
				return found
			}
		}
	}
	require.ElementsMatch(t, ids[:4], list(&v1.ListRecordsRequest{Agent: a.agent, PageSize: 3}))
	require.ElementsMatch(t, []string{ids[1], ids[3]}, list(&v1.ListRecordsRequest{Labels: map[string]string{"team": team, "odd": "1"}, PageSize: 1}))
	require.Empty(t, list(&v1.ListRecordsRequest{Agent: unique("other"), Labels: map[string]string{"team": team}}))
}

func getStatus(t *testing.T, a, b peer) {
	turnID := a.submit("first")
	a.submit("second")
	a.same(&v1.GetStatusResponse{QueueDepth: 2}, b.status())

	request := a.claimRequest()
	request.Holder = "pod#7"
	turn := a.nextIs(call(a, a.Claim, request).GetClaim(), turnID)
	status := b.status()
	require.Equal(t, "pod#7", status.GetHolder())
	require.EqualValues(t, 1, status.GetQueueDepth())
	require.EqualValues(t, 1, status.GetFence())
	a.same(turn, status.GetRunningTurn())
	require.WithinDuration(t, turn.GetStartedAt().AsTime(), status.GetLastEventAt().AsTime(), patience)
	require.WithinDuration(t, turn.GetStartedAt().AsTime().Add(long.AsDuration()), status.GetLeaseExpiresAt().AsTime(), patience)
}
