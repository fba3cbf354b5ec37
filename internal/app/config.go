package app

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/services/gateway"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/inbox"
	"aimon.example/sessiond.git/services/lease"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/signal"
	"aimon.example/sessiond.git/services/tasks"
)

const (
	targetAll     = "all"
	targetGateway = "gateway"
)

// Layout says which parts a command is for, and where each keeps its data.
type Layout struct {
	Target []string `default:"all" group:"Layout" help:"The parts to act on: all, or a list of gateway, lease, records, inbox, signal, idempotency and tasks."`

	Store            backend.URL `default:"sqlite:sessiond.db" placeholder:"URL" group:"Layout" help:"The database of every service that has no store of its own."`
	LeaseStore       backend.URL `placeholder:"URL" group:"Layout" help:"The lease service's database."`
	RecordsStore     backend.URL `placeholder:"URL" group:"Layout" help:"The records service's database."`
	InboxStore       backend.URL `placeholder:"URL" group:"Layout" help:"The inbox service's database."`
	SignalStore      backend.URL `placeholder:"URL" group:"Layout" help:"The signal service's database."`
	IdempotencyStore backend.URL `placeholder:"URL" group:"Layout" help:"The idempotency service's database."`
	TasksStore       backend.URL `placeholder:"URL" group:"Layout" help:"The tasks service's database."`
}

// Config holds the flags of `sessiond serve`.
type Config struct {
	Layout `embed:""`

	StoreMaxConnections int `default:"20" group:"Layout" help:"The size of each of this process's pools on a database server, unless the store's URL sets one. At least 2."`

	LeaseURL       string `placeholder:"URLS" group:"Layout" help:"Where the gateway finds the lease service, if it runs elsewhere. Commas separate replicas, and dns+http://NAME:PORT or dns+https://NAME:PORT follows every address of NAME."`
	RecordsURL     string `placeholder:"URLS" group:"Layout" help:"The same for the records service."`
	InboxURL       string `placeholder:"URLS" group:"Layout" help:"The same for the inbox service."`
	SignalURL      string `placeholder:"URLS" group:"Layout" help:"The same for the signal service."`
	IdempotencyURL string `placeholder:"URLS" group:"Layout" help:"The same for the idempotency service."`
	TasksURL       string `placeholder:"URLS" group:"Layout" help:"The same for the tasks service."`

	Listen         string        `default:"127.0.0.1:7420" group:"Process" help:"The gateway's public address."`
	InternalListen string        `default:"127.0.0.1:7421" group:"Process" help:"The address of the inner services, unless the target is all."`
	AdminListen    string        `default:"127.0.0.1:7422" group:"Process" help:"The address of /healthz, /readyz and /metrics."`
	ClientTimeout  time.Duration `default:"30s" group:"Process" help:"How long a client may take to send a request or each 256 KiB of a file, or to read each 256 KiB of a reply or stream, before it is dropped."`
	DrainDelay     time.Duration `group:"Process" help:"How long to serve on after SIGTERM with /readyz failing, so that callers can be sent elsewhere first."`
	DrainTimeout   time.Duration `default:"20s" group:"Process" help:"How long calls in progress get to finish after SIGTERM and the drain delay."`
	Capacity       Capacity      `embed:"" group:"Process"`
	Logging        Logging       `embed:"" group:"Process"`

	Security Security `embed:"" group:"Security"`

	Gateway     gateway.Config     `embed:"" group:"Gateway"`
	Lease       lease.Config       `embed:"" group:"Services"`
	Records     records.Config     `embed:"" group:"Services"`
	Inbox       inbox.Config       `embed:"" group:"Services"`
	Signal      signal.Config      `embed:"" group:"Services"`
	Idempotency idempotency.Config `embed:"" group:"Services"`
	Tasks       tasks.Config       `embed:"" group:"Services"`
}

// A part is one inner service, as the flags place it.
type part struct {
	service.Definition
	store backend.URL
	urls  string
}

func (c *Config) parts() []part {
	return []part{
		{lease.Define(c.Lease), cmp.Or(c.LeaseStore, c.Store), c.LeaseURL},
		{records.Define(c.Records), cmp.Or(c.RecordsStore, c.Store), c.RecordsURL},
		{inbox.Define(c.Inbox), cmp.Or(c.InboxStore, c.Store), c.InboxURL},
		{signal.Define(c.Signal), cmp.Or(c.SignalStore, c.Store), c.SignalURL},
		{idempotency.Define(c.Idempotency), cmp.Or(c.IdempotencyStore, c.Store), c.IdempotencyURL},
		{tasks.Define(c.Tasks), cmp.Or(c.TasksStore, c.Store), c.TasksURL},
	}
}

func (c *Config) sizePools(pools *backend.Pools) *backend.Pools {
	pools.MaxConnections = c.StoreMaxConnections
	return pools
}

// targetedParts returns the inner services that --target names.
func (c *Config) targetedParts() []part {
	return slices.DeleteFunc(c.parts(), func(p part) bool { return !c.targets(p.Name()) })
}

func (c *Config) servesInternal() bool { return !c.targets(targetAll) && len(c.targetedParts()) > 0 }

func (l *Layout) targets(name string) bool {
	return slices.ContainsFunc(l.Target, func(target string) bool {
		target = normalTarget(target)
		return target == name || target == targetAll
	})
}

func normalTarget(target string) string { return strings.ToLower(strings.TrimSpace(target)) }

func (c *Config) checkTargets() error {
	known := []string{targetAll, targetGateway}
	for _, p := range c.parts() {
		known = append(known, p.Name())
	}
	if len(c.Target) == 0 {
		return fmt.Errorf("--target is empty: use %s", strings.Join(known, ", "))
	}
	for _, target := range c.Target {
		if !slices.Contains(known, normalTarget(target)) {
			return fmt.Errorf("--target has the unknown part %q: use %s", target, strings.Join(known, ", "))
		}
	}
	return nil
}

// Validate is called by the flag parser.
func (c *Config) Validate(parsed *kong.Context) error {
	if c.DrainDelay < 0 {
		return errors.New("--drain-delay cannot be negative")
	}
	if c.StoreMaxConnections < 2 {
		// On MongoDB the change stream keeps one.
		return errors.New("--store-max-connections must be at least 2")
	}
	return cmp.Or(
		c.checkTargets(),
		c.checkExposure(),
		checkPositive(parsed.Flags()),
	)
}

// checkPositive covers every count, size and duration that has a default. None means anything at zero.
func checkPositive(flags []*kong.Flag) error {
	for _, flag := range flags {
		if value := flag.Target; flag.HasDefault && value.CanInt() && value.Int() <= 0 && value.Type() != reflect.TypeFor[slog.Level]() {
			return fmt.Errorf("--%s must be more than zero", flag.Name)
		}
	}
	return nil
}
