package peers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"aimon.example/sessiond.git/internal/cli/load"
)

// A request is "setup", "read" or "invoke". An invoke sends all but the last of its texts, and the graph answers with that.
type request struct {
	Op     string   `json:"op"`
	Thread string   `json:"thread"`
	Texts  []string `json:"texts"`
}

// A response tells of the thread's messages afterwards.
type response struct {
	Thread   string `json:"thread"`
	Messages int    `json:"messages"`
	Last     string `json:"last"`
	Error    string `json:"error"`
}

// A LangGraph is a graph of one node that answers at once, in several processes.
type LangGraph struct {
	keepsSessions
	processes []*process
	owners    map[string]*process
}

// Start runs the program once for each core, since each process uses only one.
func (p Program) Start(ctx context.Context, databaseURL string) (*Peer[load.Target], error) {
	peer, err := p.With("GRAPH=lean").StartGraph(ctx, databaseURL, runtime.NumCPU())
	if err != nil {
		return nil, err
	}
	return &Peer[load.Target]{Target: peer.Target, Clients: peer.Clients, Close: peer.Close}, nil
}

// StartGraph runs the program in so many processes.
func (p Program) StartGraph(ctx context.Context, databaseURL string, processes int) (*Peer[*LangGraph], error) {
	dir, err := p.installed(ctx)
	if err != nil {
		return nil, err
	}
	g := new(LangGraph)
	peer := &Peer[*LangGraph]{Target: g, Close: g.close}
	for range processes {
		cmd := exec.Command(p.command[0], p.command[1:]...)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		// Nothing else is inherited, so no variable can turn tracing on.
		cmd.Env = append([]string{
			"DATABASE_URL=" + databaseURL, fmt.Sprint("POOL_SIZE=", max(poolSize/processes, 4)),
			"LANGSMITH_TRACING=false", "NODE_ENV=production",
		}, p.variables...)
		started, err := startProcess(cmd)
		if err != nil {
			return nil, errors.Join(err, g.close())
		}
		g.processes, peer.Clients = append(g.processes, started), append(peer.Clients, cmd.Process.Pid)
	}
	for _, process := range g.processes {
		if _, err := process.call(ctx, request{Op: "setup"}); err != nil {
			return nil, errors.Join(err, g.close())
		}
	}
	return peer, nil
}

func (g *LangGraph) close() (err error) {
	for _, process := range g.processes {
		err = errors.Join(err, process.stop())
	}
	return err
}

// Prepare implements load.Target.
func (g *LangGraph) Prepare(ctx context.Context, ids []string, turns int) error {
	g.owners = map[string]*process{}
	for i, id := range ids {
		g.owners[id] = g.processes[i%len(g.processes)]
	}
	return load.Each(ctx, len(ids), len(ids), func(ctx context.Context, i int) error {
		_, err := g.owners[ids[i]].invoke(ctx, ids[i], 0, turns)
		return err
	})
}

// Turn implements load.Target.
func (g *LangGraph) Turn(ctx context.Context, id string, turn int) (string, error) {
	return g.owners[id].invoke(ctx, id, turn, turn+1)
}

// TurnIn runs a turn in one of the processes, and checks its answer.
func (g *LangGraph) TurnIn(ctx context.Context, process int, id string, turn int) error {
	answer, err := g.processes[process].invoke(ctx, id, turn, turn+1)
	if err == nil && answer != load.Reply(id, turn) {
		err = fmt.Errorf("turn %d has the wrong answer", turn)
	}
	return err
}

func (p *process) invoke(ctx context.Context, id string, first, end int) (string, error) {
	var texts []string
	for turn := first; turn < end; turn++ {
		texts = append(texts, load.Input(id, turn), load.Reply(id, turn))
	}
	state, err := p.call(ctx, request{"invoke", id, texts})
	if err == nil && state.Messages != 2*end {
		err = fmt.Errorf("the graph's state has %d messages, not %d", state.Messages, 2*end)
	}
	return state.Last, err
}

// Stored implements load.Target.
func (g *LangGraph) Stored(ctx context.Context, id string) (int, error) {
	state, err := g.owners[id].call(ctx, request{Op: "read", Thread: id})
	return state.Messages, err
}

// A process serves one request of each thread at a time.
type process struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	silent chan struct{} // closed when its output has ended

	sending sync.Mutex
	waiting sync.Map // of chan response, by thread
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, input: input, silent: make(chan struct{})}
	go func() {
		defer close(p.silent)
		for decoder := json.NewDecoder(output); ; {
			var r response
			if decoder.Decode(&r) != nil {
				return
			}
			if waiter, ok := p.waiting.LoadAndDelete(r.Thread); ok {
				waiter.(chan response) <- r
			}
		}
	}()
	return p, nil
}

func (p *process) call(ctx context.Context, r request) (response, error) {
	answered := make(chan response, 1)
	p.waiting.Store(r.Thread, answered)
	p.sending.Lock()
	err := json.NewEncoder(p.input).Encode(r)
	p.sending.Unlock()
	if err != nil {
		return response{}, err
	}
	select {
	case answer := <-answered:
		if answer.Error != "" {
			err = errors.New(answer.Error)
		}
		return answer, err
	case <-p.silent:
		return response{}, fmt.Errorf("%s stopped answering", p.cmd.Args[1])
	case <-ctx.Done():
		return response{}, context.Cause(ctx)
	}
}

func (p *process) stop() error {
	err := p.cmd.Process.Kill()
	_ = p.cmd.Wait() // It reports the kill.
	return err
}
