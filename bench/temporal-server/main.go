// Command temporal-server runs Temporal's server for the benchmark, on the empty PostgreSQL database whose URL is its
// argument. It prints the frontend's address once it has started. It is a module of its own, so that only a run that
// measures Temporal has to compile it.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	stdlog "log"
	"net"
	"net/url"
	"os"
	"strings"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
	sqltool "go.temporal.io/server/tools/sql"
)

// Temporal's own limits on requests would end the search for its most streams before the machine does.
const noLimit = 1_000_000

var settings = dynamicconfig.StaticClient{
	dynamicconfig.EnableServerVersionCheck.Key():                            false,
	dynamicconfig.FrontendRPS.Key():                                         noLimit,
	dynamicconfig.FrontendMaxNamespaceRPSPerInstance.Key():                  noLimit,
	dynamicconfig.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): noLimit,
	dynamicconfig.HistoryRPS.Key():                                          noLimit,
	dynamicconfig.HistoryPersistenceMaxQPS.Key():                            noLimit,
	dynamicconfig.MatchingRPS.Key():                                         noLimit,
	dynamicconfig.MatchingPersistenceMaxQPS.Key():                           noLimit,
	// With one worker, more partitions only add forwarding.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
}

func main() {
	if len(os.Args) != 2 {
		stdlog.Fatal("usage: temporal-server POSTGRES_URL")
	}
	if err := serve(os.Args[1]); err != nil {
		stdlog.Fatal(err)
	}
	select {}
}

func serve(databaseURL string) error {
	address, err := url.Parse(databaseURL)
	if err != nil {
		return err
	}
	password, _ := address.User.Password()
	database := &config.SQL{
		PluginName: postgresql.PluginNamePGX, ConnectProtocol: "tcp", ConnectAddr: address.Host,
		DatabaseName: strings.TrimPrefix(address.Path, "/"), User: address.User.Username(), Password: password,
		MaxConns: 20, MaxIdleConns: 20,
	}
	logger := log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "fatal"}))
	if err := createSchema(database, logger); err != nil {
		return fmt.Errorf("create the schema: %w", err)
	}

	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for _, name := range temporal.DefaultServices {
		free, err := freeAddress()
		if err != nil {
			return err
		}
		services[name] = config.Service{RPC: config.RPC{GRPCPort: free.Port, BindOnLocalHost: true}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(free.String())
	}
	frontend := hosts[primitives.FrontendService].Self
	server, err := temporal.NewServer(
		// The worker service runs only housekeeping, which no turn needs.
		temporal.ForServices([]string{string(primitives.FrontendService), string(primitives.HistoryService), string(primitives.MatchingService)}),
		temporal.WithStaticHosts(hosts), temporal.WithLogger(logger), temporal.WithDynamicConfigClient(settings),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithConfig(&config.Config{
			Services:     services,
			PublicClient: config.PublicClient{HostPort: frontend},
			Persistence: config.Persistence{
				DefaultStore: "postgres", VisibilityStore: "postgres", NumHistoryShards: 16,
				DataStores: map[string]config.DataStore{"postgres": {SQL: database}},
			},
			ClusterMetadata: &cluster.Config{
				FailoverVersionIncrement: 10, MasterClusterName: "bench", CurrentClusterName: "bench",
				ClusterInformation: map[string]cluster.ClusterInformation{"bench": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend}},
			},
			DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		}),
	)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	_, err = fmt.Println(frontend)
	return err
}

// createSchema puts the visibility tables in the same database, so that its statements are counted with the rest.
func createSchema(database *config.SQL, logger log.Logger) error {
	conn, err := sqltool.NewConnection(database, logger)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, part := range []string{"temporal", "visibility"} {
		statements, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+part+"/schema.sql")
		if err != nil {
			return err
		}
		if err := conn.Exec(string(statements)); err != nil {
			return err
		}
	}
	return errors.Join(conn.CreateSchemaVersionTables(), conn.UpdateSchemaVersion(versions.Version, versions.Version))
}

func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}
