package e2e

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// private is in every text of an owner's, so no reply to anyone else may have it.
const private = "the owner's words"

// An owner has a scene that nobody else may see or change.
type owner struct {
	peer
	scene  scene
	before string
}

// newOwner also leaves a second session waiting for a worker, and two of all that can be paged.
func newOwner(p peer) owner {
	o := owner{peer: p, scene: p.stage(private)}
	p.append(o.scene.claim, `"`+private+`"`, `"`+private+`"`)
	p.emit(o.scene.claim, o.scene.turn, private)
	p.submit(private)
	p.putTask(&v1.Task{Description: private})
	p.on("waiting").submitWith(&v1.SubmitRequest{Input: private, Labels: map[string]string{"of": private}})
	o.before = o.everything()
	return o
}

func (o owner) everything() string {
	return fmt.Sprint(o.record(), o.transcript(), o.turns(), o.status(), o.tasks(), o.on("waiting").turns())
}

// carriesOn shows that nothing has changed, in the parts that reads show and in those that they do not.
func (o owner) carriesOn() {
	o.t.Helper()
	o.must.Equal(o.before, o.everything())
	o.must.Empty(o.news(o.scene.claim).GetNews())
	o.must.Equal("waiting", call(o.peer, o.ClaimNext, o.claimNextRequest(long)).GetRecord().GetSessionId())
	// A turn that someone had handed back would be queued again here.
	o.release(o.scene.claim)
	o.must.Equal([]string{startedMark, private, resultMark(holderLost)}, o.story(o.scene.turn))
}

// reseal makes a claim for the default tenant from another, as anyone can who knows the format.
func reseal(t *testing.T, claim, sessionID, newSessionID string) string {
	raw, err := base64.RawURLEncoding.DecodeString(claim)
	require.NoError(t, err)
	payload := strings.Replace(string(raw[:len(raw)-4]), `"`+sessionID+`"`, `"`+newSessionID+`"`, 1)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32([]byte(payload), crc32.ChecksumIEEE([]byte("claim\x00\x00"+payload))))
}

func TestG8TenantsAreApart(t *testing.T) {
	t.Parallel()
	for _, tenants := range [][2]string{{"acme", "acme2"}, {"acme", "default"}, {"default", "acme"}} {
		t.Run(tenants[1]+" beside "+tenants[0], func(t *testing.T) {
			t.Parallel()
			testdb.Each(t, func(t *testing.T, store string) {
				file := authtest.NewKeys(t)
				p := alone(t, t.Output(), store, file.Flag())
				o, other := newOwner(p.as(file.Create(tenants[0], auth.Admin))), p.as(file.Create(tenants[1], auth.Admin))

				seesNothing(o, other)
				tokensAreUseless(o, other)
				resealedTokensAreUseless(o, other, keys.TenantNamed(tenants[1]))
				lookalikesAreNotKeys(o, other, tenants[0])
				require.NotContains(t, fmt.Sprint(other.usesEveryRPC("the other's words")), private)
				o.carriesOn()
			})
		})
	}
}

func seesNothing(o owner, other peer) {
	other.must.Empty(call(other, other.ClaimNext, other.claimNextRequest(nil)).GetClaim())
	other.must.Empty(call(other, other.ListRecords, new(v1.ListRecordsRequest)).GetRecords())
	other.must.Empty(call(other, other.ListRecords, &v1.ListRecordsRequest{Labels: map[string]string{"of": private}}).GetRecords())
	other.must.Empty(call(other, other.ListRecords, &v1.ListRecordsRequest{Order: recent}).GetRecords())
	other.must.Empty(call(other, other.ListTurns, new(v1.ListTurnsRequest)).GetTurns())
	other.must.Empty(call(other, other.workers.ListAgents, new(v1.ListAgentsRequest)).GetAgents())
	other.must.Empty(call(other, other.ListTasks, new(v1.ListTasksRequest)).GetTasks())
	other.must.Contains(refused(other, "SESSION_NOT_FOUND", other.GetRecord, &v1.GetRecordRequest{SessionId: o.id}), `"`+o.id+`"`)
	for _, method := range publicMethods() {
		reply, err := other.invoke(method, o.scene)
		other.must.NotContains(fmt.Sprint(reply, err), private, method.Name())
		switch fields := method.Input().Fields(); {
		case fields.ByName("claim") != nil || fields.ByName("emits") != nil || fields.ByName("calls") != nil:
			other.must.Contains(other.hasReason(err, "INVALID_FIELD"), "claim")
		case method.Name() == "Heartbeat" || method.Name() == "Attach":
			other.must.Contains(other.hasReason(err, "INVALID_FIELD"), "worker")
		}
		other.delete()
	}
}

