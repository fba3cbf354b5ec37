package simulation

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// A plant makes the real services behave as if they, or the protocol, had a bug.
type plant func(*world) wrapper

type next = func() (proto.Message, error)

var bugs = []struct {
	name   string
	breaks rule
	plant  plant
}{
	{"no fence comparison in the write", oneWriter, edit(func(w *world, write *recordsv1.WriteRequest) {
		record := w.record(w.session(write.GetSessionKey()))
		write.Fence, write.HolderId = record.GetFence(), record.GetHolderId()
	})},
	{"a commit is acknowledged before it is stored", writesStay, on(acknowledgeEarly)},
	{"an id > lastSeen reader", noSilentGap, on(skipLateRows)},
	{"a Submit is acknowledged but not stored", nothingLost, on(forgetSubmissions)},
	{"the idempotency key is ignored", once, edit(func(_ *world, put *idempotencyv1.PutRequest) { put.IdempotencyKey = "" })},
	{"maxAttempts is ignored", once, edit(func(_ *world, put *idempotencyv1.PutRequest) { put.MaxAttempts = 100 })},
	{"priorities are ignored", order, edit(func(_ *world, put *idempotencyv1.PutRequest) { put.Priority = sessionv1.Priority_PRIORITY_NEXT })},
	{"messages are stored as jsonb would", exact, edit(func(_ *world, write *recordsv1.WriteRequest) {
		for i, text := range write.GetChange().GetMessages() {
			write.Change.Messages[i] = strings.Replace(text, `"k":1,"k":2`, `"k": 2`, 1)
		}
	})},
	{"an interrupt is only a signal", interruptsLand, on(func(w *world, _ *request, req *idempotencyv1.InterruptRequest, _ next) (proto.Message, error) {
		return &idempotencyv1.InterruptResponse{View: w.find(w.session(req.GetSessionKey()), req.GetTurnId())}, nil
	})},
	{"a query forgets the tenant", tenants, edit(func(_ *world, read *recordsv1.ReadMessagesRequest) {
		_, read.SessionKey = keys.Split(read.GetSessionKey())
	})},
	{"a live lease is given away", oneLease, edit(func(w *world, acquire *leasev1.TryAcquireRequest) {
		held := w.liveLease(w.session(acquire.GetSessionKey()))
		ask(w.leases.Release, &leasev1.ReleaseRequest{SessionKey: acquire.GetSessionKey(), HolderId: held.GetHolderId()})
	})},
	{"an Emit to a closed run is acknowledged", noSilentGap, reopenClosedRuns},
	{"a heartbeat is acknowledged but not stored", oneLease, on(forgetHeartbeats)},

	{"Reclaim does not read the fence after winning", leaseRevoked, reuseTheFirstReading},
	{"the fence is raised without revoking", leaseRevoked, on(skipRevoking)},
	{"recovery leaves the run open", noSilentGap, on(func(*world, *request, *signalv1.CloseRunRequest, next) (proto.Message, error) {
		return new(signalv1.CloseRunResponse), nil
	})},
	{"a heartbeat hands back a turn that its worker had begun", once, on(handBackEveryUnknownClaim)},
	{"a heartbeat keeps the claims that its worker does not know", progress, on(keepUnknownClaims)},
	{"a write ignores its conditions", noHole, edit(func(_ *world, write *recordsv1.WriteRequest) {
		write.Change.Keep, write.Change.Link, write.IfVersion = nil, nil, nil
	})},
}

// Any change to the protocol deals the seeds anew. The rarest bugs show in about one of thirty, so this many leaves a wide margin.
const searchedSeeds = 400

// TestPlantedBugs shows that the checks can fail, and that the seeds give them cause to.
func TestPlantedBugs(t *testing.T) {
	t.Parallel()
	search := func(name string, breaks rule, needs func(mix) bool, plant plant) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed, tries := *firstSeed, 1; tries <= searchedSeeds; seed++ {
				if m := newWorld(seed).mix; !m.stresses(breaks) || !needs(m) {
					continue
				}
				if found := simulate(seed, plant, false).violation; found != nil && found.rule == breaks {
					t.Logf("seed %d, try %d: %s", seed, tries, found.text)
					return
				}
				tries++
			}
			require.Fail(t, "no seed finds it", "it should break: %s", breaks)
		})
	}
	for _, bug := range bugs {
		search(bug.name, bug.breaks, func(m mix) bool { return !m.chains }, bug.plant)
	}
	for _, bug := range chainBugs {
		search(bug.name, bug.breaks, bug.needs, bug.plant)
	}
}

