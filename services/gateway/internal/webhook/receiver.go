// Package webhook posts the endings that the ledger has queued, signed as Standard Webhooks says.
// An ending leaves the queue only after the receiver has accepted it, so a gateway may die at any point.
package webhook

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/auth/secretfile"
)

const (
	postTimeout = 15 * time.Second
	// A reply is read up to this size, so that its connection can be used again.
	maxReplyBytes = 64 << 10
	// The specification's least.
	minSecretBytes = 24
)

// Config holds the flags.
type Config struct {
	URL        string `name:"url" placeholder:"URL" help:"Where to post each turn's ending. Give every gateway the same."`
	SecretFile string `placeholder:"FILE" help:"The whsec_ secret that signs webhooks. Of several lines, each signs."`
}

// A Receiver is the operator's endpoint. No error of it has the URL, any part of which may be a credential.
type Receiver struct {
	// Client may be given another transport before the first post.
	Client  http.Client
	url     string
	secrets *secretfile.File[[]*standardwebhooks.Webhook]
}

// Open returns nil if the flags ask for no webhooks.
func Open(config Config) (*Receiver, error) {
	switch {
	case config == Config{}:
		return nil, nil
	case config.URL == "":
		return nil, errors.New("--webhook-secret-file needs --webhook-url")
	case config.SecretFile == "":
		return nil, errors.New("--webhook-url needs --webhook-secret-file, or the receiver could not tell who is posting")
	}
	address := strings.TrimSpace(config.URL)
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, errors.New("--webhook-url is not of the form https://HOST/PATH or http://HOST/PATH, with any password percent-encoded")
	}
	// With a / ? or # in the password, the user's name would be taken for the host, and show in errors.
	if strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.EscapedFragment(), "@") {
		return nil, errors.New("--webhook-url is ambiguous: percent-encode / ? and # in the password, and @ after the host")
	}
	secrets, err := secretfile.Open(config.SecretFile, parseSecrets)
	if err != nil {
		return nil, fmt.Errorf("--webhook-secret-file: %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxPosts
	return &Receiver{url: address, secrets: secrets, Client: http.Client{
		Transport: transport, Timeout: postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func parseSecrets(content []byte) (secrets []*standardwebhooks.Webhook, _ error) {
	const remedy = "make one with `echo whsec_$(openssl rand -base64 32)`"
	for i, line := range strings.Split(string(content), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		encoded, prefixed := strings.CutPrefix(line, "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !prefixed || err != nil || len(key) < minSecretBytes {
			return nil, fmt.Errorf("line %d is not whsec_ and the base64 of at least %d bytes: %s", i+1, minSecretBytes, remedy)
		}
		secret, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, secret)
	}
	if len(secrets) == 0 {
		return nil, errors.New("the file holds no secret: " + remedy)
	}
	return secrets, nil
}

// A refusal is a reply whose status is not 2xx.
type refusal int

func (r refusal) Error() string { return fmt.Sprintf("the receiver answered with status %d", int(r)) }

func (r *Receiver) post(ctx context.Context, webhook *idempotencyv1.Webhook) error {
	request, err := r.signed(ctx, webhook)
	if err != nil {
		return err
	}
	reply, err := r.Client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // It is always a *url.Error, which quotes the URL.
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes) // Only the status counts.
	if reply.StatusCode/100 != 2 {
		return refusal(reply.StatusCode)
	}
	return nil
}

func (r *Receiver) signed(ctx context.Context, webhook *idempotencyv1.Webhook) (*http.Request, error) {
	secrets, err := r.secrets.Current()
	if err != nil {
		return nil, fmt.Errorf("--webhook-secret-file: %w", err)
	}
	now, signatures := time.Now(), make([]string, len(secrets))
	for i, secret := range secrets {
		if signatures[i], err = secret.Sign(webhook.GetId(), now, webhook.GetBody()); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(webhook.GetBody()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "sessiond")
	request.Header.Set(standardwebhooks.HeaderWebhookID, webhook.GetId())
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}
