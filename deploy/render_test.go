//go:build linux

package deploy

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the golden renders")

var generatedSecret = regexp.MustCompile(`(?m)(-secret": )"[A-Za-z0-9+/]{64}"$`)

// withSampleMonitoring returns the chart with one dashboard and one alert, so that changing the real ones changes no golden render.
func withSampleMonitoring(t *testing.T) string {
	t.Helper()
	chart := copyChart(t)
	files := filepath.Join(chart, "files")
	require.NoError(t, os.RemoveAll(files))
	require.NoError(t, os.CopyFS(files, os.DirFS("testdata/files")))
	return chart
}

func TestEachExampleRendersAsItsGoldenFile(t *testing.T) {
	t.Parallel()
	chart := withSampleMonitoring(t)
	eachExample(t, func(t *testing.T, name, valuesFile string) {
		_, err := output(helm(t, "lint", "--strict", chart, "--values", valuesFile))
		require.NoError(t, err)
		rendered, err := output(helm(t, "template", "sessiond", chart, "--namespace", "agents", "--values", valuesFile))
		require.NoError(t, err)
		rendered = generatedSecret.ReplaceAllString(rendered, "${1}RANDOM")
		// Versions of helm differ in the blank lines between objects.
		rendered = regexp.MustCompile(`\n+`).ReplaceAllString(rendered, "\n")

		golden := filepath.Join("testdata", "golden", name+".yaml")
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(rendered), 0o644))
		}
		want, err := os.ReadFile(golden)
		require.NoError(t, err)
		require.Equal(t, string(want), rendered, "if the change is meant: go test ./deploy -run Golden -update")
	})
}

func TestByDefaultEachComponentHasItsOwnObjectsAndOnlyItsOwnSecrets(t *testing.T) {
	t.Parallel()
	rendered, err := output(helm(t, "template", "sessiond", copyChart(t)))
	require.NoError(t, err)
	kinds, secrets := map[string]int{}, map[string][]string{}
	for _, object := range parse(t, rendered) {
		kinds[object.text("kind")]++
		name := strings.TrimPrefix(object.text("metadata.name"), "sessiond-")
		for _, volume := range object.list("spec.template.spec.volumes") {
			require.NotEmpty(t, volume.list("secret.items"), "a volume without items has every key")
			for _, item := range volume.list("secret.items") {
				secrets[name] = append(secrets[name], item.text("key"))
			}
		}
		for _, container := range object.list("spec.template.spec.containers") {
			for _, variable := range container.list("env") {
				secrets[name] = append(secrets[name], variable.text("name"))
			}
		}
	}
	require.Equal(t, map[string]int{
		"Deployment": 7, "Service": 7, "HorizontalPodAutoscaler": 7, "PodDisruptionBudget": 7, "NetworkPolicy": 7, "Job": 6, "Secret": 1,
	}, kinds)
	want := map[string][]string{"gateway": {"events-token-secret", "internal-secret", "keys.jsonl"}}
	for _, service := range []string{"lease", "records", "inbox", "signal", "idempotency", "tasks"} {
		store := "SESSIOND_" + strings.ToUpper(service) + "_STORE"
		want[service], want[service+"-migrate"] = []string{"internal-secret", store}, []string{store}
	}
	require.Equal(t, want, secrets)
}

func TestBadValuesAreRefusedWithWhatToChange(t *testing.T) {
	t.Parallel()
	chart := copyChart(t)
	const sqlite = "mode=all-in-one,sqlite.enabled=true,"
	for values, want := range map[string]string{
		"replicaCount=3":                   "'replicaCount' not allowed",
		"lease.replica=3":                  "'replica' not allowed",
		"defaults.store.url=postgres://db": "'url' not allowed",
		"auth.keys.secret=keys":            "'secret' not allowed",
		"mode=monolith":                    "/mode",
		"records.replicas=0":               "/records/replicas",
		"records.image.tag=1":              "/records/image/tag",
		"auth.enabled=null":                "'enabled'",

		"auth.keys.secretName=":                                      "set auth.keys.secretName or auth.oidc.issuer",
		"auth.oidc.issuer=https://login.example.com":                 "auth.oidc.audience",
		"auth.oidc.issuer=x,auth.oidc.audience=y,auth.enabled=false": "auth.oidc needs auth.enabled",
		"auth.eventsTokenSecret.key=internal-secret":                 "auth.eventsTokenSecret.key differ",
		"defaults.store.secretName=":                                 "set defaults.store.secretName",
		"inbox.store.secretName=":                                    "inbox has no store",
		"gateway.store.secretName=db":                                "the gateway has no store",
		"ingress.enabled=true":                                       "set ingress.host",
		"lease.replicas=7":                                           "raise lease.autoscaling.maxReplicas",
		"tls.admin.secretName=tls,lease.serviceMonitor.enabled=true": "serviceMonitor.tlsConfig",
		"lease.flags.lease-store=postgres://db":                      "set store.secretName",
		"defaults.env.SESSIOND_STORE=postgres://db":                  "set store.secretName",
		"gateway.flags.allow-unauthenticated=true":                   "auth.enabled",
		"mode=all-in-one,lease.replicas=3":                           "set gateway.replicas",
		"sqlite.enabled=true":                                        "needs mode=all-in-one",
		sqlite + "gateway.replicas=2":                                "SQLite allows one replica",
		sqlite + "gateway.autoscaling.enabled=true":                  "SQLite allows one replica",
		sqlite + "records.store.secretName=db":                       "records.store would be ignored",
	} {
		_, err := output(helm(t, "template", "sessiond", chart, "--set", values))
		require.ErrorContains(t, err, want, values)
	}
}
