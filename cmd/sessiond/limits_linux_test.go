package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const (
	memoryCapKiB  = 768 << 10
	clientTimeout = 2 * time.Second
)

// A capped is the real server, without the race detector's memory, which the kernel ends at memoryCapKiB.
type capped struct {
	url, adminURL string
	turns         v1.TurnServiceClient
	holders       v1.HolderServiceClient
}

func buildServer(t *testing.T) (binary string) {
	binary = cmp.Or(os.Getenv("SESSIOND_BIN"), filepath.Join(t.TempDir(), "sessiond"))
	if os.Getenv("SESSIOND_BIN") == "" {
		output, err := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", binary, ".").CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return binary
}

func (s shell) startCapped(binary string, clientTimeout time.Duration) capped {
	// Each thread's stack counts towards the cap, and so does garbage unless the collector knows of it.
	p := s.with("GOMAXPROCS=2", "GOMEMLIMIT=384MiB").prepare()
	p.cmd.Path, p.cmd.Args = "/bin/sh", []string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && ulimit -s 1024 && exec "$@"`, memoryCapKiB), "sh",
		binary, "serve", "--client-timeout", clientTimeout.String(), "--service-timeout=60s"}
	p.start().await(&p.stderr, "msg=ready")
	s.t.Cleanup(func() { p.requirePeakBelow(memoryCapKiB) })
	return cappedAt(s.t, p)
}

func (p *process) requirePeakBelow(limitKiB int) {
	t := p.t
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	require.NotNil(t, peak, "the server has died: %.2000s", &p.stderr)
	kiB, _ := strconv.Atoi(string(peak[1]))
	t.Logf("peak resident memory: %d MiB", kiB>>10)
	require.Less(t, kiB, limitKiB)
}

func cappedAt(t *testing.T, p *process) capped {
	url := "http://" + p.await(&p.stderr, `listener=public address=(\S+)`)[1]
	rpc := connect.NewClient(connecthttp.NewTransport(httpClient(t, false), url, connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(limits.RequestBytes)))
	return capped{url, "http://" + p.await(&p.stderr, `listener=admin address=(\S+)`)[1], v1.NewTurnServiceClient(rpc), v1.NewHolderServiceClient(rpc)}
}

// httpClient has small buffers, so that the server soon notices when it does not read.
func httpClient(t *testing.T, http2 bool) *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols), DisableCompression: true, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10}}
	transport.Protocols.SetHTTP1(!http2)
	transport.Protocols.SetUnencryptedHTTP2(http2)
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience}
}

func eachProtocol(t *testing.T, test func(*testing.T, *http.Client)) {
	var both sync.WaitGroup
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		both.Go(func() { t.Run(name, func(t *testing.T) { test(t, httpClient(t, http2)) }) })
	}
	both.Wait()
}

// post returns the reply's text, or the error's. headers are names and values in turn.
func (c capped) post(via *http.Client, procedure string, body io.Reader, headers ...string) string {
	request, _ := http.NewRequest(http.MethodPost, c.url+procedure, body)
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := via.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func (c capped) beginTurn(t *testing.T, sessionID string) (claim, turnID string) {
	held, err := c.holders.Claim(t.Context(), &v1.ClaimRequest{SessionId: sessionID, Agent: "a", Holder: "h", Lease: durationpb.New(limits.MaxLease)})
	require.NoError(t, err)
	begun, err := c.holders.BeginTurn(t.Context(), &v1.BeginTurnRequest{Claim: held.GetClaim()})
	require.NoError(t, err)
	return held.GetClaim(), begun.GetTurn().GetTurnId()
}

func (c capped) awaitParked(t *testing.T, calls int) {
	t.Helper()
	want, via := regexp.MustCompile(fmt.Sprintf(`(?m)parked_calls\{.*\} %d$`, calls)), httpClient(t, false)
	require.Eventually(t, func() bool {
		response, err := via.Get(c.adminURL + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		metrics, _ := io.ReadAll(response.Body)
		return want.Match(metrics)
	}, patience, 10*tick, "never were %d calls parked", calls)
}

func gzipped(text []byte) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = writer.Write(text)
	_ = writer.Close()
	return packed.Bytes()
}

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	// Two servers share a database. Large requests go to the lenient one, since a busy machine sends them slowly.
	binary, s := buildServer(t), newShell(t)
	lenient, strict := s.startCapped(binary, time.Minute), s.startCapped(binary, clientTimeout)
	t.Run("compression bombs", lenient.compressionBombs)
	t.Run("oversized", lenient.oversized)
	t.Run("slow senders", strict.slowSenders)
	t.Run("stalled readers", func(t *testing.T) { strict.stalledReaders(t, lenient.holders) })
	lenient.beginTurn(t, "still serving")
	strict.beginTurn(t, "also serving")
}

func (c capped) compressionBombs(t *testing.T) {
	// Joined gzip files are one: this inflates to a gibibyte.
	bomb, via := bytes.Repeat(gzipped(make([]byte, 1<<20)), 1<<10), httpClient(t, false)
	var all sync.WaitGroup
	for range 32 {
		all.Go(func() {
			assert.Contains(t, c.post(via, v1.TurnServiceSubmitProcedure, bytes.NewReader(bomb), "Content-Encoding", "gzip"), "TOO_LARGE")
		})
	}
	all.Wait()
}

func (c capped) oversized(t *testing.T) {
	const room = limits.RequestBytes - 100
	fill := func(item string) string { return strings.Repeat(item, room/len(item)) }
	field := func(number protowire.Number, value string) string {
		return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
	}
	claim, _ := c.beginTurn(t, "oversized")
	const importing, appending, submitting = v1.RecordServiceImportRecordProcedure, v1.HolderServiceAppendProcedure, v1.TurnServiceSubmitProcedure
	via := httpClient(t, false)
	for name, bad := range map[string]struct{ procedure, codec, body, want string }{
		"millions of entries":         {importing, "proto", fill(field(6, "")), "far more items"},
		"millions of entries in JSON": {importing, "json", `{"entries":[` + fill("{},") + `{}]}`, "far more items"},
		"millions of nested labels":   {importing, "proto", field(3, fill(field(3, ""))), "far more items"},
		"a deep request":              {submitting, "json", `{"labels":` + fill("["), "INVALID_FIELD"},
		"a deep unknown field":        {submitting, "proto", fill("\x7b"), "INVALID_FIELD"},
		"a deep message":              {appending, "json", fmt.Sprintf(`{"claim":%q,"messages":[%q]}`, claim, fill("[")[:limits.TextBytes]), "nested deeper"},
		"a huge field name":           {submitting, "json", `{"` + fill("x") + `":1}`, "unknown field"},
		"a huge input":                {submitting, "json", `{"sessionId":"s","agent":"a","input":"` + fill("x") + `"}`, "TOO_LARGE"},
	} {
		reply := c.post(via, bad.procedure, strings.NewReader(bad.body), "Content-Type", "application/"+bad.codec)
		require.Less(t, len(reply), 4<<10, name)
		require.Contains(t, reply, bad.want, name)
	}

	endless, err := os.Open("/dev/zero")
	require.NoError(t, err)
	require.Contains(t, c.post(httpClient(t, true), submitting, endless), "TOO_LARGE")
}

// A trickle is a body that never ends, though it never stops either.
type trickle struct{}

func (trickle) Read(into []byte) (int, error) {
	time.Sleep(clientTimeout / 10)
	return copy(into, " "), nil
}

func (c capped) slowSenders(t *testing.T) {
	silent, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	require.NoError(t, err)
	defer silent.Close()
	_, err = io.WriteString(silent, "POST / HTTP/1.1\r\nHost: localhost\r\n")
	require.NoError(t, err)

	_, turnID := c.beginTurn(t, "patient")
	eachProtocol(t, func(t *testing.T, via *http.Client) {
		parked := make(chan string)
		go func() {
			request := fmt.Sprintf(`{"sessionId":"patient","turnId":%q,"wait":"%gs"}`, turnID, 1.5*clientTimeout.Seconds())
			parked <- c.post(via, v1.TurnServiceGetTurnProcedure, strings.NewReader(request))
		}()
		assert.Contains(t, c.post(via, v1.TurnServiceSubmitProcedure, trickle{}), "deadline_exceeded")
		assert.Contains(t, <-parked, "TURN_STATE_RUNNING", "a parked call outlasts the timeout")
	})

	require.NoError(t, silent.SetReadDeadline(time.Now().Add(patience)))
	_, err = io.ReadAll(silent)
	require.NoError(t, err, "a connection with half its headers is closed")
}

func (c capped) stalledReaders(t *testing.T, writer v1.HolderServiceClient) {
	claim, turnID := c.beginTurn(t, "watched")
	var stalled []io.Reader
	open := func(via *http.Client, path, contentType, body string) io.Reader {
		request, _ := http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""], c.url+path, strings.NewReader(body))
		request.Header.Set("Content-Type", contentType)
		response, err := via.Do(request)
		require.NoError(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		require.Equal(t, http.StatusOK, response.StatusCode)
		return response.Body
	}
	const watched = `{"sessionId":"watched"}`
	for _, via := range []*http.Client{httpClient(t, false), httpClient(t, true)} {
		stalled = append(stalled,
			open(via, "/v1/sessions/watched/events", "", ""),
			open(via, v1.TurnServiceEventsProcedure, "application/connect+json", "\x00\x00\x00\x00"+string(rune(len(watched)))+watched))
	}
	idle := open(httpClient(t, true), "/v1/sessions/quiet/events", "", "")
	c.awaitParked(t, len(stalled)+1)

	// JSON spells each of these bytes with six, which is more than the sockets can buffer.
	large := strings.Repeat("\x01", limits.TextBytes)
	_, err := writer.Append(t.Context(), &v1.AppendRequest{Claim: claim, Messages: []string{"1"}, State: &large})
	require.NoError(t, err)
	for _, via := range []*http.Client{httpClient(t, false), httpClient(t, true)} {
		stalled = append(stalled, open(via, v1.RecordServiceGetRecordProcedure, "application/json", watched))
	}
	_, err = writer.Emit(t.Context(), &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: slices.Repeat([]string{large[:1<<20]}, 4)})
	require.NoError(t, err)
	_, err = c.holders.CompleteTurn(t.Context(), &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
	require.NoError(t, err)

	events, err := c.turns.Events(t.Context(), &v1.EventsRequest{SessionId: "watched", TurnId: turnID})
	require.NoError(t, err)
	defer events.Close()
	for range 6 {
		_, err := events.Receive()
		require.NoError(t, err, "a reader that keeps up gets the start, the data and the result")
	}

	// The replies stalled before the streams did, so they are dropped by the time that only the idle stream is left.
	c.awaitParked(t, 1)
	for i, body := range stalled {
		_, err := io.Copy(io.Discard, body)
		require.Error(t, err, "reader %d", i)
		require.False(t, os.IsTimeout(err), "reader %d was kept", i)
	}
	c.beginTurn(t, "quiet")
	for heard := ""; !strings.Contains(heard, "TURN_STARTED"); {
		piece := make([]byte, 1024)
		n, err := idle.Read(piece)
		require.NoError(t, err, "an idle stream outlasts the timeout")
		heard += string(piece[:n])
	}
}
