package backend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgresSettings are what the stores' statements rely on. They replace those of the server, the database, the role and the URL.
var postgresSettings = map[string]string{
	// A statement that has waited for a row's lock must see the row's new value.
	"default_transaction_isolation": "read committed",
	// A warning is the only sign that a commit stopped waiting for the standby.
	"client_min_messages": "warning",
	// Any other value makes a search by label return a random part of its matches.
	"gin_fuzzy_search_limit": "0",
	// A statement is planned once for each connection, and the plan must stay good when a table that was empty has grown.
	"plan_cache_mode": "force_generic_plan",
	"enable_seqscan":  "off",
	// Before version 18, a plan that cannot avoid a scan would look costly enough to compile.
	"jit": "off",
	// The rest decide how values are written as text.
	"client_encoding":             "UTF8",
	"standard_conforming_strings": "on",
	"bytea_output":                "hex",
	"datestyle":                   "ISO, MDY",
	"timezone":                    "UTC",
}

func overrideSettings(parameters map[string]string) {
	maps.DeleteFunc(parameters, func(name, _ string) bool { return postgresSettings[strings.ToLower(name)] != "" })
	maps.Copy(parameters, postgresSettings)
}

// postgresWaitForDisk makes this transaction's commit wait for the disk, here and on any synchronous standby.
// remote_apply waits for more than that, and so is kept.
const postgresWaitForDisk = `set_config('synchronous_commit',
  CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)`

// postgresUnfitSetting gives a key of unfitSettings, or the empty string. Every transaction
// asks, because a reload changes these settings, and so does a failover behind a pooler.
const postgresUnfitSetting = `CASE
  WHEN current_setting('transaction_read_only') = 'on' THEN 'transaction_read_only'
  WHEN nullif(current_setting('sessiond.check_durability', true), '')::boolean IS FALSE THEN ''
  WHEN current_setting('fsync') = 'off' THEN 'fsync'
  WHEN current_setting('full_page_writes') = 'off' THEN 'full_page_writes'
  ELSE '' END`

var unfitSettings = map[string]error{
	"transaction_read_only": errReadOnly,
	"fsync":                 notDurable("fsync"),
	"full_page_writes":      notDurable("full_page_writes"),
}

// An unfitServerError lasts until an operator acts.
type unfitServerError string

func (e unfitServerError) Error() string { return string(e) }

const errReadOnly unfitServerError = "the server is a read replica, or is set to read-only: name the primary in the store URL"

func notDurable(setting string) error {
	return unfitServerError(fmt.Sprintf("%[1]s is off, so a crash of PostgreSQL's machine could lose acknowledged turns: "+
		"run ALTER SYSTEM SET %[1]s = on and reload the server, or, if its storage is safe without %[1]s, "+
		"add sessiond.check_durability=off to the store URL", setting))
}

// checkConnection makes pgx try the URL's next host, at start and after a failover alike.
func checkConnection(ctx context.Context, conn *pgconn.PgConn) error {
	if encoding := conn.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return errors.New("the database's encoding is " + encoding + ", which cannot hold every id and label: " +
			"use a database made with CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0")
	}
	results, err := conn.Exec(ctx, "SHOW transaction_read_only").ReadAll()
	if err == nil && string(results[0].Rows[0][0]) == "on" {
		return errReadOnly
	}
	return err
}
