package app

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectinprocess"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/limits"
	"aimon.example/sessiond.git/internal/replicas"
	"aimon.example/sessiond.git/services/gateway"
)

// Idle connections to an inner service are kept up to this number, and calls past it queue.
const innerConnections = 256

// Compression would cost more than it saves between two parts of one deployment.
var innerWire = []connecthttp.Option{connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(limits.InnerMessageBytes)}

// transports reaches the services of this process directly, and the others over HTTP.
func (a *App) transports(local *connect.Server, hooks fx.Lifecycle) (gateway.Transports, error) {
	client, err := a.innerClient(hooks)
	if err != nil {
		return nil, err
	}
	transports := gateway.Transports{}
	var errs []error
	for _, p := range a.config.parts() {
		if a.config.targets(p.Name()) {
			transports[p.Name()] = connectinprocess.New(local)
			continue
		}
		set, err := replicas.New(client, p.urls)
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s-url must say where the %s service is: %w", p.Name(), p.Name(), err))
		}
		transports[p.Name()] = connecthttp.NewTransport(set, replicas.BaseURL, innerWire...)
	}
	return transports, errors.Join(errs...)
}

func (a *App) innerClient(hooks fx.Lifecycle) (connecthttp.HTTPClient, error) {
	security := &a.config.Security
	tlsConfig, err := security.InternalTLS.Client(security.InternalTLSCAFile)
	if err != nil {
		return nil, fmt.Errorf("internal TLS: %w", err)
	}
	client := &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
		TLSClientConfig:     tlsConfig,
		MaxConnsPerHost:     innerConnections,
		MaxIdleConnsPerHost: innerConnections,
		IdleConnTimeout:     idleTimeout / 2,
		DisableCompression:  true,
	}}
	hooks.Append(fx.StopHook(client.CloseIdleConnections))
	if security.InternalSecretFile == "" {
		return client, nil
	}
	secrets, err := security.internalSecrets()
	return showingSecret{client: client, secrets: secrets}, err
}
