package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/gateway"
)

func (p peer) userToken(owner string) string {
	p.t.Helper()
	return call(p, p.CreateUserToken, &v1.CreateUserTokenRequest{Owner: owner, Agents: []string{p.agent, p.agent + "-helper"}}).GetToken()
}

// A product is one server with an admin's key, and the peer of it that has no token.
type product struct{ admin, bare peer }

func newProduct(t *testing.T, store string, flags ...string) product {
	keys := authtest.NewKeys(t)
	bare := alone(t, t.Output(), store, append(flags, keys.Flag())...)
	return product{bare.as(keys.Create("acme", auth.Admin)), bare}
}

func (p product) user(owner string) peer { return p.bare.as(p.admin.userToken(owner)) }

// tryEverything calls each method and route on a scene, and returns what came back, without the session's id.
func (p peer) tryEverything(s scene) (outcomes []string) {
	for _, method := range publicMethods() {
		reply, err := p.invoke(method, s)
		outcomes = append(outcomes, fmt.Sprint(method.Name(), " ", reply, " ", fault.ReasonOf(err), " ", err))
	}
	for _, route := range gateway.Routes() {
		if verb, path, plain := strings.Cut(route, " "); plain && strings.Contains(path, "{sessionId}") {
			path = strings.NewReplacer("{sessionId}", s.session, "{name}", "name", "{name...}", "name").Replace(path)
			response, body := p.send(verb, p.node.URL+path, "")
			outcomes = append(outcomes, fmt.Sprint(route, " ", response.StatusCode, " ", body))
		}
	}
	return each(outcomes, func(outcome string) string { return strings.ReplaceAll(outcome, s.session, "") })
}

func TestG8OwnersAreApart(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		p := newProduct(t, store)
		call(p.admin, p.admin.CreateRecord, &v1.CreateRecordRequest{SessionId: p.admin.id, Agent: p.admin.agent, Owner: "victim", Title: private})
		file := p.admin.node.URL + "/v1/sessions/" + p.admin.id + "/files/name"
		response, _ := p.admin.send(http.MethodPut, file, private)
		require.Less(t, response.StatusCode, 300)
		o, other := newOwner(p.admin), p.user("another")

		missing, ownerless := o.scene, o.scene
		missing.session, ownerless.session = unique("session"), "waiting"
		outcomes := other.tryEverything(o.scene)
		require.NotContains(t, fmt.Sprint(outcomes), private)
		require.Equal(t, other.tryEverything(missing), outcomes, "a session that exists looks like one that does not")
		require.Equal(t, other.tryEverything(ownerless), outcomes)
		refused(p.admin, "SESSION_NOT_FOUND", p.admin.GetRecord, &v1.GetRecordRequest{SessionId: missing.session})
		refused(other, "PERMISSION_DENIED", other.ListRecords, &v1.ListRecordsRequest{Owner: "victim"})
		refused(other, "PERMISSION_DENIED", other.Submit, &v1.SubmitRequest{Agent: o.agent, Owner: "victim"})
		refused(other, "PERMISSION_DENIED", other.ListTurns, new(v1.ListTurnsRequest))
		require.Empty(t, call(other, other.ListRecords, &v1.ListRecordsRequest{Order: recent}).GetRecords())

		victim := p.user("victim")
		require.Equal(t, o.transcript(), victim.transcript(), "or the refusals prove nothing")
		_, content := victim.send(http.MethodGet, file, "")
		require.Equal(t, private, content)
		o.carriesOn()
	})
}

func TestAUserCannotTakeAnotherOwnersID(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	victim, other := p.user("victim"), p.user("another")
	start := func(user peer) string {
		return call(user, user.Submit, &v1.SubmitRequest{Agent: user.agent, IdempotencyKey: "key"}).GetTurn().GetSessionId()
	}
	id, own := start(victim), start(other)
	require.NotEqual(t, id, own)
	victim.on(id).delete()

	refused(other, "SESSION_NOT_FOUND", other.Submit, &v1.SubmitRequest{SessionId: id, Agent: other.agent})
	refused(other, "PERMISSION_DENIED", other.CreateRecord, &v1.CreateRecordRequest{SessionId: id, Agent: other.agent})
	refused(other, "PERMISSION_DENIED", other.ForkRecord, &v1.ForkRecordRequest{SessionId: own, NewSessionId: id})
	require.Equal(t, id, start(victim))
	require.Equal(t, "victim", p.admin.on(id).record().GetOwner())
}

