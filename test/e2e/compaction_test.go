package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var compactionScenarios = []scenario{scrollBack, tenCompactions, rewriteAfterCompaction, rewriteNamesTheTurnBeforeIt, compactionGoesWithTheCommit, compactionIsFencedAndRepeatable}

const (
	viewAll     = v1.View_VIEW_ALL
	viewContext = v1.View_VIEW_CONTEXT
)

func (p peer) compact(claim string, through int32, summary ...string) {
	p.t.Helper()
	call(p, p.Compact, &v1.CompactRequest{Claim: claim, ThroughSeq: through, Messages: summary})
}

// entries reads a view in small pages.
func (p peer) entries(view v1.View) (entries []*v1.TranscriptEntry) {
	p.t.Helper()
	request := &v1.ReadTranscriptRequest{SessionId: p.id, View: view, PageSize: 64}
	for more := true; more; more = request.GetPageToken() != "" {
		page := call(p, p.ReadTranscript, request)
		entries, request.PageToken = append(entries, page.GetEntries()...), page.GetNextPageToken()
	}
	for i, entry := range entries {
		p.must.EqualValues(i+1, entry.GetSeq())
	}
	return entries
}

func messagesOf(entries []*v1.TranscriptEntry) []string {
	return each(entries, (*v1.TranscriptEntry).GetMessage)
}

func scrollBack(t *testing.T, a, b peer) {
	claim := a.claim()
	a.append(claim, numbers(1, 200)...)
	originals := a.entries(viewContext)
	a.compact(claim, 200, `"summary"`)
	record := a.append(claim, "201", "202")

	require.Equal(t, []int32{3, 1, 200}, []int32{record.GetMessageCount(), record.GetSummaryCount(), record.GetCompactedCount()})
	require.Equal(t, []string{`"summary"`, "201", "202"}, b.transcript())
	all := b.entries(viewAll)
	require.Equal(t, numbers(1, 202), messagesOf(all))
	for i, original := range originals {
		a.same(original, all[i])
	}
	require.Equal(t, all[201].GetId(), b.entries(viewContext)[2].GetId())
	require.Equal(t, numbers(199, 202), b.read(&v1.ReadTranscriptRequest{SessionId: a.id, View: viewAll, Last: 4}))
	require.Equal(t, []string{"202"}, b.read(&v1.ReadTranscriptRequest{SessionId: a.id, FromSeq: 3}))
	require.Equal(t, []string{`"summary"`, "201", "202"}, b.read(&v1.ReadTranscriptRequest{SessionId: a.id, PageSize: 1}))
}

func tenCompactions(t *testing.T, a, b peer) {
	claim := a.claim()
	var written []*v1.TranscriptEntry
	for round := range 10 {
		turnID := a.submit("input")
		a.nextIs(claim, turnID)
		a.complete(claim, turnID, fmt.Sprintf(`{"z": %d.0, "$a":"\u0000"}`, round), `"answer"`, `"answer"`)
		context := a.entries(viewContext)
		for _, entry := range context[len(context)-3:] {
			written, entry.Seq = append(written, entry), int32(len(written)+1)
		}
		a.compact(claim, int32(len(context)-1), `"summary"`, fmt.Sprint(round))
	}
	all := b.entries(viewAll)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(each(all, (*v1.TranscriptEntry).GetId)))), 30)
	for i, entry := range written {
		a.same(entry, all[i])
	}

	a.release(claim)
	a.submit("input")
	loaded := 0
	counting := b.tampered(func(e exchange) error {
		err := e.forward()
		if page, ok := e.reply.(interface{ GetEntries() []*v1.TranscriptEntry }); ok {
			loaded += len(page.GetEntries())
		}
		return err
	})
	request := b.claimNextRequest(long)
	request.Start = true
	require.Equal(t, []string{`"summary"`, "9", `"answer"`}, messagesOf(call(counting, counting.ClaimNext, request).GetTranscript().GetEntries()))
	require.Equal(t, 3, loaded)
}

func rewriteAfterCompaction(t *testing.T, a, _ peer) {
	claim := a.claim()
	has := func(context, all string) {
		t.Helper()
		require.Equal(t, context, strings.Join(a.transcript(), " "))
		require.Equal(t, all, strings.Join(messagesOf(a.entries(viewAll)), " "))
	}
	rewrite := func(keep int32, messages ...string) {
		call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: &keep, Messages: messages})
	}
	a.append(claim, numbers(1, 5)...)
	a.compact(claim, 3, "10", "20", "30")
	last := a.entries(viewContext)[2].GetId()
	a.compact(claim, 2, "40")
	has("40 30 4 5", "1 2 3 4 5")
	require.Equal(t, last, a.entries(viewContext)[1].GetId())

	replaced := a.entries(viewAll)[4].GetId()
	rewrite(3, "6")
	has("40 30 4 6", "1 2 3 4 6")
	require.NotEqual(t, replaced, a.entries(viewAll)[4].GetId())
	rewrite(1, "7")
	has("40 7", "1 2 3 7")
	rewrite(0, "8")
	has("8", "8")
}

