package client

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// WithToken sends a bearer token, such as an API key, with every call, in place of
// $SESSIOND_TOKEN. An empty one means that none is sent.
func WithToken(token string) Option {
	return WithTokenSource(func(context.Context) (string, error) { return token, nil })
}

// WithTokenSource is [WithToken] for tokens that expire. source is called before every
// request, from many goroutines, so it should keep a token until shortly before its end.
// When it fails, the call is retried as in an outage.
func WithTokenSource(source func(context.Context) (string, error)) Option {
	return func(o *options) { o.tokenSource = source }
}

// A bearer adds the token before a gateway is chosen, so that none is shunned for a failure of the source.
type bearer struct {
	next   connecthttp.HTTPClient
	source func(context.Context) (string, error)
}

func (b bearer) Do(request *http.Request) (*http.Response, error) {
	if b.source != nil {
		token, err := b.source(request.Context())
		if err != nil {
			return nil, fmt.Errorf("get a token: %w", err)
		}
		if token = strings.TrimSpace(token); token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
	}
	return b.next.Do(request)
}

// CreateEventsToken returns a token that can only read one session's events, for a browser's
// EventSource. It lasts for ttl, from 1 second to 1 hour; zero means 10 minutes.
func (c *Client) CreateEventsToken(ctx context.Context, sessionID string, ttl time.Duration) (token string, expiresAt time.Time, err error) {
	reply, err := call(ctx, c, c.turns.CreateEventsToken, &sessionv1.CreateEventsTokenRequest{SessionId: sessionID, Ttl: durationpb.New(ttl)})
	if err != nil {
		return "", time.Time{}, err
	}
	return reply.GetToken(), reply.GetExpiresAt().AsTime(), nil
}

// CreateUserToken returns a token for a browser or a phone, which reaches only the owner's
// sessions with these agents. It lasts for ttl, from 1 second to 24 hours; zero means 1 hour.
func (c *Client) CreateUserToken(ctx context.Context, owner string, agents []string, ttl time.Duration) (token string, expiresAt time.Time, err error) {
	reply, err := call(ctx, c, c.access.CreateUserToken, &sessionv1.CreateUserTokenRequest{Owner: owner, Agents: agents, Ttl: optionalDuration(ttl)})
	if err != nil {
		return "", time.Time{}, err
	}
	return reply.GetToken(), reply.GetExpiresAt().AsTime(), nil
}
