package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/gateway"
)

// mayCall says who may call each method and route, besides an admin.
var mayCall = map[string]string{
	"Submit": "user caller", "Interrupt": "user caller", "CreateEventsToken": "user caller",
	"GetTurn": "user caller worker", "ListTurns": "user caller worker", "Events": "user caller worker events",
	"ListSteps": "caller worker", "ListGrants": "user caller worker", "Answer": "user caller", "RevokeGrant": "user caller",

	"Claim": "worker", "ClaimNext": "worker", "Renew": "worker", "Release": "worker", "NextTurn": "worker", "BeginTurn": "worker",
	"Emit": "worker", "CompleteTurn": "worker", "Append": "worker", "Rewrite": "worker", "SetTotalsAndBudgetOverride": "worker",
	"IncrementCompactionFailures": "worker", "ResetCompactionFailures": "worker", "Reclaim": "worker",
	"BeginStep": "worker", "EndStep": "worker", "TakeInput": "worker", "WriteRecord": "worker",

	"Register": "worker", "Heartbeat": "worker", "Attach": "worker", "Batch": "worker", "ListAgents": "caller worker",

	"GetRecord": "user caller worker", "ReadTranscript": "user caller worker", "ListRecords": "user caller worker", "GetStatus": "user caller worker",
	"RequestYield": "worker", "DeleteRecord": "user", "DeleteOwner": "", "ExportRecord": "caller worker", "ImportRecord": "", "ImportGrant": "",

	"CreateRecord": "user caller worker", "UpdateRecord": "user caller worker", "ListValues": "caller worker",
	"ForkRecord": "user caller worker",
	"ListFiles":  "user caller worker",
	"DeleteFile": "user caller worker",
	"Compact":    "worker", "PutValues": "worker", "CreateUserToken": "caller",
	"GetTask": "caller worker", "ListTasks": "caller worker", "TransitionTask": "caller worker",
	"PutTask": "worker", "HeartbeatTask": "worker", "DeleteTask": "worker",

	"GetIdentity": "user caller worker",

	"ServerReflectionInfo":                "caller worker",
	"GET /v1/sessions/{sessionId}/events": "user caller worker events",
	"GET /v1/sessions/%2F/events":         "user caller worker events",

	"PUT /v1/sessions/{sessionId}/files/{name...}": "user caller worker",
	"PUT /v1/sessions/%2F/files/{name...}":         "user caller worker",
	"GET /v1/sessions/{sessionId}/files/{name...}": "user caller worker",
	"GET /v1/sessions/%2F/files/{name...}":         "user caller worker",
}

// consoleRoutes are open to all, and lead to one page.
var consoleRoutes = []string{"GET /console/", "GET /console", "GET /{$}"}

func (p peer) eventsToken(ttl time.Duration) string {
	p.t.Helper()
	return call(p, p.CreateEventsToken, &v1.CreateEventsTokenRequest{SessionId: p.id, Ttl: durationpb.New(ttl)}).GetToken()
}

// send makes a plain HTTP request, and returns the response with its body. headers are names and values in turn.
func (p peer) send(method, target, body string, headers ...string) (response http.Response, text string) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.ctx, method, target, strings.NewReader(body))
	p.must.NoError(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	got, err := p.http.Do(request)
	p.must.NoError(err)
	defer got.Body.Close()
	content, err := io.ReadAll(got.Body)
	p.must.NoError(err)
	return *got, string(content)
}

func (p peer) postJSON(procedure, body string, headers ...string) (http.Response, string) {
	p.t.Helper()
	return p.send(http.MethodPost, p.node.URL+procedure, body, append([]string{"Content-Type", "application/json"}, headers...)...)
}

// A door makes one call as a peer, and returns 401 or 403 if that was turned away, or else 0.
type door func(peer) int

func turnedAway(err error) int {
	return map[connect.Code]int{connect.CodeUnauthenticated: http.StatusUnauthorized, connect.CodePermissionDenied: http.StatusForbidden}[connect.CodeOf(err)]
}

