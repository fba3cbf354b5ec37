package transfer

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/check"
)

// readAndRewrite returns what an import would send, as a file, and whether it complained of anything.
func readAndRewrite(t *testing.T, file string) (rewritten string, complained bool) {
	var out bytes.Buffer
	r := reader{tally: &Tally{OnProblem: func(error) { complained = true }}, deliver: func(i *item) error {
		defer i.entries.discard()
		require.NoError(t, i.writeTo(&out))
		if i.Task != nil {
			require.NoError(t, check.Task(i.Task))
			return nil
		}
		require.NoError(t, check.ImportedRecord(i.Record, i.LastTurn))
		var count int32
		require.NoError(t, i.entries.each(func(entry *client.TranscriptEntry) error {
			count++
			require.NoError(t, check.ImportedEntry("entry", entry, count))
			return line{SessionID: i.sessionID(), Entry: entry}.writeTo(&out)
		}))
		require.Equal(t, i.Record.GetMessageCount(), count, "no session is sent in part")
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
		end    = `{"format":"sessiond/1","end":true}` + "\n"
	)
	for _, seed := range []string{record + entry + task + end, "\ufeff" + record + "\r\n" + entry + end, record + end, entry + entry, record + entry + entry + end, `{"format":"x"}`, ""} {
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
