package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// PostgreSQL commits locally, and then waits for its synchronous standby. If that wait is cancelled, or its
// session or the server ends, the commit becomes visible although the standby may lack it, and nothing marks it.
//
// A standby receives the log in order. So a commit that has waited to the end confirms all that its transaction
// could see. No result is returned until such a commit, of this process, has confirmed all that the result rests on.

const postgresStandbyTimeout = 10 * time.Second

// A commit waits for the standby only if its transaction has written to the log. A message does so without a table or a privilege.
const (
	postgresWriteLog = `SELECT pg_logical_emit_message(true, 'sessiond', '')`
	// An UPDATE that loses a race can get a transaction id and write nothing.
	postgresWriteLogIfWriting = postgresWriteLog + ` WHERE pg_current_xact_id_if_assigned() IS NOT NULL`
)

// postgresSnapshot is the text that parseSnapshot reads, or the empty string if there is no synchronous standby.
const postgresSnapshot = `CASE current_setting('synchronous_standby_names') WHEN '' THEN ''
  ELSE concat_ws(':', extract(epoch FROM pg_postmaster_start_time()), coalesce(pg_current_xact_id_if_assigned(), '0'), pg_current_snapshot()) END`

var errUnconfirmed = errors.New("no synchronous standby has confirmed the latest commits: start one, or change synchronous_standby_names")

// A snapshot is a set of transactions that have ended: those below next, but for the running ones.
type snapshot struct {
	// server tells apart servers, and runs of one, since they may give the same id to different transactions.
	server  string
	next    uint64
	running []uint64
}

// parseSnapshot returns what a transaction could see, and the transaction itself if it has an id.
func parseSnapshot(text string) (s *snapshot, hasID bool, err error) {
	server, rest, _ := strings.Cut(text, ":")
	var ids []uint64
	for field := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return nil, false, fmt.Errorf("read the snapshot %q: %w", text, err)
		}
		ids = append(ids, id)
	}
	// PostgreSQL writes xmin, xmax and the running ids, which never include the transaction's own.
	own := ids[0]
	s = &snapshot{server: server, next: ids[2], running: ids[3:]}
	for ; s.next <= own; s.next++ {
		if s.next != own {
			s.running = append(s.running, s.next)
		}
	}
	return s, own != 0, nil
}

func (s *snapshot) has(id uint64) bool {
	_, running := slices.BinarySearch(s.running, id)
	return id < s.next && !running
}

func (s *snapshot) contains(other *snapshot) bool {
	// The highest id of a snapshot has always ended.
	return s.server == other.server && s.next >= other.next && !slices.ContainsFunc(s.running, other.has)
}

func (s *snapshot) union(other *snapshot) *snapshot {
	if s.next < other.next {
		s, other = other, s
	}
	return &snapshot{server: s.server, next: s.next, running: slices.DeleteFunc(slices.Clone(s.running), other.has)}
}

// confirmed holds the transactions that the standby is known to have.
type confirmed struct {
	mu   sync.Mutex
	upTo *snapshot
}

func (c *confirmed) add(s *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.upTo != nil && c.upTo.server == s.server {
		s = s.union(c.upTo)
	}
	c.upTo = s
}

func (c *confirmed) contains(s *snapshot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.upTo != nil && c.upTo.contains(s)
}

const waitCancelled = "waitCancelled"

// noteCancelledWait knows the warning by the function that raised it: it has no code of its own, and its text is translated.
func noteCancelledWait(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[waitCancelled] = true
	}
}

// awaitStandby returns once the standby has the transactions in seen, which is nil if there is no standby.
// It may need a connection, so its caller must hold none.
func (p *Postgres) awaitStandby(ctx context.Context, seen *snapshot) error {
	if seen == nil || p.confirmed.contains(seen) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, postgresStandbyTimeout)
	defer cancel()
	// It shares its commit with any concurrent writes and waiters.
	if err := p.runShared(ctx, p.writes, &statement{sql: postgresWriteLog, read: pgx.Rows.Err}); err != nil {
		return fmt.Errorf("%w: %w", errUnconfirmed, err)
	}
	// That wait may have been cancelled too, or have been on another server.
	if !p.confirmed.contains(seen) {
		return errUnconfirmed
	}
	return nil
}
