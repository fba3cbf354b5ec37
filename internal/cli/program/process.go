package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Together these stay under the 5 seconds for which a closing worker waits for a cancelled turn.
const (
	killGrace = 3 * time.Second
	// pipeGrace is how long a process that the program left behind may keep its output open.
	pipeGrace = time.Second
)

// runGroup runs cmd in a process group of its own, and leaves none of that group
// behind. The end of ctx stops it with killGrace, and the end of hurry with none.
// stdout and stderr get valid UTF-8 in whole characters, and nothing after the return.
func runGroup(ctx, hurry context.Context, cmd *exec.Cmd, input string, stdout, stderr io.Writer, started func(group int)) error {
	pipes, err := attach(cmd, input, stdout, stderr)
	if err != nil {
		return err
	}
	defer pipes.close()
	group, err := startGroup(cmd)
	closeAll(pipes.theirs)
	if err != nil {
		return fmt.Errorf("start the program: %w", err)
	}
	started(cmd.Process.Pid)

	exited, markExited := context.WithCancel(context.Background())
	go func() {
		defer markExited()
		err = cmd.Wait()
	}()
	select {
	case <-exited.Done():
		pipes.awaitEnd(hurry)
	case <-ctx.Done():
	case <-hurry.Done():
	}

	grace, cancel := context.WithTimeout(hurry, killGrace)
	defer cancel()
	group.stop(grace, exited.Done())
	_ = cmd.Process.Kill() // in case it has moved to another group
	<-exited.Done()
	pipes.awaitEnd(hurry)
	return err
}

// pipes stand in for those of os/exec, whose Wait does not tell the end of a program from the end of its output.
type pipes struct {
	ours, theirs []*os.File
	drained      chan struct{}
}

func attach(cmd *exec.Cmd, input string, stdout, stderr io.Writer) (*pipes, error) {
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	errRead, errWrite, errErr := os.Pipe()
	p := &pipes{
		ours:    []*os.File{inWrite, outRead, errRead},
		theirs:  []*os.File{inRead, outWrite, errWrite},
		drained: make(chan struct{}),
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		closeAll(append(p.ours, p.theirs...))
		return nil, fmt.Errorf("open the program's pipes: %w", err)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inRead, outWrite, errWrite

	go func() {
		_, _ = inWrite.WriteString(input) // A program need not read its input.
		_ = inWrite.Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { copyText(stdout, outRead) })
	copying.Go(func() { copyText(stderr, errRead) })
	go func() {
		copying.Wait()
		close(p.drained)
	}()
	return p, nil
}

// copyText ends when the pipe is closed at either end, or when the writer refuses more and has reported why.
func copyText(to io.Writer, pipe *os.File) {
	defer pipe.Close()
	text := transform.NewWriter(to, unicode.UTF8.NewDecoder())
	if _, err := io.Copy(text, pipe); err == nil {
		_ = text.Close()
	}
}

func (p *pipes) awaitEnd(hurry context.Context) {
	select {
	case <-p.drained:
	case <-time.After(pipeGrace):
	case <-hurry.Done():
	}
}

func (p *pipes) close() {
	closeAll(p.ours)
	<-p.drained
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
