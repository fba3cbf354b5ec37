package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestAFileMayHave32MiB(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, tightBudget...).created()
	content := randomContent(limits.FileBytes)
	p.overHTTP2().upload("a", content)
	p.uploadRefused("TOO_LARGE", "a", unsized(content+"x"))
	p.fileIs("a", content)
	p.awaitMetric(0, "budget_used_bytes")
	p.awaitMetric(1, "gateway_rpc_seconds", "method=PutFile", "reason=TOO_LARGE")
	p.awaitMetric(1, "gateway_rpc_seconds", "method=GetFile", "code=ok")
}

func TestEveryKindOfClientSeesARefusedUpload(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--max-session-file-bytes", "1MiB", "--client-timeout", "1h").created()
	p.upload("a", randomContent(1<<20))
	for size, reason := range map[int]string{limits.FileBytes + 1: "TOO_LARGE", 20 << 20: "QUOTA_EXCEEDED"} {
		length, content := fmt.Sprint("Content-Length: ", size), strings.Repeat("x", size)
		// One waits to be asked for its body, one has yet to send it, and one reads nothing until it has sent it all.
		for _, request := range [][2]string{{length + "\r\nExpect: 100-continue", ""}, {length, ""}, {length, content}} {
			_, text := p.replyOn(p.dial(rawPut, p.filePath("a"), request[0], request[1]))
			require.Equal(t, reason, p.reasonIn(text))
		}
		for _, client := range []peer{p, p.overHTTP2()} {
			client.uploadRefused(reason, "a", strings.NewReader(content))
			client.uploadRefused("QUOTA_EXCEEDED", "a", unsized(content))
		}
	}

	conn := p.dial(rawPut, p.filePath("a"), "Content-Length: 1\r\nExpect: 100-continue", "")
	line, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "100 Continue")
	_, err = io.WriteString(conn, "x")
	require.NoError(t, err)
	status, text := p.replyOn(conn)
	require.Equal(t, http.StatusOK, status, text)
	p.upload("b", randomContent(1<<20-1))
}

func TestAStalledUploadGivesUpItsRoomAndItsQuota(t *testing.T) {
	t.Parallel()
	for cause, flags := range map[string][]string{
		"INVALID_FIELD":       {"--client-timeout", "10s"},
		"SERVICE_UNAVAILABLE": {"--client-timeout", "1h", "--max-bytes-in-flight", "1MiB"},
	} {
		p := alone(t, t.Output(), inMemory, append(flags, "--max-session-file-bytes", "2MiB")...).created()
		stalled := p.dial(rawPut, p.filePath("a"), fmt.Sprint("Content-Length: ", 1<<20), "x")
		if cause == "SERVICE_UNAVAILABLE" {
			p.awaitMetric(fileChunk, "budget_used_bytes")
			p.upload("b", randomContent(fileChunk))
		}
		_, text := p.replyOn(stalled)
		require.Equal(t, cause, p.reasonIn(text))
		p.upload("b", randomContent(2<<20))
	}
}

// It runs by itself, since other tests in this process could hold a piece up for longer than the timeout.
func TestAnUploadMayOutlastTheClientTimeout(t *testing.T) {
	p := alone(t, t.Output(), inMemory, "--client-timeout", "2s").created()
	piece := randomContent(fileChunk)
	conn := p.dial(rawPut, p.filePath("a"), "Transfer-Encoding: chunked", "")
	// A connection that was opened later, and sends nothing, shows when the timeout has passed.
	idle, dropped := p.dial(""), make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, idle)
		close(dropped)
	}()
	pieces, tick := 0, time.Tick(250*time.Millisecond)
	for late := false; !late; pieces++ {
		select {
		case <-dropped:
			late = true
		case <-tick:
		}
		_, err := fmt.Fprintf(conn, "%x\r\n%s\r\n", len(piece), piece)
		require.NoError(t, err)
	}
	_, err := io.WriteString(conn, "0\r\n\r\n")
	require.NoError(t, err)
	status, text := p.replyOn(conn)
	require.Equal(t, http.StatusOK, status, text)
	p.fileIs("a", strings.Repeat(piece, pieces))
}

