//go:build unix

package app

import (
	"math"
	"syscall"
)

// fileLimit returns how many files the process may open. Go has raised that to the hard limit.
func fileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	return int(min(limit.Cur, math.MaxInt32))
}
