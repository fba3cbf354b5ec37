//go:build linux

package deploy

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/testkit/deploytest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestTheChartInAnAPIServer(t *testing.T) {
	t.Parallel()
	chart, api := copyChart(t), startAPIServer(t)
	binary := buildSessiond(t)

	t.Run("the checks can fail", func(t *testing.T) {
		n := api.newNamespace(t, "planted")
		pod := node{object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "root"},
			"spec": object{"containers": []object{{"name": "root", "image": "sessiond"}}}}}
		require.ErrorContains(t, n.admit(pod), "violates PodSecurity")
		monitor := node{object{"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": object{"name": "typo"},
			"spec": object{"endpoint": "admin"}}}
		require.ErrorContains(t, n.admit(monitor), "unknown field")
	})

	t.Run("an upgrade from 0.1.0 keeps the generated secrets", func(t *testing.T) {
		t.Parallel()
		k := &kubelet{namespace: api.newNamespace(t, "upgraded"), binary: binary, workDir: t.TempDir()}
		const values = "helm/ci/split-values.yaml"
		flags := []string{"--set", "migration.enabled=false,auth.internalSecret.key=renamed"}
		k.release("install", "testdata/chart-0.1.0", values, flags...)
		old := generatedSecrets(k)
		require.Len(t, old, 2)

		deleteDeployments(k, "")
		k.release("upgrade", chart, values, flags...)
		require.Equal(t, map[string]string{
			"sessiond-generated-internal/internal-secret":         old["sessiond-generated/renamed"],
			"sessiond-generated-events-token/events-token-secret": old["sessiond-generated/events-token-secret"],
		}, generatedSecrets(k))

		_, err := output(helm(t, "rollback", "sessiond", "--kubeconfig", k.kubeconfig, "--namespace", k.name))
		require.NoError(t, err)
		require.Subset(t, generatedSecrets(k), old)
	})

	t.Run("an upgrade from 0.1.0 is refused until its servers have stopped", func(t *testing.T) {
		t.Parallel()
		k := &kubelet{namespace: api.newNamespace(t, "stopped"), binary: binary, workDir: t.TempDir()}
		const values, selector = "helm/ci/split-values.yaml", "app.kubernetes.io/name=sessiond,app.kubernetes.io/instance=sessiond"
		flags := []string{"--set", "migration.enabled=false"}
		k.release("install", "testdata/chart-0.1.0", values, flags...)
		refused := func(servers string) {
			_, err := output(helm(t, "upgrade", "sessiond", chart, "--kubeconfig", k.kubeconfig, "--namespace", k.name, "--values", values))
			require.ErrorContains(t, err, "that are running ("+servers+")")
			require.ErrorContains(t, err, "kubectl --namespace stopped delete deployment --cascade=foreground --selector "+selector+"\n")
			require.Empty(t, k.list("batch/v1", "Job"))
		}
		refused("gateway, idempotency, inbox, lease, records, signal, tasks")

		old := k.must(t, http.MethodGet, k.path("apps/v1", "Deployment")+"/sessiond-lease", nil)
		addPod := func(name, release string) string {
			labels := maps.Clone(old.at("spec.template.metadata.labels").fields())
			labels["app.kubernetes.io/instance"] = release
			pod := podOf(old)
			pod.fields()["metadata"] = object{"name": name, "labels": labels}
			k.must(t, http.MethodPost, k.path("v1", "Pod"), pod.value)
			return k.path("v1", "Pod") + "/" + name
		}
		addPod("of-another-release", "other")
		k.must(t, http.MethodPatch, addPod("evicted", "sessiond")+"/status", object{"status": object{"phase": "Failed"}})
		draining := addPod("draining", "sessiond")
		deleteDeployments(k, selector)
		refused("lease")

		k.must(t, http.MethodDelete, draining, nil)
		k.release("upgrade", chart, values, flags...)
		deployments := k.list("apps/v1", "Deployment")
		require.Len(t, deployments, 7)
		dumps, err := filepath.Glob("../testdata/upgrade/postgres/format*")
		require.NoError(t, err)
		for _, deployment := range deployments {
			require.NotEqual(t, "0", deployment.text("spec.replicas"))
			format := deployment.text("spec.template.metadata.annotations.sessiond/stored-format")
			require.Contains(t, slices.Max(dumps), "format"+format+".", "the chart does not name the newest stored format")
		}
	})

	t.Run("an upgrade from 0.1.0 on SQLite needs no stop", func(t *testing.T) {
		t.Parallel()
		k := &kubelet{namespace: api.newNamespace(t, "recreated"), binary: binary, workDir: t.TempDir()}
		k.release("install", "testdata/chart-0.1.0", "helm/ci/sqlite-values.yaml")
		k.release("upgrade", chart, "helm/ci/sqlite-values.yaml")
		require.Equal(t, "Recreate", k.list("apps/v1", "Deployment")[0].text("spec.strategy.type"))
	})

	var generated sync.Map
	eachExample(t, func(t *testing.T, name, valuesFile string) {
		text, err := os.ReadFile(valuesFile)
		require.NoError(t, err)
		values := parse(t, string(text))[0]
		k := &kubelet{namespace: api.newNamespace(t, name), binary: binary, workDir: t.TempDir(), addresses: map[string]string{}}
		token, posted := provide(k, values), receiveWebhooks(k)

		rendered, err := output(helm(t, "template", "sessiond", chart, "--namespace", name, "--values", valuesFile))
		require.NoError(t, err)
		hooks := 0
		for _, manifest := range parse(t, rendered) {
			require.NoError(t, k.admit(manifest))
			require.NotEqual(t, "Secret", manifest.text("kind"), "a render holds no secret")
			if manifest.text("kind") == "Job" {
				hooks++
			}
		}

		require.Equal(t, hooks, k.release("install", chart, valuesFile))
		k.startPods()
		runTurn(k, values, token)
		if values.text("webhooks") != "" {
			require.Eventually(t, posted.Load, time.Minute, 50*time.Millisecond, "the turn's ending was not posted")
		}

		before := generatedSecrets(k)
		for _, secret := range before {
			_, repeated := generated.LoadOrStore(secret, true)
			require.False(t, repeated, "two generated secrets are the same")
		}
		require.Empty(t, k.list("rbac.authorization.k8s.io/v1", "RoleBinding"), "a right has outlived its Job")
		require.Equal(t, hooks, k.release("upgrade", chart, valuesFile, "--set", "gateway.image.tag=next"))
		require.Equal(t, before, generatedSecrets(k))
		require.Equal(t, values.text("auth.eventsTokenSecret") == "", len(before) > 0)
		for _, deployment := range k.list("apps/v1", "Deployment") {
			rolled := deployment.text("metadata.generation") != "1"
			require.Equal(t, componentOf(deployment) == "gateway", rolled, "an upgrade restarts only what it changes")
		}

		written, err := os.ReadDir(k.workDir)
		require.NoError(t, err)
		require.Empty(t, written, "a container wrote outside its volumes")
	})
}

