package main

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/deploytest"
)

// imageConfig returns the ENV and CMD of the Dockerfile's last stage.
func imageConfig(t *testing.T) (env, command []string) {
	dockerfile, err := os.ReadFile("../../Dockerfile")
	require.NoError(t, err)
	for line := range strings.Lines(string(dockerfile)) {
		switch instruction, rest, _ := strings.Cut(line, " "); instruction {
		case "FROM":
			env, command = nil, nil
		case "ENV":
			env = append(env, strings.Fields(rest)...)
		case "CMD":
			require.NoError(t, json.Unmarshal([]byte(rest), &command))
		}
	}
	return env, command
}

func TestTheImageListensOnEveryAddressButNeverWithoutAuthentication(t *testing.T) {
	t.Parallel()
	env, command := imageConfig(t)
	require.Subset(t, env, []string{"SESSIOND_LISTEN=:7420", "SESSIOND_ADMIN_LISTEN=:7422"})

	// The store cannot be opened, so that a server that is not refused still ends before it listens.
	unguarded := newShell(t).with(env...).with("SESSIOND_STORE=sqlite:" + os.DevNull + "/sessiond.db")
	require.Contains(t, unguarded.run(2, command...).stderr.String(), "set --keys-file or --oidc-issuer, or else --allow-unauthenticated")
	require.Contains(t, unguarded.with("SESSIOND_TARGET=lease").run(2, command...).stderr.String(), "set --internal-secret-file")

	// One loopback address stands for all of a container's.
	address, container := deploytest.Address(t), newShell(t).with("SESSIOND_KEYS_FILE=keys.jsonl")
	for _, variable := range env {
		container = container.with(strings.Replace(variable, "=:", "="+address+":", 1))
	}
	token := strings.TrimSpace(container.output("keys", "create", "--tenant=acme", "--role=admin"))
	server := container.start(command...)
	server.await(&server.stderr, "msg=ready")

	gateway := "http://" + net.JoinHostPort(address, "7420")
	require.Equal(t, http.StatusUnauthorized, statusOf(t, gateway+"/v1/sessions/s1/events"))
	newShell(t).with("SESSIOND_URL="+gateway, "SESSIOND_TOKEN="+token).run(0, "list")
	require.Equal(t, http.StatusOK, statusOf(t, "http://"+net.JoinHostPort(address, "7422")+"/readyz"))
}