func tokensAreUseless(o owner, other peer) {
	turns := call(o.peer, o.ListTurns, &v1.ListTurnsRequest{SessionId: o.id, PageSize: 1}).GetNextPageToken()
	refused(other, "INVALID_FIELD", other.ListTurns, &v1.ListTurnsRequest{SessionId: o.id, PageToken: turns})
	messages := call(o.peer, o.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: o.id, PageSize: 1}).GetNextPageToken()
	refused(other, "INVALID_FIELD", other.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: o.id, PageToken: messages})
	records := call(o.peer, o.ListRecords, &v1.ListRecordsRequest{PageSize: 1}).GetNextPageToken()
	refused(other, "INVALID_FIELD", other.ListRecords, &v1.ListRecordsRequest{PageToken: records})
	tasks := call(o.peer, o.ListTasks, &v1.ListTasksRequest{PageSize: 1}).GetNextPageToken()
	refused(other, "INVALID_FIELD", other.ListTasks, &v1.ListTasksRequest{PageToken: tasks})
	other.follow("", o.follow("", "").take(1)[0].GetCursor()).refused("INVALID_FIELD")
}

// With the other tenant's checksum, the owner's secrets name things of that tenant, which has none.
func resealedTokensAreUseless(o owner, other peer, tenant string) {
	claim, worker := other.editedToken("claim", tenant, o.scene.claim, nil), other.editedToken("worker", tenant, o.scene.worker, nil)
	refused(other, "LEASE_LOST", other.workers.Heartbeat, &v1.HeartbeatRequest{Worker: worker})
	refused(other, "LEASE_LOST", other.Reclaim, &v1.ReclaimRequest{Claim: claim, Worker: worker})

	ownClaim, ownTurn := other.startTurn()
	other.must.Equal([]string{"INVALID_FIELD", "LEASE_LOST", ""}, other.emitAll(
		oneEvent(o.scene.claim, o.scene.turn, "x"), oneEvent(claim, o.scene.turn, "x"), oneEvent(ownClaim, ownTurn, "x")))
	other.must.Equal([]string{"INVALID_FIELD", "LEASE_LOST", ""}, reasonsOf(other.batch(
		&v1.CompleteTurnRequest{Claim: o.scene.claim, TurnId: o.scene.turn},
		&v1.CompleteTurnRequest{Claim: claim, TurnId: o.scene.turn},
		&v1.CompleteTurnRequest{Claim: ownClaim, TurnId: ownTurn})))
	other.delete()
}

func lookalikesAreNotKeys(o owner, other peer, tenant string) {
	for _, joint := range []string{"/", ":"} {
		refused(other, "SESSION_NOT_FOUND", other.GetRecord, &v1.GetRecordRequest{SessionId: tenant + joint + o.id})
	}
	prefix := tenant + "\x1f"
	lookalike := scene{
		session: prefix + o.id, agent: prefix + o.agent, turn: o.scene.turn, task: prefix + o.scene.task,
		worker: other.editedToken("worker", "", o.scene.worker, map[string]any{"a": prefix + o.agent}),
		claim:  reseal(o.t, o.scene.claim, o.id, tenant+`\u001f`+o.id),
	}
	for _, method := range methodsWithFields() {
		_, err := other.invoke(method, lookalike)
		other.must.Error(err, method.Name())
		other.hasReason(err, "INVALID_FIELD")
	}
}

func TestTheDefaultTenantOwnsWhatWasStoredWithoutAuthentication(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		open, keys := alone(t, t.Output(), store), authtest.NewKeys(t)
		o := newOwner(open)
		require.Equal(t, o.scene.claim, reseal(t, o.scene.claim, o.id, o.id), "or the resealed claims of other tests prove nothing")
		open.node.Stop()
		o.peer = open.throughNewGateway(append(baseFlags, keys.Flag())...).as(keys.Create("default", auth.Admin))
		o.carriesOn()
	})
}

