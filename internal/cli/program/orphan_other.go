//go:build unix && !linux

package program

import "syscall"

// dieWithWorker does nothing: macOS has no signal for the death of a parent.
func dieWithWorker(*syscall.SysProcAttr) {}
