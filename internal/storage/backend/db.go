package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// A DB is an open database. Exactly one of its fields is set.
type DB struct {
	SQLite   *SQLite
	Postgres *Postgres
	Mongo    *Mongo
	Redis    *Redis

	url    URL
	driver driver
}

// driver is what this package needs of each backend.
type driver interface {
	ping(ctx context.Context) error
	// installed returns the zero value if the service has no schema yet.
	installed(ctx context.Context, service string) (installedSchema, error)
	// apply runs the step unless it has been run. It is safe to race and to interrupt.
	apply(ctx context.Context, step migration) (applied bool, err error)
	connections() (inUse, limit int)
	close() error
}

// URL returns where the database is.
func (db *DB) URL() URL { return db.url }

// Connections returns how many of the pool's connections are in use, and how many it may have.
func (db *DB) Connections() (inUse, limit int) { return db.driver.connections() }

// DefaultMaxConnections is used if Pools.MaxConnections is zero.
const DefaultMaxConnections = 20

// Pools opens each URL once, so that the services of a process share connections.
// The zero value is ready to use.
type Pools struct {
	// MaxConnections is the size of each pool on a database server, unless its URL sets one. Set it before Open.
	MaxConnections int

	mu   sync.Mutex
	open map[URL]*DB
}

// Open returns the database at url. It stays the Pools' to close.
func (p *Pools) Open(ctx context.Context, url URL) (*DB, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if db, ok := p.open[url]; ok {
		return db, nil
	}
	db, size := &DB{url: url}, cmp.Or(p.MaxConnections, DefaultMaxConnections)
	var err error
	switch url.kind {
	case KindSQLite:
		db.SQLite, err = openSQLite(ctx, url)
		db.driver = db.SQLite
	case KindMongo:
		db.Mongo, err = openMongo(ctx, url.withDefault("maxPoolSize", size))
		db.driver = db.Mongo
	case KindPostgres:
		db.Postgres, err = openPostgres(ctx, url.withDefault("pool_max_conns", size))
		db.driver = db.Postgres
	case KindRedis:
		db.Redis, err = openRedis(ctx, url.withDefault("pool_size", size))
		db.driver = db.Redis
	default:
		return nil, errors.New("no store URL is set: use " + urlForms)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", url, err)
	}
	if p.open == nil {
		p.open = map[URL]*DB{}
	}
	p.open[url] = db
	return db, nil
}

// Ping checks that every open database answers.
func (p *Pools) Ping(ctx context.Context) error {
	for _, db := range p.all() {
		if err := db.driver.ping(ctx); err != nil {
			return fmt.Errorf("the store %s does not answer: %w", db.url, err)
		}
	}
	return nil
}

// Close closes every database, once nothing uses them.
func (p *Pools) Close() error {
	var errs []error
	for _, db := range p.all() {
		errs = append(errs, db.driver.close())
	}
	return errors.Join(errs...)
}

func (p *Pools) all() []*DB {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.open))
}

// IsUnavailable reports whether a store's error is the database's trouble,
// which may pass, as opposed to a defect in the request or the store.
func IsUnavailable(err error) bool {
	if _, network := errors.AsType[net.Error](err); network {
		return true
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		postgresUnavailable(err) || mongoUnavailable(err) || sqliteUnavailable(err) || redisdb.IsUnavailable(err)
}