func reflectionDoor(procedure string) door {
	return func(p peer) int {
		client := connect.NewClient(connecthttp.NewTransport(p.http, p.node.URL, connecthttp.WithGRPC()))
		stream, err := client.CallClientStream(p.ctx, connect.Spec{Procedure: procedure, StreamType: connect.StreamTypeBidi})
		p.must.NoError(err)
		defer stream.Close()
		_, _ = stream.SendHeaders(), stream.CloseSend() // Receive reports any failure.
		return turnedAway(stream.Receive(new(emptypb.Empty)))
	}
}

func plainDoor(pattern string) door {
	verb, path, _ := strings.Cut(pattern, " ")
	return func(p peer) int {
		response, _ := p.send(verb, p.node.URL+strings.NewReplacer("{sessionId}", "%2F", "{name...}", "name").Replace(path)+"?turnId=none", "")
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			return response.StatusCode
		}
		return 0
	}
}

func TestEveryRouteChecksItsToken(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	http2 := &http.Transport{Protocols: new(http.Protocols)}
	http2.Protocols.SetUnencryptedHTTP2(true)
	p = p.over(http2).on("/") // the one session that both SSE routes can name

	revoked := keys.Create("acme", auth.Admin)
	keys.Revoke(revoked)
	invalid := []string{"", "nonsense", "a.b.c", "sessiond-events_nonsense", "sessiond-user_nonsense", revoked}
	valid := map[string]string{
		"caller": keys.Create("acme", auth.Caller), "worker": keys.Create("acme", auth.Worker), "admin": keys.Create("acme", auth.Admin),
	}

	valid["user"] = p.as(valid["caller"]).userToken("owner")
	doors := map[string]door{}
	for _, method := range publicMethods() {
		doors[procedureOf(method)] = func(p peer) int {
			_, err := p.invoke(method, scene{session: p.id, agent: p.agent, claim: "none", worker: "none", turn: "none", task: "task"})
			return turnedAway(err)
		}
	}
	require.Subset(t, gateway.Routes(), slices.Collect(maps.Keys(doors)))

	require.Subset(t, gateway.Routes(), consoleRoutes)

	for _, route := range gateway.Routes() {
		name, knock := route[strings.LastIndex(route, "/")+1:], doors[route]
		switch {
		case slices.Contains(consoleRoutes, route):
			address := p.node.URL + strings.TrimSuffix(strings.TrimPrefix(route, "GET "), "{$}")
			response, page := p.send(http.MethodGet, address, "")
			assert.Contains(t, page, "<title>sessiond</title>", route)
			assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", route)
			_, adminsPage := p.as(valid["admin"]).send(http.MethodGet, address, "")
			assert.Equal(t, page, adminsPage, "%s holds nothing of a tenant's", route)
			continue
		case strings.HasPrefix(route, "/") && name == "":
			response, body := p.postJSON(route+"NoSuchMethod", "{}")
			assert.Contains(t, []int{http.StatusNotImplemented, http.StatusNotFound}, response.StatusCode, "%s: %s", route, body)
			continue
		case strings.HasPrefix(route, "/grpc.reflection."):
			knock = reflectionDoor(route)
		case knock == nil:
			name, knock = route, plainDoor(route)
		}
		require.Contains(t, mayCall, name, "say who may call it")
		for _, token := range invalid {
			assert.Equal(t, http.StatusUnauthorized, knock(p.as(token)), "%s with %q", route, token)
		}
		valid["events"] = p.as(valid["admin"]).eventsToken(time.Hour) // An earlier route may have deleted the session.
		for role, token := range valid {
			want := http.StatusForbidden
			// A user cannot name the session that CreateRecord makes.
			if role == "user" && name == "CreateRecord" {
				continue
			}
			if role == "admin" || slices.Contains(strings.Fields(mayCall[name]), role) {
				want = 0
			}
			assert.Equal(t, want, knock(p.as(token)), "%s as %s", route, role)
		}
	}

	caller, worker := p.as(valid["caller"]), p.as(valid["worker"])
	refused(worker, "PERMISSION_DENIED", worker.RequestYield, &v1.RequestYieldRequest{SessionId: p.id, Force: true})
	refused(caller, "PERMISSION_DENIED", caller.TransitionTask, &v1.TransitionTaskRequest{TaskId: "task", State: v1.TaskState_TASK_STATE_COMPLETED})
	response, _ := p.send(http.MethodGet, p.node.URL+v1.RecordServiceListRecordsProcedure+"?connect=v1&encoding=json&message=%7B%7D", "")
	require.Equal(t, http.StatusUnauthorized, response.StatusCode, "a read can be a GET too")
	require.Equal(t, "Bearer", response.Header.Get("WWW-Authenticate"))
}

