package redisdb

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	defaultPrefix = "aimon:"
	serverPort    = "6379"
	sentinelPort  = "26379"

	// allowLossParameter turns off the checks of the servers' settings, and the waits for disk and replicas.
	allowLossParameter = "allow_data_loss"

	// poolSize is for each primary.
	poolSize = 20
	// Long enough to move a whole transcript. Requests have shorter deadlines of their own.
	ioTimeout = 30 * time.Second
	// How long a Cluster's map may be out of date, if no error shows it sooner.
	clusterReloadInterval = 10 * time.Second
)

// A location is a store URL, split into what the driver parses and what it does not know.
type location struct {
	url               url.URL
	prefix            string
	sentinel, cluster bool
	allowLoss         bool
}

var urlParts = regexp.MustCompile(`^(?:redis|valkey)(s?)://([^/?#]*@)?([^/?#]*)(.*)$`)

// The parser's own errors quote the text around the mistake, which may be a password.
var errMalformed = errors.New("the URL is not valid: check its hosts and ports, and percent-encode special characters")

func parseLocation(rawURL string) (where location, err error) {
	parts := urlParts.FindStringSubmatch(rawURL)
	if parts == nil {
		return where, errMalformed
	}
	tls, credentials, hosts, rest := parts[1], parts[2], strings.Split(parts[3], ","), parts[4]
	parsed, err := url.Parse("redis" + tls + "://" + credentials + rest)
	if err != nil {
		return where, errMalformed
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return where, errMalformed
	}

	where.sentinel = query.Has("master_name")
	port := serverPort
	if where.sentinel {
		port = sentinelPort
	}
	for i, text := range hosts {
		host, err := url.Parse("//" + strings.TrimSpace(text))
		if err != nil {
			return where, errMalformed
		}
		if host.Hostname() == "" {
			return where, errors.New("the URL lacks a host")
		}
		if address := net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), port)); i == 0 {
			parsed.Host = address
		} else {
			query.Add("addr", address)
		}
	}
	if err := where.takeParameters(query); err != nil {
		return where, err
	}
	parsed.RawQuery = query.Encode()
	where.url = *parsed
	return where, nil
}

// takeParameters removes those that the driver does not know.
func (l *location) takeParameters(query url.Values) (err error) {
	for _, name := range []string{"read_only", "replica_only", "route_by_latency", "route_randomly"} {
		if query.Has(name) {
			return fmt.Errorf("remove %s from the URL: a replica's answers may be out of date", name)
		}
	}
	if l.prefix = cmp.Or(query.Get("key_prefix"), defaultPrefix); strings.ContainsAny(l.prefix, "{}") {
		return errors.New("key_prefix must not hold { or }, which would decide the Cluster slot of every key")
	}
	if l.cluster, err = strconv.ParseBool(cmp.Or(query.Get("cluster"), "false")); err != nil {
		return errors.New("cluster must be true or false")
	}
	if l.allowLoss, err = strconv.ParseBool(strings.ToLower(cmp.Or(query.Get(allowLossParameter), "false"))); err != nil {
		return errors.New(allowLossParameter + " must be true or false")
	}
	if l.sentinel && l.cluster {
		return errors.New("the URL has both master_name, for Sentinel, and cluster: keep one")
	}
	if l.sentinel && query.Get("master_name") == "" {
		return errors.New("master_name is empty")
	}
	l.cluster = l.cluster || (query.Has("addr") && !l.sentinel)
	query.Del("key_prefix")
	query.Del("cluster")
	query.Del(allowLossParameter)
	// These are defaults. Without the last, the driver ignores deadlines. The first names the
	// connections in CLIENT LIST: with client_name, the driver would fail where CLIENT is blocked.
	for name, value := range map[string]string{
		"identity_suffix": "sessiond", "protocol": "2", "pool_size": strconv.Itoa(poolSize), "pipeline_pool_size": "-1",
		"read_timeout": ioTimeout.String(), "context_timeout_enabled": "true",
	} {
		query.Set(name, cmp.Or(query.Get(name), value))
	}
	return nil
}

func (l location) newDriver() (redis.UniversalClient, error) {
	// They are a feature of one vendor's servers, and asking for them costs every new connection a round trip.
	noNotifications := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch {
	case l.sentinel:
		options, err := redis.ParseFailoverURL(l.url.String())
		if err != nil {
			return nil, err
		}
		// The driver gives the credentials before the @ to the Sentinels alone.
		if options.Username == "" && options.Password == "" {
			options.Username, options.Password = options.SentinelUsername, options.SentinelPassword
		}
		return redis.NewFailoverClient(options), nil
	case l.cluster:
		// The driver would ignore the number, and mix data that was meant to be apart.
		if number := strings.Trim(l.url.Path, "/"); number != "" && number != "0" {
			return nil, errors.New("a Cluster has only database 0: use key_prefix to keep data apart")
		}
		options, err := redis.ParseClusterURL(l.url.String())
		if err != nil {
			return nil, err
		}
		options.MaintNotificationsConfig, options.ClusterStateReloadInterval = noNotifications, clusterReloadInterval
		// A node's client must not resend a command either: the Cluster's client decides that.
		options.MaxRetries, options.DisableRoutingPolicies = -1, true
		return redis.NewClusterClient(options), nil
	default:
		options, err := redis.ParseURL(l.url.String())
		if err != nil {
			return nil, err
		}
		options.MaintNotificationsConfig = noNotifications
		return redis.NewClient(options), nil
	}
}
