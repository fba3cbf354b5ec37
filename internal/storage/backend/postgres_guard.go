package backend

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// Every transaction checks the server's settings. While the server is fit and has no synchronous standby, all that there is
// to check is that this still holds, and the transaction's first statement can do so. That spares it postgresLastStatement.

const guardFailed = "sessiond must read the settings again"

// postgresGuard is 0, or else an error that rolls the transaction back: plain SQL can raise one only by a failed cast.
// Its parameter says whether to set the lock timeout.
const postgresGuard = `CASE WHEN ` + postgresUnfitSetting + ` = '' AND current_setting('synchronous_standby_names') = ''
  AND ` + postgresWaitForDisk + ` <> '' AND (NOT $%d::boolean OR ` + postgresSetLockTimeout + ` <> '')
  THEN '0' ELSE '` + guardFailed + `' END::bigint`

func isGuardFailure(err error) bool {
	const invalidText = "22P02"
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && serverErr.Code == invalidText && strings.Contains(serverErr.Message, guardFailed)
}

var guardedStatements sync.Map

// guarded returns a statement with the same effects and rows, and the guard's parameter after its own.
// PostgreSQL evaluates an OFFSET once, before it reads or changes any row, and even if there is none.
func guarded(sql string, parameters int) string {
	if known, ok := guardedStatements.Load(sql); ok {
		return known.(string)
	}
	// A WITH clause that writes must stay at the top level.
	with, main, selects := splitWith(sql)
	switch {
	case selects:
		main = "SELECT * FROM (" + main + "\n) AS guarded"
	case with == "":
		main = "WITH guarded AS (" + main + "\n) SELECT * FROM guarded"
	default:
		main = ", guarded AS (" + main + "\n) SELECT * FROM guarded"
	}
	statement := with + main + " OFFSET " + fmt.Sprintf(postgresGuard, parameters+1)
	guardedStatements.Store(sql, statement)
	return statement
}

// Comments and quoted text are tokens, so that nothing inside them is.
var sqlToken = regexp.MustCompile(`--.*|(?s:/\*.*?\*/)|'[^']*'|"[^"]*"|[()]|\w+`)

// splitWith splits a statement after its WITH clause, which may be empty.
func splitWith(sql string) (with, main string, selects bool) {
	depth, hasWith := 0, false
	for _, at := range sqlToken.FindAllStringIndex(sql, -1) {
		switch token := strings.ToUpper(sql[at[0]:at[1]]); {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth > 0:
		case token == "WITH":
			hasWith = true
		case token == "SELECT", token == "INSERT", token == "UPDATE", token == "DELETE":
			if !hasWith {
				return "", sql, token == "SELECT"
			}
			return sql[:at[0]], sql[at[0]:], token == "SELECT"
		}
	}
	return "", sql, true
}