// The id goes to another owner after the gate has let a call in, and before the inner call that does its work.
func TestTheOwnerIsCheckedInsideEachCall(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	for method, inner := range map[string]string{
		"Submit": "records.Provision", "Interrupt": "idempotency.Interrupt", "Answer": "idempotency.Answer", "UpdateRecord": "records.Update",
		"ListTurns": "idempotency.List", "ReadTranscript": "records.ReadMessages", "GetStatus": "lease.FindHolder", "DeleteRecord": "idempotency.Close",
	} {
		admin := p.admin.on(unique("session"))
		admin.submitWith(&v1.SubmitRequest{Owner: "first"})
		var before string
		everything := func() string { return fmt.Sprint(admin.record(), admin.turns()) }
		user := p.user("first").on(admin.id).tampered(func(e exchange) error {
			if e.name == inner && before == "" {
				admin.delete()
				admin.submitWith(&v1.SubmitRequest{Owner: "second", Input: private})
				asking := admin.run(admin.claim()).end(&v1.CompleteTurnRequest{
					Outcome: suspended, Messages: []string{`"` + private + `"`}, Waits: []*v1.Wait{{Name: "name", ForOwner: true}},
				})
				if turnID := e.request.ProtoReflect().Descriptor().Fields().ByName("turn_id"); turnID != nil {
					e.request.ProtoReflect().Set(turnID, protoreflect.ValueOf(asking.GetTurnId())) // As if the user had guessed it.
				}
				before = everything()
			}
			return e.forward()
		})
		i := slices.IndexFunc(publicMethods(), func(m protoreflect.MethodDescriptor) bool { return string(m.Name()) == method })
		reply, err := user.invoke(publicMethods()[i], scene{session: admin.id, agent: admin.agent, turn: "t1-x"})
		if method != "DeleteRecord" {
			user.hasReason(err, "SESSION_NOT_FOUND")
		}
		require.NotContains(t, fmt.Sprint(reply), private, method)
		require.Equal(t, before, everything(), method)
	}
}

func TestAUserSeesNothingOfTheIDsLastOwner(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	p.admin.submitWith(&v1.SubmitRequest{Owner: "first", Input: private})
	claim := p.admin.claim()
	p.admin.emit(claim, p.admin.next(claim).GetTurnId(), private)
	stream := p.user("first").parkReader("")
	stream.take(2)
	refused(p.admin.dyingAt("tasks.Erase"), "SERVICE_UNAVAILABLE", p.admin.DeleteRecord, &v1.DeleteRecordRequest{SessionId: p.admin.id})
	request := p.admin.claimRequest()
	request.Owner = "second"
	p.admin.release(call(p.admin, p.admin.Claim, request).GetClaim())

	second := p.user("second")
	require.Empty(t, second.turns())
	_, turnID := p.admin.startTurn()
	require.Equal(t, turnID, second.follow("", "").take(1)[0].GetTurnId())
	require.Equal(t, v1.EventKind_EVENT_KIND_EVICT, stream.take(1)[0].GetKind())
	stream.refused("PERMISSION_DENIED")
}

// An import that takes another over keeps its generation, and may have another owner.
func TestAUserDoesNotReachHalfAnImport(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	admin, user := p.admin, p.user("first")
	call(admin, admin.ImportRecord, &v1.ImportRecordRequest{
		SessionId: admin.id, ImportId: "cut", Record: &v1.SessionRecord{SessionId: admin.id, Agent: admin.agent, Owner: "first", MessageCount: 1},
	})
	refused(user, "SESSION_NOT_FOUND", user.CreateEventsToken, &v1.CreateEventsTokenRequest{SessionId: admin.id})
}

