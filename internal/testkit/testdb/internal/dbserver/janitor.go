package dbserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
)

// janitor is a shell that waits for its input to close, then stops a server
// and removes its folder. The kernel closes that pipe when this process dies,
// so the clean-up also follows a panic, a test timeout or SIGKILL.
type janitor struct {
	shell    *exec.Cmd
	lifeline io.Closer
}

func startJanitor(as account, dir string, stopCommand ...string) (*janitor, error) {
	// The stop command fails when the server has stopped already.
	const script = `dir=$1; shift; read -r _; "$@"; rm -rf "$dir"`
	shell := as.command(context.Background(), "/bin/sh", append([]string{"-c", script, "janitor", dir}, stopCommand...)...)
	lifeline, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the janitor of %s: %w", dir, err)
	}
	return &janitor{shell: shell, lifeline: lifeline}, nil
}

func (j *janitor) cleanUp() error {
	return errors.Join(j.lifeline.Close(), j.shell.Wait())
}