// provide sets up what an operator has before an install: databases, certificates, keys and an issuer. It returns a token.
func provide(k *kubelet, values node) (token string) {
	t := k.t
	for _, component := range []string{"gateway", "lease", "records", "inbox", "signal", "idempotency", "tasks"} {
		k.addresses[component] = deploytest.Address(t)
	}
	certificate := deploytest.NewCertificate(t, slices.Collect(maps.Values(k.addresses))...)
	k.client = trusting(t, certificate)
	for _, name := range []string{"public-tls", "internal-tls", "admin-tls"} {
		k.createSecret(name, map[string][]byte{"tls.crt": certificate.CertPEM, "tls.key": certificate.KeyPEM, "ca.crt": certificate.CertPEM})
	}
	k.createSecret("shared-secrets", map[string][]byte{"internal-secret": []byte(rand.Text()), "events-token-secret": []byte(rand.Text())})
	if values.text("sqlite.enabled") != "true" {
		// Each is empty, so a service starts only if a Job has migrated the very store that it is given.
		for _, name := range []string{"sessiond-store", "lease-store", "records-store", "signal-store"} {
			url := []byte(testdb.Postgres(t) + "\n")
			k.createSecret(name, map[string][]byte{"url": url, "owner-url": url, "direct-url": url})
		}
	}

	if named := values.text("auth.oidc.issuer"); named != "" {
		issuer, err := mockoidc.Run()
		require.NoError(t, err)
		t.Cleanup(func() { _ = issuer.Server.Close() })
		k.hosts = []string{named, issuer.Issuer()}
		token, err = issuer.Keypair.SignJWT(jwt.MapClaims{
			"iss": issuer.Issuer(), "aud": values.text("auth.oidc.audience"), "exp": time.Now().Add(time.Hour).Unix(),
			"sub": "test", "tenant": "team", "role": "admin",
		})
		require.NoError(t, err)
		return token
	}
	keysFile := filepath.Join(t.TempDir(), "keys.jsonl")
	token, _, err := auth.CreateKey(keysFile, "test", auth.Grant{Tenant: "team", Roles: []auth.Role{auth.Admin}})
	require.NoError(t, err)
	keys, err := os.ReadFile(keysFile)
	require.NoError(t, err)
	k.createSecret("sessiond-keys", map[string][]byte{"keys.jsonl": keys})
	return token
}

