package app

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
)

// Capacity holds the flags that bound what a process takes on. Their defaults follow from its limits.
type Capacity struct {
	MaxBytesInFlight size.Bytes `placeholder:"SIZE" help:"How many bytes of large requests and replies may be in flight. The default is a quarter of the memory limit, or 256 MiB if there is none."`
	MaxConnections   uint       `placeholder:"N" help:"How many connections clients may have open. The default is what the limits on memory and on open files allow."`
}

const (
	// A message in flight has up to three copies: as it came, decoded, and as it goes on.
	memoryPerByteInFlight = 4
	defaultBytesInFlight  = 256 << 20
	// memoryPerCall is about what a parked call takes, with its goroutines and its connection.
	memoryPerCall = 40 << 10
	// defaultCalls is for a process whose memory has no limit.
	defaultCalls = 1 << 18
	// reservedFiles are for the databases, the inner services and the admin listener.
	reservedFiles    = 4096
	adminConnections = 128
)

// limitMemory gives the Go runtime 90% of the cgroup's limit, unless GOMEMLIMIT is set, and returns the runtime's limit.
func limitMemory(log *slog.Logger) int64 {
	limit, err := memlimit.Set()
	if err != nil && !errors.Is(err, memlimit.ErrNoCgroup) && !errors.Is(err, memlimit.ErrCgroupsNotSupported) {
		log.Warn("cannot read the cgroup's memory limit: if there is one, set GOMEMLIMIT to 90% of it", "error", err)
	}
	return limit
}

// memoryLimit returns the Go runtime's, or 0 if it has none.
func memoryLimit() int64 {
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 {
		return limit
	}
	return 0
}

// A capacity is what the public or the inner listener may take on.
type capacity struct {
	bytesInFlight      int64
	calls, connections int
}

// capacity gives each listener half if the process has both.
func (c *Config) capacity() capacity {
	memory, files, listeners := memoryLimit(), fileLimit(), 1
	if c.servesInternal() && c.targets(targetGateway) {
		listeners = 2
	}
	bytes := cmp.Or(int64(c.Capacity.MaxBytesInFlight), memory/memoryPerByteInFlight, defaultBytesInFlight)
	calls := cmp.Or(int(memory/memoryPerCall), defaultCalls)
	connections := cmp.Or(int(c.Capacity.MaxConnections), min(calls, files-min(files/4, reservedFiles)))
	return capacity{bytes / int64(listeners), calls, max(connections/listeners, 1)}
}

// budget ends each wait for room well before the time-out that is running meanwhile, so that the refusal is heard.
func (a *App) budget(recorder *telemetry.Telemetry, listener string, maxRequestBytes int64) *budget.Budget {
	wait := a.config.Gateway.ServiceTimeout / 2
	return budget.NewBudget(budget.Config{
		Bytes: a.capacity.bytesInFlight, Calls: int64(a.capacity.calls), MaxRequestBytes: maxRequestBytes,
		RequestWait: min(wait, a.config.ClientTimeout/2), ReplyWait: wait, PieceTimeout: a.config.ClientTimeout,
	}, recorder.Meter, listener)
}