func rewriteNamesTheTurnBeforeIt(t *testing.T, a, _ peer) {
	claim, first := a.startTurn()
	a.complete(claim, first, "1", "2")
	a.compact(claim, 1, "10")
	call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(2))})
	a.submit("replays")
	durable := a.run(claim)
	call(a, a.Append, &v1.AppendRequest{Claim: claim, TurnId: durable.GetTurnId(), Messages: []string{"3"}})
	call(a, a.CompleteTurn, durable.commit(&v1.CompleteTurnRequest{Keep: new(int32(2)), Messages: []string{"4"}}))
	require.Empty(t, a.record().GetRewrittenAfterTurnId(), "no earlier turn has lost a message")

	a.submit("rewrites")
	call(a, a.CompleteTurn, a.run(claim).commit(&v1.CompleteTurnRequest{Keep: new(int32(1)), Messages: []string{"5"}}))
	require.Equal(t, durable.GetTurnId(), a.record().GetRewrittenAfterTurnId())

	request := a.export()
	a.delete()
	call(a, a.ImportRecord, request)
	require.Equal(t, durable.GetTurnId(), a.record().GetRewrittenAfterTurnId())
}

func compactionGoesWithTheCommit(t *testing.T, a, _ peer) {
	claim := a.claim()
	a.append(claim, "1", "2")
	a.submit("input")
	durable, compaction := a.run(claim), &v1.Compaction{ThroughSeq: 3, Messages: []string{"10"}}
	refused(a, "INVALID_FIELD", a.Compact, &v1.CompactRequest{Claim: claim, TurnId: durable.GetTurnId(), ThroughSeq: 1, Messages: []string{"10"}})
	refused(a, "BUSY", a.Compact, &v1.CompactRequest{Claim: claim, ThroughSeq: 1, Messages: []string{"10"}})
	refused(a, "INVALID_FIELD", a.CompleteTurn, durable.commit(&v1.CompleteTurnRequest{Outcome: failed, Messages: []string{"3"}, Compaction: compaction}))
	refused(a, "INVALID_FIELD", a.CompleteTurn, durable.commit(&v1.CompleteTurnRequest{Compaction: compaction}))
	require.Equal(t, numbers(1, 2), a.transcript())

	durable.end(&v1.CompleteTurnRequest{Messages: numbers(3, 4), Compaction: compaction})
	require.Equal(t, []string{"10", "4"}, a.transcript())
	a.submit("input")
	next := durable.next()
	require.EqualValues(t, 2, next.GetBase().GetMessageCount())
	next.end(&v1.CompleteTurnRequest{Keep: new(int32(2)), Messages: []string{"5"}})
	require.Equal(t, numbers(1, 5), messagesOf(a.entries(viewAll)))
}

func compactionIsFencedAndRepeatable(t *testing.T, a, b peer) {
	claim := a.claim()
	a.append(claim, numbers(1, 4)...)
	firstPage := func(view v1.View) *v1.ReadTranscriptRequest {
		return &v1.ReadTranscriptRequest{SessionId: a.id, PageToken: call(a, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.id, View: view, PageSize: 1}).GetNextPageToken()}
	}
	restOfContext, restOfAll := firstPage(viewContext), firstPage(viewAll)
	request := &v1.CompactRequest{Claim: claim, ThroughSeq: 2, Messages: []string{"10"}, WriteId: "compaction", AfterWriteId: new("")}
	a.same(call(a, a.Compact, request).GetRecord(), call(b, b.Compact, request).GetRecord())
	refused(a, "VERSION_MISMATCH", a.ReadTranscript, restOfContext)
	require.Equal(t, numbers(2, 4), a.read(restOfAll))
	refused(a, "VERSION_MISMATCH", a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(0)), WriteId: "unaware", AfterWriteId: new("")})

	for _, bad := range []*v1.CompactRequest{{Messages: []string{"1"}}, {ThroughSeq: 4, Messages: []string{"1"}}, {ThroughSeq: 1}, {ThroughSeq: 1, Messages: []string{"{"}}} {
		bad.Claim = claim
		refused(a, "INVALID_FIELD", a.Compact, bad)
	}
	refused(a, "TOO_LARGE", a.Compact, &v1.CompactRequest{Claim: claim, ThroughSeq: 1, Messages: numbers(1, 1001)})
	a.release(claim)
	refused(a, "LEASE_LOST", a.Compact, &v1.CompactRequest{Claim: claim, ThroughSeq: 1, Messages: []string{"1"}})
	require.Equal(t, []string{"10", "3", "4"}, a.transcript())

	a.delete()
	a.append(a.claim(), "1")
	require.Equal(t, []string{"1"}, a.transcript())
}
