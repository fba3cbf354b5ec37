package main

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

const alertTests = "testdata/alerts_test.yaml"

func TestEveryAlertHasARunbookEntryAndATest(t *testing.T) {
	t.Parallel()
	found := func(file, pattern string) (names []string) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
		return names
	}
	shipped := found(alertsFile, `alert: (\w+)`)
	require.Len(t, shipped, len(alerts), "run `make generate`")
	require.ElementsMatch(t, shipped, found("../docs/runbook.md", `(?m)^## (Sessiond\w+)\n\n\S`))
	require.ElementsMatch(t, shipped, found(alertTests, `alertname="(\w+)"`))
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"check", "rules", alertsFile}, {"test", "rules", alertTests}} {
		output, err := exec.CommandContext(t.Context(), program(t, "promtool"), args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}
