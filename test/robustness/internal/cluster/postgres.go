//go:build linux

package cluster

import (
	"context"
	"math/rand/v2"
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// postgres is reached through a link, which a failover points at the new primary.
type postgres struct {
	t       testing.TB
	primary *testdb.PostgresServer
	link    *link
	url     string
}

func startPostgres(t testing.TB) Database {
	p := &postgres{t: t, primary: testdb.StartPostgres(t)}
	location := parseURL(t, p.primary.URL())
	p.link = newLink(t, "postgres", location.Host)
	location.Host = p.link.address()
	p.url = location.String()
	return p
}

func parseURL(t testing.TB, text string) *url.URL {
	parsed, err := url.Parse(text)
	require.NoError(t, err)
	return parsed
}

func (p *postgres) flags() []string { return []string{"--store", p.url} }

func (p *postgres) faults(c *Cluster) []fault {
	return append(networkFaults("service to database", []*link{p.link}),
		fault{kind: "database restart", aim: c.onDatabase(func(*rand.Rand) {
			p.primary.Stop()
			p.primary.Start()
		})},
		fault{kind: "failover to a synchronous standby", aim: c.onDatabase(p.failOver)})
}

func (p *postgres) failOver(random *rand.Rand) {
	ctx, standby := p.t.Context(), p.primary.StartStandby()
	require.NoError(p.t, execute(ctx, p.primary, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"))
	await(p.t, "the standby is synchronous", func() error {
		return connected(ctx, p.primary, func(conn *pgx.Conn) error {
			return conn.QueryRow(ctx, "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'").Scan()
		})
	})
	time.Sleep(between(random, 500*time.Millisecond, time.Second))
	// This commit waits for the standby, which then has those from before the setting too.
	require.NoError(p.t, execute(ctx, p.primary, "COMMENT ON DATABASE postgres IS 'replicated'"))
	time.Sleep(between(random, 0, 200*time.Millisecond))

	p.primary.Stop()
	require.NoError(p.t, execute(ctx, standby, "SELECT pg_promote(wait_seconds => 180)"))
	p.primary = standby
	p.link.busy.Lock()
	defer p.link.busy.Unlock()
	p.link.redirect(parseURL(p.t, standby.URL()).Host)
}

func connected(ctx context.Context, server *testdb.PostgresServer, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, server.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

func execute(ctx context.Context, server *testdb.PostgresServer, statements ...string) error {
	return connected(ctx, server, func(conn *pgx.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *postgres) wipeLeases(ctx context.Context) error {
	return execute(ctx, p.primary, "DELETE FROM conversation_lock_fence", "DELETE FROM conversation_lock", "DELETE FROM worker_lease")
}

func (p *postgres) Sizes(ctx context.Context) (map[string]float64, error) {
	sizes := map[string]float64{}
	return sizes, connected(ctx, p.primary, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `
			SELECT relname || ' bytes', pg_total_relation_size(relid) FROM pg_stat_user_tables
			UNION ALL SELECT relname || ' rows',
				(xpath('//n/text()', query_to_xml('SELECT count(*) n FROM ' || relid::regclass, false, true, '')))[1]::text::bigint
				FROM pg_stat_user_tables
			UNION ALL SELECT 'database connections', count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'`)
		var name string
		var size int64
		_, err := pgx.ForEachRow(rows, []any{&name, &size}, func() error {
			sizes[name] = float64(size)
			return nil
		})
		return err
	})
}
