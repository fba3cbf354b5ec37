package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
)

// The chart gives each pod this much, and GOMEMLIMIT 90% of it.
const chartMemoryKiB = 1 << 20

func TestLargeCallsFitTheChartsMemory(t *testing.T) {
	t.Parallel()
	binary := buildServer(t)
	serve := func(t *testing.T, flags ...string) *process {
		p := newShell(t).with("GOMAXPROCS=2", "GOGC=", "GOMEMLIMIT=921MiB").prepare(append([]string{"serve"}, flags...)...)
		p.cmd.Path = binary
		p.start().await(&p.stderr, "msg=ready")
		t.Cleanup(func() { p.requirePeakBelow(chartMemoryKiB) })
		return p
	}
	t.Run("all", func(t *testing.T) { flood(t, serve(t)) })
	t.Run("many tenants", func(t *testing.T) {
		keys := authtest.NewKeys(t)
		var tokens []string
		for i := range 6 {
			tokens = append(tokens, keys.Create(fmt.Sprint("tenant", i), auth.Admin))
		}
		floodReads(t, cappedAt(t, serve(t, keys.Flag())), tokens)
	})
	t.Run("split", func(t *testing.T) {
		const names = "lease,records,inbox,signal,idempotency,tasks"
		services, flags := serve(t, "--target", names), []string{"--target", "gateway"}
		for name := range strings.SplitSeq(names, ",") {
			flags = append(flags, "--"+name+"-url", services.await(&services.stderr, `listener=internal address=(\S+)`)[1])
		}
		flood(t, serve(t, flags...), serve(t, flags...), serve(t, flags...))
	})
}

// flood sends 64 Submits of 4 MiB at once, and then 200 reads of a transcript of 8 MB.
func flood(t *testing.T, processes ...*process) {
	var gateways []capped
	for _, p := range processes {
		gateways = append(gateways, cappedAt(t, p))
	}
	via, text := httpClient(t, false), strings.Repeat("x", limits.TextBytes)
	claim, _ := gateways[0].beginTurn(t, "long")
	message := `"` + text[:4_000_000] + `"`
	_, err := gateways[0].holders.Append(t.Context(), &v1.AppendRequest{Claim: claim, Messages: []string{message, message}})
	require.NoError(t, err)

	broken := 0
	atOnce := func(calls int, procedure string, body func(i int) io.Reader) {
		var all sync.WaitGroup
		statuses := make([]int, calls)
		for i := range calls {
			all.Go(func() {
				response, err := via.Post(gateways[i%len(gateways)].url+procedure, "application/json", body(i))
				if err == nil {
					defer response.Body.Close()
					_, err = io.Copy(io.Discard, response.Body)
				}
				if err != nil {
					t.Log(err)
					return
				}
				statuses[i] = response.StatusCode
			})
		}
		all.Wait()
		statuses = slices.DeleteFunc(statuses, func(status int) bool { return status == 0 })
		broken += calls - len(statuses)
		// A call that has written before it finds no room is unavailable.
		require.Subset(t, []int{http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable}, statuses)
		require.Contains(t, statuses, http.StatusOK)
	}
	atOnce(64, v1.TurnServiceSubmitProcedure, func(i int) io.Reader {
		return io.MultiReader(strings.NewReader(fmt.Sprintf(`{"sessionId":"s%d","agent":"a","input":"`, i)), strings.NewReader(text), strings.NewReader(`"}`))
	})
	atOnce(200, v1.RecordServiceReadTranscriptProcedure, func(int) io.Reader { return strings.NewReader(`{"sessionId":"long"}`) })
	gateways[0].beginTurn(t, "still serving")

	// On a busy machine this test is a slow client, which a server cuts off while others wait. No other call may break.
	var cutOff float64
	for _, gateway := range gateways {
		cutOff += telemetrytest.Scrape(t, gateway.adminURL).Sum("aimon_session_budget_slow_clients_total")
	}
	require.LessOrEqual(t, float64(broken), cutOff)
}

// floodReads has the tenants read a short transcript 200 times at once, and then one of 8 MB.
func floodReads(t *testing.T, gateway capped, tokens []string) {
	via := httpClient(t, false)
	post := func(token, procedure, body string) string {
		return gateway.post(via, procedure, strings.NewReader(body), "Authorization", "Bearer "+token)
	}
	for _, token := range tokens {
		for id, size := range map[string]int{"short": 1, "long": 4_000_000} {
			var held struct{ Claim string }
			require.NoError(t, json.Unmarshal([]byte(post(token, v1.HolderServiceClaimProcedure, `{"sessionId":"`+id+`","agent":"a","holder":"h"}`)), &held))
			message := `"\"` + strings.Repeat("x", size) + `\""`
			require.Contains(t, post(token, v1.HolderServiceAppendProcedure, `{"claim":"`+held.Claim+`","messages":[`+message+`,`+message+`]}`), "version")
		}
	}
	for _, id := range []string{"short", "long"} {
		var all sync.WaitGroup
		starts := make([]string, 200)
		for i := range starts {
			all.Go(func() {
				reply := post(tokens[i%len(tokens)], v1.RecordServiceReadTranscriptProcedure, `{"sessionId":"`+id+`"}`)
				starts[i], _, _ = strings.Cut(strings.Clone(reply[:min(len(reply), 100)]), ",")
			})
		}
		all.Wait()
		require.Contains(t, strings.Join(starts, ""), "entries")
		for _, start := range starts {
			require.Regexp(t, `"entries"|resource_exhausted`, start)
		}
	}
}
