package webhook

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
)

var ending = &idempotencyv1.Webhook{Id: "msg_1", Body: []byte(`{"owner":"세션"}`)}

func secretOf(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secrets")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEachSecretInTheFileSignsAndAChangeNeedsNoRestart(t *testing.T) {
	t.Parallel()
	type post struct {
		*http.Request
		body []byte
	}
	posts := make(chan post, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- post{r, body}
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	file := fileWith(t, "\ufeff"+secretOf("a")+"\r\n\r\n  "+secretOf("b"))
	receiver, err := Open(Config{URL: strings.Replace(server.URL, "//", "//user:p%40ss@", 1) + "/hook?token=t", SecretFile: file})
	require.NoError(t, err)

	verifiedBy := func() (letters string) {
		require.NoError(t, receiver.post(t.Context(), ending))
		got := <-posts
		user, password, _ := got.BasicAuth()
		require.Equal(t, []string{"POST", "/hook?token=t", "application/json", "msg_1", "user", "p@ss"},
			[]string{got.Method, got.RequestURI, got.Header.Get("Content-Type"), got.Header.Get("Webhook-Id"), user, password})
		for _, letter := range []string{"a", "b", "c"} {
			verifier, err := standardwebhooks.NewWebhook(secretOf(letter))
			require.NoError(t, err)
			if verifier.Verify(got.body, got.Header) == nil {
				letters += letter
			}
		}
		return letters
	}
	require.Equal(t, "ab", verifiedBy())
	require.NoError(t, os.WriteFile(file, []byte(secretOf("c")+"\n"), 0o600))
	require.Equal(t, "c", verifiedBy())

	require.NoError(t, os.WriteFile(file, []byte("\n"), 0o600))
	require.ErrorContains(t, receiver.post(t.Context(), ending), "holds no secret")
	require.Empty(t, posts)
}

func TestBadFlagsAreRefusedWithoutQuotingThem(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:1/private"
	good := fileWith(t, secretOf("a"))
	for config, want := range map[Config]string{
		{URL: url}:                           "needs --webhook-secret-file",
		{SecretFile: good}:                   "needs --webhook-url",
		{url, good + ".absent"}:              "secrets.absent",
		{url, fileWith(t, "\r\n")}:           "holds no secret",
		{url, fileWith(t, "whsec_private")}:  "line 1 is not whsec_",
		{url, fileWith(t, "whsec_c2hvcnQ=")}: "at least 24 bytes",
		{url, fileWith(t, secretOf("a")+"\n\n"+strings.Repeat("private0", 8))}: "line 3 is not whsec_",
		{"127.0.0.1:1/private", good}:                                          "not of the form",
		{"ftp://127.0.0.1/private", good}:                                      "not of the form",
		{"http:///private", good}:                                              "not of the form",
		{"http://user:private%@127.0.0.1:1", good}:                             "not of the form",
		{"http://private:1/private@127.0.0.1:1/", good}:                        "ambiguous",
	} {
		_, err := Open(config)
		require.ErrorContains(t, err, want, config)
		require.NotContains(t, strings.ReplaceAll(err.Error(), config.SecretFile, ""), "private")
	}
}

func TestARedirectIsARefusalAndNoErrorHasTheURL(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		}
	}))
	receiver, err := Open(Config{URL: strings.Replace(server.URL, "//", "//private:private@", 1) + "/private?private", SecretFile: fileWith(t, secretOf("a"))})
	require.NoError(t, err)
	require.Equal(t, refusal(http.StatusTemporaryRedirect), receiver.post(t.Context(), ending))

	server.Close()
	err = receiver.post(t.Context(), ending)
	require.Error(t, err)
	require.NotContains(t, err.Error(), "private")
}
