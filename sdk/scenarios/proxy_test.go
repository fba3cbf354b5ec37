//go:build scenarios

package scenarios

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/nginxtest"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

var proxyScenarios = []scenario{
	streamThroughNginx, bodyLimitOfNginx, refusalByNginx, redirectByNginx, readTimeoutOfNginx, longRetryIsLogged,
	attachRefused, attachBuffered,
}

// behindNginx puts a real nginx before the drivers that start from now on.
func (s *scene) behindNginx(directives ...string) { s.url = nginxtest.Start(s, s.url, directives...) }

func streamThroughNginx(s *scene) {
	s.behindNginx()
	d := s.startWorker(nil)
	turn := s.submit(emit("early"), pause("g"), emit("late"))
	events := d.send("events", fields{"turnId": turn.TurnId})
	d.note("event")
	d.note("event")
	d.open("g")
	require.Equal(s, []string{"early", "late"}, dataOf(listOf[client.Event](events())))
}

func bodyLimitOfNginx(s *scene) {
	s.behindNginx()
	d := s.startWorker(nil)
	large := `"` + strings.Repeat("x", 2<<20) + `"`
	for _, steps := range [][]fields{{emit(large)}, {add(large)}, {add(large), checkpoint}, {answer(large)}} {
		refusal := s.ends(s.submit(steps...), client.TurnFailed).Error
		require.Equal(s, "TOO_LARGE", refusal.Reason)
		require.Contains(s, refusal.Message, "proxy")
	}
	s.ends(s.submit(add("1")), client.TurnSucceeded)
	s.transcriptIs("1")
	d.call("submit", fields{"input": large}).refused(client.ErrTooLarge)
}

// A smaller event could go with its turn's commit, in place of an Emit.
var tooLargeForACommit = strings.Repeat("x", 10_000)

// A firewall's rule against some content looks like this.
func refusalByNginx(s *scene) {
	s.behindNginx(`if ($uri ~ /Emit$) { return 406; }`)
	s.startWorker(nil)
	refusal := s.ends(s.submit(emit(tooLargeForACommit)), client.TurnFailed).Error
	require.NotEmpty(s, refusal.Reason)
	require.Contains(s, refusal.Message, "406")
}

func redirectByNginx(s *scene) {
	s.behindNginx(`if ($uri = /login) { return 200 "sign in"; }`, `if ($uri ~ /Emit$) { return 302 /login; }`)
	s.startWorker(nil)
	require.Contains(s, s.ends(s.submit(emit(tooLargeForACommit)), client.TurnFailed).Error.Message, "302")
}

// Each call that parks is cut, so a client that never polls would run out of retries during a long turn.
func readTimeoutOfNginx(s *scene) {
	worker := s.startWorker(nil)
	turn := s.submit(pause("g"), answer("late"))
	requests := filepath.Join(s.TempDir(), "requests")
	s.behindNginx("proxy_read_timeout 1s", "access_log "+requests)
	waited := s.startDriver().send("wait", fields{"turnId": turn.TurnId})
	s.until("a call is answered after one was cut", func() bool {
		return regexp.MustCompile(`(?s)" 504 .*" 200 `).Match(must(os.ReadFile(requests))(s))
	})
	worker.open("g")
	require.Equal(s, "late", waited().turn().Answer)
}

func longRetryIsLogged(s *scene) {
	s.behindWire().On("CompleteTurn", wiretest.DropRequest)
	d := s.startWorker(nil)
	s.submit(answer("a secret"))
	s.until("the retries are logged", func() bool { return strings.Contains(d.Stderr.String(), "CompleteTurn") })
	require.NotContains(s, d.Stderr.String(), "a secret")
}

func attachRefused(s *scene) {
	s.behindNginx(`if ($uri ~ /Attach$) { return 403; }`)
	workWithoutHints(s)
}

// A proxy that waits for the whole reply passes on nothing of a stream, not even its headers.
func attachBuffered(s *scene) {
	s.behindWire().On("Attach", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		if response, err := send(); err == nil {
			defer response.Body.Close()
		}
		return wiretest.Hang(request, send)
	})
	workWithoutHints(s)
}

func workWithoutHints(s *scene) {
	d := s.startWorker(fields{"leaseMs": longLeaseMs})
	s.ends(s.submit(add("1")), client.TurnSucceeded)
	fence := s.status().Fence

	turn := s.submit(pause("g"))
	d.note("paused")
	must(s.witness.Interrupt(s.ctx, s.session, turn.TurnId))(s)
	require.Equal(s, "INTERRUPTED", d.note("cancelled").Cause)
	s.ends(turn, client.TurnInterrupted)
	require.Equal(s, fence, s.status().Fence, "the session was kept")

	s.ends(s.submitAs(client.Submission{SessionID: s.session + "-new"}), client.TurnSucceeded)
}
