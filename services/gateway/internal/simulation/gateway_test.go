package simulation

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

const (
	sweepInterval = 2 * time.Second
	deleteGrace   = 400 * time.Millisecond
	batchLimit    = 100
)

type gateway struct {
	*process
	*protocol.Protocol
}

// A request is one public call in a gateway, or one pass of a background loop.
type request struct {
	context.Context
	*protocol.Protocol
	gateway *gateway
	method  string
	name    string
	// began is a step of the scheduler.
	began, innerCalls int
	// cutShort means that an inner call has failed, or that it has stopped because its client hung up.
	done, cutShort bool
	// cleared is what an Interrupt must return.
	cleared clearing
}

func (r *request) String() string { return r.name }

func (w *world) startGateway() *gateway {
	g := &gateway{process: &process{name: w.name("gateway")}}
	g.Protocol = protocol.New(protocol.Config{Services: w.clients, Bells: bells{w, g}, Now: w.clock, Log: slog.New(slog.DiscardHandler), DeleteGrace: deleteGrace})
	every := func(interval time.Duration, method string, pass func(*request) error) {
		w.spawn(g.process, func() {
			for w.sleep(w.upTo(interval)); ; w.sleep(interval) {
				_ = w.serve(context.Background(), g, method, g.name, pass) // The next pass tries again.
			}
		})
	}
	every(protocol.ExpiryInterval, "DispatchExpired", func(r *request) error {
		_, err := r.DispatchExpired(r, batchLimit)
		return err
	})
	every(time.Second, "MarkSettled", func(r *request) (err error) {
		through := r.TakePublished()
		for _, key := range slices.Sorted(maps.Keys(through)) {
			err = cmp.Or(err, r.MarkSettled(r, key, through[key]))
		}
		return err
	})
	if w.mix.chains {
		every(protocol.TimerInterval, "Fire", func(r *request) error {
			sessionKeys, err := r.TakeDue(r, batchLimit)
			for _, key := range sessionKeys {
				err = cmp.Or(err, r.Fire(r, key))
			}
			return err
		})
	}
	if w.mix.sweeps {
		every(sweepInterval, "Sweep", func(r *request) error {
			sessionKeys, err := r.TakeUnswept(r, sweepInterval/2, batchLimit)
			for _, key := range sessionKeys {
				err = cmp.Or(err, r.Sweep(r, key))
			}
			return err
		})
	}
	return g
}

func (w *world) serve(ctx context.Context, g *gateway, method, client string, do func(*request) error) error {
	r := &request{Context: ctx, Protocol: g.Protocol, gateway: g, method: method, name: client + " " + w.name(method+"#"), began: w.step}
	w.running.request = r
	err := do(r)
	r.done, r.cutShort = true, r.cutShort || errors.Is(err, context.Canceled)
	w.checkError(nil, r.name, err)
	w.checkRevoked(r)
	return err
}

// A call is a public one. Its handler runs in a gateway, perhaps more than once, and perhaps after its client has given up.
type call[Reply any] struct {
	method  string
	session *session
	// repeatable lets the network make a copy of it.
	repeatable bool
	handler    func(*request) (Reply, error)
}

var errNoReply error = fault.ServiceUnavailable.Errorf("no reply has come")

// try sends the call, and waits for a while.
func (c call[Reply]) try(w *world) (Reply, error) {
	type answer struct {
		reply Reply
		err   error
	}
	var first *answer
	client := w.running
	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	// A gateway does not always notice that its client has gone.
	if w.mishap(0.5) {
		ctx = context.Background()
	}
	send := func(after time.Duration) {
		g := pick(w, w.gateways...)
		w.spawn(g.process, func() {
			w.sleep(after)
			if w.travel(c.method); w.mishap(w.mix.loss) {
				return
			}
			var got answer
			got.err = w.serve(ctx, g, c.method, client.name, func(r *request) (err error) {
				if got.reply, err = c.handler(r); r.innerCalls > 1 || err != nil {
					w.logf(c.session, "%s = %s", r, outcome("ok", err))
				}
				return err
			})
			if w.travel(c.method + " reply"); first == nil && !w.mishap(w.mix.loss) {
				first = &got
				w.wake(client)
			}
		})
	}
	if send(0); c.repeatable && w.mishap(w.mix.twin) {
		send(w.trouble(w.upTo(pick(w, time.Millisecond, 20*time.Millisecond, 2*lease))))
	}
	patience := 2 * deleteGrace
	if w.mishap(0.5) {
		patience = w.upTo(patience)
	}
	if !w.await(patience, func() bool { return first != nil }) {
		w.logf(c.session, "%s stops waiting for %s", client.name, c.method)
		first = &answer{err: errNoReply}
	}
	return first.reply, first.err
}

// retry sends the call until it has a verdict.
func (c call[Reply]) retry(w *world) (Reply, error) {
	for c.repeatable = true; ; w.sleep(w.upTo(200 * time.Millisecond)) {
		if reply, err := c.try(w); !fault.IsUnavailable(err) {
			return reply, err
		}
	}
}

// newCall is for a reply that has something in it, and command for one that has not.
func newCall[Reply any](method string, s *session, handler func(*request) (Reply, error)) call[Reply] {
	return call[Reply]{method: method, session: s, handler: handler}
}

func command(method string, s *session, handler func(*request) error) call[struct{}] {
	return newCall(method, s, func(r *request) (struct{}, error) { return struct{}{}, handler(r) })
}

// bells reach the workers' streams late or never, and never reach a call that waits.
type bells struct {
	w    *world
	from *gateway
}

func (b bells) Ring(rung ...*signalv1.Bell) {
	w := b.w
	for _, bell := range rung {
		forWorkers := bell.GetWorkerKey() != "" || bell.GetKind() == bellkind.WorkReady
		if !forWorkers || b.from.dead || w.chance(w.mix.bellLoss) {
			continue
		}
		w.spawn(w.outside, func() {
			w.travel("bell")
			w.attached.Hear([]*signalv1.Bell{bell})
			for _, each := range w.workers {
				w.wake(each.listener)
			}
		})
	}
}

func (b bells) RingSoon(bell *signalv1.Bell) { b.Ring(bell) }

func (b bells) Wait(ctx context.Context, _ string, _ []bellkind.Kind, limit time.Duration, check func() (bool, time.Duration, error)) error {
	for until := b.w.now + limit; ctx.Err() == nil; b.w.sleep(limit / 4) {
		last := b.w.now >= until
		if done, _, err := check(); done || last || err != nil {
			return err
		}
	}
	return ctx.Err()
}
