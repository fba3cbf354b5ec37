package client_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func TestSubmitHappensOnceWhateverIsLost(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("Submit", wiretest.InTurn(wiretest.DropRequest, wiretest.DropReply, wiretest.CutReply(5, io.ErrUnexpectedEOF), wiretest.CutReply(5, syscall.ECONNRESET)))

	turn, err := c.Submit(f.ctx, submission("s", "hello"))
	require.NoError(t, err)
	assert.Equal(t, 5, wire.Count("Submit"))
	turns := collect(t, f.ListTurns(f.ctx, "s", client.TurnFilter{}))
	require.Len(t, turns, 1)
	assert.Equal(t, turn.GetTurnId(), turns[0].GetTurnId())
}

func TestRefusalsMatchTheirReasonAndAreNotRetried(t *testing.T) {
	f := start(t)
	_, err := f.Submit(f.ctx, client.Submission{SessionID: "s", Agent: agent, Input: "a", IdempotencyKey: "k"})
	require.NoError(t, err)

	for _, test := range []struct {
		s    client.Submission
		want client.Reason
		text string
	}{
		{client.Submission{SessionID: "s", Agent: agent, Input: "b", IdempotencyKey: "k"}, client.ErrKeyReused, "idempotencyKey"},
		{client.Submission{SessionID: "s", Agent: agent, OnBusy: client.OnBusyReject}, client.ErrBusy, "turn"},
		{client.Submission{SessionID: "s", Agent: "other"}, client.ErrAgentMismatch, "agent"},
		{client.Submission{SessionID: "new", Agent: agent, MustExist: true}, client.ErrSessionNotFound, "session"},
		{client.Submission{SessionID: "\x00", Agent: agent}, client.ErrInvalidField, "sessionId"},
		{client.Submission{SessionID: "s", Agent: agent, Input: "\xff"}, client.ErrInvalidField, "input"},
		{client.Submission{SessionID: "s", Agent: agent, Labels: map[string]string{"a": "\xff"}}, client.ErrInvalidField, "labels"},
		{client.Submission{SessionID: "s", Agent: agent, Input: strings.Repeat("x", 5<<20)}, client.ErrTooLarge, "input"},
		{client.Submission{SessionID: "s", Agent: agent, Input: strings.Repeat("x", 17<<20)}, client.ErrTooLarge, "request"},
	} {
		c, wire := f.wired()
		_, err := c.Submit(f.ctx, test.s)
		require.ErrorIs(t, err, test.want)
		assert.ErrorContains(t, err, test.text)
		assert.NotErrorIs(t, err, client.ErrUnavailable)
		assert.LessOrEqual(t, wire.Count("Submit"), 1)
	}
}

func TestWrongURLFailsAndSaysSo(t *testing.T) {
	t.Parallel()
	_, err := client.New("ftp://127.0.0.1")
	require.ErrorContains(t, err, "http://HOST:PORT")

	// Its listener stays open, so that no other test's server can take the port.
	cutting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer cutting.Close()
	f := newFixture(t, strings.Replace(cutting.URL, "://", "://user:secret@", 1))
	_, err = f.GetRecord(f.ctx, "s")
	require.ErrorIs(t, err, client.ErrUnavailable)
	assert.ErrorContains(t, err, cutting.Listener.Addr().String())
	assert.NotContains(t, err.Error(), "secret")
	require.ErrorIs(t, f.newWorker(f.Client, client.WorkerConfig{}).Run(f.ctx, echo), client.ErrUnavailable)

	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	f = newFixture(t, other.URL)
	require.ErrorContains(t, f.newWorker(f.Client, client.WorkerConfig{}).Run(f.ctx, echo), "not that of a sessiond gateway")
}

func TestFirstAnswerWidensTheRetriesOfItsOwnCall(t *testing.T) {
	f := start(t)
	f.submit("s", "a")
	c, wire := f.wired()
	// The delay puts the second failure past the 3 seconds that a wrong URL gets.
	wire.On("GetStatus", wiretest.InTurn(
		wiretest.Fail(fault.RetryAfter(fault.StoreUnavailable.Errorf("the database is down"), 3*time.Second)),
		wiretest.Fail(fault.StoreUnavailable.Errorf("the database is down")),
	))
	_, err := c.GetStatus(f.ctx, "s")
	require.NoError(t, err)
	assert.Equal(t, 3, wire.Count("GetStatus"))
}

func TestHungGatewayIsLeft(t *testing.T) {
	f := start(t)
	hung, err := net.Listen("tcp", "127.0.0.1:0") // It never accepts.
	require.NoError(t, err)
	defer hung.Close()
	c, err := client.New(hung.Addr().String()+", "+f.url, client.WithCallTimeout(time.Second), client.WithRetryTimeout(patience))
	require.NoError(t, err)
	defer c.Close()

	for range 2 { // The gateways take turns, so one of these meets the hung one.
		_, err := c.Submit(f.ctx, submission("s", "a"))
		require.NoError(t, err)
	}
	assert.EqualValues(t, 2, f.status("s").GetQueueDepth())
}

