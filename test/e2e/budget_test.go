package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"
	"weak"

	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// With this budget, a tenant has room for one such text at a time in each direction.
var (
	tightBudget = []string{"--max-bytes-in-flight", "8MiB"}
	largeText   = strings.Repeat("x", 3<<19)
)

func (p peer) overHTTP2() peer {
	transport := &http.Transport{Protocols: new(http.Protocols), MaxConnsPerHost: 1}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return p.over(transport)
}

func (p peer) awaitMetric(want float64, name string, labels ...string) {
	p.t.Helper()
	p.eventually(fmt.Sprint(name, labels, " is ", want), func() bool {
		return telemetrytest.Scrape(p.t, p.node.AdminURL).Sum("aimon_session_"+name, labels...) == want
	})
}

// dial opens a connection to the gateway, and sends the text.
func (p peer) dial(format string, args ...any) *net.TCPConn {
	p.t.Helper()
	conn, err := new(net.Dialer).DialContext(p.ctx, "tcp", strings.TrimPrefix(p.node.URL, "http://"))
	p.must.NoError(err)
	p.t.Cleanup(func() { _ = conn.Close() })
	p.must.NoError(conn.SetDeadline(time.Now().Add(patience)))
	_, err = fmt.Fprintf(conn, format, args...)
	p.must.NoError(err)
	return conn.(*net.TCPConn)
}

const rawPost = "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"

func (p peer) replyOn(conn net.Conn) (status int, text string) {
	p.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	p.must.NoError(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must.NoError(err)
	return response.StatusCode, string(body)
}

// It runs by itself, since other tests in this process could hold a large request up for longer than the timeout.
func TestLargeRequestsAreRefusedWhileTheBudgetIsFull(t *testing.T) {
	p, keys := secured(t, append(tightBudget, "--client-timeout", "16s")...)
	token := keys.Create("acme", auth.Admin)
	busy, http2 := p.as(token), p.overHTTP2().as(token)
	claim, turnID := busy.startTurn()
	stuck, resume := stall(busy, "records.Provision", busy.Submit, busy.on("first").submission(&v1.SubmitRequest{Input: largeText}))

	request := busy.on("refused").submission(&v1.SubmitRequest{Input: largeText})
	var calls []*future[*v1.SubmitResponse]
	for _, sender := range []peer{http2.through(p.node, connecthttp.WithGRPC()), busy, busy.through(p.node, connecthttp.WithSendCodec("json"))} {
		calls = append(calls, begin(sender, sender.Submit, request))
	}
	body := fmt.Sprintf(`{"sessionId":"refused","agent":"a","input":%q}`, largeText)
	others := []*future[string]{
		begin(busy, busy.postFrom(), io.MultiReader(strings.NewReader(body))),
		begin(busy, busy.postFrom("Content-Encoding", "gzip"), gzipped(body)),
	}
	// This client reads nothing until it has sent everything.
	huge := body + strings.Repeat(" ", 12<<20)
	status, text := p.replyOn(p.dial(rawPost, v1.TurnServiceSubmitProcedure, token, len(huge), huge))
	require.Equal(t, http.StatusTooManyRequests, status, text)
	for _, f := range calls {
		_, err := f.outcome()
		p.hasReason(err, "RATE_LIMITED")
		require.Positive(t, fault.RetryDelayOf(err))
	}
	for _, f := range others {
		require.Contains(t, f.get(), "RATE_LIMITED")
	}
	refused(busy, "SESSION_NOT_FOUND", busy.GetRecord, &v1.GetRecordRequest{SessionId: "refused"})

	medium := largeText[:100<<10]
	p.as(keys.Create("beta", auth.Caller)).submit(medium)
	busy.on("small").submit("x")
	http2.news(claim)
	http2.emit(claim, turnID, medium)
	// This is larger than the whole budget.
	http2.complete(claim, turnID, slices.Repeat([]string{strconv.Quote(largeText)}, 6)...)
	http2.release(claim)

	resume()
	require.Len(t, stuck.get().GetTurn().GetInput(), len(largeText))
	call(busy, busy.Submit, request)
	p.awaitMetric(0, "budget_used_bytes")
}

func TestRequestsThatWaitDoNotBlockTheirHTTP2Connection(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, append(tightBudget, "--client-timeout", "1h", "--service-timeout", "1h")...).overHTTP2()
	claim := p.claim()
	stuck, resume := stall(p, "records.Provision", p.Submit, p.on("first").submission(&v1.SubmitRequest{Input: largeText}))
	const sent, mayWait = 20, 7
	outcomes := make(chan error, sent)
	for range sent {
		go func() {
			_, err := p.Submit(p.ctx, p.on("later").submission(&v1.SubmitRequest{Input: largeText[:600<<10]}))
			outcomes <- err
		}()
	}
	for range sent - mayWait {
		p.hasReason(<-outcomes, "RATE_LIMITED")
	}
	p.news(claim)
	resume()
	stuck.get()
	for range mayWait {
		require.NoError(t, <-outcomes)
	}
}