func TestATokenLearnsWhatItGives(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	_, identity := p.as(keys.Create("acme", auth.Worker, "planner")).postJSON(v1.AccessServiceGetIdentityProcedure, "{}")
	require.Regexp(t, `^\{"tenant":"acme", ?"roles":\["worker"\], ?"agents":\["planner"\], ?"subject":"key:`, identity)
}

func TestARevokedKeyGetsNothingMore(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin, token := p.as(keys.Create("acme", auth.Admin)), keys.Create("acme", auth.Worker)
	leaked, idle := p.as(token), p.as(token).on("idle")
	claim, turnID := admin.startTurn()
	stream := leaked.parkReader("")
	stream.take(1)
	nextTurn := park(idle, nextTurnLastCall, idle.NextTurn, &v1.NextTurnRequest{Claim: idle.claim(), Wait: long})
	claimNext := park(leaked, claimNextLastCall, leaked.ClaimNext, leaked.claimNextRequest(long))

	w := leaked.on("attached").register()
	w.claim(w.p)
	admin.on("attached").submit("input")
	attached := w.attach(false)
	attached.await(w.p.inputHint())

	keys.Revoke(token)
	admin.on("attached").submit("input")
	attached.endsWith("UNAUTHENTICATED")
	refused(leaked, "UNAUTHENTICATED", leaked.GetRecord, &v1.GetRecordRequest{SessionId: p.id})
	admin.emit(claim, turnID, "news")
	stream.refused("UNAUTHENTICATED")
	admin.on("idle").submit("input")
	require.Nil(t, nextTurn.get().GetTurn())
	admin.on("free").submit("input")
	require.Empty(t, claimNext.get().GetClaim())
}

func TestAQuietStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	p, keys := secured(t, "--poll-interval", "50ms")
	token := keys.Create("acme", auth.Caller)
	var page browser
	p.eventually("a token has lasted until its stream opened", func() bool {
		page = p.browse(url.Values{"token": {p.as(token).eventsToken(time.Second)}}, "")
		return page.status != http.StatusUnauthorized
	})
	last := page.block()
	for last != nil && last["event"] == "" {
		last = page.block()
	}
	require.Contains(t, last["data"], "UNAUTHENTICATED")
	require.Contains(t, last["data"], "expired")
	require.Nil(t, page.block())

	stream := p.as(token).parkReader("")
	keys.Revoke(token)
	stream.refused("UNAUTHENTICATED")
}

func TestAnEventsTokenReadsOneSession(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	shared := []string{keys.Flag(), "--events-token-secret-file", authtest.File(t, unique("a-shared-secret"))}
	a, b := layout{store: testdb.SQLite(t)}.start(t, setup{flags: shared}).peers(t)
	key := keys.Create("acme", auth.Admin)
	admin := a.as(key)
	claim, turnID := admin.startTurn()
	admin.complete(claim, turnID)
	with := func(token string) url.Values { return url.Values{"turnId": {turnID}, "token": {token}} }

	token, story := admin.eventsToken(0), []string{startedMark, resultMark(succeeded)}
	require.Equal(t, story, outline(b.browse(with(token), "").rest()), "on another gateway")
	require.Equal(t, story, b.as(token).story(turnID), "in a header")
	require.Equal(t, http.StatusForbidden, a.on("another").browse(with(token), "").status)
	require.Equal(t, http.StatusNotFound, a.browse(with(a.as(keys.Create("beta", auth.Caller)).eventsToken(0)), "").status, "another tenant's")
	require.Equal(t, http.StatusUnauthorized, a.browse(with(key), "").status, "an API key in the URL")
	require.Equal(t, http.StatusUnauthorized, a.throughNewGateway("--events-token-secret-file=").browse(with(token), "").status)
	for _, ttl := range []time.Duration{-time.Second, time.Millisecond, time.Hour + time.Second} {
		refused(admin, "INVALID_FIELD", admin.CreateEventsToken, &v1.CreateEventsTokenRequest{SessionId: a.id, Ttl: durationpb.New(ttl)})
	}
}
