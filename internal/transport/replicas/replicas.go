// Package replicas spreads HTTP calls over the replicas of one server. A load
// balancer that works on connections would pin HTTP/2 to a single replica.
package replicas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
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
	fixed []*replica
	names []*dnsName
	next  atomic.Uint64
}

type replica struct {
	base         *url.URL
	client       connecthttp.HTTPClient
	shunnedAt    atomic.Int64
	shunnedUntil atomic.Int64

	// The rest is set if the replica was found in DNS.
	hostHeader string
	present    context.Context
	cutOff     context.CancelFunc
}

// New parses a comma-separated list of http or https URLs. A bare HOST:PORT means http.
func New(client connecthttp.HTTPClient, urls string) (*Set, error) {
	return NewDiscovering(client, urls, nil)
}

// NewDiscovering is New for a list that may also hold dns+http and dns+https URLs. It looks nothing up yet.
func NewDiscovering(client connecthttp.HTTPClient, urls string, discovery *Discovery) (*Set, error) {
	set := new(Set)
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
		switch scheme, inDNS := strings.CutPrefix(base.Scheme, discoveryPrefix); {
		case (scheme != "http" && scheme != "https") || base.Hostname() == "" || (inDNS && discovery == nil):
			return nil, fmt.Errorf("the URL %q is not of the form http://HOST:PORT", base.Redacted())
		case !inDNS:
			set.fixed = append(set.fixed, &replica{base: base, client: client})
		case base.Port() == "":
			return nil, fmt.Errorf("the URL %q is not of the form %s://NAME:PORT", base.Redacted(), base.Scheme)
		default:
			base.Scheme = scheme
			set.names = append(set.names, &dnsName{Discovery: discovery, base: base, client: discovery.ClientFor(base.Hostname())})
		}
	}
	if len(set.fixed)+len(set.names) == 0 {
		return nil, errors.New("the URL is empty")
	}
	set.next.Store(rand.Uint64())
	return set, nil
}

// Several reports whether a call may have more than one replica to go to.
func (s *Set) Several() bool { return len(s.fixed) > 1 || len(s.names) > 0 }

// Do sends the request to one replica. It moves on to another only if it could
// not connect, since nothing was sent then; other retries are the caller's to decide.
func (s *Set) Do(request *http.Request) (response *http.Response, err error) {
	known, err := s.known(request.Context())
	if len(known) == 0 {
		if request.Body != nil {
			_ = request.Body.Close() // as an HTTP client must, even when it fails
		}
		return nil, err
	}
	for i, target := range s.inOrder(known) {
		attempt := request.WithContext(request.Context())
		attempt.URL, attempt.Host = new(*target.base), target.hostHeader
		attempt.URL.Path += request.URL.Path
		if request.URL.RawPath != "" {
			attempt.URL.RawPath = target.base.EscapedPath() + request.URL.RawPath
		}
		attempt.URL.RawQuery = request.URL.RawQuery
		if i > 0 {
			if attempt.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		if response, err = target.do(attempt); err == nil {
			target.shunnedUntil.Store(0)
			return response, nil
		}
		switch request.Context().Err() {
		case nil:
			target.shun(shunFailed)
		case context.DeadlineExceeded:
			target.shun(shunHung)
		}
		if netErr, ok := errors.AsType[*net.OpError](err); !ok || netErr.Op != "dial" || request.GetBody == nil {
			break
		}
	}
	return nil, err
}

// known returns an error if there is no replica, and perhaps also if there are some.
func (s *Set) known(ctx context.Context) (known []*replica, err error) {
	known = slices.Clip(s.fixed)
	for _, name := range s.names {
		found, lookupErr := name.replicas(ctx)
		known, err = append(known, found...), errors.Join(err, lookupErr)
	}
	return known, err
}

func (s *Set) inOrder(known []*replica) []*replica {
	var sound, shunned []*replica
	first, now := s.next.Add(1), time.Now().UnixNano()
	for i := range known {
		if r := known[(first+uint64(i))%uint64(len(known))]; r.shunnedUntil.Load() > now {
			shunned = append(shunned, r)
		} else {
			sound = append(sound, r)
		}
	}
	// Taking turns could send every retry of one call to the replica that has just failed it.
	slices.SortFunc(shunned, func(a, b *replica) int { return cmp.Compare(a.shunnedAt.Load(), b.shunnedAt.Load()) })
	return append(sound, shunned...)
}

func (r *replica) shun(d time.Duration) {
	now := time.Now()
	r.shunnedAt.Store(now.UnixNano())
	r.shunnedUntil.Store(now.Add(d).UnixNano())
}

var errLeft = errors.New("the replica is no longer in DNS")

func (r *replica) do(request *http.Request) (*http.Response, error) {
	if r.present == nil {
		return r.client.Do(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	stop := context.AfterFunc(r.present, func() { cancel(errLeft) })
	release := func() {
		stop()
		cancel(nil)
	}
	response, err := r.client.Do(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	response.Body = releasingBody{response.Body, release}
	return response, nil
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
