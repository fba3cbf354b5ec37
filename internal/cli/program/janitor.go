package program

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
)

// JanitorCommand is the argument with which this executable must call [RunJanitor].
const JanitorCommand = "janitor"

// A janitor is a process that cleans up after a worker that is killed. Otherwise its programs' children
// would go on acting beside the turns' next attempts, and the conversations would stay on disk.
type janitor struct {
	cmd *exec.Cmd

	mu    sync.Mutex
	notes io.WriteCloser
}

// A note tells the janitor what one turn has in use.
type note struct {
	HistoryFile string
	// Group is 0 until the program has started.
	Group int
	Ended bool
}

func startJanitor() (*janitor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	j := &janitor{cmd: exec.Command(self, JanitorCommand)}
	j.cmd.SysProcAttr = ownGroup() // A signal to the worker's group must not reach it.
	if j.notes, err = j.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return j, j.cmd.Start()
}

// tell reports no failure: without a janitor, a worker still cleans up for itself.
func (j *janitor) tell(n note) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = json.NewEncoder(j.notes).Encode(n)
}

func (j *janitor) close() {
	_ = j.notes.Close()
	_ = j.cmd.Wait()
}

// RunJanitor reads a worker's notes until the worker is gone, and then ends the turns that it has left.
func RunJanitor(notes io.Reader) (err error) {
	groups := map[string]int{}
	for decoder := json.NewDecoder(notes); ; {
		var n note
		if decoder.Decode(&n) != nil {
			break
		}
		if groups[n.HistoryFile] = n.Group; n.Ended {
			delete(groups, n.HistoryFile)
		}
	}
	for file, group := range groups {
		if group > 0 {
			killGroup(group)
		}
		if failure := os.Remove(file); failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("remove a history file: %w", failure))
		}
	}
	return err
}
