package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectinprocess"
	"connectrpc.com/connect/v2/connectproto"
	"go.uber.org/fx"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/internal/auth/secretfile"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/transport/replicas"
	"aimon.example/sessiond.git/services/gateway"
)

// Idle connections to an inner service are kept up to this number, and calls past it queue.
const innerConnections = 256

// Compression would cost more than it saves between two parts of one deployment.
var innerWire = []connecthttp.Option{
	connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(limits.InnerMessageBytes),
	connecthttp.WithCodecs(innerCodec{connectproto.NewBinaryCodec()}, connectproto.NewJSONCodec()),
}

// innerCodec spares a copy: Connect has read the whole message into a buffer.
type innerCodec struct{ *connectproto.BinaryCodec }

func (c innerCodec) UnmarshalRead(ctx context.Context, src io.Reader, message any) error {
	if buffer, ok := src.(*bytes.Buffer); ok {
		return c.UnmarshalOptions.Unmarshal(buffer.Bytes(), message.(proto.Message))
	}
	return c.BinaryCodec.UnmarshalRead(ctx, src, message)
}

// shareFields spares a deep copy. No service keeps or changes a request, or keeps a reply.
func shareFields(dst, src any) error {
	reflect.ValueOf(dst).Elem().Set(reflect.ValueOf(src).Elem())
	return nil
}

// transports reaches the services of this process directly, and the others over HTTP.
func (a *App) transports(local *connect.Server, resolver replicas.Resolver, hooks fx.Lifecycle) (gateway.Transports, error) {
	clientFor, err := a.innerClients(hooks)
	if err != nil {
		return nil, err
	}
	client := clientFor("")
	// Only a stream outlasts the service timeout, and its reader opens another.
	discovery := &replicas.Discovery{Resolver: resolver, ClientFor: clientFor, DrainTime: a.config.Gateway.ServiceTimeout}
	transports := gateway.Transports{}
	var errs []error
	for _, p := range a.config.parts() {
		if a.config.targets(p.Name()) {
			transports[p.Name()] = connectinprocess.New(local, connectinprocess.WithCopyFunc(shareFields))
			continue
		}
		set, err := replicas.NewDiscovering(client, p.urls, discovery)
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s-url must say where the %s service is: %w", p.Name(), p.Name(), err))
		}
		transports[p.Name()] = connecthttp.NewTransport(namingOwner{set}, replicas.BaseURL, innerWire...)
	}
	return transports, errors.Join(errs...)
}

// innerClients makes clients that check certificates against a name, or against each URL's host if it is empty.
func (a *App) innerClients(hooks fx.Lifecycle) (func(serverName string) connecthttp.HTTPClient, error) {
	security := &a.config.Security
	tlsConfig, err := security.InternalTLS.Client(security.InternalTLSCAFile)
	if err != nil {
		return nil, fmt.Errorf("internal TLS: %w", err)
	}
	var secrets *secretfile.Secrets
	if security.InternalSecretFile != "" {
		if secrets, err = security.internalSecrets(); err != nil {
			return nil, err
		}
	}
	return func(serverName string) connecthttp.HTTPClient {
		named := tlsConfig.Clone()
		named.ServerName = serverName
		client := &http.Client{Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
			TLSClientConfig:     named,
			MaxConnsPerHost:     innerConnections,
			MaxIdleConnsPerHost: innerConnections,
			DisableCompression:  true,
			// The pool also holds connections that were dialed and never used. A call on one could meet the service's header timeout.
			IdleConnTimeout: a.config.headerTimeout() / 2,
		}}
		hooks.Append(fx.StopHook(client.CloseIdleConnections))
		if secrets == nil {
			return client
		}
		return showingSecret{client: client, secrets: secrets}
	}, nil
}

func systemResolver() replicas.Resolver { return net.DefaultResolver }