func TestAUserSeesNothingOfTheBackend(t *testing.T) {
	t.Parallel()
	const secret = "backend's secret"
	p := newProduct(t, inMemory)
	admin, user := p.admin, p.user(p.admin.owner())
	admin.submitWith(&v1.SubmitRequest{Owner: admin.owner(), Input: "typed", Labels: map[string]string{"plan": secret}})
	first := admin.run(admin.claim())
	first.endStep("step", secret)
	first.end(&v1.CompleteTurnRequest{
		Outcome: failed, Error: &v1.TurnError{Reason: "MODEL_DOWN", Message: secret}, State: new(secret), SystemPrompt: new(secret),
		Values: map[string][]byte{"key": []byte(secret)},
	})
	require.NotContains(t, fmt.Sprint(call(user, user.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: user.id, WithRecord: true})), secret)
	call(user, user.Submit, user.retrial(first.GetTurnId()))
	waiting := first.next().waitFor(&v1.Wait{Name: "refund", Question: secret}, &v1.Wait{Name: "name", Question: "Sure?", ForOwner: true}, admin.calling(secret))

	shown := fmt.Sprint(user.record(), user.turns(), user.status(), user.byRecency(), user.follow(first.GetTurnId(), "").rest(), user.follow(waiting.GetTurnId(), "").rest())
	require.NotContains(t, shown, secret)
	for _, own := range []string{"typed", "MODEL_DOWN", "Sure?"} {
		require.Contains(t, shown, own)
	}
	child := admin.child(waiting, 2)
	refused(user, "SESSION_NOT_FOUND", user.GetRecord, &v1.GetRecordRequest{SessionId: child.id})
	require.Len(t, user.byRecency(), 1)
	for _, method := range publicMethods() {
		if method.Name() != "DeleteRecord" {
			reply, err := user.invoke(method, scene{session: user.id, agent: user.agent, turn: waiting.GetTurnId(), claim: first.claim})
			require.NotContains(t, fmt.Sprint(reply, err), secret, method.Name())
		}
	}
}

func TestEarlierAttemptsReachNeitherAUserNorAnEvent(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	admin, user := p.admin, p.user(p.admin.owner())
	admin.converse()
	first := admin.run(admin.claim())
	holder := call(admin, admin.GetStatus, &v1.GetStatusRequest{SessionId: admin.id}).GetHolder()
	turnID := first.kill().succeed("").GetTurnId()
	require.Equal(t, []string{holder}, each(admin.turn(turnID).GetEarlierAttempts(), (*v1.Attempt).GetHolder))
	require.Empty(t, user.turn(turnID).GetEarlierAttempts())
	events := admin.follow(turnID, "").rest()
	result := events[len(events)-1].GetTurn()
	require.EqualValues(t, 2, result.GetAttempt())
	require.Empty(t, result.GetEarlierAttempts())
}

