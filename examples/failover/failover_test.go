package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The demo starts its own executable as a worker, which here is the test's.
func TestMain(m *testing.M) {
	if isWorker() {
		main()
		return
	}
	m.Run()
}

func TestTheDemoPrintsWhatTheReadmeShows(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	_, shown, _ := strings.Cut(string(readme), "$ go run ./examples/failover\n")
	shown, _, _ = strings.Cut(shown, "```")

	var out strings.Builder
	require.NoError(t, demo(t.Context(), &out))
	require.Equal(t, shown, out.String())
}
