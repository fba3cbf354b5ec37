//go:build unix

package program

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// A group is a program and its descendants. Ctrl-C at the worker's terminal does not reach it.
type group struct{ id int }

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(id int) { _ = syscall.Kill(-id, syscall.SIGKILL) }

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = ownGroup()
	dieWithWorker(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &group{id: cmd.Process.Pid}, nil
}

// stop asks the group to end, and kills what is left of it when grace ends.
func (g *group) stop(grace context.Context, _ <-chan struct{}) {
	// Only a parent can wait for a process, so the group is polled with the null signal.
	for signal := syscall.SIGTERM; syscall.Kill(-g.id, signal) == nil; signal = 0 {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-grace.Done():
			killGroup(g.id)
			return
		}
	}
}