func TestAUserCannotApproveTheirOwnRefund(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	admin, user := p.admin, p.user(p.admin.owner())
	admin.converse()
	first := admin.run(admin.claim())
	own, staffs := &v1.Wait{Name: "confirm", Grant: "refund", ForOwner: true}, &v1.Wait{Name: "approve", Grant: "refund"}
	first.waitFor(own, staffs)
	hidden := refused(user, "WAIT_NOT_FOUND", user.Answer, user.answering(first.GetTurnId(), "approve", "yes"))
	require.Equal(t, strings.Replace(hidden, "approve", "missing", 1), refused(user, "WAIT_NOT_FOUND", user.Answer, user.answering(first.GetTurnId(), "missing", "yes")))

	answer := user.answering(first.GetTurnId(), "confirm", "yes")
	answer.Remember = v1.Scope_SCOPE_AGENT
	refused(user, "PERMISSION_DENIED", user.Answer, answer)
	answer.Remember = v1.Scope_SCOPE_SESSION
	call(user, user.Answer, answer)
	require.Equal(t, "user:"+admin.owner(), admin.turn(first.GetTurnId()).GetWaits()[0].GetAnsweredBy())
	late := refused(user, "ALREADY_ANSWERED", user.Answer, user.answering(first.GetTurnId(), "confirm", "no"))
	require.Regexp(t, `was answered at \S+$`, late, "it tells when, and not by whom")
	following := &v1.GetTurnRequest{SessionId: admin.id, TurnId: first.GetTurnId(), Follow: v1.Follow_FOLLOW_TO_QUESTION}
	require.True(t, call(admin, admin.GetTurn, following).GetFollowed())
	require.False(t, call(user, user.GetTurn, following).GetFollowed(), "the question is not the user's")
	admin.answer(first.GetTurnId(), "approve", "no")

	own.Name, staffs.Name, staffs.Question = "confirm again", "approve again", "?"
	second := first.next().waitFor(own, staffs, &v1.Wait{Name: "limit", Grant: "limit"})
	require.Equal(t, []v1.WaitState{v1.WaitState_WAIT_STATE_ANSWERED, v1.WaitState_WAIT_STATE_OPEN}, admin.waitStates(second.GetTurnId())[:2])

	call(admin, admin.Answer, &v1.AnswerRequest{SessionId: admin.id, TurnId: second.GetTurnId(), Name: "limit", Answer: "no", Remember: v1.Scope_SCOPE_SESSION})
	grants := func(p peer) []string {
		return each(call(p, p.ListGrants, &v1.ListGrantsRequest{SessionId: p.id}).GetGrants(), (*v1.Grant).GetName)
	}
	require.Equal(t, []string{"refund"}, grants(user))
	for _, name := range grants(admin) {
		call(user, user.RevokeGrant, &v1.RevokeGrantRequest{SessionId: user.id, Grant: name})
	}
	require.Equal(t, []string{"limit"}, grants(admin))

	for _, request := range []*v1.SubmitRequest{{Labels: map[string]string{"plan": "gold"}}, {MaxAttempts: 9}, {Resumes: second.GetTurnId()}} {
		refused(user, "PERMISSION_DENIED", user.Submit, user.submission(request))
	}
	refused(user, "PERMISSION_DENIED", user.Submit, &v1.SubmitRequest{Agent: "another agent"})
	refused(user, "PERMISSION_DENIED", user.UpdateRecord, &v1.UpdateRecordRequest{SessionId: user.id, RemoveLabels: []string{"plan"}})
	refused(user, "PERMISSION_DENIED", user.ListGrants, &v1.ListGrantsRequest{Agent: user.agent})
}

func TestAUserCannotUseAnApprovalTwice(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	admin, user := p.admin, p.user(p.admin.owner())
	admin.converse()
	first := admin.run(admin.claim())
	first.waitFor(&v1.Wait{Name: "confirm", ForOwner: true})
	user.answer(first.GetTurnId(), "confirm", "yes")
	call(user, user.Submit, user.retrial(first.next().fail().GetTurnId()))

	admin.answer(first.next().waitFor(question("approve")).GetTurnId(), "approve", "yes")
	approved := first.next().fail().GetTurnId()
	refused(user, "NOT_RETRYABLE", user.Submit, user.retrial(approved))
	call(admin, admin.Submit, admin.retrial(approved))

	admin.submitWith(&v1.SubmitRequest{Resumes: first.next().waitFor().GetTurnId()})
	refused(user, "NOT_RETRYABLE", user.Submit, user.retrial(first.next().fail().GetTurnId()))
	refused(user, "TURN_NOT_FOUND", user.Submit, user.retrial("missing"))
}

func TestAUserCannotReplaceTheBackendsGrant(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	admin, user := p.admin, p.user(p.admin.owner())
	admin.converse()
	first := admin.run(admin.claim())
	first.waitFor(&v1.Wait{Name: "confirm", Grant: "refund", ForOwner: true}, &v1.Wait{Name: "approve", Grant: "refund"})
	remember := func(p peer, name, answer string) {
		call(p, p.Answer, &v1.AnswerRequest{SessionId: p.id, TurnId: first.GetTurnId(), Name: name, Answer: answer, Remember: v1.Scope_SCOPE_SESSION})
	}
	remember(admin, "approve", "never")
	remember(user, "confirm", "yes")
	require.Equal(t, "never", first.next().waitFor(&v1.Wait{Name: "again", Grant: "refund"}).GetWaits()[0].GetAnswer())
}

