//go:build linux

package deploy

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/deploytest"
)

// An apiserver is a real kube-apiserver with its etcd, on loopback. It has no controllers and no nodes.
type apiserver struct {
	url, token, kubeconfig string
	address                string
	authority              []byte
	client                 *http.Client
}

func startAPIServer(t *testing.T) *apiserver {
	t.Helper()
	etcd, kubeAPIServer := tool(t, "etcd", "3", "etcd"), tool(t, "kubernetes-server", "1.34", "kube-apiserver")
	address, dir := deploytest.Address(t), t.TempDir()
	certificate := deploytest.NewCertificate(t, address)
	a := &apiserver{url: "https://" + address + ":6443", token: rand.Text(), kubeconfig: filepath.Join(dir, "kubeconfig"), client: trusting(t, certificate)}
	a.address, a.authority = address, certificate.CertPEM
	tokens := filepath.Join(dir, "tokens.csv")
	require.NoError(t, os.WriteFile(tokens, []byte(a.token+",admin,admin,system:masters\n"), 0o600))
	require.NoError(t, os.WriteFile(a.kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: test,
  contexts: [{name: test, context: {cluster: test, user: test}}],
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: test, user: {token: %q}}]}`, a.url, certificate.CertFile, a.token), 0o600))

	clients, peers := "http://"+address+":2379", "http://"+address+":2380"
	start(t, "etcd", command(t, etcd, "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers))
	server := start(t, "kube-apiserver", command(t, kubeAPIServer, "--etcd-servers", clients,
		// It takes a loopback address to advertise only if it is not to publish it as an endpoint.
		"--bind-address", address, "--advertise-address", address, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", certificate.CertFile, "--tls-private-key-file", certificate.KeyFile,
		"--token-auth-file", tokens, "--authorization-mode", "RBAC", "--service-cluster-ip-range", "10.96.0.0/16",
		"--service-account-issuer", a.url, "--service-account-key-file", certificate.KeyFile, "--service-account-signing-key-file", certificate.KeyFile))
	server.await(t, func() bool {
		_, err := a.call(t, http.MethodGet, "/readyz", nil)
		return err == nil
	})

	definitions, err := os.ReadFile("testdata/monitoring-crds.yaml")
	require.NoError(t, err)
	for _, definition := range parse(t, string(definitions)) {
		a.must(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition.value)
		server.await(t, func() bool {
			_, err := a.call(t, http.MethodGet, "/apis/monitoring.coreos.com/v1/"+definition.text("spec.names.plural"), nil)
			return err == nil
		})
	}
	return a
}

func trusting(t *testing.T, certificate deploytest.Certificate) *http.Client {
	authorities := x509.NewCertPool()
	require.True(t, authorities.AppendCertsFromPEM(certificate.CertPEM))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

// call treats a warning as an error, since a deprecated API and a breach of Pod Security in a template give no more.
func (a *apiserver) call(t *testing.T, method, path string, body any) (reply node, err error) {
	t.Helper()
	encoded, err := json.Marshal(body)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, a.url+path, bytes.NewReader(encoded))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+a.token)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if warning := response.Header.Get("Warning"); response.StatusCode >= 300 || warning != "" {
		return reply, fmt.Errorf("%s %s: %s %s\n%s", method, path, response.Status, warning, text)
	}
	if err == nil && response.Header.Get("Content-Type") == "application/json" {
		err = json.Unmarshal(text, &reply.value)
	}
	return reply, err
}

func (a *apiserver) must(t *testing.T, method, path string, body any) node {
	t.Helper()
	reply, err := a.call(t, method, path, body)
	require.NoError(t, err)
	return reply
}

type object = map[string]any

// A namespace enforces the restricted level of Pod Security.
type namespace struct {
	*apiserver
	t    *testing.T
	name string
}

func (a *apiserver) newNamespace(t *testing.T, name string) *namespace {
	t.Helper()
	a.must(t, http.MethodPost, "/api/v1/namespaces", object{"metadata": object{"name": name, "labels": object{
		"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted",
	}}})
	n := &namespace{a, t, name}
	a.must(t, http.MethodPost, n.path("v1", "ServiceAccount"), object{"metadata": object{"name": "default"}})
	a.must(t, http.MethodPost, n.path("v1", "ConfigMap"), object{"metadata": object{"name": "kube-root-ca.crt"}, "data": object{"ca.crt": string(a.authority)}})
	return n
}

func (n *namespace) path(apiVersion, kind string) string {
	root := "/apis/"
	if apiVersion == "v1" {
		root = "/api/"
	}
	plural := strings.NewReplacer("policys", "policies", "ingresss", "ingresses").Replace(strings.ToLower(kind) + "s")
	return root + apiVersion + "/namespaces/" + n.name + "/" + plural
}

func (n *namespace) list(apiVersion, kind string) []node {
	n.t.Helper()
	return n.must(n.t, http.MethodGet, n.path(apiVersion, kind), nil).list("items")
}

// admit asks whether the object could be created, with unknown fields refused.
func (n *namespace) admit(manifest node) error {
	_, err := n.call(n.t, http.MethodPost, n.path(manifest.text("apiVersion"), manifest.text("kind"))+"?dryRun=All&fieldValidation=Strict", manifest.value)
	return err
}

// podOf returns a pod of a Deployment or Job. Pod Security is enforced on pods alone.
func podOf(workload node) node {
	return node{object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"generateName": "pod-"}, "spec": workload.at("spec.template.spec").value}}
}

func (n *namespace) createSecret(name string, data map[string][]byte) {
	n.t.Helper()
	n.must(n.t, http.MethodPost, n.path("v1", "Secret"), object{"metadata": object{"name": name}, "data": data})
}

// secrets returns the values of every Secret, by "NAME/KEY".
func (n *namespace) secrets() map[string]string {
	n.t.Helper()
	values := map[string]string{}
	for _, secret := range n.list("v1", "Secret") {
		for key, encoded := range secret.at("data").fields() {
			value, err := base64.StdEncoding.DecodeString(encoded.(string))
			require.NoError(n.t, err)
			values[secret.text("metadata.name")+"/"+key] = string(value)
		}
	}
	return values
}

func (n *namespace) secret(name, key string) []byte {
	n.t.Helper()
	value, ok := n.secrets()[name+"/"+key]
	require.True(n.t, ok, "the Secret %s has no key %s", name, key)
	return []byte(value)
}
