package program

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// A group is a program and its descendants. Ctrl-C at the worker's console does not reach it.
type group struct {
	id  uint32
	job windows.Handle
}

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// killGroup can only ask, since the job's handle has gone with the worker.
func killGroup(id int) { _ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(id)) }

func startGroup(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = ownGroup()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	// This fails for a program that has ended already, which needs no stopping.
	_ = cmd.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	return &group{id: uint32(cmd.Process.Pid), job: job}, nil
}

// stop sends Ctrl-Break, and kills the group once the program has exited or grace ends.
func (g *group) stop(grace context.Context, exited <-chan struct{}) {
	select {
	case <-exited:
	default:
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, g.id)
	}
	select {
	case <-exited:
	case <-grace.Done():
	}
	_ = windows.TerminateJobObject(g.job, 1)
	_ = windows.CloseHandle(g.job)
}
