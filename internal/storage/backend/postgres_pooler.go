package backend

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A pooler in transaction mode gives each transaction whichever server session is free. So
// nothing may be left in a session: neither a prepared statement nor a setting.

// The start-up parameters that PgBouncer carries from one server session to the next.
// It refuses the others, or drops them if it is told to.
var pooledParameters = []string{"application_name", "client_encoding", "datestyle", "standard_conforming_strings", "timezone"}

var (
	settingInOptions = regexp.MustCompile(`(?:^|\s)(?:-c\s*|--)([^\s=]+)=((?:\\.|\S)*)`)
	escapedCharacter = regexp.MustCompile(`\\(.)`)
)

// splitSettings separates the start-up parameters that any pooler takes from the server settings that it may not.
func splitSettings(parameters map[string]string) (startup, settings map[string]string) {
	startup, settings = map[string]string{}, map[string]string{}
	for _, match := range settingInOptions.FindAllStringSubmatch(parameters["options"], -1) {
		settings[strings.ToLower(strings.ReplaceAll(match[1], "-", "_"))] = escapedCharacter.ReplaceAllString(match[2], "$1")
	}
	for name, value := range parameters {
		switch name = strings.ToLower(name); {
		case name == "options":
			// Hosted poolers route by what is left.
			if rest := strings.TrimSpace(settingInOptions.ReplaceAllString(value, "")); rest != "" {
				startup[name] = rest
			}
		case slices.Contains(pooledParameters, name):
			startup[name] = value
			delete(settings, name)
		default:
			settings[name] = value
		}
	}
	return startup, settings
}

// behindPooler connects once. A pooler makes up the process id that it greets a client with.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	var pid uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

// setLocally returns the statements that apply the settings until their transaction ends.
func setLocally(settings map[string]string) []string {
	var calls []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		calls = append(calls, "set_config("+postgresLiteral(name)+", "+postgresLiteral(settings[name])+", true)")
	}
	// The transaction has already taken the default level, and can change it only before its first query.
	isolation := "SET transaction_isolation = " + postgresLiteral(settings["default_transaction_isolation"]) + ";"
	return []string{isolation, "SELECT " + strings.Join(calls, ", ") + ";"}
}
