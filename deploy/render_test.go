//go:build linux

package deploy

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/limits"
)

var update = flag.Bool("update", false, "rewrite the golden renders")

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
			if volume.text("projected") != "" {
				secrets[name] = append(secrets[name], "a service account's token")
				continue
			}
			require.NotEmpty(t, volume.list("secret.items"), "a volume without items has every key")
			for _, item := range volume.list("secret.items") {
				secrets[name] = append(secrets[name], item.text("key"))
			}
		}
		for _, container := range object.list("spec.template.spec.containers") {
			for _, variable := range container.list("env") {
				if variable.text("valueFrom") != "" {
					secrets[name] = append(secrets[name], variable.text("name"))
				}
			}
		}
	}
	require.Equal(t, map[string]int{
		"Deployment": 7, "Service": 7, "HorizontalPodAutoscaler": 7, "PodDisruptionBudget": 7, "NetworkPolicy": 7, "Job": 7,
		"ServiceAccount": 1, "Role": 1, "RoleBinding": 1,
	}, kinds)
	want := map[string][]string{
		"gateway": {"events-token-secret", "internal-secret", "keys.jsonl"},
		"secrets": {"a service account's token", "events-token-secret", "internal-secret"},
	}
	for _, service := range []string{"lease", "records", "inbox", "signal", "idempotency", "tasks"} {
		store := "SESSIOND_" + strings.ToUpper(service) + "_STORE"
		want[service], want[service+"-migrate"] = []string{"internal-secret", store}, []string{store}
	}
	require.Equal(t, want, secrets)
}

func TestBadValuesAreRefusedWithWhatToChange(t *testing.T) {
	t.Parallel()
	chart := copyChart(t)
	const sqlite, ingress = "mode=all-in-one,sqlite.enabled=true,", "ingress.enabled=true,ingress.host=sessions.example.com,"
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
		"auth.oidc.clientId=console":                                 "auth.oidc.clientId needs auth.oidc.issuer",
		"defaults.store.secretName=":                                 "set defaults.store.secretName",
		"inbox.store.secretName=":                                    "inbox has no store",
		"gateway.store.secretName=db":                                "the gateway has no store",
		"ingress.enabled=true":                                       "set ingress.host",
		"lease.replicas=2,lease.autoscaling.maxReplicas=1":           "raise lease.autoscaling.maxReplicas",
		"tls.admin.secretName=tls,lease.serviceMonitor.enabled=true": "serviceMonitor.tlsConfig",
		"lease.flags.lease-store=postgres://db":                      "set store.secretName",
		"defaults.env.SESSIOND_STORE=postgres://db":                  "set store.secretName",
		"gateway.flags.allow-unauthenticated=true":                   "auth.enabled",
		"mode=all-in-one,lease.replicas=3":                           "set gateway.replicas",
		"sqlite.enabled=true":                                        "needs mode=all-in-one",
		sqlite + "gateway.replicas=2":                                "SQLite allows one replica",
		sqlite + "gateway.autoscaling.enabled=true":                  "SQLite allows one replica",
		sqlite + "records.store.secretName=db":                       "records.store would be ignored",

		"auth.internalSecret.secretName=s,auth.eventsTokenSecret.secretName=s,auth.eventsTokenSecret.key=internal-secret": "auth.eventsTokenSecret.key differ",

		"webhooks.url=http://receiver":                                 "set both webhooks.secretName",
		"webhooks.secretName=s":                                        "set both webhooks.secretName",
		"webhooks.secretName=s,webhooks.url=x,webhooks.urlKey=url":     "only one of webhooks.url",
		"webhooks.secretName=s,webhooks.url=http://user:pass@receiver": "set webhooks.urlKey",

		ingress + "auth.enabled=false":       "an Ingress would let anyone",
		ingress + "gateway.flags.keys-file=": "would turn authentication off",
		ingress + "defaults.env.SESSIOND_ALLOW_UNAUTHENTICATED.valueFrom.fieldRef.fieldPath=x": "see auth.enabled",
		"auth.enabled=false,gateway.networkPolicy.publicFrom[0].ipBlock.cidr=192.0.2.0/24":     "beyond the cluster",
		"auth.enabled=false,gateway.service.type=LoadBalancer":                                 "'service' not allowed",
		"signal.flags.signal-listen-store=postgres://db":                                       "set signal.store.listenKey",
		"lease.store.listenKey=direct":                                                         "set signal.store.listenKey",
		"defaults.autoscaling.maxReplicas=6":                                                   "needs 168 connections during a rollout, and store.maxConnections is 90",
		"defaults.resources.limits.memory=1GB":                                                 "not a quantity",
	} {
		_, err := output(helm(t, "template", "sessiond", chart, "--set", values))
		require.ErrorContains(t, err, want, values)
	}
}

