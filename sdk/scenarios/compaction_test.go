//go:build scenarios

package scenarios

import (
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

var compactionScenarios = []scenario{scrollBack, compactionAndCheckpoint, compactionInAChain, editsAroundASummary}

// Messages are numbers here: an original has one digit, and a summary two.
func compact(through int, summary string) fields {
	return fields{"do": "compact", "through": through, "messages": strings.Fields(summary)}
}

func replace(messages string) fields {
	return fields{"do": "replace", "keep": 0, "messages": strings.Fields(messages)}
}

func (s *scene) entries(view client.View) []*client.TranscriptEntry {
	s.Helper()
	return must(s.witness.ReadTranscript(s.ctx, s.session, client.TranscriptFilter{View: view}))(s)
}

func (s *scene) viewsAre(context, all string) {
	s.Helper()
	text := func(view client.View) string { return strings.Join(messagesOf(s.entries(view)), " ") }
	require.Equal(s, []string{context, all}, []string{text(client.ViewContext), text(client.ViewAll)}, "in session %s", s.session)
}

func scrollBack(s *scene) {
	s.loseCalls("CompleteTurn")
	d := s.startWorker(nil)
	var steps []fields
	for n := range 200 {
		steps = append(steps, add(strconv.Itoa(n)))
	}
	s.ends(s.submit(steps...), client.TurnSucceeded)
	before := s.entries(client.ViewAll)
	s.ends(s.submit(compact(200, `"summary"`), add("200"), add("201")), client.TurnSucceeded)

	require.Equal(s, []string{`"summary"`, "200", "201"}, d.startOf(s.submit()).History)
	after := s.entries(client.ViewAll)
	require.Equal(s, []string{"200", "201"}, messagesOf(after[200:]))
	require.EqualExportedValues(s, before, after[:200])
}

func compactionAndCheckpoint(s *scene) {
	s.loseCalls("Append")
	d := s.startWorker(nil)
	s.ends(s.submit(add("1"), add("2"), compact(2, "12"), add("3"), checkpoint, fail("no")), client.TurnFailed)
	s.viewsAre("1 2 3", "1 2 3")

	stopped := s.submit(add("4"), compact(4, "14"), checkpoint, add("5"), with(pause("g"), "keepChanges", true))
	d.note("paused")
	s.viewsAre("1 2 3 4", "1 2 3 4")
	must(s.witness.Interrupt(s.ctx, s.session, stopped.TurnId))(s)
	s.ends(stopped, client.TurnInterrupted)
	s.viewsAre("14 5", "1 2 3 4 5")
}

func compactionInAChain(s *scene) {
	d := s.startWorker(durable)
	s.ends(s.submit(add("1"), add("2"), compact(1, "11")), client.TurnSucceeded)
	asking := s.ends(s.submit(add("3"), compact(3, "13"), add("4"), checkpoint, ask("go"), failUnless("g"), add("5")), client.TurnSuspended)
	s.viewsAre("11 2 3 4", "1 2 3 4")
	before := s.entries(client.ViewAll)

	failed := s.ends(s.approve(asking, "go"), client.TurnFailed)
	d.open("g")
	retry := s.ends(must(s.witness.Retry(s.ctx, s.session, failed.TurnId))(s), client.TurnSucceeded)
	require.Equal(s, []string{"11", "2"}, d.startOf(retry).History)
	s.viewsAre("13 4 5", "1 2 3 4 5")
	require.EqualExportedValues(s, before, s.entries(client.ViewAll)[:4])
	require.Equal(s, []string{"13", "4", "5"}, d.startOf(s.submit()).History)
}

// Each turn begins with the history 12 3 4, whose summary stands for 1 and 2.
func editsAroundASummary(s *scene) {
	prefix := s.session
	for kind, config := range map[string]fields{"plain": nil, "durable": durable} {
		s.agent += kind
		d := s.startWorker(config)
		for name, edit := range map[string]struct {
			steps        []fields
			context, all string
		}{
			"put back":           {[]fields{replace("12 3 5")}, "12 3 5", "1 2 3 5"},
			"own put back":       {[]fields{compact(2, "13"), replace("13 4 5")}, "13 4 5", "1 2 3 4 5"},
			"own dropped":        {[]fields{compact(2, "13"), replace("5 6")}, "5 6", "1 2 3 5 6"},
			"empty for a moment": {[]fields{compact(2, "13"), truncate(0), checkpoint, add("5")}, "5", "1 2 3 5"},
			"compacted twice":    {[]fields{compact(2, "13 31"), compact(1, "33"), add("5")}, "33 31 4 5", "1 2 3 4 5"},
			"replaced":           {[]fields{replace("5")}, "5", "5"},
			"cleared":            {[]fields{compact(2, "13"), truncate(0)}, "", ""},
		} {
			s.session = prefix + " " + kind + ", " + name
			s.submit(replace("1 2 3 4"), compact(2, "12"))
			s.ends(s.submit(edit.steps...), client.TurnSucceeded)
			s.viewsAre(edit.context, edit.all)
			require.Equal(s, edit.context, strings.Join(d.startOf(s.submit()).History, " "))
		}
	}
}
