//go:build scenarios

package scenarios

import (
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

var valueScenarios = []scenario{durableCounter, valuesOfAPlainHandler}

// count adds one mark to a value.
func count(key string) fields          { return fields{"do": "extendValue", "key": key, "text": "|"} }
func putValue(key, text string) fields { return fields{"do": "putValue", "key": key, "text": text} }

func (s *scene) valuesAre(want ...string) {
	s.Helper()
	var stored []string
	for value, err := range s.witness.ListValues(s.ctx, s.session, client.ValueFilter{}) {
		require.NoError(s, err)
		stored = append(stored, value.Key+"="+string(value.Value))
	}
	require.Equal(s, want, stored)
}

func durableCounter(s *scene) {
	d := s.startWorker(durable)
	s.ends(s.submit(count("n")), client.TurnSucceeded)
	asking := s.submit(count("n"), tool("save", putValue("put", "once")), checkpoint, ask("go"), failUnless("g"), count("n"))
	failed := s.ends(s.approve(asking, "go"), client.TurnFailed)
	s.valuesAre("n=|", "put=once")
	d.open("g")
	s.ends(must(s.witness.Retry(s.ctx, s.session, failed.TurnId))(s), client.TurnSucceeded)
	s.valuesAre("n=|||", "put=once")

	stopped := s.submit(count("n"), with(pause("h"), "keepChanges", true))
	d.note("paused")
	must(s.witness.Interrupt(s.ctx, s.session, stopped.TurnId))(s)
	s.ends(stopped, client.TurnInterrupted)
	d.open("h")
	s.ends(must(s.witness.Retry(s.ctx, s.session, stopped.TurnId))(s), client.TurnSucceeded)
	s.valuesAre("n=||||", "put=once")

	// A replay would skip these steps, and so end with other values.
	require.Contains(s, s.ends(s.submit(tool("set", count("n"))), client.TurnFailed).Error.Message, "cannot set")
	require.Contains(s, s.ends(s.submit(count("n"), tool("put", putValue("n", ""))), client.TurnFailed).Error.Message, "cannot put")
	s.valuesAre("n=||||", "put=once")
}

func valuesOfAPlainHandler(s *scene) {
	s.loseCalls("PutValues")
	s.startWorker(nil)
	s.ends(s.submit(count("a"), putValue("b", "put"), checkpoint, fail("no")), client.TurnFailed)
	s.valuesAre("b=put")
	s.ends(s.submit(count("a"), count("a"), count("b"), count("c"), putValue("c", "later"), suspend), client.TurnSuspended)
	s.valuesAre("a=||", "b=put|", "c=later")
}
