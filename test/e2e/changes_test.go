package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var changeScenarios = []scenario{changesThatAddNoEvent, whereChangesBegin, turnsNewestFirst, createIfAbsent}

const (
	changedKind   = v1.EventKind_EVENT_KIND_CHANGED
	keepAliveKind = v1.EventKind_EVENT_KIND_KEEP_ALIVE
)

func (p peer) watch(cursor string) reader {
	stream := call(p, p.Events, &v1.EventsRequest{SessionId: p.id, Changes: true, Cursor: cursor})
	p.t.Cleanup(func() { _ = stream.Close() })
	return reader{stream, p}
}

// until returns the stored events that come before the next notice of a kind, and that notice's cursor.
func (r reader) until(kind v1.EventKind) (stored []*v1.EventsResponse, cursor string) {
	r.p.t.Helper()
	for {
		switch event := r.take(1)[0]; event.GetKind() {
		case kind:
			return stored, event.GetCursor()
		case changedKind, keepAliveKind:
		default:
			stored = append(stored, event)
		}
	}
}

func changesThatAddNoEvent(t *testing.T, a, b peer) {
	claim := a.claim()
	for _, change := range []func(){
		func() { call(a, a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: a.id, Title: new("Lisbon")}) },
		func() { call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{`"m"`}}) },
		func() { a.submit("queued") },
	} {
		watcher := b.watch("")
		watcher.until(changedKind)
		change()
		stored, _ := watcher.until(changedKind)
		require.Empty(t, stored)
		require.NoError(t, watcher.Close())
	}
	_, err := call(a, a.Events, &v1.EventsRequest{SessionId: a.id, TurnId: "t1", Changes: true}).Receive()
	require.ErrorContains(t, err, "changes cannot go with turnId")
}

func whereChangesBegin(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	a.emit(claim, first, "old")
	a.complete(claim, first)
	b.story(first)
	stored, idle := b.watch("").until(changedKind)
	require.Empty(t, stored, "an ended turn's events are passed over")

	second := a.submit("second")
	a.nextIs(claim, second)
	a.emit(claim, second, "new")
	stored, caughtUp := b.watch("").until(changedKind)
	require.Equal(t, []string{startedMark, "new"}, outline(stored))

	a.emit(claim, second, "more")
	stored, _ = b.watch(caughtUp).until(changedKind)
	require.Equal(t, []string{"more"}, outline(stored))
	stored, _ = b.watch(idle).until(changedKind)
	require.Equal(t, []string{startedMark, "new", "more"}, outline(stored))
}

func turnsNewestFirst(t *testing.T, a, b peer) {
	ids := []string{a.submit("1"), a.submit("2"), a.submit("3")}
	page := call(b, b.ListTurns, &v1.ListTurnsRequest{SessionId: a.id, Reverse: true, PageSize: 2})
	require.Equal(t, []string{ids[2], ids[1]}, each(page.GetTurns(), (*v1.Turn).GetTurnId))
	refused(b, "INVALID_FIELD", b.ListTurns, &v1.ListTurnsRequest{SessionId: a.id, PageToken: page.GetNextPageToken()})
	page = call(a, a.ListTurns, &v1.ListTurnsRequest{SessionId: a.id, Reverse: true, PageToken: page.GetNextPageToken()})
	require.Equal(t, ids[:1], each(page.GetTurns(), (*v1.Turn).GetTurnId))
	require.Empty(t, page.GetNextPageToken())
	refused(a, "INVALID_FIELD", a.ListTurns, &v1.ListTurnsRequest{Reverse: true})
}

func createIfAbsent(t *testing.T, a, b peer) {
	call(a, a.CreateRecord, &v1.CreateRecordRequest{SessionId: a.id, Agent: a.agent, Title: "first", IfAbsent: true})
	for _, agent := range []string{a.agent, a.agent + "-other"} {
		refused(b, "SESSION_EXISTS", b.CreateRecord, &v1.CreateRecordRequest{SessionId: a.id, Agent: agent, Title: "second", IfAbsent: true})
	}
	require.Equal(t, "first", call(b, b.GetRecord, &v1.GetRecordRequest{SessionId: a.id}).GetRecord().GetTitle())
}

// This one runs without bells.
func changesArePolled(t *testing.T, a, b peer) {
	a.claim()
	watcher := b.watch("")
	watcher.until(changedKind)
	watcher.until(changedKind) // The first poll knows no earlier revision.
	watcher.until(keepAliveKind)
	a.submit("queued")
	stored, _ := watcher.until(changedKind)
	require.Empty(t, stored)
}
