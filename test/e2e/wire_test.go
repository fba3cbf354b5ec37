package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/grpcreflect/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var wireScenarios = []scenario{grpcAndReflection, plainJSON, badJSON}

func grpcAndReflection(t *testing.T, a, _ peer) {
	http2 := &http.Transport{Protocols: new(http.Protocols)}
	http2.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(http2.CloseIdleConnections)
	a.http = &http.Client{Transport: http2}
	a = a.through(a.node, connecthttp.WithGRPC())

	claim, turnID := a.startTurn()
	refused(a, "HELD", a.Claim, a.claimRequest())
	a.emit(claim, turnID, "x")
	a.complete(claim, turnID)
	require.Equal(t, []string{startedMark, "x", resultMark(succeeded)}, a.story(turnID))

	reflection := grpcreflect.NewClient(connect.NewClient(connecthttp.NewTransport(a.http, a.node.URL, connecthttp.WithGRPC()))).NewStream(a.ctx)
	defer reflection.Close()
	services, err := reflection.ListServices()
	require.NoError(t, err)
	services = slices.DeleteFunc(services, func(name protoreflect.FullName) bool { return strings.HasPrefix(string(name), "grpc.") })
	require.ElementsMatch(t, []protoreflect.FullName{
		"aimon.session.v1.TurnService", "aimon.session.v1.HolderService", "aimon.session.v1.RecordService", "aimon.session.v1.TaskService",
		"aimon.session.v1.AccessService", "aimon.session.v1.WorkerService",
	}, services)
	for _, service := range services {
		files, err := reflection.FileContainingSymbol(service)
		require.NoError(t, err)
		require.EqualValues(t, service.Name(), files[0].GetService()[0].GetName())
	}
}

// A jsonReply has the fields that the tests read, of replies and of errors.
type jsonReply struct {
	status int

	Claim   string
	Turn    struct{ TurnID, State, Input, Answer string }
	Entries []struct{ Message string }

	Code, Message string
	Details       []struct{ Debug struct{ Reason string } }
}

// post does what curl would. The body is a format, whose arguments must need no escaping beyond Go's.
func (p peer) post(method, body string, args ...any) jsonReply {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.ctx, http.MethodPost, p.node.URL+"/aimon.session.v1."+method, strings.NewReader(fmt.Sprintf(body, args...)))
	p.must.NoError(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := p.http.Do(request)
	p.must.NoError(err)
	defer response.Body.Close()
	p.must.Equal("HTTP/1.1", response.Proto)
	reply := jsonReply{status: response.StatusCode}
	p.must.NoError(json.NewDecoder(response.Body).Decode(&reply))
	return reply
}

func plainJSON(t *testing.T, a, b peer) {
	const savedByAnEditor = "\ufeff{\r\n  \"sessionId\": %q,\r\n\r\n  \"agent\": %q, \"input\": \"héllo\", \"priority\": \"PRIORITY_NOW\"\r\n}\r\n"
	turn := a.post("TurnService/Submit", savedByAnEditor, a.id, a.agent).Turn
	require.Equal(t, "TURN_STATE_QUEUED", turn.State)

	claim := b.post("HolderService/ClaimNext", `{"agent":%q,"holder":"curl","lease":"600s","wait":"30s"}`, a.agent).Claim
	require.Equal(t, "héllo", b.post("HolderService/NextTurn", `{"claim":%q}`, claim).Turn.Input)
	b.post("HolderService/CompleteTurn", `{"claim":%q,"turn_id":%q,"answer":"hi","messages":[%q]}`, claim, turn.TurnID, fragileJSON)
	require.Equal(t, "hi", a.post("TurnService/GetTurn", `{"sessionId":%q,"turnId":%q}`, a.id, turn.TurnID).Turn.Answer)
	require.Equal(t, []struct{ Message string }{{fragileJSON}}, a.post("RecordService/ReadTranscript", `{"sessionId":%q}`, a.id).Entries)

	held := a.post("HolderService/Claim", `{"sessionId":%q,"agent":%q,"holder":"rival"}`, a.id, a.agent)
	require.Equal(t, http.StatusConflict, held.status)
	require.Equal(t, "aborted", held.Code)
	require.Equal(t, "HELD", held.Details[0].Debug.Reason)
}

func badJSON(t *testing.T, a, _ peer) {
	for tail, complaint := range map[string]string{
		`"idempotencyKy":"k"}`:     "idempotencyKy",
		`"priority":"URGENT"}`:     "priority",
		`"maxAttempts":"several"}`: "maxAttempts",
		`"input":7}`:               "input",
		`"input":"a","input":"b"}`: "input",
		`"wait":"soon"}`:           "soon",
		"\"input\":\"\xff\"}":      "UTF-8",
		`"input":"never finished"`: "EOF",
	} {
		reply := a.post("TurnService/Submit", `{"sessionId":%q,"agent":%q,%s`, a.id, a.agent, tail)
		require.Equal(t, http.StatusBadRequest, reply.status, tail)
		require.Equal(t, "invalid_argument", reply.Code)
		require.Equal(t, "INVALID_FIELD", reply.Details[0].Debug.Reason)
		require.Contains(t, reply.Message, complaint)
	}
	refused(a, "SESSION_NOT_FOUND", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})
}