// render returns the objects by kind and name, such as "Deployment gateway".
func render(t *testing.T, chart, values string) map[string]node {
	t.Helper()
	rendered, err := output(helm(t, "template", "sessiond", chart, "--set", values))
	require.NoError(t, err)
	objects := map[string]node{}
	for _, object := range parse(t, rendered) {
		objects[object.text("kind")+" "+strings.TrimPrefix(object.text("metadata.name"), "sessiond-")] = object
	}
	return objects
}

func variablesOf(t *testing.T, workload node) map[string]node {
	variables := map[string]node{}
	for _, variable := range workload.list("spec.template.spec.containers")[0].list("env") {
		require.NotContains(t, variables, variable.text("name"))
		variables[variable.text("name")] = variable
	}
	return variables
}

func TestThePodsStayWithinTheConnectionBudget(t *testing.T) {
	t.Parallel()
	chart := copyChart(t)
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		require.NoError(t, err)
		return n
	}
	for values, budget := range map[string]int{
		"mode=split": 90, "mode=all-in-one": 90, "defaults.autoscaling.enabled=false": 90,
		"defaults.store.maxConnections=500,records.autoscaling.maxReplicas=12": 500,
	} {
		objects, connections, pools := render(t, chart, values), 0, 0
		for id, workload := range objects {
			kind, name, _ := strings.Cut(id, " ")
			if kind == "Job" && strings.HasSuffix(name, "-migrate") {
				connections += 2
			}
			if kind != "Deployment" || (name == "gateway" && values != "mode=all-in-one") {
				continue
			}
			// During a rollout, every old pod may still be draining when the last new one starts.
			pods := 2 * number(workload.text("spec.replicas")+objects["HorizontalPodAutoscaler "+name].text("spec.maxReplicas"))
			variables := variablesOf(t, workload)
			connections, pools = connections+pods*number(variables["SESSIOND_STORE_MAX_CONNECTIONS"].text("value")), pools+pods
			if _, listens := variables["SESSIOND_SIGNAL_STORE"]; listens {
				connections += pods
			}
		}
		require.LessOrEqual(t, connections, budget, values)
		require.Greater(t, connections+pools, budget, "%s: the pools could be larger", values)
	}
}

func TestOnlyTheGatewaysGetWebhooksAndTheyShareATokenSecretEvenWithoutAuthentication(t *testing.T) {
	t.Parallel()
	objects := render(t, copyChart(t), "auth.enabled=false,webhooks.secretName=hooks,webhooks.url=http://receiver/hook?a=b")
	require.Subset(t, objects["Deployment gateway"].list("spec.template.spec.containers")[0].at("args").value, []any{
		"--webhook-url=http://receiver/hook?a=b", "--webhook-secret-file=/etc/sessiond/webhooks/webhook-secret",
		"--events-token-secret-file=/etc/sessiond/events-token-secret/events-token-secret",
	})
	for name, object := range objects {
		require.Equal(t, name == "Deployment gateway", strings.Contains(fmt.Sprint(object.value), "webhook"), name)
	}
}

func TestTheGoRuntimeKnowsTheMemoryLimit(t *testing.T) {
	t.Parallel()
	objects := render(t, copyChart(t), "lease.resources.limits.memory=1.5Gi,inbox.resources.limits.memory=500M,"+
		"tasks.resources.limits.memory=2000000000,records.env.GOMEMLIMIT=100MiB")
	for name, want := range map[string]string{
		"gateway": "966367641", "lease": "1449551462", "inbox": "450000000", "tasks": "1800000000", "records": "100MiB",
	} {
		require.Equal(t, want, variablesOf(t, objects["Deployment "+name])["GOMEMLIMIT"].text("value"), name)
	}
	unlimited := render(t, copyChart(t), "defaults.resources.limits=null")
	require.NotContains(t, variablesOf(t, unlimited["Deployment gateway"]), "GOMEMLIMIT")
}

func TestTheIngressAllowsWhatTheAPIDoes(t *testing.T) {
	t.Parallel()
	const prefix = "nginx.ingress.kubernetes.io/"
	annotations := render(t, copyChart(t), `ingress.enabled=true,ingress.host=sessions.example.com,`+
		`ingress.annotations.nginx\.org/client-max-body-size=1m`)["Ingress gateway"].at("metadata.annotations").fields()
	require.Equal(t, strconv.Itoa(max(limits.RequestBytes, limits.FileBytes)>>20)+"m", annotations[prefix+"proxy-body-size"])
	require.Equal(t, "off", annotations[prefix+"proxy-buffering"])
	timeout, err := time.ParseDuration(annotations[prefix+"proxy-read-timeout"].(string) + "s")
	require.NoError(t, err)
	require.Greater(t, timeout, limits.MaxWait)
	require.Equal(t, "1m", annotations["nginx.org/client-max-body-size"], "the user's annotation wins")
}
