//go:build scenarios

package scenarios

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"syscall"

	dskit "github.com/grafana/dskit/concurrency"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
)

type fields = map[string]any

// A line is a reply or a note.
type line struct {
	ID     int
	Result json.RawMessage
	Error  *struct{ Reason, Message string }

	Note, Gate, Cause               string
	TurnID, Resumes, State, TraceID string
	Runtime                         string
	Labels                          map[string]string
	Attempt                         int
	History                         []string
}

// A driver is a process of the client under test. Only the scenario's own goroutine uses it.
type driver struct {
	*scene
	process *os.Process
	stdin   io.Writer
	log     *dskit.SyncBuffer
	lines   chan line
	unread  []line
	lastID  int
}

func (s *scene) startDriver() *driver {
	cmd := exec.Command(s.driverCommand[0], s.driverCommand[1:]...)
	var log dskit.SyncBuffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "SESSIOND_URL="+s.url), &log
	stdin, stdout := must(cmd.StdinPipe())(s), must(cmd.StdoutPipe())(s)
	require.NoError(s, cmd.Start())
	// The buffer holds all that any scenario's driver writes, so that it never blocks on its output.
	d := &driver{scene: s, process: cmd.Process, stdin: stdin, log: &log, lines: make(chan line, 4096)}
	go func() {
		defer close(d.lines)
		for output := json.NewDecoder(stdout); ; {
			var l line
			if output.Decode(&l) != nil {
				return
			}
			d.lines <- l
		}
	}()
	s.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if s.Failed() {
			s.Logf("the driver's stderr:\n%s", &log)
		}
	})
	return d
}

// startWorker starts a driver whose worker runs the queued turns of the scene's agent.
func (s *scene) startWorker(config fields) *driver {
	d := s.startDriver()
	d.call("newWorker", config).ok()
	d.send("run", nil)
	return d
}

// take removes and returns the first line that matches, waiting for one if need be.
func (d *driver) take(what string, matches func(line) bool) line {
	d.Helper()
	for {
		if i := slices.IndexFunc(d.unread, matches); i >= 0 {
			found := d.unread[i]
			d.unread = slices.Delete(d.unread, i, i+1)
			return found
		}
		select {
		case l, open := <-d.lines:
			require.True(d, open, "the driver exited, or wrote something other than JSON, before %s", what)
			d.unread = append(d.unread, l)
		case <-d.ctx.Done():
			d.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (d *driver) note(kind string) line {
	d.Helper()
	return d.take("the note "+kind, func(l line) bool { return l.Note == kind })
}

// unreadStarts counts the "started" notes that came before the last line taken, and have not been taken.
func (d *driver) unreadStarts() int {
	return len(slices.DeleteFunc(slices.Clone(d.unread), func(l line) bool { return l.Note != "started" }))
}

// send sends a command, for the scene's session and agent unless it names others, and returns what awaits the reply.
func (d *driver) send(op string, given fields) func() reply {
	d.Helper()
	d.lastID++
	id := d.lastID
	command := fields{"id": id, "op": op, "sessionId": d.session, "agent": d.agent}
	maps.Copy(command, given)
	require.NoError(d, json.NewEncoder(d.stdin).Encode(command))
	return func() reply {
		d.Helper()
		return reply{d.scene, d.take("the reply to "+op, func(l line) bool { return l.ID == id })}
	}
}

func (d *driver) call(op string, given fields) reply {
	d.Helper()
	return d.send(op, given)()
}

func (d *driver) open(gate string) { d.call("open", fields{"gate": gate}).ok() }

// freeze returns once the driver has stopped.
func (d *driver) freeze() {
	require.NoError(d, d.process.Signal(syscall.SIGSTOP))
	must(syscall.Wait4(d.process.Pid, nil, syscall.WUNTRACED, nil))(d)
}

type reply struct {
	s *scene
	line
}

func (r reply) ok() {
	r.s.Helper()
	require.Nil(r.s, r.Error)
}

func (r reply) refused(reason client.Reason) {
	r.s.Helper()
	require.NotNil(r.s, r.Error, "the result is %.200s", r.Result)
	require.Equal(r.s, string(reason), r.Error.Reason, r.Error.Message)
	require.NotEmpty(r.s, r.Error.Message)
}

func (r reply) turn() *client.Turn {
	r.s.Helper()
	r.ok()
	turn := new(client.Turn)
	require.NoError(r.s, protojson.Unmarshal(r.Result, turn))
	return turn
}

func listOf[T any, Message interface {
	*T
	proto.Message
}](r reply) (messages []Message) {
	r.s.Helper()
	r.ok()
	var items []json.RawMessage
	require.NoError(r.s, json.Unmarshal(r.Result, &items))
	for _, item := range items {
		message := Message(new(T))
		require.NoError(r.s, protojson.Unmarshal(item, message))
		messages = append(messages, message)
	}
	return messages
}