// receiveWebhooks starts a receiver, and puts its URL in a Secret.
func receiveWebhooks(k *kubelet) (posted *atomic.Bool) {
	posted = new(atomic.Bool)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posted.Store(true) }))
	k.t.Cleanup(receiver.Close)
	k.createSecret("webhooks", map[string][]byte{"url": []byte(receiver.URL + "\n"), "webhook-secret": []byte("whsec_" + strings.Repeat("A", 32))})
	return posted
}

func deleteDeployments(k *kubelet, selector string) {
	k.must(k.t, http.MethodDelete, k.path("apps/v1", "Deployment")+"?labelSelector="+url.QueryEscape(selector), nil)
	require.Empty(k.t, k.list("apps/v1", "Deployment"))
}

func generatedSecrets(k *kubelet) map[string]string {
	secrets := k.secrets()
	maps.DeleteFunc(secrets, func(name, _ string) bool { return !strings.HasPrefix(name, "sessiond-generated") })
	return secrets
}

// asCaller addresses requests to the gateway's Service, and shows a token if it has one.
type asCaller struct {
	http.RoundTripper
	host, token string
}

func (c asCaller) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Host = c.host; c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.RoundTripper.RoundTrip(request)
}

// runTurn needs all six services: the turn starts a task.
func runTurn(k *kubelet, values node, token string) {
	t := k.t
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	scheme := "http://"
	if values.text("tls.public.secretName") != "" {
		scheme = "https://"
	}
	service := k.must(t, http.MethodGet, k.path("v1", "Service")+"/sessiond-gateway", nil)
	gateway := k.must(t, http.MethodGet, k.path("apps/v1", "Deployment")+"/sessiond-gateway", nil)
	connect := func(token string) *client.Client {
		c, err := client.New(scheme+k.endpoint(gateway, service.list("spec.ports")[0].text("targetPort")),
			client.WithHTTPClient(&http.Client{Transport: asCaller{k.client.Transport, "sessiond-gateway." + k.name + ".svc:7420", token}}))
		require.NoError(t, err)
		return c
	}
	submission := client.Submission{SessionID: "s1", Agent: "shout", Input: "hello"}
	c := connect("")
	if values.text("auth.enabled") != "false" {
		_, err := c.Submit(ctx, submission)
		require.ErrorIs(t, err, client.Reason("UNAUTHENTICATED"))
		c = connect(token)
	}

	worker, err := c.NewWorker(client.WorkerConfig{Agent: "shout"})
	require.NoError(t, err)
	var working sync.WaitGroup
	defer working.Wait()
	defer func() { assert.NoError(t, worker.Close()) }()
	working.Go(func() {
		assert.NoError(t, worker.Run(ctx, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			task, err := turn.StartTask(ctx, client.TaskSpec{Name: "nothing"}, func(context.Context, *client.Execution) error { return nil })
			if err == nil {
				err = task.Wait(ctx)
			}
			if err == nil {
				err = turn.Emit(ctx, "working")
			}
			return strings.ToUpper(turn.Input), err
		}))
	})
	turn, err := c.SubmitAndWait(ctx, submission)
	require.NoError(t, err)
	require.Equal(t, "HELLO", turn.GetAnswer(), turn.GetError())
	var data []string
	for event, err := range c.Events(ctx, "s1", client.EventFilter{TurnID: turn.GetTurnId()}) {
		require.NoError(t, err)
		data = append(data, event.GetData())
	}
	require.Contains(t, data, "working")
}