// stresses saves the search the seeds that are unlikely to break a rule.
func (m mix) stresses(r rule) bool {
	switch r {
	case noHole:
		return slices.Contains(m.restores, "records")
	case leaseRevoked:
		return m.restores == nil && m.collide > 0 && m.yield > 0
	case tenants:
		return m.otherTenant
	default:
		return m.restores == nil
	}
}

// on plants a bug in the calls that have one type of request.
func on[Req proto.Message](serve func(*world, *request, Req, next) (proto.Message, error)) plant {
	return func(w *world) wrapper {
		return func(from *request, req proto.Message, forward next) (proto.Message, error) {
			if req, ok := req.(Req); ok {
				return serve(w, from, req, forward)
			}
			return forward()
		}
	}
}

func edit[Req proto.Message](change func(*world, Req)) plant {
	return on(func(w *world, _ *request, req Req, forward next) (proto.Message, error) {
		change(w, req)
		return forward()
	})
}

// acknowledgeEarly shows what a crash between the reply and the write leaves.
func acknowledgeEarly(w *world, _ *request, write *recordsv1.WriteRequest, forward next) (proto.Message, error) {
	if write.GetChange().GetCommit() != nil && w.mishap(0.2) {
		defer w.recordStore.ForgetAfter(w.clock().Add(-1))
	}
	return forward()
}

func skipLateRows(w *world, _ *request, read *signalv1.ReadRequest, forward next) (proto.Message, error) {
	res, err := forward()
	if page, _ := res.(*signalv1.ReadResponse); read.GetAfter() != nil && len(page.GetEvents()) > 1 && w.mishap(0.2) {
		page.Events = page.GetEvents()[1:]
	}
	return res, err
}

func forgetSubmissions(w *world, _ *request, put *idempotencyv1.PutRequest, forward next) (proto.Message, error) {
	if !w.mishap(0.1) {
		return forward()
	}
	return &idempotencyv1.PutResponse{Inserted: true, View: &idempotencyv1.View{
		Head:  &idempotencyv1.Head{Generation: put.GetGeneration(), Agent: put.GetAgent()},
		Entry: &idempotencyv1.Entry{Turn: &sessionv1.Turn{TurnId: turnid.New(1), Input: put.GetInput(), State: sessionv1.TurnState_TURN_STATE_QUEUED}},
	}}, nil
}

func forgetHeartbeats(w *world, _ *request, _ *leasev1.ExtendWorkerRequest, forward next) (proto.Message, error) {
	if w.mishap(0.7) {
		return &leasev1.ExtendWorkerResponse{Extended: true}, nil
	}
	return forward()
}

func reuseTheFirstReading(w *world) wrapper {
	readings := map[*request]proto.Message{}
	return on(func(_ *world, from *request, _ *recordsv1.LoadRequest, forward next) (res proto.Message, err error) {
		if res = readings[from]; res == nil || from.method != "Reclaim" {
			res, err = forward()
			readings[from] = res
		}
		return res, err
	})(w)
}

func skipRevoking(w *world, from *request, release *leasev1.ReleaseRequest, forward next) (proto.Message, error) {
	if w.session(release.GetSessionKey()).fencedBy == from {
		return new(leasev1.ReleaseResponse), nil
	}
	return forward()
}

// reopenClosedRuns has Publish open the run of any key that it has ever known.
func reopenClosedRuns(w *world) wrapper {
	opened := map[uint64]*signalv1.OpenRunRequest{}
	return func(_ *request, req proto.Message, forward next) (proto.Message, error) {
		res, err := forward()
		switch req := req.(type) {
		case *signalv1.OpenRunRequest:
			opened[req.GetRunKey()] = req
		case *signalv1.PublishRequest:
			if again := opened[req.GetPublications()[0].GetRunKey()]; again != nil && proto.Size(res) > 0 {
				again.Run.Number = w.clock().UnixMicro()
				ask(w.signals.OpenRun, again)
				return forward()
			}
		}
		return res, err
	}
}

func handBackEveryUnknownClaim(w *world, from *request, release *leasev1.ReleaseRequest, forward next) (proto.Message, error) {
	if record := w.record(w.session(release.GetSessionKey())); from.method == "Heartbeat" && record.GetHolderId() == release.GetHolderId() {
		ask(w.ledger.HandBack, &idempotencyv1.HandBackRequest{SessionKey: release.GetSessionKey(), Fence: record.GetFence()})
	}
	return forward()
}

func keepUnknownClaims(_ *world, from *request, _ *leasev1.ReleaseRequest, forward next) (proto.Message, error) {
	if from.method == "Heartbeat" {
		return new(leasev1.ReleaseResponse), nil
	}
	return forward()
}
