//go:build scenarios

package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

var boundaryScenarios = []scenario{workerKilledAtEveryBoundary, gatewayKilledAtEveryBoundary, databaseKilledAtEveryBoundary}

// No session waits for a slot while the others are held.
var roomyWorker = with(durable, "concurrency", 500)

func workerKilledAtEveryBoundary(s *scene) {
	s.use(process.StartServer(s.T, s.binary, s.TempDir(), ""))
	direct := s.url
	a := s.rehearse(with(roomyWorker, "leaseMs", (patience / 6).Milliseconds()))
	// The callers' writes are lost too, and they send them again.
	a.proxy.afterKill = cutOff
	a.proxy.workerIsKilled = true
	a.killAtEveryBoundary(func() { require.NoError(s, a.worker.Process.Kill()) }, func() {
		s.url = direct
		a.startWorker(with(roomyWorker, "leaseMs", longLeaseMs))
	})
}

func gatewayKilledAtEveryBoundary(s *scene) {
	dir := s.TempDir()
	only := process.StartServer(s.T, s.binary, dir, "")
	s.use(only)
	a := s.rehearse(with(roomyWorker, "leaseMs", longLeaseMs))
	a.proxy.afterKill = cutOff
	a.killAtEveryBoundary(only.Kill, func() { process.StartServer(s.T, s.binary, dir, only.Address) })
}

// A held request finds the database gone. A held reply arrives, so what it acknowledges must have survived.
func databaseKilledAtEveryBoundary(s *scene) {
	database := s.useOwnPostgres()
	a := s.rehearse(with(roomyWorker, "leaseMs", longLeaseMs))
	a.proxy.afterKill = func(send wiretest.Sender, reply *http.Response) (*http.Response, error) {
		if reply != nil {
			return reply, nil
		}
		return send()
	}
	a.killAtEveryBoundary(database.Stop, database.Start)
}

func cutOff(_ wiretest.Sender, reply *http.Response) (*http.Response, error) {
	if reply != nil {
		_ = reply.Body.Close()
	}
	return nil, wiretest.ErrCut
}

// An agentUnderFire runs one script in many sessions. One driver is their worker, and another their callers.
type agentUnderFire struct {
	*scene
	proxy          *stopper
	worker, caller *driver

	input string
	// tools and models name the steps that are not repeatable, and those that are.
	tools, models, messages []string
	boundaries              []string
	// next has what to do with the reply to each command of the caller.
	next map[int]func(reply)
	// effects has, for each worker, the notes that it wrote until it ended.
	effects []<-chan []line
}

func (a *agentUnderFire) writeScript() {
	var steps []fields
	pair := func(n any) []fields {
		think, act := fmt.Sprint("model-", n), fmt.Sprint("tool-", n)
		a.models, a.tools = append(a.models, think), append(a.tools, act)
		return []fields{model(think, spend(1)), caught(tool(act)), addResult(think)}
	}
	waits := map[int]fields{2: ask("first"), 4: a.subAgent("research", append(pair("research"), answer("found"))...), 6: ask("second"),
		8: a.subAgent("review", append(pair("review"), answer("fine"))...)}
	answers := map[int]string{2: "yes to first", 4: "found", 6: "yes to second", 8: "fine"}
	for n := 1; n <= 10; n++ {
		steps, a.messages = append(steps, pair(n)...), append(a.messages, fmt.Sprintf(`"model-%d done"`, n))
		if wait := waits[n]; wait != nil {
			steps, a.messages = append(steps, wait, addResult(wait["name"].(string))), append(a.messages, strconv.Quote(answers[n]))
		}
		if n == 3 || n == 9 {
			steps = append(steps, checkpoint)
		}
	}
	a.input = script(append(steps, answer("done"))...)
}

// rehearse runs the script once without harm, to learn the client's writes.
func (s *scene) rehearse(workerConfig fields) *agentUnderFire {
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(s.Context(), 3*patience) // It runs over a hundred sessions.
	s.Cleanup(cancel)
	a := &agentUnderFire{scene: s, proxy: s.behindStopper(), next: map[int]func(reply){}}
	a.writeScript()
	a.caller = s.startDriver()
	a.startWorker(workerConfig)
	rehearsal := a.proxy.add(s.session, "")
	a.submit(s.session)
	a.serveCallers(nil)
	a.proxy.mu.Lock()
	defer a.proxy.mu.Unlock()
	a.boundaries = slices.Clone(rehearsal.boundaries)
	require.Greater(s, len(a.boundaries), 2*(len(a.models)+2*len(a.tools)), "the steps alone have so many")
	return a
}

func (a *agentUnderFire) startWorker(config fields) {
	worker, all := a.scene.startWorker(config), make(chan []line, 1)
	a.worker, a.effects = worker, append(a.effects, all)
	go func() {
		var effects []line
		for l := range worker.Lines {
			if l.Note == "effect" {
				effects = append(effects, l)
			}
		}
		all <- effects
	}()
}

