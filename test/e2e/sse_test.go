package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var sseScenarios = []scenario{sseStreamsAndResumes, sseRefusals}

// A browser reads server-sent events.
type browser struct {
	p      peer
	status int
	header http.Header
	body   *bufio.Reader
}

func (p peer) browse(query url.Values, lastEventID string) browser {
	p.t.Helper()
	// A segment of dots has to be escaped too, or it would be taken for a relative path.
	segment := strings.ReplaceAll(url.PathEscape(p.id), ".", "%2E")
	request, err := http.NewRequestWithContext(p.ctx, http.MethodGet, p.node.URL+"/v1/sessions/"+segment+"/events?"+query.Encode(), nil)
	p.must.NoError(err)
	if lastEventID != "" {
		request.Header.Set("Last-Event-ID", lastEventID)
	}
	response, err := p.http.Do(request)
	p.must.NoError(err)
	p.t.Cleanup(func() { _ = response.Body.Close() })
	return browser{p, response.StatusCode, response.Header, bufio.NewReader(response.Body)}
}

// block returns the fields up to the next blank line, with a comment under "". It returns nil at the end of the stream.
func (b browser) block() map[string]string {
	b.p.t.Helper()
	b.p.must.Equal(http.StatusOK, b.status, "session %q", b.p.id)
	fields := map[string]string{}
	for {
		line, err := b.body.ReadString('\n')
		if errors.Is(err, io.EOF) && line == "" && len(fields) == 0 {
			return nil
		}
		b.p.must.NoError(err)
		if line == "\n" {
			return fields
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		b.p.must.NotContains(fields, name)
		fields[name] = value
	}
}

// rest returns the events up to the end of the stream.
func (b browser) rest() (events []*v1.EventsResponse) {
	b.p.t.Helper()
	for fields := b.block(); fields != nil; fields = b.block() {
		if _, comment := fields[""]; comment {
			continue
		}
		event := new(v1.EventsResponse)
		b.p.must.NoError(protojson.Unmarshal([]byte(fields["data"]), event))
		b.p.must.Equal(map[string]string{"id": event.GetCursor(), "data": fields["data"]}, fields)
		events = append(events, event)
	}
	return events
}

func sseStreamsAndResumes(t *testing.T, a, b peer) {
	turnID, claim := a.submit("x"), a.claim()
	ofTurn := url.Values{"turnId": {turnID}}
	live := b.browse(ofTurn, "")
	require.Equal(t, "text/event-stream", live.header.Get("Content-Type"))
	require.Equal(t, map[string]string{"": "keep-alive"}, live.block())

	const framing = "a\r\n\nid: x\nevent: error\ndata: y\n\n"
	a.nextIs(claim, turnID)
	a.emit(claim, turnID, framing, "2")
	a.complete(claim, turnID)
	events, want := live.rest(), []string{startedMark, framing, "2", resultMark(succeeded)}
	require.Equal(t, want, outline(events))

	withCursor := url.Values{"turnId": {turnID}, "cursor": {events[0].GetCursor()}}
	require.Equal(t, want[1:], outline(a.browse(withCursor, "").rest()))
	require.Equal(t, want[2:], outline(a.browse(ofTurn, events[1].GetCursor()).rest()))
	require.Equal(t, want[3:], outline(a.browse(withCursor, events[2].GetCursor()).rest()), "the header is newer than the URL")
	require.Equal(t, want[3:], outline(a.follow(turnID, events[2].GetCursor()).rest()), "an id is a cursor")
	require.Equal(t, http.StatusNoContent, a.browse(ofTurn, events[3].GetCursor()).status)
}

func sseRefusals(t *testing.T, a, _ peer) {
	for want, got := range map[string]browser{
		"400 cursor":    a.browse(nil, "nonsense"),
		"400 sessionId": a.on("a\x00b").browse(nil, ""),
		"400 UTF-8":     a.on("a\xffb").browse(nil, ""),
		"404 no turn":   a.browse(url.Values{"turnId": {"t1-x"}}, ""),
	} {
		status, complaint, _ := strings.Cut(want, " ")
		require.Equal(t, status, strconv.Itoa(got.status), want)
		var refusal struct{ Message string }
		require.NoError(t, json.NewDecoder(got.body).Decode(&refusal))
		require.Contains(t, refusal.Message, complaint)
	}
}
