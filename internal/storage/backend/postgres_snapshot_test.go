package backend

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatAConfirmedTransactionCouldSeeIsConfirmed(t *testing.T) {
	t.Parallel()
	parse := func(text string) *snapshot {
		s, _, err := parseSnapshot(text)
		require.NoError(t, err)
		return s
	}
	var c confirmed
	require.False(t, c.contains(parse("a:0:10:10:")))

	c.add(parse("a:14:10:12:10")) // Transaction 14 saw 11 end. It did not see 10, 12 or 13.
	require.True(t, c.contains(parse("a:0:10:12:10")))
	require.True(t, c.contains(parse("a:0:10:15:10,12,13")))
	require.False(t, c.contains(parse("a:0:12:15:12,13")))
	require.False(t, c.contains(parse("a:0:10:15:10,12")))
	require.False(t, c.contains(parse("a:0:10:16:10,12,13")))
	require.False(t, c.contains(parse("a:13:10:12:10")), "a transaction whose own wait was cancelled")
	require.False(t, c.contains(parse("b:0:10:12:10")), "another server")

	c.add(parse("a:12:12:12:"))
	require.True(t, c.contains(parse("a:0:13:15:13")))
	require.False(t, c.contains(parse("a:0:15:15:")))

	c.add(parse("b:5:5:5:"))
	require.False(t, c.contains(parse("b:0:7:7:")))
}