func TestLargeRepliesWaitForRoom(t *testing.T) {
	t.Parallel()
	p, keys := secured(t, "--max-bytes-in-flight", "64MiB")
	busy, quiet := p.as(keys.Create("acme", auth.Admin)), p.as(keys.Create("beta", auth.Admin))
	claim, turnID := busy.startTurn()
	busy.append(claim, strconv.Quote(largeText))
	quiet.append(quiet.claim(), "1")

	request := &v1.ReadTranscriptRequest{SessionId: p.id}
	first, resumeFirst := stall(busy, "records.ReadMessages", busy.ReadTranscript, request)
	second, resumeSecond := stall(busy, "records.ReadMessages", busy.ReadTranscript, request)
	third := begin(busy, busy.ReadTranscript, request)
	p.awaitMetric(1, "budget_waiting_calls", "pool=loading")

	require.Equal(t, []string{"1"}, quiet.transcript())
	busy.turn(turnID)
	busy.complete(claim, turnID)
	resumeFirst()
	resumeSecond()
	p.same(first.get(), third.get())
	p.same(second.get(), third.get())
	p.awaitMetric(0, "budget_used_bytes")
}

func TestACallThatHasOneReplyNeedsRoomForTheNext(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--max-bytes-in-flight", "64MiB", "--service-timeout", "1h")
	// An export has the record, with its state, when it reads the transcript.
	call(p, p.Append, &v1.AppendRequest{Claim: p.claim(), Messages: []string{"1"}, State: new(largeText[:40<<10])})

	request := &v1.ExportRecordRequest{SessionId: p.id}
	var resumes []func()
	// Two pages fit in the room for loading, and one in the room for replies.
	for range 3 {
		_, resume := stall(p, "records.ReadMessages", p.ExportRecord, request)
		resumes = append(resumes, resume)
	}
	last := begin(p, p.ExportRecord, request)
	p.awaitMetric(1, "budget_waiting_calls", "pool=replies")

	for _, resume := range resumes {
		resume()
	}
	require.Len(t, last.get().GetEntries(), 1)
	p.awaitMetric(0, "budget_used_bytes")
}

func TestAServiceThatHangsTakesNoRoomFromTheOthers(t *testing.T) {
	t.Parallel()
	p, keys := secured(t, "--max-bytes-in-flight", "64MiB", "--service-timeout", "1h")
	var resumes []func()
	for i := range 4 {
		tenant := p.as(keys.Create(fmt.Sprint("tenant", i), auth.Admin))
		tenant.claim()
		_, resume := stall(tenant, "records.ReadMessages", tenant.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: p.id})
		resumes = append(resumes, resume)
	}
	p.awaitMetric(64<<20, "budget_used_bytes", "pool=loading")

	quiet := p.as(keys.Create("quiet", auth.Admin))
	require.Len(t, quiet.turn(quiet.submit(largeText)).GetInput(), len(largeText))
	for _, resume := range resumes {
		resume()
	}
}

func TestSmallCallsRunSideBySideOnASlowDatabase(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--max-bytes-in-flight", "256MiB", "--service-timeout", "1h")
	var finishes []func()
	for i := range 32 {
		submitted, resume := stall(p, "idempotency.Put", p.Submit, p.on(fmt.Sprint("s", i)).submission(&v1.SubmitRequest{Input: "hi"}))
		finishes = append(finishes, func() { resume(); submitted.get() })
	}
	for _, finish := range finishes {
		finish()
	}
}

