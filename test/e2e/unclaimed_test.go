package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var unclaimedScenarios = []scenario{
	writeRecordIsAtomic, writeRecordLosesNothingAmongWriters, writeRecordWaitsForTheHolder, writeRecordFencesOffAnExpiredHolder,
	writeRecordSparesAnOpenChain, writeRecordBringsNoSessionBack,
}

func (p peer) writing(request *v1.WriteRecordRequest) *v1.WriteRecordRequest {
	request.SessionId, request.Agent = p.id, p.agent
	return request
}

func (p peer) write(request *v1.WriteRecordRequest) *v1.SessionRecord {
	p.t.Helper()
	return call(p, p.WriteRecord, p.writing(request)).GetRecord()
}

func writeRecordIsAtomic(t *testing.T, a, b peer) {
	first := a.write(&v1.WriteRecordRequest{Owner: a.owner(), Messages: []string{"1", "2", "3"}, Values: map[string][]byte{"old": nil}})
	require.Equal(t, a.owner(), first.GetOwner())
	change := &v1.WriteRecordRequest{
		Keep: new(int32(2)), Messages: []string{"4"}, Compaction: &v1.Compaction{ThroughSeq: 4, Messages: []string{"0"}},
		Values: map[string][]byte{"new": nil}, Remove: []string{"old"}, IfVersion: &first.Version,
	}
	refused(a, "INVALID_FIELD", a.WriteRecord, a.writing(change))
	refused(a, "OWNER_MISMATCH", a.WriteRecord, a.writing(&v1.WriteRecordRequest{Owner: "another", Messages: []string{"9"}}))
	a.same(first, b.write(new(v1.WriteRecordRequest)))

	change.Compaction.ThroughSeq = 2
	require.Equal(t, a.agent, b.forAgent("another").write(change).GetAgent())
	refused(a, "VERSION_MISMATCH", a.WriteRecord, a.writing(change))
	require.Equal(t, []string{"0", "4"}, a.transcript())
	require.Equal(t, []string{"1", "2", "4"}, a.read(&v1.ReadTranscriptRequest{View: v1.View_VIEW_ALL}))
	require.Equal(t, []string{"new="}, a.values(new(v1.ListValuesRequest)))
}

// There are more writes than a holder's receipts cover, and each is sent again after all the others.
func writeRecordLosesNothingAmongWriters(t *testing.T, a, b peer) {
	messages := numbers(1, 24)
	clearing := &v1.WriteRecordRequest{WriteId: "clear", Keep: new(int32(0))}
	a.write(clearing)
	for _, key := range messages {
		a.write(&v1.WriteRecordRequest{WriteId: "value " + key, Values: map[string][]byte{key: nil}})
	}
	for range 2 {
		var writers errgroup.Group
		for i, message := range messages {
			writers.Go(func() error {
				p := []peer{a, b}[i%2]
				_, err := p.WriteRecord(p.ctx, p.writing(&v1.WriteRecordRequest{WriteId: message, Messages: []string{message}}))
				return err
			})
		}
		require.NoError(t, writers.Wait())
	}
	a.write(clearing)
	require.ElementsMatch(t, messages, a.transcript())
}

func writeRecordWaitsForTheHolder(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	var writer errgroup.Group
	writer.Go(func() error {
		_, err := b.WriteRecord(b.ctx, b.writing(&v1.WriteRecordRequest{Messages: []string{"2"}, Wait: long}))
		return err
	})
	require.True(t, call(a, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long}).GetYield())
	refused(b, "HELD", b.WriteRecord, b.writing(&v1.WriteRecordRequest{Messages: []string{"9"}}))
	a.complete(claim, turnID, "1")
	a.release(claim)
	require.NoError(t, writer.Wait())
	require.Equal(t, []string{"1", "2"}, a.transcript())
}

func writeRecordFencesOffAnExpiredHolder(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	a.cutLease(claim)
	b.write(&v1.WriteRecordRequest{Messages: []string{"1"}, Wait: long})
	refused(a, "LEASE_LOST", a.Reclaim, &v1.ReclaimRequest{Claim: claim})
	refused(a, "LEASE_LOST", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"9"}})
	a.turnIs(turnID, v1.TurnState_TURN_STATE_HOLDER_LOST)
	require.Equal(t, []string{"1"}, a.transcript())
}

func writeRecordSparesAnOpenChain(t *testing.T, a, b peer) {
	turn := a.startDurable()
	turn.end(&v1.CompleteTurnRequest{Outcome: v1.TurnState_TURN_STATE_SUSPENDED, Waits: []*v1.Wait{{Name: "approve"}}, Release: true})
	change := &v1.WriteRecordRequest{Messages: []string{"1"}}
	refused(b, "BUSY", b.WriteRecord, b.writing(change))
	a.interrupt(turn.GetTurnId())
	b.write(change)
	require.Equal(t, []string{"1"}, a.transcript())
}

func writeRecordBringsNoSessionBack(t *testing.T, a, b peer) {
	late := &v1.WriteRecordRequest{Messages: []string{"9"}, IfGeneration: &a.write(new(v1.WriteRecordRequest)).Generation}
	a.delete()
	refused(b, "SESSION_NOT_FOUND", b.WriteRecord, b.writing(late))
	a.write(&v1.WriteRecordRequest{Messages: []string{"1"}})
	refused(b, "SESSION_NOT_FOUND", b.WriteRecord, b.writing(late))
	require.Equal(t, []string{"1"}, a.transcript())
}
