// Package kubesecret creates the Helm chart's Secrets from inside the cluster, so that
// no render of the chart holds one. It needs no right but to create a Secret.
package kubesecret

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/transport/tlsconfig"
)

// Config holds the flags of `sessiond create-secrets`.
type Config struct {
	Namespace string            `required:"" help:"The namespace of the Secrets."`
	Secrets   map[string]string `name:"secret" required:"" placeholder:"NAME=KEY" help:"A Secret to create, and its one key. Repeatable."`
	Account   string            `required:"" placeholder:"DIR" help:"The folder with a service account's token and ca.crt."`
	From      string            `required:"" placeholder:"DIR" help:"A folder whose file named KEY, if there is one, gives the value. Otherwise the value is random."`
}

// Create creates each Secret that does not exist, and changes none that does.
func Create(ctx context.Context, config Config, out io.Writer) error {
	api, err := connect(config.Account)
	if err != nil {
		return err
	}
	for name, key := range config.Secrets {
		value, err := os.ReadFile(filepath.Join(config.From, key))
		if errors.Is(err, os.ErrNotExist) {
			value, err = []byte(rand.Text()+rand.Text()), nil
		}
		if err != nil {
			return err
		}
		outcome, err := api.create(ctx, config.Namespace, name, map[string][]byte{key: value})
		if err != nil {
			return fmt.Errorf("cannot create the Secret %s: %w", name, err)
		}
		if _, err := fmt.Fprintln(out, name, outcome); err != nil {
			return err
		}
	}
	return nil
}

type apiServer struct {
	url, token string
	client     *http.Client
}

func connect(account string) (*apiServer, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set: this command runs in a pod")
	}
	token, err := os.ReadFile(filepath.Join(account, "token"))
	if err != nil {
		return nil, err
	}
	trust, err := tlsconfig.Files{}.Client(filepath.Join(account, "ca.crt"))
	if err != nil {
		return nil, err
	}
	return &apiServer{
		url: "https://" + net.JoinHostPort(host, port), token: strings.TrimSpace(string(token)),
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: trust}, Timeout: 30 * time.Second},
	}, nil
}

func (a *apiServer) create(ctx context.Context, namespace, name string, data map[string][]byte) (outcome string, err error) {
	secret, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]string{"name": name}, "data": data})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url+"/api/v1/namespaces/"+namespace+"/secrets", bytes.NewReader(secret))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusCreated {
		return "created", nil
	}
	var status struct{ Reason, Message string }
	_ = json.NewDecoder(response.Body).Decode(&status) // Without a body, the HTTP status is the cause.
	// A quota's update can answer 409 too, so the reason decides.
	if status.Reason == "AlreadyExists" {
		return "exists already", nil
	}
	return "", fmt.Errorf("%s: %s", response.Status, status.Message)
}
