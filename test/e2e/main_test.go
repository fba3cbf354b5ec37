// Package e2e tests whole deployments through the public API, on every backend and in both shapes.
//
// Most tests are scenarios, which share a deployment and keep apart by their
// session ids and agent names. To run one:
//
//	go test ./test/e2e -run 'TestWithBellsOnly/split/sqlite/holderLoss'
package e2e

import (
	"flag"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestMain(m *testing.M) {
	// Many scenarios only wait, so a slot for each core is too few. The command line still overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A scenario gets both gateways of a deployment, bound to a session and an agent that are its alone.
type scenario func(t *testing.T, a, b peer)

// Only the inbox, the timers and the expired leases are polled here, so any other bell or step that goes missing makes a scenario time out.
func TestWithBellsOnly(t *testing.T) {
	t.Parallel()
	share(t, setup{}, slices.Concat(
		turnScenarios, holderScenarios, recordScenarios, taskScenarios, eventScenarios, changeScenarios, sseScenarios, wireScenarios,
		multiNodeScenarios, guaranteeScenarios, recoveryScenarios, deleteScenarios, textScenarios,
		lostReplyScenarios, startScenarios, badInputScenarios, drainScenarios, claimScenarios, labelScenarios, transferScenarios,
		workerScenarios, agentScenarios, reclaimScenarios, batchScenarios,
		journalScenarios, waitScenarios, reopenScenarios, subAgentScenarios, timerScenarios, steeringScenarios, followScenarios, fileScenarios,
		ownerScenarios, compactionScenarios, valueScenarios, unclaimedScenarios,
	))
}

// This test and the next run by themselves, so that their quick timers do not tick through the whole suite.
func TestWithPollsAndSweepsOnly(t *testing.T) {
	share(t, setup{noBells: true, flags: []string{"--poll-interval", "200ms", "--sweep-interval", "300ms", "--task-timeout", "1s"}},
		slices.Concat(pollingScenarios, sweeperScenarios, []scenario{callsSurviveTheirGateway, changesArePolled}))
}

func TestWithShortRetention(t *testing.T) {
	share(t, setup{flags: []string{
		"--event-retention", "1ms", "--event-expiry-interval", "100ms", "--turn-retention", "1ms", "--turn-expiry-interval", "100ms",
	}}, retentionScenarios)
}

func nameOf(run scenario) string {
	name := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// These take many calls or large texts, so each backend runs them in one shape.
func TestLongScenarios(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		layout{store: store}.start(t, setup{}).run(t, []scenario{steeringAroundATurnsEnd, stopReturnsBoundedInput, longJournalComesInPages, deleteGoesOnWhereItStopped})
	})
}

func share(t *testing.T, how setup, scenarios []scenario) {
	eachLayout(t, func(t *testing.T, where layout) { where.start(t, how).run(t, scenarios) })
}

func (d *deployment) run(t *testing.T, scenarios []scenario) {
	for _, run := range scenarios {
		t.Run(nameOf(run), func(t *testing.T) {
			t.Parallel()
			a, b := d.peers(t)
			run(t, a, b)
		})
	}
}