func TestATokenReachesOnlyItsAgents(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	o := newOwner(p.as(keys.Create("acme", auth.Admin)))
	narrow := p.as(keys.Create("acme", auth.Admin, "mine", "mine too")).forAgent("mine").on("my session")

	underOwnName := o.scene
	underOwnName.agent = narrow.agent
	for _, method := range methodsWithFields() {
		_, err := narrow.invoke(method, o.scene)
		require.Error(t, err, method.Name())
		narrow.hasReason(err, "PERMISSION_DENIED")

		reply, err := narrow.invoke(method, underOwnName)
		switch name := method.Name(); name {
		case "ListRecords", "ClaimNext":
			require.NoError(t, err)
			require.Zero(t, proto.Size(reply), name)
		case "ListAgents":
			require.NoError(t, err)
			require.NotContains(t, fmt.Sprint(reply), o.agent)
		case "Register", "ImportGrant", "CreateUserToken":
			require.NoError(t, err)
		default:
			narrow.hasReason(err, "PERMISSION_DENIED")
		}
	}
	require.Zero(t, proto.Size(call(narrow, narrow.ListTurns, new(v1.ListTurnsRequest))))
	require.NotContains(t, fmt.Sprint(narrow.usesEveryRPC("my words")), private)

	mine := narrow.stage("my words")
	renamed := func(agent string) string {
		return p.editedToken("claim", "acme", o.scene.claim, map[string]any{"a": agent})
	}
	require.Equal(t, []string{"PERMISSION_DENIED", "PERMISSION_DENIED", "LEASE_LOST", ""}, narrow.emitAll(
		oneEvent(o.scene.claim, o.scene.turn, "x"), oneEvent(renamed(""), o.scene.turn, "x"), oneEvent(renamed("mine"), o.scene.turn, "x"),
		oneEvent(mine.claim, mine.turn, "x")))
	require.Equal(t, []string{"PERMISSION_DENIED", "PERMISSION_DENIED", "PERMISSION_DENIED", ""}, reasonsOf(narrow.batch(
		o.claimNextRequest(nil), &v1.ReleaseRequest{Claim: renamed("mine")}, &v1.ReclaimRequest{Claim: mine.claim, Worker: o.scene.worker},
		&v1.NextTurnRequest{Claim: mine.claim})))
	require.Equal(t, []string{mine.session}, each(call(narrow, narrow.ListRecords, new(v1.ListRecordsRequest)).GetRecords(), (*v1.SessionRecord).GetSessionId))
	require.Equal(t, []string{mine.task}, each(call(narrow, narrow.ListTasks, new(v1.ListTasksRequest)).GetTasks(), (*v1.Task).GetTaskId))
	for _, task := range []*v1.Task{{TaskId: o.scene.task, SessionId: mine.session}, {TaskId: mine.task, SessionId: o.id}, {TaskId: "of no session"}} {
		refused(narrow, "PERMISSION_DENIED", narrow.PutTask, &v1.PutTaskRequest{Task: task})
	}
	o.carriesOn()
}

func TestATokenWithAgentsImportsInSeveralCalls(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	mine, other := p.as(keys.Create("acme", auth.Admin, p.agent)), p.as(keys.Create("acme", auth.Admin, "another"))
	part := func(seq int32) *v1.ImportRecordRequest {
		return &v1.ImportRecordRequest{SessionId: p.id, ImportId: "i", Entries: []*v1.TranscriptEntry{{Seq: seq, Message: fmt.Sprint(seq)}}}
	}
	first := part(1)
	first.Record = &v1.SessionRecord{SessionId: p.id, Agent: p.agent, MessageCount: 2}
	require.False(t, call(mine, mine.ImportRecord, first).GetComplete())
	refused(other, "PERMISSION_DENIED", other.ImportRecord, part(2))
	require.True(t, call(mine, mine.ImportRecord, part(2)).GetComplete())
	require.Equal(t, numbers(1, 2), mine.transcript())
}

func TestAStreamStopsAtAnotherAgentsSession(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin, narrow := p.as(keys.Create("acme", auth.Admin)), p.as(keys.Create("acme", auth.Caller, p.agent))

	// Neither the stream nor the token can be refused at first, since the session has no agent yet.
	early, token := narrow.on("new").parkReader(""), narrow.on("new").eventsToken(0)
	admin.on("new").forAgent("another").startTurn()
	early.refused("PERMISSION_DENIED")
	p.on("new").as(token).follow("", "").refused("PERMISSION_DENIED")

	admin.startTurn()
	stream := narrow.follow("", "")
	stream.take(1)
	admin.delete()
	require.Equal(t, []string{evictMark}, outline(stream.take(1)))
	admin.forAgent("another").startTurn()
	stream.refused("PERMISSION_DENIED")
}

func TestAWorkerLearnsNothingOfAnotherAgentsTurn(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin := p.as(keys.Create("acme", auth.Admin))
	_, turnID := admin.startTurn()
	admin.interrupt(turnID)
	hints := func(p peer) []*v1.Hint {
		return p.register().send(&v1.HeartbeatRequest{RunningSessionIds: []string{p.id}})
	}
	require.Len(t, hints(admin), 1)
	require.Empty(t, hints(p.as(keys.Create("acme", auth.Worker, "mine")).forAgent("mine")))
	require.Empty(t, hints(p.as(keys.Create("beta", auth.Worker))))
}
