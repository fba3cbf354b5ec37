package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// WorkerConfig configures a [Worker]. Only Agent is required.
type WorkerConfig struct {
	// Agent names the agent whose sessions the worker serves.
	Agent string
	// Holder names the worker in a session's [Status]. The default is HOST:PID.
	Holder string
	// Durable declares that every effect of the worker's handlers is in a step, so that they can run from the
	// top on each attempt, resumption and retry. A durable handler sees its chain's first input, and the history,
	// state and system prompt as they were then. It can wait, and its turns get 3 attempts by default.
	Durable bool

	// Concurrency bounds the turns that [Worker.Run] runs at once. The default is 64,
	// or MaxLiveSessions if that is less.
	Concurrency int
	// MaxLiveSessions bounds the sessions that [Worker.Run] holds, each with its
	// transcript in memory. The default is 256, or Concurrency if that is more.
	// It is at most 100,000.
	MaxLiveSessions int

	// Lease is how long a dead worker's sessions stay blocked: from 1 second to
	// 10 minutes, and 30 seconds by default. It does not limit how long a turn runs.
	Lease time.Duration
	// IdleRelease is how long a session is kept after its last turn. The default is 10 minutes.
	IdleRelease time.Duration
	// ShutdownGrace is how long turns and tasks may run on once the worker is closing.
	// The default is 20 seconds; a negative value means no time at all.
	ShutdownGrace time.Duration
	// InterruptGrace is how long a handler has to return after an interrupt or a deadline. Then it is abandoned:
	// its turn ends with none of its changes, and its later calls fail. The default is 10 seconds.
	InterruptGrace time.Duration
	// TaskHeartbeat is how often a background task reports that it is alive, and
	// learns whether it was killed. The default is 5 seconds.
	TaskHeartbeat time.Duration

	// Budget limits each turn of the sessions that have no override. The default is no limit.
	Budget sessionmodel.ExecutionBudget

	// NewRuntime makes what the agent's sessions share, such as tools and their
	// connections. It is called when a turn first needs that runtime; if it fails,
	// so does the turn, and the next one tries again. ctx lasts as long as the worker.
	// A runtime that is an [io.Closer] is closed when the worker is, and no sooner.
	NewRuntime func(ctx context.Context, id sessionmodel.AgentRuntimeID) (any, error)
	// Discriminator picks one of the agent's runtimes for a session, for example
	// by a label. Without it all sessions share one.
	Discriminator func(*SessionRecord) string

	// Logger is told of panics, lost leases and outages. The default is [slog.Default].
	Logger *slog.Logger
}

func (c WorkerConfig) withDefaults() WorkerConfig {
	if c.Holder == "" {
		host, _ := os.Hostname()
		c.Holder = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	c.MaxLiveSessions = cmp.Or(c.MaxLiveSessions, max(256, c.Concurrency))
	c.Concurrency = cmp.Or(c.Concurrency, min(64, c.MaxLiveSessions))
	c.Lease = cmp.Or(c.Lease, limits.DefaultLease)
	c.IdleRelease = cmp.Or(c.IdleRelease, 10*time.Minute)
	c.ShutdownGrace = cmp.Or(c.ShutdownGrace, 20*time.Second)
	c.InterruptGrace = cmp.Or(c.InterruptGrace, 10*time.Second)
	c.TaskHeartbeat = cmp.Or(c.TaskHeartbeat, 5*time.Second)
	c.Budget = c.Budget.Clone()
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// maxWallClock goes with each call that starts a turn, since it is the gateway that stops the turn.
func (c WorkerConfig) maxWallClock() *durationpb.Duration {
	if c.Budget.MaxWallClock == nil {
		return nil
	}
	return durationpb.New(min(*c.Budget.MaxWallClock, limits.Ahead))
}

func (c WorkerConfig) validate() error {
	if err := sessionmodel.ValidateID(c.Agent); err != nil {
		return fmt.Errorf("the agent's name %w", err)
	}
	if err := sessionmodel.ValidateID(c.Holder); err != nil {
		return fmt.Errorf("the holder's name %w", err)
	}
	switch {
	case c.Concurrency < 0 || c.MaxLiveSessions < 0:
		return errors.New("neither Concurrency nor MaxLiveSessions can be negative")
	case c.MaxLiveSessions > limits.ClaimsPerWorker:
		return fmt.Errorf("MaxLiveSessions (%d) is over the limit of %d sessions for one worker", c.MaxLiveSessions, limits.ClaimsPerWorker)
	case c.Concurrency > c.MaxLiveSessions:
		return fmt.Errorf("MaxLiveSessions (%d) is less than Concurrency (%d)", c.MaxLiveSessions, c.Concurrency)
	case c.Lease < limits.MinLease || c.Lease > limits.MaxLease:
		return fmt.Errorf("the lease is %s, not between %s and %s", c.Lease, limits.MinLease, limits.MaxLease)
	case c.InterruptGrace < 0:
		return errors.New("InterruptGrace cannot be negative")
	case c.IdleRelease < 0 || c.TaskHeartbeat < 0:
		return errors.New("IdleRelease and TaskHeartbeat cannot be negative")
	}
	return c.Budget.Validate()
}