func TestAParkedCallLetsGoOfItsInput(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, tightBudget...)
	// In one process, the request, the ledger's reply and the turn share the input's bytes.
	inputs := make(chan weak.Pointer[byte], 1)
	watched := p.tampered(func(e exchange) error {
		if put, ok := e.request.(interface{ GetInput() string }); ok {
			inputs <- weak.Make(unsafe.StringData(put.GetInput()))
		}
		return e.forward()
	})
	submit := begin(watched, p.Submit, p.submission(&v1.SubmitRequest{Input: largeText, Wait: long}))
	input := <-inputs
	p.eventually("the input is garbage", func() bool {
		runtime.GC()
		return input.Value() == nil
	})
	turnID := p.turns()[0].GetTurnId()
	get := p.parkOnTurn(turnID)
	p.awaitMetric(0, "budget_used_bytes")

	unfinished := call(p, p.Submit, p.on("other").submission(&v1.SubmitRequest{Input: largeText, Wait: brief}))
	require.Len(t, unfinished.GetTurn().GetInput(), len(largeText))
	claim := p.claim()
	p.nextIs(claim, turnID)
	p.complete(claim, turnID)
	require.Len(t, submit.get().GetTurn().GetInput(), len(largeText))
	require.Len(t, get.get().GetTurn().GetInput(), len(largeText))
}

func TestSlowClientsGiveUpTheirRoom(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), testdb.SQLite(t), append(tightBudget, "--client-timeout", "1h")...)

	sender := p.dial(rawPost, v1.TurnServiceSubmitProcedure, "", len(largeText), "{")
	p.awaitMetric(float64(len(largeText)), "budget_used_bytes")
	p.on("prompt").submit(largeText)
	status, text := p.replyOn(sender)
	require.Equal(t, http.StatusTooManyRequests, status, text)

	// JSON spells each of these bytes with six, which is more than the sockets can buffer.
	state := strings.Repeat("\x01", 2<<20)
	call(p, p.Append, &v1.AppendRequest{Claim: p.claim(), Messages: []string{"1"}, State: &state})
	body := fmt.Sprintf(`{"sessionId":%q}`, p.id)
	reader := p.dial(rawPost, v1.RecordServiceGetRecordProcedure, "", len(body), body)
	response, err := http.ReadResponse(bufio.NewReader(reader), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Len(t, p.record().GetState(), len(state))
	_, err = io.Copy(io.Discard, response.Body)
	require.Error(t, err)
	require.GreaterOrEqual(t, telemetrytest.Scrape(t, p.node.AdminURL).Sum("aimon_session_budget_slow_clients_total"), 2.0)
}

func TestUnusedConnectionsLockNobodyOut(t *testing.T) {
	t.Parallel()
	const limit = 10
	p, keys := secured(t, "--max-connections", strconv.Itoa(limit), "--client-timeout", "1h")
	token := keys.Create("acme", auth.Admin)
	user := p.over(&http.Transport{DisableKeepAlives: true}).as(token)
	claim, turnID := user.startTurn()
	parked := user.parkOnTurn(turnID)

	// A stranger's body that never comes keeps its connection active.
	first := p.dial(rawPost, v1.TurnServiceSubmitProcedure, "unknown", 100, "{")
	for range limit {
		p.dial("")
	}
	user.news(claim)
	_, _ = io.Copy(io.Discard, first)
	metrics := telemetrytest.Scrape(t, p.node.AdminURL)
	require.LessOrEqual(t, metrics.Sum("aimon_session_connections_open", "listener=public"), float64(limit))
	require.Positive(t, metrics.Sum("aimon_session_connections_evicted_total", "listener=public"))

	// Parked calls leave a connection for the call that ends them. Over HTTP/2 they need none each.
	streams := 0
	for ; user.browse(nil, "").status == http.StatusOK; streams++ {
		require.Less(t, streams, limit)
	}
	require.Positive(t, streams)
	http2 := p.overHTTP2().as(token)
	for range limit {
		http2.parkReader(turnID)
	}
	user.complete(claim, turnID)
	require.Equal(t, succeeded, parked.get().GetTurn().GetState())
}

// postFrom returns a Submit in JSON, with those headers. A body whose length the client cannot tell is sent in chunks.
func (p peer) postFrom(headers ...string) rpc[io.Reader, string] {
	return func(ctx context.Context, body io.Reader) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.node.URL+v1.TurnServiceSubmitProcedure, body)
		if err != nil {
			return "", err
		}
		for pair := range slices.Chunk(append(headers, "Content-Type", "application/json"), 2) {
			request.Header.Set(pair[0], pair[1])
		}
		response, err := p.http.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return string(text), err
	}
}

func gzipped(text string) io.Reader {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return &packed
}
