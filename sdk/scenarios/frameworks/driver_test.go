//go:build scenarios

package frameworks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

type fields = map[string]any

type reply struct {
	ID     int64
	Result json.RawMessage
	Error  *struct{ Message string }
}

// A driver is a process of the adapter under test. Scenarios use one concurrently.
type driver struct {
	*process.Driver[reply]
	lastID  atomic.Int64
	waiting sync.Map // a channel for each command's reply, by its id
	exited  chan struct{}
}

func (r *rig) startDriver(t *testing.T) *driver {
	d := &driver{Driver: process.StartDriver[reply](t, r.command, r.env...), exited: make(chan struct{})}
	t.Cleanup(func() {
		if log := d.Stderr.String(); log != "" && r.failed.Load() {
			t.Logf("the end of the stderr of %s:\n%s", r.command, log[max(0, len(log)-8000):])
		}
	})
	go func() {
		defer close(d.exited)
		for line := range d.Lines {
			if replied, ok := d.waiting.LoadAndDelete(line.ID); ok {
				replied.(chan reply) <- line
			}
		}
	}()
	return d
}

// do sends a command, and decodes its result into result unless that is nil.
func (d *driver) do(ctx context.Context, op string, command fields, result any) error {
	command["id"], command["op"] = d.lastID.Add(1), op
	replied := make(chan reply, 1)
	d.waiting.Store(command["id"], replied)
	if err := d.Write(command); err != nil {
		return err
	}
	select {
	case line := <-replied:
		if line.Error != nil {
			return fmt.Errorf("%s: %s", op, line.Error.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(line.Result, result)
	case <-d.exited:
		return errors.New("the driver exited, or wrote something other than JSON")
	case <-ctx.Done():
		return fmt.Errorf("waiting for the reply to %s: %w", op, ctx.Err())
	}
}

// work starts a worker for the scene's agent in the shared driver.
func (s *scene) work(handler string) { s.workIn(s.first(), handler, time.Minute) }

func (s *scene) workIn(d *driver, handler string, lease time.Duration) {
	s.Helper()
	s.handler = handler
	require.NoError(s, d.do(s.ctx, "work", fields{"agent": s.agent, "handler": handler, "leaseMs": lease.Milliseconds()}, nil))
}

// translate has the driver translate a value to or from the form of its adapter's turns.
func translate[T any](s *scene, op string, value any) (result T) {
	s.Helper()
	require.NoError(s, s.first().do(s.ctx, op, fields{"value": value}, &result))
	return result
}
