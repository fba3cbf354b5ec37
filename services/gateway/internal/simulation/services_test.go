package simulation

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/idempotency/idempotencytest"
	"aimon.example/sessiond.git/services/inbox/inboxtest"
	"aimon.example/sessiond.git/services/lease/leasetest"
	"aimon.example/sessiond.git/services/records/recordstest"
	"aimon.example/sessiond.git/services/signal/signaltest"
)

// services are the real rules on stores in memory. The checks call the handlers, and the gateways the clients.
type services struct {
	leaseStore, inboxStore, recordStore, ledgerStore, eventStore *store

	leases  leasev1.LeaseServiceHandler
	records recordsv1.RecordStoreServiceHandler
	ledger  idempotencyv1.LedgerServiceHandler
	signals signalv1.SignalServiceHandler

	server  *connect.Server
	clients protocol.Services
	events  signalv1.SignalServiceClient
	// bug stands between the checks and the services. It is nil unless one is planted.
	bug        wrapper
	innerCalls int
}

// A store is one service's database.
type store struct {
	memdb.DB
	name      string
	downUntil time.Duration
	forgot    bool
}

// A wrapper serves an inner call. It may change req before it calls forward.
type wrapper func(from *request, req proto.Message, forward func() (proto.Message, error)) (proto.Message, error)

func (w *world) startServices(plant plant) {
	open := func(name string) *store { return &store{DB: memdb.DB{Now: w.clock}, name: name} }
	w.leaseStore, w.inboxStore, w.recordStore, w.ledgerStore, w.eventStore = open("lease"), open("inbox"), open("records"), open("idempotency"), open("signal")
	w.leases, w.records = leasetest.New(&w.leaseStore.DB), recordstest.New(&w.recordStore.DB)
	w.ledger, w.signals = idempotencytest.New(&w.ledgerStore.DB, w.mix.grace), signaltest.New(&w.eventStore.DB)

	w.server = connect.NewServer()
	leasev1.RegisterLeaseServiceHandler(w.server, w.leases)
	inboxv1.RegisterInboxServiceHandler(w.server, inboxtest.New(&w.inboxStore.DB))
	recordsv1.RegisterRecordStoreServiceHandler(w.server, w.records)
	idempotencyv1.RegisterLedgerServiceHandler(w.server, w.ledger)
	signalv1.RegisterSignalServiceHandler(w.server, w.signals)

	to := func(s *store) *connect.Client { return connect.NewClient(link{w, s}) }
	w.events = signalv1.NewSignalServiceClient(to(w.eventStore))
	w.clients = protocol.Services{
		Leases: leasev1.NewLeaseServiceClient(to(w.leaseStore)), Inbox: inboxv1.NewInboxServiceClient(to(w.inboxStore)),
		Records: recordsv1.NewRecordStoreServiceClient(to(w.recordStore)), Ledger: idempotencyv1.NewLedgerServiceClient(to(w.ledgerStore)),
		Signals: w.events, Tasks: noTasks{},
	}
	if plant != nil {
		w.bug = plant(w)
	}
}

func (w *world) stores() []*store {
	return []*store{w.leaseStore, w.inboxStore, w.recordStore, w.ledgerStore, w.eventStore}
}

// noTasks is the tasks service of a deployment that has none to erase.
type noTasks struct{ tasksv1.TaskStoreServiceClient }

func (noTasks) Erase(context.Context, *tasksv1.EraseRequest) (*tasksv1.EraseResponse, error) {
	return new(tasksv1.EraseResponse), nil
}

// A link is the network between the gateways and one service.
type link struct {
	w  *world
	to *store
}

// NewClientStream ignores the context, as a gateway's inner calls do.
func (l link) NewClientStream(_ context.Context, spec connect.Spec) (connect.ClientStream, error) {
	return &innerCall{link: l, spec: spec, method: service.NameOf(spec) + "." + path.Base(spec.Procedure), from: l.w.running.request}, nil
}

type innerCall struct {
	link
	spec   connect.Spec
	method string
	from   *request
	req    proto.Message
}

func (*innerCall) SendHeaders() error { return nil }
func (*innerCall) CloseSend() error   { return nil }
func (*innerCall) Close() error       { return nil }

func (c *innerCall) Send(req any) error {
	c.req = proto.Clone(req.(proto.Message))
	return nil
}

// Receive lets the other tasks run before the call takes effect, and again after.
func (c *innerCall) Receive(into any) error {
	w := c.w
	w.countInnerCall(c.from)
	if w.mishap(w.mix.crash) {
		w.crash(c.from.gateway, w.trouble(w.upTo(lease)))
	}
	writes := !onlyReads(c.method)
	if w.travel(c.method); writes {
		w.collide(w.sessionOf(c.req), c.method)
	}
	if raise, _ := c.req.(*recordsv1.RaiseFenceRequest); raise != nil && raise.IfLastTurnId != nil && w.mishap(0.7) {
		w.sleep(w.trouble(w.upTo(lease))) // The worker that is being abandoned has time to commit, and to start its next turn.
	}
	lossy := w.mix.sweeps && !w.calm
	lost := w.now < c.to.downUntil || lossy && w.chance(w.mix.loss/2)
	switch {
	case lost:
		return c.fail("is lost")
	case lossy && w.chance(w.mix.loss/2):
		w.spawn(w.outside, func() {
			w.sleep(w.trouble(w.upTo(2 * lease)))
			_, _ = c.serve() // Nobody waits for the reply.
		})
		return c.fail("times out, and will arrive late")
	}
	res, err := c.serve()
	if writes && w.mishap(w.mix.failover) {
		w.failOver(c.to)
	}
	w.travel(c.method + " reply")
	if lossy && w.chance(w.mix.loss) {
		return c.fail("loses its reply")
	}
	if err == nil {
		proto.Merge(into.(proto.Message), res)
	}
	return err
}

func (c *innerCall) fail(how string) error {
	c.from.cutShort = true
	c.w.logf(c.w.sessionOf(c.req), "  %s: %s %s", c.from, c.method, how)
	return fault.ServiceUnavailable.Errorf("the %s service does not answer", c.to.name)
}

// serve is atomic, as each service's contract tests show of its calls.
func (c *innerCall) serve() (res proto.Message, err error) {
	w := c.w
	res, err = w.observe(c.from, c.req, func() (proto.Message, error) {
		if w.bug == nil {
			return c.handle(c.req)
		}
		req := proto.Clone(c.req)
		return w.bug(c.from, req, func() (proto.Message, error) { return c.handle(req) })
	})
	if w.traced && (!isPoll(c.method) || proto.Size(res) > 0) {
		w.logf(w.sessionOf(c.req), "  %s: %s %s = %s", c.from, c.method, show(c.req), outcome(show(res), err))
	}
	w.checkError(w.sessionOf(c.req), c.method, err)
	return res, err
}

func isPoll(method string) bool { return strings.Contains(method, ".Take") }

func onlyReads(method string) bool {
	return slices.ContainsFunc([]string{".Find", ".Load", ".List", ".Read", ".Take"}, func(verb string) bool { return strings.Contains(method, verb) })
}

func (c *innerCall) handle(req proto.Message) (proto.Message, error) {
	stream := &serverStream{req: req}
	err := c.w.server.Call(context.Background(), c.spec.Procedure, nil, stream)
	return stream.res, err
}

type serverStream struct{ req, res proto.Message }

func (*serverStream) SendHeaders() error { return nil }

func (s *serverStream) Receive(into any) error {
	proto.Merge(into.(proto.Message), s.req)
	return nil
}

func (s *serverStream) Send(res any) error {
	s.res = res.(proto.Message)
	return nil
}
