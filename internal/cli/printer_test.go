package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

func TestAnswerIsPrintedOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		attempts     [][]string
		answer, want string
	}{
		"streamed":                    {[][]string{{"he", "llo"}}, "hello", "hello"},
		"nothing streamed":            {[][]string{{}}, "hello", "hello"},
		"partly streamed":             {[][]string{{"he"}}, "hello", "hello"},
		"no answer":                   {[][]string{{"he"}}, "", "he"},
		"other text":                  {[][]string{{"thinking"}}, "hello", "thinking\nhello"},
		"other text, then the answer": {[][]string{{"thinking\n", "he", "llo"}}, "hello", "thinking\nhello"},
		"trimmed answer":              {[][]string{{" he", "llo\n"}}, "hello", " hello\n"},
		"same ending by chance":       {[][]string{{"step 14"}}, "4", "step 14\n4"},
		"second attempt repeats":      {[][]string{{"hel"}, {"h", "ello"}}, "hello", "hello"},
		"second attempt differs":      {[][]string{{"help"}, {"he", "llo"}}, "hello", "help\nhello"},
		"second attempt is shorter":   {[][]string{{"hello there"}, {"hello"}}, "hello", "hello there\nhello"},
		"second attempt is silent":    {[][]string{{"hello"}, {}}, "hello", "hello"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			printer := answerPrinter{out: &lineWriter{to: &out}}
			for _, events := range c.attempts {
				require.NoError(t, printer.print(&client.Event{Kind: client.EventTurnStarted}))
				for _, data := range events {
					require.NoError(t, printer.print(&client.Event{Kind: client.EventData, Data: data}))
				}
			}
			require.NoError(t, printer.print(&client.Event{Kind: client.EventTurnResult, Data: c.answer}))
			require.Equal(t, c.want, out.String())
		})
	}
}

func TestExitCodesAreDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	for _, exit := range exitMeanings {
		require.Contains(t, string(page), fmt.Sprintf("| %d | %s |", exit.code, exit.meaning))
	}
}
