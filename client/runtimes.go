package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

// runtimes holds a worker's runtimes, one for each id.
type runtimes struct {
	mu      sync.Mutex
	entries map[sessionmodel.AgentRuntimeID]*runtimeEntry
	closers []io.Closer
	closed  bool
}

type runtimeEntry struct {
	lock    chan struct{} // a mutex that a cancelled turn can stop waiting for
	made    bool
	runtime any
}

// runtimeFor returns the runtime that serves a session, making it if need be.
func (w *Worker) runtimeFor(ctx context.Context, record func() *SessionRecord) (any, error) {
	if w.config.NewRuntime == nil {
		return nil, nil
	}
	var discriminator string
	if w.config.Discriminator != nil {
		discriminator = w.config.Discriminator(record())
	}
	id, err := sessionmodel.NewAgentRuntimeID(w.config.Agent, discriminator)
	if err != nil {
		return nil, err
	}
	entry := w.runtimes.entry(id)
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return nil, contextError(ctx)
	}
	if !entry.made {
		runtime, err := w.config.NewRuntime(w.alive, id)
		if err == nil {
			err = w.runtimes.own(runtime)
		}
		if err != nil {
			return nil, fmt.Errorf("make the runtime %s: %w", id, err)
		}
		entry.runtime, entry.made = runtime, true
	}
	return entry.runtime, nil
}

func (r *runtimes) entry(id sessionmodel.AgentRuntimeID) *runtimeEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[sessionmodel.AgentRuntimeID]*runtimeEntry{}
	}
	if r.entries[id] == nil {
		r.entries[id] = &runtimeEntry{lock: make(chan struct{}, 1)}
	}
	return r.entries[id]
}

// own takes on the closing of a runtime, at once if the worker has closed meanwhile.
func (r *runtimes) own(runtime any) error {
	closer, ok := runtime.(io.Closer)
	if !ok {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.Join(ErrShutdown, closer.Close())
	}
	r.closers = append(r.closers, closer)
	return nil
}

func (r *runtimes) close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for _, closer := range r.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}
