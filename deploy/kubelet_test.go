//go:build linux

package deploy

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func buildSessiond(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "sessiond")
	// As the Dockerfile builds it.
	_, err := output(exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "../cmd/sessiond"))
	require.NoError(t, err)
	return binary
}

// A kubelet stands in for the nodes and the Job controller. It runs the real binary with a container's arguments and
// environment, and changes only places: a mount becomes a temporary folder, and a pod or a host a loopback address.
type kubelet struct {
	*namespace
	binary string
	client *http.Client
	// hosts holds the replacements for what lies outside the cluster, in pairs.
	hosts []string
	// addresses has a pod's address by its component.
	addresses map[string]string
	// workDir stands for the read-only file system.
	workDir string
}

func componentOf(workload node) string {
	component, _ := workload.at("spec.template.metadata.labels").fields()["app.kubernetes.io/component"].(string)
	return component
}

func (k *kubelet) container(workload node, serviceNames ...string) *exec.Cmd {
	t := k.t
	pod := workload.at("spec.template.spec")
	require.Len(t, pod.list("containers"), 1)
	container := pod.list("containers")[0]
	require.Equal(t, "false", pod.text("enableServiceLinks"), "a kubelet would add SESSIOND_* variables")
	require.Equal(t, "true", container.text("securityContext.readOnlyRootFilesystem"))

	places := slices.Concat(k.hosts, serviceNames, []string{"listen=:", "listen=" + k.addresses[componentOf(workload)] + ":"})
	for _, mount := range container.list("volumeMounts") {
		volumes := pod.list("volumes")
		volume := volumes[slices.IndexFunc(volumes, func(v node) bool { return v.text("name") == mount.text("name") })]
		places = append(places, mount.text("mountPath")+"/", k.mount(pod, volume)+"/")
	}
	var args []string
	for _, arg := range container.list("args") {
		args = append(args, strings.NewReplacer(places...).Replace(arg.value.(string)))
	}

	cmd := command(t, k.binary, args...)
	// The race detector would sleep for a second at each exit.
	cmd.Dir, cmd.Env = k.workDir, []string{"GORACE=atexit_sleep_ms=0 halt_on_error=1", "KUBERNETES_SERVICE_HOST=" + k.address, "KUBERNETES_SERVICE_PORT=6443"}
	for _, variable := range container.list("env") {
		value := variable.text("value")
		if ref := variable.at("valueFrom.secretKeyRef"); ref.value != nil {
			value = string(k.secret(ref.text("name"), ref.text("key")))
		}
		cmd.Env = append(cmd.Env, variable.text("name")+"="+value)
	}
	return cmd
}

func (k *kubelet) mount(pod, volume node) (dir string) {
	dir = k.t.TempDir()
	write := func(path string, content []byte) {
		require.NoError(k.t, os.WriteFile(filepath.Join(dir, path), content, 0o400))
	}
	for _, item := range volume.list("secret.items") {
		name, key := volume.text("secret.secretName"), item.text("key")
		if volume.text("secret.optional") != "true" || k.secrets()[name+"/"+key] != "" {
			write(item.text("path"), k.secret(name, key))
		}
	}
	for _, source := range volume.list("projected.sources") {
		if path := source.text("serviceAccountToken.path"); path != "" {
			issued := k.must(k.t, http.MethodPost, k.path("v1", "ServiceAccount")+"/"+pod.text("serviceAccountName")+"/token", object{"spec": object{}})
			write(path, []byte(issued.text("status.token")))
		}
		for _, item := range source.list("configMap.items") {
			stored := k.must(k.t, http.MethodGet, k.path("v1", "ConfigMap")+"/"+source.text("configMap.name"), nil)
			write(item.text("path"), []byte(stored.at("data").fields()[item.text("key")].(string)))
		}
	}
	if claim := volume.text("persistentVolumeClaim.claimName"); claim != "" {
		k.must(k.t, http.MethodGet, k.path("v1", "PersistentVolumeClaim")+"/"+claim, nil)
	}
	return dir
}

