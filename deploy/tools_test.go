//go:build linux

package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"aimon.example/sessiond.git/internal/testkit/conda"
)

// tool returns the path of a program from conda-forge.
func tool(t *testing.T, pkg, version, program string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	bin, err := conda.Install(t.Context(), filepath.Join(cache, "sessiond"), pkg, version)
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s cannot be installed from conda-forge with micromamba: %v", pkg, err)
	}
	require.NoError(t, err)
	return filepath.Join(bin, program)
}

// command prepares a program that sees none of the developer's settings, and dies with the test.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func helm(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, tool(t, "kubernetes-helm", "4", "helm"), args...)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &stderr)
	}
	return string(stdout), err
}

// A process runs until the test ends. Its log is shown if the test fails.
type process struct {
	logFile string
	exited  chan struct{}
}

func start(t *testing.T, name string, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{logFile: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // The end of the test kills it.
	}()
	t.Cleanup(func() {
		if <-p.exited; t.Failed() {
			text := p.log()
			t.Logf("the log of %s ends:\n%s", name, text[max(0, len(text)-2000):])
		}
	})
	return p
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// await polls until the condition holds, and fails at once if the process has ended.
func (p *process) await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.After(2 * time.Minute); !condition(); {
		select {
		case <-p.exited:
			t.Fatal("the process has exited")
		case <-deadline:
			t.Fatal("the process did not get ready")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// copyChart also makes Go's test cache see the files, which otherwise only helm would read.
func copyChart(t *testing.T) string {
	t.Helper()
	chart := t.TempDir()
	require.NoError(t, os.CopyFS(chart, os.DirFS("helm")))
	return chart
}

// eachExample runs test in parallel for each values file in the chart's ci folder.
func eachExample(t *testing.T, test func(t *testing.T, name, valuesFile string)) {
	files, err := filepath.Glob("helm/ci/*-values.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), "-values.yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, file)
		})
	}
}

// A node is part of a Kubernetes object. What is missing reads as empty.
type node struct{ value any }

func (n node) at(path string) node {
	for key := range strings.SplitSeq(path, ".") {
		n = node{n.fields()[key]}
	}
	return n
}

func (n node) fields() map[string]any {
	fields, _ := n.value.(map[string]any)
	return fields
}

func (n node) text(path string) string {
	if value := n.at(path).value; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func (n node) list(path string) (nodes []node) {
	items, _ := n.at(path).value.([]any)
	for _, item := range items {
		nodes = append(nodes, node{item})
	}
	return nodes
}

func parse(t *testing.T, manifests string) (objects []node) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var object any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object != nil {
			objects = append(objects, node{object})
		}
	}
}
