package client_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func sessionIDs[T interface{ GetSessionId() string }](items []T) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.GetSessionId())
	}
	return ids
}

func TestAUserTokenIsEnoughForAConversation(t *testing.T) {
	keys := authtest.NewKeys(t)
	f := start(t, keys.Flag())
	f.work(f.as(keys.Create("acme", auth.Worker)).Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append(sessionmodel.Message(strconv.Quote(turn.Input)))
		switch turn.Input {
		case "ask":
			return turn.Ask(ctx, client.Question{Name: "ok", Text: "?", ForOwner: true, Grant: "g"})
		case "sleep":
			return "woke", turn.Sleep(ctx, "nap", 50*time.Millisecond)
		case "hang":
			return turn.Ask(ctx, client.Question{Name: "staff", Text: "?"})
		}
		return turn.Owner, errors.Join(turn.Emit(ctx, "event"), turn.SetTitle(ctx, "by the worker"))
	})
	token, expiresAt, err := f.as(keys.Create("acme", auth.Caller)).CreateUserToken(f.ctx, "ana", []string{agent}, 0)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(time.Hour), expiresAt, patience)
	c, wire := f.wired(client.WithToken(token))
	for _, method := range []string{"Submit", "CreateRecord", "ForkRecord", "DeleteRecord"} {
		wire.On(method, wiretest.InTurn(wiretest.DropReply))
	}
	ana := f.as(token)

	turn, err := c.SubmitAndWait(f.ctx, client.Submission{Agent: agent, Input: "hello"})
	require.NoError(t, err)
	id := turn.GetSessionId()
	assert.Equal(t, "ana", turn.GetAnswer())
	assert.Equal(t, []string{"event"}, ana.emitted(c, turn))
	assert.Equal(t, "by the worker", ana.record(id).GetTitle())

	turn, err = c.SubmitAndWait(f.ctx, client.Submission{SessionID: id, Agent: agent, Input: "sleep", Follow: client.FollowToEnd})
	require.NoError(t, err)
	assert.Equal(t, "woke", turn.GetAnswer(), "the user sees no wait, and the turn is followed all the same")

	turn = ana.await(ana.submit(id, "ask"), client.TurnSuspended)
	turn, err = c.Answer(f.ctx, client.Answer{SessionID: id, TurnID: turn.GetTurnId(), Name: "ok", Text: "yes", Remember: client.ScopeSession})
	require.NoError(t, err)
	assert.Equal(t, "yes", ana.await(turn, client.TurnSucceeded).GetAnswer())
	f.eventually(func() bool { return len(collect(t, c.ListGrants(f.ctx, client.Grantee{SessionID: id}))) == 1 })
	require.NoError(t, c.RevokeGrant(f.ctx, client.Grantee{SessionID: id}, "g"))

	turn = ana.await(ana.submit(id, "hang"), client.TurnSuspended)
	stopped, err := c.Interrupt(f.ctx, id, "")
	require.NoError(t, err)
	assert.Equal(t, turn.GetTurnId(), stopped.GetTurnId())
	assert.Len(t, collect(t, c.ListTurns(f.ctx, id, client.TurnFilter{})), 6)

	_, err = c.UpdateRecord(f.ctx, id, client.RecordUpdate{Title: new("mine")})
	require.NoError(t, err)
	ana.put(id, "photo", "bytes")
	fork, err := c.ForkRecord(f.ctx, id, client.ForkOptions{ThroughSeq: new(int32(1)), View: client.ViewAll})
	require.NoError(t, err)
	empty, err := c.CreateRecord(f.ctx, client.NewRecord{Agent: agent})
	require.NoError(t, err)
	require.NoError(t, c.DeleteRecord(f.ctx, id))
	require.NoError(t, c.DeleteRecord(f.ctx, id))

	assert.Equal(t, "mine", fork.GetTitle())
	assert.Equal(t, messages{`"hello"`}, ana.allMessages(fork.GetSessionId()))
	photo, err := f.get(c, fork.GetSessionId(), "photo", client.FileRange{})
	require.NoError(t, err)
	assert.Equal(t, "bytes", photo)
	assert.Equal(t, []string{empty.GetSessionId(), fork.GetSessionId()}, sessionIDs(collect(t, c.ListRecords(f.ctx, client.RecordFilter{Recent: true}))))
}

func TestAnOwnersSessionsAreListedAndDeleted(t *testing.T) {
	f := start(t)
	submit := func(id, owner string) error {
		_, err := f.Submit(f.ctx, client.Submission{SessionID: id, Agent: agent, Input: "x", Owner: owner, Title: "about " + id})
		return err
	}
	require.NoError(t, errors.Join(submit("a", "ana"), submit("b", "ana"), submit("c", "ana"), submit("d", "bo"), submit("a", "ana")))
	require.ErrorIs(t, submit("d", "ana"), client.ErrOwnerMismatch)
	_, err := f.newWorker(f.Client, client.WorkerConfig{}).Open(f.ctx, "d", client.OpenOptions{Owner: "ana"})
	require.ErrorIs(t, err, client.ErrOwnerMismatch)

	sidebar := client.RecordFilter{Owner: "ana", Recent: true, PageSize: 2}
	page, next, err := f.ListRecordsPage(f.ctx, sidebar, "")
	require.NoError(t, err)
	require.Equal(t, []string{"a", "c"}, sessionIDs(page))
	assert.Equal(t, "about a", page[0].GetTitle())
	assert.Equal(t, client.ActivityQueued, page[0].GetActivity())
	page, _, err = f.ListRecordsPage(f.ctx, sidebar, next)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, sessionIDs(page))

	assert.ElementsMatch(t, []string{"a", "c", "b", "a"}, sessionIDs(collect(t, f.ListTenantTurns(f.ctx, client.TenantTurnFilter{Owner: "ana", PageSize: 3}))))
	for _, err = range f.ListTurns(f.ctx, "", client.TurnFilter{}) {
		break
	}
	require.ErrorIs(t, err, client.ErrInvalidField, "an empty id does not list everyone's turns")

	deleted, err := f.DeleteOwner(f.ctx, "ana")
	require.NoError(t, err)
	assert.Equal(t, 3, deleted)
	assert.Equal(t, []string{"d"}, sessionIDs(collect(t, f.ListRecords(f.ctx, client.RecordFilter{}))))
}

func TestATurnSeesARenameThatItsCopyLacks(t *testing.T) {
	f := start(t)
	live := f.open(f.Client)
	_, err := f.UpdateRecord(f.ctx, "s", client.RecordUpdate{Title: new("by the user")})
	require.NoError(t, err)
	var over *client.RunningTurn
	f.run(live, func(ctx context.Context, turn *client.RunningTurn) error {
		title, err := turn.Title(ctx)
		assert.Equal(t, "by the user", title)
		assert.NoError(t, turn.SetTitle(ctx, "cut \xe2\x82"))
		assert.Equal(t, "cut \uFFFD", turn.Record().GetTitle())
		over = turn
		return err
	})
	require.ErrorIs(t, over.SetTitle(f.ctx, "late"), client.ErrTurnNotRunning)
	assert.Equal(t, "cut \uFFFD", f.record("s").GetTitle())
}
