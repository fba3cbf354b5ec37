//go:build !linux

package e2e

import "testing"

func reservePort(t testing.TB) string {
	t.Skip("only on Linux can a test keep the port of a server that it stops")
	return ""
}
