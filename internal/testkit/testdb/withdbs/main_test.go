package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExitCodeIsTheCommands(t *testing.T) {
	t.Parallel()
	for want, command := range map[int][]string{
		0:   {"true"},
		3:   {"sh", "-c", "exit 3"},
		127: {"no-such-program"},
		137: {"sh", "-c", "kill -KILL $$"},
	} {
		require.Equal(t, want, runCommand(t.Context(), command, os.Environ()), command)
	}
}