func TestWaitOutlastsItsParkingAndEndsWithItsContext(t *testing.T) {
	f := start(t)
	c, wire := f.wired(client.WithCallTimeout(300*time.Millisecond), client.WithRetryTimeout(patience))
	wire.On("GetTurn", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		assert.Equal(t, "identity", request.Header.Get("Accept-Encoding"))
		return send()
	})
	ctx, cancel := context.WithCancel(f.ctx)
	errs := make(chan error)
	go func() {
		_, err := c.SubmitAndWait(ctx, submission("s", "nobody serves this"))
		errs <- err
	}()
	f.eventually(func() bool { return wire.Count("GetTurn") >= 2 })
	cancel()
	err := receive(t, errs)
	require.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, client.ErrUnavailable)
}

func TestRetriedInterruptSparesTheNextTurn(t *testing.T) {
	f, g := start(t), newGate()
	f.work(f.Client, client.WorkerConfig{}, g.handle)
	first, second := f.submit("s", "block"), f.submit("s", "block")
	receive(t, g.started)

	c, wire := f.wired()
	wire.On("Interrupt", wiretest.InTurn(wiretest.DropReplyAfter(func() { <-g.started })))
	hit, err := c.Interrupt(f.ctx, "s", "")
	require.NoError(t, err)
	assert.Equal(t, first.GetTurnId(), hit.GetTurnId())
	require.ErrorIs(t, receive(t, g.causes), client.ErrInterrupted)
	close(g.proceed)
	f.await(first, client.TurnInterrupted)
	f.await(second, client.TurnSucceeded)

	hit, err = c.Interrupt(f.ctx, "s", "")
	require.NoError(t, err)
	assert.Nil(t, hit)
}

func TestRetriedYieldSparesTheNextHolder(t *testing.T) {
	f := start(t)
	_, err := f.newWorker(f.Client, client.WorkerConfig{Holder: "first"}).Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)
	second := f.newWorker(f.Client, client.WorkerConfig{Holder: "second"})

	c, wire := f.wired()
	wire.On("RequestYield", wiretest.InTurn(wiretest.DropReplyAfter(func() {
		_, err := second.Open(f.ctx, "s", client.OpenOptions{})
		assert.NoError(t, err)
	})))
	require.NoError(t, c.RequestYield(f.ctx, "s", client.YieldOptions{Force: true}))
	assert.Equal(t, "second", f.status("s").GetHolder())
}

func TestRetriedDeleteSparesTheNextSession(t *testing.T) {
	f := start(t)
	f.submit("s", "old")
	c, wire := f.wired()
	wire.On("DeleteRecord", wiretest.InTurn(wiretest.DropReplyAfter(func() {
		_, err := f.Submit(f.ctx, submission("s", "new"))
		assert.NoError(t, err)
	})))
	require.NoError(t, c.DeleteRecord(f.ctx, "s"))
	turns := collect(t, f.ListTurns(f.ctx, "s", client.TurnFilter{}))
	require.Len(t, turns, 1)
	assert.Equal(t, "new", turns[0].GetInput())
	require.NoError(t, c.DeleteRecord(f.ctx, "never was"))
}

func TestTranscriptReadStartsOverAfterARewrite(t *testing.T) {
	f := start(t)
	live, err := f.newWorker(f.Client, client.WorkerConfig{}).Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)
	fill := func(input string) {
		_, err := live.RunTurn(f.ctx, client.TurnInput{Input: input}, func(_ context.Context, turn *client.RunningTurn) (string, error) {
			turn.History.Truncate(0)
			for i := range 1100 {
				turn.History.Append(sessionmodel.Message(fmt.Sprintf(`"%s %d"`, turn.Input, i)))
			}
			return "", nil
		})
		assert.NoError(t, err)
	}
	fill("old")

	c, wire := f.wired()
	wire.On("ReadTranscript", wiretest.InTurn(wiretest.Pass, func(_ *http.Request, send wiretest.Sender) (*http.Response, error) {
		fill("new")
		return send()
	}))
	entries, err := c.ReadTranscript(f.ctx, "s", client.TranscriptFilter{})
	require.NoError(t, err)
	require.Len(t, entries, 1100)
	assert.Equal(t, `"new 0"`, entries[0].GetMessage())

	entries, err = c.ReadTranscript(f.ctx, "s", client.TranscriptFilter{Last: 1})
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, `"new 1099"`, entries[0].GetMessage())
}

func TestListFollowsPagesAndFilters(t *testing.T) {
	f := start(t)
	for i := range 104 {
		s := submission(strconv.Itoa(i), "")
		s.Labels = map[string]string{"listed": strconv.FormatBool(i > 1)}
		_, err := f.Submit(f.ctx, s)
		require.NoError(t, err)
	}
	assert.Len(t, collect(t, f.ListRecords(f.ctx, client.RecordFilter{Labels: map[string]string{"listed": "true"}})), 102)
	assert.Empty(t, collect(t, f.ListRecords(f.ctx, client.RecordFilter{Agent: "other"})))
	assert.Empty(t, collect(t, f.ListTurns(f.ctx, "0", client.TurnFilter{State: client.TurnFailed})))
}

func TestLargestTextsComeBack(t *testing.T) {
	f := start(t)
	f.work(f.Client, client.WorkerConfig{}, newGate().handle)
	text := strings.Repeat("\x00$세", 4<<20/5)
	turn, err := f.SubmitAndWait(f.ctx, submission("s", text))
	require.NoError(t, err)
	assert.True(t, turn.GetAnswer() == text && turn.GetInput() == text)
}