func TestAUserTokenIsNoWiderThanItsKey(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	key := keys.Create("acme", auth.Caller, p.agent, "second")
	backend := p.as(key)
	minting := func(ttl time.Duration, agents ...string) *v1.CreateUserTokenRequest {
		return &v1.CreateUserTokenRequest{Owner: p.owner(), Agents: agents, Ttl: durationpb.New(ttl)}
	}
	refused(backend, "PERMISSION_DENIED", backend.CreateUserToken, minting(0, p.agent, "third"))
	refused(backend, "INVALID_FIELD", backend.CreateUserToken, minting(0))
	refused(backend, "INVALID_FIELD", backend.CreateUserToken, minting(25*time.Hour, p.agent))
	minted := call(backend, backend.CreateUserToken, minting(2*time.Minute, p.agent))
	user := p.as(minted.GetToken())

	backend.converse()
	backend.sibling("hidden").submitWith(&v1.SubmitRequest{Owner: "another"})
	call(backend, backend.Submit, &v1.SubmitRequest{SessionId: "with another agent", Agent: "second", Owner: p.owner()})
	require.Equal(t, []string{p.id}, idsOf(user.byRecency()))
	refused(user, "SESSION_NOT_FOUND", user.GetRecord, &v1.GetRecordRequest{SessionId: "with another agent"})
	third := p.as(keys.Create("acme", auth.Caller, "third"))
	call(backend, backend.CreateRecord, &v1.CreateRecordRequest{Agent: "second", Owner: p.owner(), IdempotencyKey: "key"})
	refused(third, "PERMISSION_DENIED", third.Submit, &v1.SubmitRequest{Agent: "third", Owner: p.owner(), IdempotencyKey: "key"})

	forEvents := call(user, user.CreateEventsToken, &v1.CreateEventsTokenRequest{SessionId: p.id, Ttl: durationpb.New(time.Hour)})
	p.same(minted.GetExpiresAt(), forEvents.GetExpiresAt())
	require.Equal(t, http.StatusOK, p.browse(url.Values{"token": {forEvents.GetToken()}}, "").status)
	require.Equal(t, http.StatusUnauthorized, p.browse(url.Values{"token": {minted.GetToken()}}, "").status, "a user token in a URL")
	disguised := p.as(strings.Replace(forEvents.GetToken(), "events", "user", 1))
	refused(disguised, "UNAUTHENTICATED", disguised.ListRecords, new(v1.ListRecordsRequest))

	keys.Revoke(key)
	refused(user, "UNAUTHENTICATED", user.ListRecords, new(v1.ListRecordsRequest))
	require.Equal(t, http.StatusUnauthorized, p.browse(url.Values{"token": {forEvents.GetToken()}}, "").status)
}

func TestAUserTokenNarrowsAServerWithoutAuthenticationToo(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	p.converse()
	user := p.as(p.userToken("another"))
	refused(user, "SESSION_NOT_FOUND", user.GetRecord, &v1.GetRecordRequest{SessionId: p.id})
}

func TestAnOIDCUserOwnsBySubject(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	p := alone(t, t.Output(), inMemory, issuer.Flags()...)
	as := func(subject any) peer { return p.as(issuer.Token(jwt.MapClaims{"role": "user", "sub": subject})) }
	first, second, nameless := as("first"), as("second"), as(nil)
	id := call(first, first.Submit, &v1.SubmitRequest{Agent: p.agent}).GetTurn().GetSessionId()
	require.Equal(t, "first", first.on(id).record().GetOwner())
	require.Equal(t, "first", call(first, first.GetIdentity, new(v1.GetIdentityRequest)).GetOwner())
	refused(second, "SESSION_NOT_FOUND", second.GetRecord, &v1.GetRecordRequest{SessionId: id})
	refused(nameless, "UNAUTHENTICATED", nameless.ListRecords, new(v1.ListRecordsRequest))
}

func TestLimitsApplyToEachOwner(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory, "--owner-max-calls", "2", "--owner-rate", "1")
	p.admin.converse()
	streaming, hasty, calm := p.user(p.admin.owner()), p.user("hasty"), p.user("calm")
	streaming.parkReader("")
	p.bare.as(streaming.eventsToken(0)).parkReader("")
	require.Contains(t, refused(streaming, "RATE_LIMITED", streaming.ListRecords, new(v1.ListRecordsRequest)), "2 open calls")

	var err error
	for err == nil {
		_, err = hasty.ListRecords(hasty.ctx, new(v1.ListRecordsRequest))
	}
	require.Contains(t, hasty.hasReason(err, "RATE_LIMITED"), "1 requests a second")
	call(calm, calm.ListRecords, new(v1.ListRecordsRequest))
}
