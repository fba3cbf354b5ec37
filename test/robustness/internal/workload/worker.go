package workload

import (
	"context"
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// LongestLease is the most that a worker asks for under faults.
const LongestLease = 2 * time.Second

// ShortestGrace is the least --interrupt-grace that a server has.
const ShortestGrace = 300 * time.Millisecond

// WorkerConfig describes one worker process.
type WorkerConfig struct {
	Access
	Name string
	Seed uint64
	// HistoryDir is empty if nothing is recorded.
	HistoryDir string
	// Library, if set, makes it a worker of the Go client. Otherwise it calls the API itself, and misbehaves.
	Library *LibraryConfig
}

// RunWorker serves both tenants until ctx ends.
func RunWorker(ctx context.Context, config WorkerConfig) (err error) {
	var recorder *history.Recorder
	if config.HistoryDir != "" {
		if recorder, err = history.NewRecorder(config.HistoryDir, config.Name); err != nil {
			return err
		}
	}
	// A process that is started again must not repeat its predecessor's ids.
	seeds := newDice(config.Seed, uint64(os.Getpid()))
	if config.Library != nil {
		return runLibraryWorker(ctx, config, seeds, recorder)
	}
	const slotsPerTenant = 4
	var slots sync.WaitGroup
	for _, a := range newAPIs(config.Access, recorder) {
		for range slotsPerTenant {
			s := &slot{api: a, dice: seeds.fork(), name: config.Name}
			slots.Go(func() {
				for ctx.Err() == nil {
					s.serveOne(ctx)
				}
			})
		}
	}
	slots.Wait()
	return nil
}

// A slot holds one session at a time.
type slot struct {
	*api
	dice
	name          string
	lastSessionID string
	// durable is what the slot says of its handler, under its present claim.
	durable bool
}

func (s *slot) serveOne(ctx context.Context) {
	lease := oneOf(s.dice, LongestLease/2, LongestLease)
	s.durable = s.percent(35)
	var got interface {
		GetClaim() string
		GetRecord() *v1.SessionRecord
	}
	var next *v1.ClaimNextResponse
	direct := s.lastSessionID != "" && s.percent(15)
	if direct {
		// This often meets another holder.
		got, _ = insist(ctx, s.Claim, &v1.ClaimRequest{
			SessionId: s.lastSessionID, Agent: Agent, Holder: s.name, Lease: durationpb.New(lease), RequestId: s.id(),
			Wait: durationpb.New(s.upTo(100 * time.Millisecond)),
		})
	} else {
		next, _ = stutter(ctx, s.dice, s.ClaimNext, &v1.ClaimNextRequest{
			Agent: Agent, Holder: s.name, Lease: durationpb.New(lease), RequestId: s.id(), Wait: durationpb.New(500 * time.Millisecond),
			Start: s.percent(30), Durable: s.durable,
		})
		got = next
	}
	if s.lastSessionID = ""; got.GetClaim() == "" {
		return
	}
	h := &holding{slot: s, claim: got.GetClaim(), lease: lease, record: got.GetRecord()}
	if !direct {
		s.lastSessionID = h.record.GetSessionId()
	}
	h.serve(ctx, next, direct)
}