func TestAPageKeepsItsOwnersFiles(t *testing.T) {
	t.Parallel()
	const origin = "https://app.example"
	p, keys := secured(t, "--cors-origins", origin, "--max-owner-file-bytes", "10")
	backend := p.as(keys.Create("acme", auth.Admin))
	call(backend, backend.CreateRecord, &v1.CreateRecordRequest{SessionId: p.id, Agent: p.agent, Owner: "ann"})
	token := backend.userToken("ann")
	ann, bob := p.as(token), p.as(backend.userToken("bob"))

	for method, headers := range map[string]string{"PUT": "authorization,content-type", "GET": "authorization,if-range,range", "HEAD": "authorization"} {
		response, _ := p.send(http.MethodOptions, p.node.URL+p.filePath("a"), "", "Origin", origin,
			"Access-Control-Request-Method", method, "Access-Control-Request-Headers", headers)
		require.Equal(t, origin, response.Header.Get("Access-Control-Allow-Origin"), method)
	}
	ann.upload("a", "0123456789")
	ann.uploadRefused("QUOTA_EXCEEDED", "b", strings.NewReader("x"))
	response, content := ann.download("a", "Origin", origin, "Range", "bytes=8-")
	require.Equal(t, "89", content)
	require.Equal(t, origin, response.Header.Get("Access-Control-Allow-Origin"))
	require.Contains(t, response.Header.Get("Access-Control-Expose-Headers"), "Content-Range")

	bob.uploadRefused("SESSION_NOT_FOUND", "a", strings.NewReader("x"))
	bob.downloadRefused("SESSION_NOT_FOUND", "a")
	response, _ = p.send(http.MethodGet, p.node.URL+p.filePath("a")+"?token="+token, "")
	require.Equal(t, http.StatusUnauthorized, response.StatusCode)

	// The id goes to another owner between the check of the owner and the call.
	for _, name := range []string{"records.ReserveUpload", "records.FindFile"} {
		p.id = unique("session")
		backend, ann := backend.on(p.id), ann.on(p.id)
		call(backend, backend.CreateRecord, &v1.CreateRecordRequest{SessionId: p.id, Agent: p.agent, Owner: "ann"})
		p.node.tamperInBackground(func(e exchange) error {
			if e.name == name {
				p.node.background.Store(nil)
				backend.delete()
				call(backend, backend.CreateRecord, &v1.CreateRecordRequest{SessionId: p.id, Agent: p.agent, Owner: "bob"})
				backend.upload("a", "bob's")
			}
			return e.forward()
		})
		if name == "records.FindFile" {
			ann.downloadRefused("SESSION_NOT_FOUND", "a")
		} else {
			ann.uploadRefused("SESSION_NOT_FOUND", "a", strings.NewReader("x"))
		}
		backend.fileIs("a", "bob's")
	}
}

// A heapProbe is a body of zeros, and a sink for one, that notes the most memory in use as bytes pass.
type heapProbe struct {
	passed int
	most   uint64
}

func (h *heapProbe) Read(into []byte) (int, error) {
	clear(into)
	return h.Write(into)
}

func (h *heapProbe) Write(content []byte) (int, error) {
	if h.passed += len(content); h.passed >= 1<<20 {
		h.passed, h.most = 0, max(h.most, liveHeap())
	}
	return len(content), nil
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// BenchmarkFile puts a file and gets it. Its extra-heap-MiB is the most that the gateway,
// the records service and the client together had in use, beyond what they had at rest.
func BenchmarkFile(b *testing.B) {
	for _, size := range []int64{2 << 20, 8 << 20, limits.FileBytes} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			server := apptest.Start(b, testdb.SQLite(b))
			send := func(method, path string, body io.Reader, into io.Writer) {
				request, err := http.NewRequestWithContext(b.Context(), method, server.URL+path, body)
				require.NoError(b, err)
				request.Header.Set("Content-Type", "application/json")
				response, err := http.DefaultClient.Do(request)
				require.NoError(b, err)
				defer response.Body.Close()
				require.Equal(b, http.StatusOK, response.StatusCode)
				_, err = io.Copy(into, response.Body)
				require.NoError(b, err)
			}
			send(http.MethodPost, v1.RecordServiceCreateRecordProcedure, strings.NewReader(`{"sessionId": "s", "agent": "a", "owner": "o"}`), io.Discard)
			atRest, in, out := liveHeap(), new(heapProbe), new(heapProbe)
			for b.Loop() {
				send(http.MethodPut, "/v1/sessions/s/files/a", io.LimitReader(in, size), io.Discard)
				send(http.MethodGet, "/v1/sessions/s/files/a", nil, out)
			}
			b.ReportMetric((float64(max(in.most, out.most))-float64(atRest))/(1<<20), "extra-heap-MiB")
		})
	}
}
