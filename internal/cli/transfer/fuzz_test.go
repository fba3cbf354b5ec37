package transfer

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
)

// readAndRewrite returns what an import would send, as a file, and whether it complained of anything.
func readAndRewrite(t *testing.T, file string) (rewritten string, complained bool) {
	var out bytes.Buffer
	r := reader{tally: &Tally{OnProblem: func(error) { complained = true }}, deliver: func(i *item) error {
		defer i.body.discard()
		require.NoError(t, i.writeTo(&out))
		if i.Task != nil {
			require.NoError(t, check.Task(i.Task))
		}
		if i.Record == nil {
			return nil
		}
		require.NoError(t, check.ImportedRecord(i.firstCall()))
		var count int32
		require.NoError(t, i.body.entries.each(func(entry *client.TranscriptEntry) error {
			count++
			return check.ImportedEntry("entry", entry, count)
		}))
		require.NoError(t, i.body.turns.each(func(turn *sessionv1.ExportedTurn) error { return check.ImportedTurn("", turn) }))
		require.Equal(t, []int32{i.Record.GetMessageCount(), i.TurnCount}, []int32{count, i.body.turns.count}, "no session is sent in part")
		require.NoError(t, i.body.writeTo(&out, i.sessionID()))
		return nil
	}}
	err := r.read(strings.NewReader(file))
	require.NoError(t, line{End: true}.writeTo(&out))
	return out.String(), complained || err != nil
}

func FuzzImport(f *testing.F) {
	const (
		record = `{"format":"sessiond/1","record":{"sessionId":"s","messageCount":1,"lastTurnId":"t","lastTurnState":3},"lastTurn":{"turnId":"t","state":3}}` + "\n"
		entry  = `{"format":"sessiond/1","sessionId":"s","entry":{"seq":1,"message":"{\"a\":1}"}}` + "\n"
		task   = `{"format":"sessiond/1","task":{"taskId":"k","sessionId":"s"}}` + "\n"
		turns  = `{"format":"sessiond/2","tenant":"acme"}
			{"format":"sessiond/2","record":{"sessionId":"s","agent":"a"},"turnCount":1}
			{"format":"sessiond/2","sessionId":"s","idempotencyKey":"k","turn":{"turnId":"t1-a","state":1,"priority":2,"maxAttempts":1,"createdAt":"2026-01-31T12:00:00Z"}}` + "\n"
		end = `{"format":"sessiond/1","end":true}` + "\n"
	)
	for _, seed := range []string{turns + end, record + entry + task + end, "\ufeff" + record + "\r\n" + entry + end, record + end, entry + entry, record + entry + entry + end, `{"format":"x"}`, ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		first, complained := readAndRewrite(t, file)
		if !complained && !strings.HasPrefix(file, "\xff\xfe") && !strings.HasPrefix(file, "\xfe\xff") {
			lines := 0
			for text := range strings.Lines(file) {
				if l, err := parseLine([]byte(strings.Trim(text, "\ufeff \t\r\n"))); strings.Trim(text, "\ufeff \t\r\n") != "" && (err != nil || !l.End) {
					lines++
				}
			}
			require.Equal(t, lines+1, strings.Count(first, "\n"), "no line is left out in silence")
		}
		second, complained := readAndRewrite(t, first)
		require.False(t, complained)
		require.Equal(t, first, second)
	})
}
