package replicas_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/transport/replicas"
)

func echo(t *testing.T, name string) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, name+" "+r.URL.Path+" "+string(body))
	}))
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, set *replicas.Set, times int) map[string]int {
	t.Helper()
	replies := map[string]int{}
	for range times {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, replicas.BaseURL+"/call", strings.NewReader("body"))
		require.NoError(t, err)
		response, err := set.Do(request)
		require.NoError(t, err)
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		replies[string(reply)]++
	}
	return replies
}

func TestCallsAreSpreadAndPassOverADeadReplica(t *testing.T) {
	t.Parallel()
	a, b := echo(t, "a"), echo(t, "b")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	set, err := replicas.New(client, a.URL+"/prefix/ , "+strings.TrimPrefix(b.URL, "http://")+",")
	require.NoError(t, err)
	require.Equal(t, map[string]int{"a /prefix/call body": 3, "b /call body": 3}, post(t, set, 6))

	a.Close()
	require.Equal(t, map[string]int{"b /call body": 6}, post(t, set, 6))
}

// A faultyNetwork answers at once, except for the hosts that it names.
type faultyNetwork struct{ hung, cut, last string }

func (n *faultyNetwork) Do(request *http.Request) (*http.Response, error) {
	switch n.last = request.URL.Host; n.last {
	case n.hung:
		<-request.Context().Done()
		return nil, request.Context().Err()
	case n.cut:
		time.Sleep(time.Millisecond)
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{Body: http.NoBody}, nil
}

func TestReplicasThatHangOneAfterTheOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		network := new(faultyNetwork)
		set, err := replicas.New(network, "a,b")
		require.NoError(t, err)
		call := func() string {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, replicas.BaseURL, nil)
			require.NoError(t, err)
			if response, err := set.Do(request); err == nil {
				require.NoError(t, response.Body.Close())
			}
			return network.last
		}
		network.hung = "a"
		require.ElementsMatch(t, []string{"a", "b"}, []string{call(), call()})
		network.hung = "b"
		require.Equal(t, []string{"b", "a", "a", "a"}, []string{call(), call(), call(), call()})

		network.hung, network.cut = "", "a"
		require.Equal(t, []string{"a", "b"}, []string{call(), call()})
		network.cut = ""
		time.Sleep(3 * time.Second)
		require.ElementsMatch(t, []string{"a", "b"}, []string{call(), call()}, "b has answered, so it takes turns again")
	})
}

func TestABadURLIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for urls, want := range map[string]string{" ": "empty", "ftp://u:secret@host": "ftp://", "http://u:secret@host:port": "port"} {
		_, err := replicas.New(http.DefaultClient, urls)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}