// serviceNames pairs the DNS name of each headless Service with the address of the pod that it selects.
func (k *kubelet) serviceNames() (pairs []string) {
	deployments := k.list("apps/v1", "Deployment")
	for _, service := range k.list("v1", "Service") {
		selected := slices.DeleteFunc(slices.Clone(deployments), func(deployment node) bool { return !selects(service.at("spec.selector"), deployment) })
		require.Len(k.t, selected, 1, service.text("metadata.name"))
		if service.text("spec.clusterIP") == "None" {
			pairs = append(pairs, "//"+service.text("metadata.name")+"."+k.name+".svc:", "//"+k.addresses[componentOf(selected[0])]+":")
		}
	}
	return pairs
}

func selects(selector, workload node) bool {
	for label, value := range selector.fields() {
		if workload.at("spec.template.metadata.labels").fields()[label] != value {
			return false
		}
	}
	return true
}

// release runs `helm install` or `helm upgrade`, and meanwhile each Job that it waits for. A Job is
// marked complete only once its command has succeeded, with the Secrets that exist at that moment.
func (k *kubelet) release(verb, chart, valuesFile string, flags ...string) (jobs int) {
	t := k.t
	cmd := helm(t, append([]string{verb, "sessiond", chart, "--kubeconfig", k.kubeconfig, "--namespace", k.name, "--values", valuesFile}, flags...)...)
	ended := make(chan error, 1)
	go func() {
		_, err := output(cmd)
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			require.NoError(t, err)
			return jobs
		case <-time.After(50 * time.Millisecond):
		}
		for _, job := range k.list("batch/v1", "Job") {
			if job.text("status.succeeded") == "" {
				k.runJob(job)
				jobs++
			}
		}
	}
}

func (k *kubelet) runJob(job node) {
	require.NoError(k.t, k.admit(podOf(job)))
	for _, service := range k.list("v1", "Service") {
		require.False(k.t, selects(service.at("spec.selector"), job), "a Service would send calls to a migration")
	}
	_, err := output(k.container(job))
	require.NoError(k.t, err)

	now := time.Now().UTC().Format(time.RFC3339)
	k.must(k.t, http.MethodPatch, k.path("batch/v1", "Job")+"/"+job.text("metadata.name")+"/status", object{"status": object{
		"startTime": now, "completionTime": now, "succeeded": 1,
		"conditions": []object{{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}},
	}})
}

// startPods runs one pod of each Deployment, and returns once their probes pass.
func (k *kubelet) startPods() {
	t := k.t
	deployments := k.list("apps/v1", "Deployment")
	var pods []*process
	for _, deployment := range deployments {
		require.NoError(t, k.admit(podOf(deployment)))
		pods = append(pods, start(t, componentOf(deployment), k.container(deployment, k.serviceNames()...)))
	}
	for i, deployment := range deployments {
		pods[i].await(t, func() bool { return strings.Contains(pods[i].log(), `"msg":"ready"`) })
		container := deployment.list("spec.template.spec.containers")[0]
		for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
			get := container.at(probe + ".httpGet")
			url := strings.ToLower(get.text("scheme")) + "://" + k.endpoint(deployment, get.text("port")) + get.text("path")
			pods[i].await(t, func() bool {
				response, err := k.client.Get(url)
				require.NoError(t, err)
				return response.Body.Close() == nil && response.StatusCode == http.StatusOK
			})
		}
	}
}

// endpoint returns where a Deployment's pod has the port of that name.
func (k *kubelet) endpoint(deployment node, portName string) string {
	ports := deployment.list("spec.template.spec.containers")[0].list("ports")
	i := slices.IndexFunc(ports, func(port node) bool { return port.text("name") == portName })
	require.GreaterOrEqual(k.t, i, 0, "there is no port named %s", portName)
	return k.addresses[componentOf(deployment)] + ":" + ports[i].text("containerPort")
}
