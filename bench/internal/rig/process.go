package rig

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// A Command is a program and the folder that it runs in.
type Command struct {
	Dir  string
	Args []string
}

// Build runs the command to its end, with the user's variables and these.
func (c Command) Build(ctx context.Context, variables ...string) error {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, append(os.Environ(), variables...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s in %s: %w\n%s", c.Args[0], c.Dir, err, output)
	}
	return nil
}

// A Process runs until it is stopped.
type Process struct {
	PID int
	// FirstLine is what it printed when it was ready.
	FirstLine string
	Stop      func()
}

// Start returns once the program has printed a line. It passes on none of the user's variables, so that none can
// turn on tracing or a proxy.
func (c Command) Start(ctx context.Context) (*Process, error) {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.Dir, []string{}, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("%s ended before it was ready: %w", c.Args[0], cmp.Or(context.Cause(ctx), cmd.Wait(), err))
	}
	return &Process{PID: cmd.Process.Pid, FirstLine: strings.TrimSpace(line), Stop: func() { _, _ = cmd.Process.Kill(), cmd.Wait() }}, nil
}
