//go:build scenarios

package scenarios

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/client"
)

var steeringScenarios = []scenario{steering, steeringIsReplayed, steeringAroundTheEnd}

func steering(s *scene) {
	d := s.startWorker(nil)
	turn := s.submit(pause("a"), takeInput("first"), pause("b"), takeInput("second"), takeInput("third"), pause("c"), answer("bonjour"))
	steerAt := func(gate, input string) *client.Turn {
		d.note("paused")
		defer d.open(gate)
		return d.call("submit", fields{"input": input, "onBusy": "ON_BUSY_STEER"}).turn()
	}
	french, short, late := steerAt("a", "in French"), steerAt("b", "shorter"), steerAt("c", "too late")
	require.Equal(s, []string{`["in French"]`, `["shorter"]`, "[]"}, []string{d.result("first"), d.result("second"), d.result("third")})
	for _, taken := range []*client.Turn{french, short} {
		taken = s.ends(taken, client.TurnSucceeded)
		require.Equal(s, []string{turn.TurnId, "bonjour"}, []string{taken.Joined, taken.Answer})
	}
	require.Equal(s, "too late", s.ends(late, client.TurnSucceeded).Answer)
}

// The second attempt gets the input from the journal, and must still name its turn as used.
func steeringIsReplayed(s *scene) {
	turn := s.submit(takeInput("more"), addResult("more"), pause("g"), ask("go"), answer("bonjour"))
	french := must(s.steer(s.session, "in French"))(s)
	first := s.startWorker(with(durable, "shutdownGraceMs", 100))
	first.note("paused")
	first.call("close", nil).ok()
	late := must(s.steer(s.session, "too late"))(s)

	d := s.startWorker(durable)
	d.open("g")
	s.approve(turn, "go")
	require.Equal(s, "bonjour", d.call("wait", fields{"turnId": french.TurnId, "follow": toEnd}).turn().Answer)
	require.Equal(s, "too late", s.ends(late, client.TurnSucceeded).Answer)
	s.transcriptIs(`["in French"]`)
}

func steeringAroundTheEnd(s *scene) {
	const lanes, rounds = 8, 25
	d := s.startWorker(durable)
	s.ends(s.submit(), client.TurnSucceeded)
	var steers [lanes][rounds]*client.Turn
	var callers errgroup.Group
	for lane := range lanes {
		callers.Go(func() error {
			// The delay grows while the input is taken and shrinks while it is not, so it stays near the last moment on any machine.
			delay := 5 * time.Millisecond
			for round := range rounds {
				session := s.session + strconv.Itoa(lane)
				_, err := s.witness.Submit(s.ctx, client.Submission{SessionID: session, Agent: s.agent, Input: script(model("plan"), takeInput("more"), addResult("more"))})
				if err != nil {
					return err
				}
				time.Sleep(rand.N(2 * delay))
				steer, err := s.steer(session, fmt.Sprint("in French ", lane, round))
				if err == nil {
					steers[lane][round], err = s.witness.Wait(s.ctx, session, steer.TurnId)
				}
				if err != nil {
					return err
				}
				if delay = delay * 2 / 3; steers[lane][round].Joined != "" {
					delay = delay * 9 / 4
				}
			}
			return nil
		})
	}
	require.NoError(s, callers.Wait())

	d.effects()
	var taken int
	for lane := range lanes {
		var want []string
		for _, steer := range steers[lane] {
			require.Equal(s, client.TurnSucceeded, steer.State)
			ran := slices.ContainsFunc(d.unread, func(l line) bool { return l.Note == "started" && l.TurnID == steer.TurnId })
			require.Equal(s, steer.Joined == "", ran, "whether %q ran by itself", steer.Input)
			if want = append(want, "[]"); !ran {
				want[len(want)-1] = `["` + steer.Input + `"]`
				taken++
			}
		}
		require.Equal(s, want, messagesOf(must(s.witness.ReadTranscript(s.ctx, s.session+strconv.Itoa(lane), client.TranscriptFilter{}))(s)))
	}
	require.NotContains(s, []int{0, lanes * rounds}, taken, "the moments fell on both sides")
}
