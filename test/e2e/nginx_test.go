package e2e

import (
	"io"
	"iter"
	"net/url"
	"testing"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/nginxtest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func (p peer) behindNginx(directives ...string) peer {
	return p.through(&node{Server: &apptest.Server{URL: nginxtest.Start(p.t, p.node.URL, directives...)}})
}

// nextData returns the data of the next event, and skips comments.
func (b browser) nextData() string {
	b.p.t.Helper()
	for {
		fields := b.block()
		b.p.must.NotNil(fields, "the stream has ended")
		if data, ok := fields["data"]; ok {
			return data
		}
	}
}

func TestNginxPassesEventsOnWhileTheTurnRuns(t *testing.T) {
	t.Parallel()
	d := layout{store: testdb.SQLite(t)}.start(t, setup{})
	for name, directives := range map[string][]string{
		"defaults": nil,
		"HTTP/1.1": {"proxy_http_version 1.1"},
		"gzip":     {"gzip on", "gzip_types *", "gzip_min_length 1"},
	} {
		t.Run(name, func(t *testing.T) {
			direct, _ := d.peers(t)
			proxied := direct.behindNginx(directives...)
			claim, turnID := direct.startTurn()
			stream, page := proxied.follow(turnID, ""), proxied.browse(url.Values{"turnId": {turnID}}, "")
			require.Equal(t, []string{startedMark}, outline(stream.take(1)))
			require.Contains(t, page.nextData(), "TURN_STARTED")
			for _, text := range []string{"first", "second"} {
				direct.emit(claim, turnID, text)
				require.Equal(t, []string{text}, outline(stream.take(1)))
				require.Contains(t, page.nextData(), text)
			}
			direct.complete(claim, turnID)
			require.Equal(t, []string{resultMark(succeeded)}, outline(stream.rest()))
			require.Equal(t, []string{resultMark(succeeded)}, outline(page.rest()))
		})
	}
}

func TestWaitsOutlastTheReadTimeoutOfNginx(t *testing.T) {
	t.Parallel()
	direct, _ := layout{store: testdb.SQLite(t)}.start(t, setup{flags: []string{"--poll-interval", "100ms"}}).peers(t)
	proxied := direct.behindNginx("proxy_read_timeout 10s")
	claim, turnID := direct.startTurn()

	sdk, err := client.New(proxied.node.URL)
	require.NoError(t, err)
	ended := make(chan *client.Turn, 1)
	go func() {
		turn, _ := sdk.Wait(direct.ctx, direct.id, turnID)
		ended <- turn
	}()
	var events []*v1.EventsResponse
	next, stop := iter.Pull2(sdk.Events(direct.ctx, direct.id, client.EventFilter{TurnID: turnID}))
	defer stop()
	read := func() {
		event, err, _ := next()
		require.NoError(t, err)
		events = append(events, event)
	}
	read()
	page := proxied.browse(url.Values{"turnId": {turnID}}, "")
	page.nextData()

	// These begin last, so nginx has by their end given up on whatever else is silent. Neither may look like a proper end.
	stream := proxied.follow(turnID, events[0].GetCursor())
	_, err = proxied.GetTurn(direct.ctx, &v1.GetTurnRequest{SessionId: direct.id, TurnId: turnID, Wait: long})
	require.Equal(t, connect.CodeUnavailable, connect.CodeOf(err), "%v", err)
	_, err = stream.Receive()
	require.Error(t, err)
	require.NotErrorIs(t, err, io.EOF)

	direct.emit(claim, turnID, "late")
	direct.complete(claim, turnID)
	read()
	read()
	require.Equal(t, []string{startedMark, "late", resultMark(succeeded)}, outline(events))
	require.Equal(t, succeeded, (<-ended).GetState())
	require.Equal(t, []string{"late", resultMark(succeeded)}, outline(page.rest()), "comments keep server-sent events open")
}

// nginx takes the end of an HTTP/1.0 connection for the end of a reply, unless it has been told the length.
func TestAReplyThroughNginxStatesItsLength(t *testing.T) {
	t.Parallel()
	direct := alone(t, t.Output(), inMemory)
	direct.submit(largeText)
	response, text := direct.behindNginx().postJSON(v1.TurnServiceListTurnsProcedure, `{"sessionId":"`+direct.id+`"}`, "Accept-Encoding", "identity")
	require.Greater(t, len(text), len(largeText))
	require.EqualValues(t, len(text), response.ContentLength)
}
