// Package durable starts the tests' throwaway database servers for the benchmark: each write waits for the disk.
package durable

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

// A Server lasts until Close, or the end of this process.
type Server struct {
	URL string
	PID int
	// Description has the version and the settings, as the running server reports them.
	Description string
	// Empty removes what was stored in the named database. Redis has only one.
	Empty func(ctx context.Context, database string) error
	Close func() error
}

func (s *Server) unless(err error) (*Server, error) {
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// No checkpoint falls within a measurement, where its full-page writes would be charged to one contender.
var postgresSettings = [][2]string{
	{"fsync", "on"}, {"synchronous_commit", "on"}, {"full_page_writes", "on"},
	{"shared_buffers", "1GB"}, {"max_wal_size", "16GB"}, {"checkpoint_timeout", "1h"}, {"default_toast_compression", "lz4"},
	{"shared_preload_libraries", "pg_stat_statements"}, {"pg_stat_statements.track", "none"},
}

// Postgres starts PostgreSQL. A database may turn on pg_stat_statements.track.
func Postgres(ctx context.Context) (*Server, error) {
	server, err := dbserver.StartPostgres(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: server.URL(), Close: server.Close}
	s.Empty = func(ctx context.Context, database string) error {
		return withPostgres(ctx, s.URL, func(conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, "DROP DATABASE "+pgx.Identifier{database}.Sanitize()+" WITH (FORCE)")
			return err
		})
	}
	err = withPostgres(ctx, s.URL, func(conn *pgx.Conn) error {
		for _, setting := range postgresSettings {
			if _, err := conn.Exec(ctx, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", setting[0], setting[1])); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return s.unless(err)
	}
	if err := errors.Join(server.Stop(ctx), server.Start(ctx)); err != nil {
		return s.unless(err)
	}
	return s.unless(withPostgres(ctx, s.URL, func(conn *pgx.Conn) error {
		for _, setting := range postgresSettings {
			var value string
			if err := conn.QueryRow(ctx, "SELECT current_setting($1)", setting[0]).Scan(&value); err != nil {
				return err
			}
			if value != setting[1] {
				return fmt.Errorf("PostgreSQL has %s=%s, not %s", setting[0], value, setting[1])
			}
			s.Description += ", " + setting[0] + "=" + value
		}
		s.Description = "PostgreSQL " + conn.PgConn().ParameterStatus("server_version") + s.Description
		return conn.QueryRow(ctx, `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int`).Scan(&s.PID)
	}))
}

func withPostgres(ctx context.Context, url string, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(use(conn), conn.Close(ctx))
}

// Mongo starts a replica set of one member, whose majority writes wait for the journal.
func Mongo(ctx context.Context) (*Server, error) {
	server, err := dbserver.StartMongo(ctx, 1)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: server.URL(), Close: server.Close}
	s.Empty = func(ctx context.Context, database string) error {
		return withMongo(ctx, s.URL, func(client *mongo.Client) error { return client.Database(database).Drop(ctx) })
	}
	var status struct {
		Version string `bson:"version"`
		PID     int    `bson:"pid"`
	}
	var set struct {
		Config struct {
			Journaled bool `bson:"writeConcernMajorityJournalDefault"`
		} `bson:"config"`
	}
	err = withMongo(ctx, s.URL, func(client *mongo.Client) error {
		admin := client.Database("admin")
		return errors.Join(admin.RunCommand(ctx, bson.M{"serverStatus": 1}).Decode(&status), admin.RunCommand(ctx, bson.M{"replSetGetConfig": 1}).Decode(&set))
	})
	if err == nil && !set.Config.Journaled {
		err = errors.New("MongoDB's majority writes do not wait for the journal")
	}
	s.PID, s.Description = status.PID, "MongoDB "+status.Version+", a replica set of one, writeConcernMajorityJournalDefault=true"
	return s.unless(err)
}

func withMongo(ctx context.Context, url string, use func(*mongo.Client) error) error {
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	if err != nil {
		return err
	}
	return errors.Join(use(client), client.Disconnect(ctx))
}

// Redis starts one server that syncs its log before each reply, and never rewrites it within a measurement.
func Redis(ctx context.Context) (*Server, error) {
	server, err := dbserver.StartRedis(ctx, dbserver.RedisSingle)
	if err != nil {
		return nil, err
	}
	s, node := &Server{URL: server.URL(), Close: server.Close}, server.Nodes[0]
	s.Empty = func(ctx context.Context, _ string) error { return node.Do(ctx, "flushall", "sync").Err() }
	if err := node.Do(ctx, "config", "set", "auto-aof-rewrite-percentage", "0").Err(); err != nil {
		return s.unless(err)
	}
	info, err := node.Do(ctx, "info", "server").Text()
	if err != nil {
		return s.unless(err)
	}
	fields := map[string]string{}
	for line := range strings.Lines(info) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	s.Description = "Redis " + fields["redis_version"] + ", appendonly=yes, appendfsync=always"
	s.PID, err = strconv.Atoi(fields["process_id"])
	return s.unless(err)
}
