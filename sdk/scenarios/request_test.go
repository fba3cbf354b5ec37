//go:build scenarios

package scenarios

import (
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

var requestScenarios = []scenario{turnInARequest, requestsTakeTurns}

func turnInARequest(s *scene) {
	d := s.startDriver()
	d.call("newWorker", nil).ok()
	request := fields{"input": script(add("1"), answer("done")), "idempotencyKey": "k"}
	turn := d.call("runTurn", request).turn()
	require.Equal(s, "done", turn.Answer)
	require.True(s, s.isReleased())
	require.Equal(s, turn.TurnId, d.call("runTurn", request).turn().TurnId)
	require.Equal(s, 1, d.unreadStarts())

	require.Equal(s, client.TurnFailed, d.call("runTurn", fields{"input": script(add("2"), fail("no"))}).turn().State)
	require.True(s, s.isReleased())

	stopped := d.send("runTurn", fields{"input": script(add("3"), pause("g"))})
	d.note("paused")
	must(s.witness.Interrupt(s.ctx, s.session, ""))(s)
	require.Equal(s, client.TurnInterrupted, stopped().turn().State)
	s.transcriptIs("1")

	s.submit()
	d.call("runTurn", fields{"input": script()}).refused(client.ErrBusy)
	require.True(s, s.isReleased())
}

func requestsTakeTurns(s *scene) {
	a, b := s.startDriver(), s.startDriver()
	a.call("newWorker", nil).ok()
	b.call("newWorker", nil).ok()
	first := a.send("runTurn", fields{"input": script(add(`"a1"`), checkpoint, pause("g"), add(`"a2"`))})
	a.note("paused")
	second := b.send("runTurn", fields{"input": script(add(`"b1"`), add(`"b2"`)), "waitMs": patience.Milliseconds()})
	b.call("runTurn", fields{"input": script()}).refused(client.ErrHeld)
	a.open("g")
	first().ok()
	second().ok()
	require.Equal(s, []string{`"a1"`, `"a2"`}, b.note("started").History)
	s.transcriptIs(`"a1"`, `"a2"`, `"b1"`, `"b2"`)
}
