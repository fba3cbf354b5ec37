package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/transport/replicas"
)

// DefaultURL is where `sessiond serve` listens unless it is told otherwise.
const DefaultURL = "http://127.0.0.1:7420"

const (
	defaultCallTimeout = 15 * time.Second
	maxReplyBytes      = 48 << 20
	// Each parked call and each stream takes a connection on HTTP/1.1.
	maxIdleConnections = 4096
)

// A Client calls one sessiond deployment. It is safe for concurrent use.
type Client struct {
	turns   sessionv1.TurnServiceClient
	holders sessionv1.HolderServiceClient
	workers sessionv1.WorkerServiceClient
	records sessionv1.RecordServiceClient
	tasks   sessionv1.TaskServiceClient
	access  sessionv1.AccessServiceClient
	// gateways is for the routes that are not RPCs.
	gateways connecthttp.HTTPClient

	options
	transferCalls
	ownTransport    *http.Transport // nil if the HTTP client is borrowed
	severalGateways bool
	reached         atomic.Bool // a gateway has answered, so the URL is right
}

// An Option configures [New].
type Option func(*options)

type options struct {
	httpClient   *http.Client
	callTimeout  time.Duration
	retryTimeout *time.Duration
	tokenSource  func(context.Context) (string, error)
	tlsConfig    *tls.Config
}

// WithHTTPClient sends requests through httpClient, which stays the caller's to
// close. Leave its Timeout at zero, since calls park and events stream.
func WithHTTPClient(httpClient *http.Client) Option {
	return func(o *options) { o.httpClient = httpClient }
}

// WithCallTimeout sets how long a gateway has to answer before the call is tried
// again, on another gateway if there is one. The default is 15 seconds. A call
// that waits for something parks for as long again.
func WithCallTimeout(d time.Duration) Option {
	return func(o *options) { o.callTimeout = d }
}

// WithRetryTimeout sets how long after its first failure a call is still retried.
// The default is 3 seconds until a gateway has answered once, so that a wrong URL
// fails quickly, and 30 seconds from then on, so that a restart goes unnoticed.
func WithRetryTimeout(d time.Duration) Option {
	return func(o *options) { o.retryTimeout = &d }
}

// New returns a client of the gateways at url, a comma-separated list whose
// members take turns. An empty url means $SESSIOND_URL, or else [DefaultURL].
// The token is $SESSIOND_TOKEN unless an option gives one. New connects to nothing.
func New(url string, opts ...Option) (*Client, error) {
	c := &Client{options: options{callTimeout: defaultCallTimeout}}
	WithToken(os.Getenv("SESSIOND_TOKEN"))(&c.options)
	for _, opt := range opts {
		opt(&c.options)
	}
	if c.callTimeout <= 0 {
		return nil, errors.New("the call timeout is not positive")
	}
	if c.httpClient == nil {
		c.ownTransport = newTransport()
		c.ownTransport.TLSClientConfig = c.tlsConfig.Clone()
		c.httpClient = &http.Client{Transport: c.ownTransport, CheckRedirect: refuseRedirect}
	} else if c.tlsConfig != nil {
		return nil, errors.New("WithTLSConfig does not apply to the client of WithHTTPClient")
	}
	url = cmp.Or(strings.TrimSpace(url), strings.TrimSpace(os.Getenv("SESSIOND_URL")), DefaultURL)
	gateways, err := replicas.New(requester{c.httpClient}, url)
	if err != nil {
		return nil, fmt.Errorf("gateway: %w", err)
	}
	c.gateways = bearer{gateways, c.tokenSource}
	rpc := connect.NewClient(connecthttp.NewTransport(c.gateways, replicas.BaseURL,
		connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(maxReplyBytes)), propagateTrace)
	c.severalGateways = gateways.Several()
	c.turns = sessionv1.NewTurnServiceClient(rpc)
	c.holders = sessionv1.NewHolderServiceClient(rpc)
	c.workers = sessionv1.NewWorkerServiceClient(rpc)
	c.records = sessionv1.NewRecordServiceClient(rpc)
	c.tasks = sessionv1.NewTaskServiceClient(rpc)
	c.access = sessionv1.NewAccessServiceClient(rpc)
	c.transferCalls = newTransferCalls(c, c.access)
	return c, nil
}

// Close drops the client's idle connections. It does not stop its workers.
func (c *Client) Close() {
	if c.ownTransport != nil {
		c.ownTransport.CloseIdleConnections()
	}
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		MaxIdleConnsPerHost:   maxIdleConnections,
		IdleConnTimeout:       90 * time.Second,
		ForceAttemptHTTP2:     true,
		// Without pings, every retry would share the one dead HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second},
	}
}

// A requester sends requests whose gateway has been chosen.
type requester struct{ client *http.Client }

func (r requester) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Accept-Encoding", "identity") // or net/http asks for gzip
	response, err := r.client.Do(request)
	if errors.Is(err, io.EOF) { // Connect would replace this error with one that names no host.
		return nil, fmt.Errorf("%s closed the connection", request.URL.Host)
	}
	return response, err
}

// WithTLSConfig sets how https gateways are reached, for example to trust a private authority.
func WithTLSConfig(config *tls.Config) Option {
	return func(o *options) { o.tlsConfig = config }
}