// send repeats a command whose retries ran out, as they may while it is held. Its last try may find the database down.
func (a *agentUnderFire) send(op string, given fields, then func(*client.Turn)) {
	a.caller.send(op, given)
	a.next[a.caller.lastID] = func(r reply) {
		if r.Error != nil && (r.Error.Reason == string(client.ErrUnavailable) || r.Error.Reason == "STORE_UNAVAILABLE") {
			a.send(op, given, then)
		} else {
			then(r.turn())
		}
	}
}

func (a *agentUnderFire) submit(sessionID string) {
	a.send("submit", fields{"sessionId": sessionID, "input": a.input, "idempotencyKey": "k"}, a.attend)
}

// attend answers the chain's questions until it ends.
func (a *agentUnderFire) attend(turn *client.Turn) {
	a.send("wait", fields{"sessionId": turn.SessionId, "turnId": turn.TurnId, "follow": toQuestion}, func(turn *client.Turn) {
		if turn.State == client.TurnSuspended {
			name := turn.Waits[0].Name
			a.send("answer", answering(turn, name, "yes to "+name), a.attend)
		} else {
			assert.Equal(a, "done", turn.Answer, "%s: the chain ended as %v with %v", a.proxy.courses[turn.SessionId].stopAt, turn.State, turn.Error)
		}
	})
}

// serveCallers goes on until the callers are done, or stop has a value.
func (a *agentUnderFire) serveCallers(stop <-chan struct{}) {
	for len(a.next) > 0 {
		select {
		case l, open := <-a.caller.Lines:
			require.True(a, open, "the callers' driver exited")
			then := a.next[l.ID]
			delete(a.next, l.ID)
			then(reply{a.scene, l})
		case <-stop:
			return
		case <-a.ctx.Done():
			a.Fatalf("timed out with %d chains under way; the boundaries not reached are %q", len(a.next), a.proxy.unreached())
		}
	}
}

func (a *agentUnderFire) killAtEveryBoundary(kill, repair func()) {
	courses := map[string]*course{}
	// So few are under way at once that the worker's heartbeats never wait long behind their writes.
	const underWay = 16
	for n, boundary := range a.boundaries {
		if n >= underWay {
			a.serveCallers(a.proxy.stopped)
		}
		sessionID := a.session + strconv.Itoa(n)
		courses[sessionID] = a.proxy.add(sessionID, boundary)
		a.submit(sessionID)
	}
	for range underWay {
		a.serveCallers(a.proxy.stopped)
	}
	require.Empty(a, a.proxy.unreached())
	kill()
	close(a.proxy.killed)
	repair()
	a.serveCallers(nil)

	require.NoError(a, a.worker.Process.Kill())
	runs := map[[2]string]int{}
	for _, effects := range a.effects {
		for _, effect := range <-effects {
			runs[[2]string{effect.SessionID, effect.Name}]++
		}
	}
	for sessionID, c := range courses {
		a.judge(sessionID, c, runs)
	}
	a.Logf("killed at %d boundaries: %q", len(a.boundaries), a.boundaries)
}

// judge compares what ran, and what is stored, with the writes that had been acknowledged at the kill.
func (a *agentUnderFire) judge(sessionID string, c *course, runsBySession map[[2]string]int) {
	turns := func(id string) []*client.Turn {
		return must(a.turns.ListTurns(a.ctx, &sessionv1.ListTurnsRequest{SessionId: id}))(a).Turns
	}
	transcript := func(id string) []string {
		return messagesOf(must(a.witness.ReadTranscript(a.ctx, id, client.TranscriptFilter{}))(a))
	}
	chain := turns(sessionID)
	assert.Len(a, chain, 5, "%s: one turn resumes each suspension", c.stopAt)
	assert.Equal(a, a.messages, transcript(sessionID), c.stopAt)
	assert.EqualValues(a, 10, must(a.witness.GetRecord(a.ctx, sessionID))(a).Totals.TotalTokens, c.stopAt)
	firstTurns := []*client.Turn{chain[0]}
	for _, turn := range chain {
		for _, wait := range turn.Waits {
			if child := wait.Call.GetSessionId(); child != "" {
				called := turns(child)
				require.Len(a, called, 1, c.stopAt)
				assert.Equal(a, []string{`"model-` + wait.Name + ` done"`}, transcript(child), c.stopAt)
				firstTurns = append(firstTurns, called[0])
			}
		}
	}
	states, runs := map[string]string{}, map[string]int{}
	for _, turn := range firstTurns {
		for name, state := range a.journalOf(turn) {
			states[name], runs[name] = state, runsBySession[[2]string{turn.SessionId, name}]
		}
	}
	for _, name := range slices.Concat(a.tools, a.models) {
		state, allowed := "ENDED", []int{1}
		switch {
		case !a.proxy.workerIsKilled || c.stored["EndStep "+name]:
		case c.stopAt == "after BeginStep "+name:
			state, allowed = "IN_DOUBT", []int{0}
		case c.stored["BeginStep "+name]:
			state = "IN_DOUBT"
		case slices.Contains(a.models, name):
			allowed = []int{1, 2}
		}
		assert.Equal(a, state, states[name], "%s: the state of %s", c.stopAt, name)
		assert.Contains(a, allowed, runs[name], "%s: the runs of %s", c.stopAt, name)
	}
}
