// Package replicas spreads HTTP calls over the replicas of one server. A load
// balancer that works on connections would pin HTTP/2 to a single replica.
package replicas

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2/connecthttp"
)

// BaseURL is the base URL to give a transport that uses a Set. The Set replaces it in each request.
const BaseURL = "http://replicas.invalid"

// A replica that fails is tried last for a while. One that hangs costs a whole timeout to try again.
const (
	shunFailed = 2 * time.Second
	shunHung   = 30 * time.Second
)

// A Set is a connecthttp.HTTPClient that takes turns among replicas.
type Set struct {
	client   connecthttp.HTTPClient
	replicas []*replica
	next     atomic.Uint64
}

type replica struct {
	base         *url.URL
	shunnedUntil atomic.Int64
}

// New parses a comma-separated list of http or https URLs. A bare HOST:PORT means http.
func New(client connecthttp.HTTPClient, urls string) (*Set, error) {
	set := &Set{client: client}
	for text := range strings.SplitSeq(urls, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "http://" + text
		}
		base, err := url.Parse(strings.TrimRight(text, "/"))
		if err != nil {
			return nil, fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
		}
		if (base.Scheme != "http" && base.Scheme != "https") || base.Hostname() == "" {
			return nil, fmt.Errorf("the URL %q is not of the form http://HOST:PORT", base.Redacted())
		}
		set.replicas = append(set.replicas, &replica{base: base})
	}
	if len(set.replicas) == 0 {
		return nil, errors.New("the URL is empty")
	}
	set.next.Store(rand.Uint64())
	return set, nil
}

// Do sends the request to one replica. It moves on to another only if it could
// not connect, since nothing was sent then; other retries are the caller's to decide.
func (s *Set) Do(request *http.Request) (response *http.Response, err error) {
	for i, target := range s.inOrder() {
		attempt := request.WithContext(request.Context())
		attempt.URL, attempt.Host = new(*target.base), ""
		attempt.URL.Path += request.URL.Path
		attempt.URL.RawQuery = request.URL.RawQuery
		if i > 0 {
			if attempt.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		if response, err = s.client.Do(attempt); err == nil {
			return response, nil
		}
		switch request.Context().Err() {
		case nil:
			target.shunnedUntil.Store(time.Now().Add(shunFailed).UnixNano())
		case context.DeadlineExceeded:
			target.shunnedUntil.Store(time.Now().Add(shunHung).UnixNano())
		}
		if netErr, ok := errors.AsType[*net.OpError](err); !ok || netErr.Op != "dial" || request.GetBody == nil {
			break
		}
	}
	return nil, err
}

func (s *Set) inOrder() []*replica {
	var sound, shunned []*replica
	first, now := s.next.Add(1), time.Now().UnixNano()
	for i := range s.replicas {
		if r := s.replicas[(first+uint64(i))%uint64(len(s.replicas))]; r.shunnedUntil.Load() > now {
			shunned = append(shunned, r)
		} else {
			sound = append(sound, r)
		}
	}
	return append(sound, shunned...)
}
