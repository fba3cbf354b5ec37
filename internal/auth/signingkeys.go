package auth

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	issuerTimeout = 5 * time.Second
	// minFetchInterval bounds the fetches that tokens of unknown keys can cause.
	minFetchInterval = time.Second
	maxKeySetBytes   = 1 << 20
)

// A signingKey is a public key of the issuer.
type signingKey struct {
	jose.JSONWebKey
	// thumbprint identifies the key itself. An issuer may give a key's id to its successor.
	thumbprint string
}

// signingKeys caches the keys that an issuer publishes. go-oidc's own cache cannot be
// refreshed, and fetches for every token that it cannot verify.
type signingKeys struct {
	issuerURL string
	maxAge    time.Duration
	fetches   *rate.Limiter
	fetching  singleflight.Group
	current   atomic.Pointer[keySet]
}

type keySet struct {
	keys     []signingKey
	metadata Metadata
	// fetchedAt is when the fetch began, so the set has every key that was published by then.
	fetchedAt time.Time
}

func newSigningKeys(config OIDCConfig) *signingKeys {
	s := &signingKeys{issuerURL: config.Issuer, maxAge: config.MaxKeyAge, fetches: rate.NewLimiter(rate.Every(minFetchInterval), 1)}
	s.current.Store(new(keySet))
	return s
}

// find returns the key that matches, or nil if the issuer does not publish one. It asks the
// issuer before it returns nil, so a new key works from its first token on.
func (s *signingKeys) find(ctx context.Context, matches func(signingKey) bool) (*signingKey, error) {
	for began := time.Now(); ; {
		set := s.current.Load()
		if i := slices.IndexFunc(set.keys, matches); i >= 0 && began.Sub(set.fetchedAt) < s.maxAge {
			return &set.keys[i], nil
		}
		if !set.fetchedAt.Before(began) {
			return nil, nil
		}
		if err := s.refresh(ctx); err != nil {
			return nil, fault.AuthUnavailable.Errorf("the OIDC issuer cannot be reached").WithCause(err)
		}
	}
}

// refresh waits for the next fetch, which all its callers share. A fetch that fails leaves the keys as they are.
func (s *signingKeys) refresh(ctx context.Context) error {
	fetched := s.fetching.DoChan("", func() (any, error) {
		time.Sleep(s.fetches.Reserve().Delay())
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), issuerTimeout)
		defer cancel()
		set, err := fetchKeySet(ctx, s.issuerURL)
		if err == nil {
			s.current.Store(set)
		}
		return nil, err
	})
	select {
	case result := <-fetched:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func fetchKeySet(ctx context.Context, issuerURL string) (*keySet, error) {
	began := time.Now()
	provider, err := oidc.NewProvider(ctx, issuerURL)
	if err != nil {
		return nil, err
	}
	var discovery struct {
		Metadata
		URL string `json:"jwks_uri"`
	}
	if err := provider.Claims(&discovery); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovery.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", discovery.URL, response.Status)
	}
	keys, err := parseKeySet(io.LimitReader(response.Body, maxKeySetBytes))
	if err != nil {
		return nil, fmt.Errorf("%s is not a key set: %w", discovery.URL, err)
	}
	return &keySet{keys: keys, metadata: discovery.Metadata, fetchedAt: began}, nil
}

// parseKeySet skips the keys that it cannot use, as RFC 7517 asks, so that one of them locks nobody out.
func parseKeySet(body io.Reader) (keys []signingKey, err error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.NewDecoder(body).Decode(&set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, errors.New(`it has no "keys"`)
	}
	for _, encoded := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(encoded) != nil || !key.IsPublic() {
			continue
		}
		if thumbprint, err := key.Thumbprint(crypto.SHA256); err == nil {
			keys = append(keys, signingKey{key, base64.RawURLEncoding.EncodeToString(thumbprint)})
		}
	}
	return keys, nil
}
