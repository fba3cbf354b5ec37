//go:build scenarios

package scenarios

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"syscall"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

type fields = map[string]any

// A line is a reply or a note.
type line struct {
	ID     int
	Result json.RawMessage
	Error  *failure

	Note, Gate, Cause               string
	TurnID, Resumes, State, TraceID string
	Runtime                         string
	Labels                          map[string]string
	Attempt                         int
	History                         []string
	Name, SessionID, Input          string
	Value                           json.RawMessage
	Unfinished                      []json.RawMessage
	Wrote                           bool
}

type failure struct{ Reason, Message string }

// UnmarshalJSON also takes a note's error, which is a reason alone.
func (f *failure) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &f.Reason) == nil {
		return nil
	}
	return json.Unmarshal(text, (*struct{ Reason, Message string })(f))
}

// A driver is a process of the client under test. Only the scenario's own goroutine uses it.
type driver struct {
	*scene
	*process.Driver[line]
	unread []line
	lastID int
}

func (s *scene) startDriver() *driver {
	d := &driver{scene: s, Driver: process.StartDriver[line](s, s.driverCommand, "SESSIOND_URL="+s.url)}
	s.Cleanup(func() {
		d.Kill()
		if s.Failed() {
			s.Logf("the driver's stderr:\n%s", d.Stderr)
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
		case l, open := <-d.Lines:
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

// result returns the JSON that a step or a wait gave the handler, or the reason of its error.
func (d *driver) result(name string) string {
	d.Helper()
	l := d.take("the result of "+name, func(l line) bool { return l.Note == "result" && l.Name == name })
	if l.Error != nil {
		return l.Error.Reason
	}
	var compact bytes.Buffer
	require.NoError(d, json.Compact(&compact, l.Value))
	return compact.String()
}

// startOf returns the first "started" note of a turn that has not been taken.
func (d *driver) startOf(turn *client.Turn) line {
	d.Helper()
	return d.take("the start of "+turn.TurnId, func(l line) bool { return l.Note == "started" && l.TurnID == turn.TurnId })
}

// effects names each step whose function has run so far, in order.
func (d *driver) effects() (names []string) {
	d.Helper()
	d.open("no gate") // Its reply comes after every earlier note.
	for _, l := range d.unread {
		if l.Note == "effect" {
			names = append(names, l.Name)
		}
	}
	return names
}

// unreadStarts counts the "started" notes that came before the last line taken, and have not been taken.
func (d *driver) unreadStarts() int {
	return len(slices.DeleteFunc(slices.Clone(d.unread), func(l line) bool { return l.Note != "started" }))
}

// send sends a command, for the scene's session and agent unless it names others or nil, and returns what awaits the reply.
func (d *driver) send(op string, given fields) func() reply {
	d.Helper()
	d.lastID++
	id := d.lastID
	command := fields{"id": id, "op": op, "sessionId": d.session, "agent": d.agent}
	maps.Copy(command, given)
	maps.DeleteFunc(command, func(_ string, value any) bool { return value == nil })
	require.NoError(d, d.Write(command))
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
	require.NoError(d, d.Process.Signal(syscall.SIGSTOP))
	must(syscall.Wait4(d.Process.Pid, nil, syscall.WUNTRACED, nil))(d)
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

type pointerTo[T any] interface {
	*T
	proto.Message
}

func listOf[T any, Message pointerTo[T]](r reply) []Message {
	r.s.Helper()
	r.ok()
	var items []json.RawMessage
	require.NoError(r.s, json.Unmarshal(r.Result, &items))
	return decodeEach[T, Message](r.s, items)
}

func decodeEach[T any, Message pointerTo[T]](s *scene, items []json.RawMessage) (messages []Message) {
	s.Helper()
	for _, item := range items {
		message := Message(new(T))
		require.NoError(s, protojson.Unmarshal(item, message))
		messages = append(messages, message)
	}
	return messages
}
